//! Runs a project's commands once, as a search would, to see what they need and what they print.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use maze_core::file_names::is_source;
use maze_core::formats::output::{Scanner, Stream};
use maze_core::guards::{RunFailure, RunReport};
use maze_core::model::experiment::{ExperimentId, SCRATCH_ID};
use maze_core::model::measurement::Purpose;
use maze_core::search::RunOrder;
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;

use crate::measure::{RecentRuns, lone_order};
use crate::project::Project;
use crate::settings::Settings;
use crate::{disk, lock};

const LONGEST_TRIAL: Duration = Duration::from_secs(4 * 3600);
const LARGEST_SCORES_BYTES: u64 = 4096;
/// Each failure names only the first file that it misses.
const MOST_ATTEMPTS: usize = 3;
const MOST_FILES_IN_A_FOLDER: usize = 30;

/// The runs of one `maze init`. The benchmark's is saved for the next, which may only be answering a question.
pub struct FirstRuns {
    cancel: CancellationToken,
    /// How long the slowest command took.
    pub longest_seconds: f64,
}

impl FirstRuns {
    pub fn new(cancel: CancellationToken) -> Self {
        Self { cancel, longest_seconds: 0.0 }
    }

    /// Adds to `share` the untracked files that the benchmark turns out to need. If it writes its numbers to a file, the
    /// command goes on to print that.
    pub async fn benchmark(&mut self, project: &mut Project) -> Result<RunReport> {
        let already_shared = project.settings.share.len();
        let mut attempts = 0;
        loop {
            attempts += 1;
            let (mut report, written) = self.run(project, Purpose::Baseline).await?;
            let Some(why) = failure(&report) else {
                if report.reading.offers().is_empty() {
                    print_scores_file(&mut project.settings.benchmark.command, &mut report, &written);
                }
                let mut saved = RecentRuns::new(circumstances(project));
                saved.add(&report);
                return saved.save(&project.folders()).map(|()| report);
            };
            let needed = project.untracked_needs(why).await;
            if needed.is_empty() || attempts == MOST_ATTEMPTS {
                project.settings.share.truncate(already_shared);
                bail!("{why}");
            }
            project.settings.share.extend(needed);
        }
    }

    pub async fn checks(&mut self, project: &mut Project) -> Result<()> {
        failure(&self.run(project, Purpose::Checks).await?.0).map_or(Ok(()), |why| bail!("{why}"))
    }

    /// Also returns the name and the text of each small file that the run wrote.
    async fn run(&mut self, project: &mut Project, purpose: Purpose) -> Result<(RunReport, Vec<(String, String)>)> {
        let head = project.repo()?.head().await?;
        let _lock = lock::acquire(&project.folders()).await?;
        project.exclude_generated()?;
        let order = RunOrder { is_whole: true, ..lone_order(SCRATCH_ID, purpose, &head) };
        let earlier = RecentRuns::read(&project.folders(), circumstances(project));
        let scanner = || Scanner::new(&project.settings.metric().name, []);
        // A saved run answers only an order of some experiment.
        let asked = RunOrder { id: ExperimentId::default(), ..order.clone() };
        let mut written = Vec::new();
        let report = match earlier.and_then(|mut runs| runs.answer(&asked, scanner)) {
            Some(report) => report,
            None => {
                let pool = project.pool(&self.cancel).await?;
                pool.set_base(&head);
                let users_timeout = project.settings.benchmark.timeout.replace(LONGEST_TRIAL);
                let bench = project.bench(&pool, &self.cancel, Arc::new(drop)).await;
                project.settings.benchmark.timeout = users_timeout;
                let bench = bench?;
                let report = bench.run(&order).await?;
                if let Some(folder) = bench.folder_of(&head).await {
                    let prefix = &project.repo()?.prefix;
                    let paths = report.outputs.paths().filter_map(|path| path.strip_prefix(prefix).ok());
                    written = small_texts(&folder, paths.map(|path| folder.join(path)).collect());
                }
                report
            }
        };
        self.longest_seconds = self.longest_seconds.max(report.record.seconds);
        Ok((report, written))
    }
}

/// A hash of what decides the benchmark's output.
fn circumstances(project: &Project) -> u64 {
    let Settings { share, setup, benchmark, .. } = &project.settings;
    xxh3_64(format!("{:?}", (share, setup, &benchmark.build, &benchmark.command)).as_bytes())
}

/// The small text files among `paths`, and directly inside them, each named from `folder`.
fn small_texts(folder: &Path, paths: Vec<PathBuf>) -> Vec<(String, String)> {
    let files = paths.into_iter().flat_map(|path| disk::entries(&path).chain([path]).take(MOST_FILES_IN_A_FOLDER));
    let is_small =
        |file: &PathBuf| file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SCORES_BYTES);
    let read =
        |file: PathBuf| Some((file.strip_prefix(folder).ok()?.to_str()?.into(), std::fs::read_to_string(&file).ok()?));
    files.filter(|file| is_small(file) && !is_source(file)).filter_map(read).collect()
}

/// Has `command` print the first of the `written` files that holds a named number, and `report` read as if it had.
fn print_scores_file(command: &mut String, report: &mut RunReport, written: &[(String, String)]) {
    for (name, text) in written {
        let mut scanner = Scanner::new("", []);
        scanner.lines(report.reading.transcript.raw(Stream::Stdout), Stream::Stdout);
        scanner.lines(text, Stream::Stdout);
        let reading = scanner.finish();
        if let Ok(name) = shlex::try_quote(name)
            && reading.offers().iter().any(|offer| offer.name.is_some())
        {
            *command += &format!(" && cat {name}");
            report.reading = reading;
            return;
        }
    }
}

fn failure(report: &RunReport) -> Option<&str> {
    let (RunFailure::Crashed(why) | RunFailure::TimedOut(why) | RunFailure::Lost(why)) = report.failure.as_ref()?;
    Some(why)
}
