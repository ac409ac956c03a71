//! Runs a project's commands once, as a search would, to see what they need and what they print.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use maze_core::file_names::is_source;
use maze_core::formats::output::{Offer, Scanner, Stream};
use maze_core::guards::{RunFailure, RunReport};
use maze_core::model::experiment::{ExperimentId, SCRATCH_ID};
use maze_core::model::measurement::Purpose;
use maze_core::model::metric::WALL_SECONDS;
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
const MOST_CHOICES: usize = 30;
/// Numbers that describe a run, and are never its result.
const NOT_RESULTS: [&str; 14] = [
    "epoch",
    "step",
    "iter",
    "iteration",
    "lr",
    "learning",
    "seed",
    "row",
    "n",
    "sample",
    "batch",
    "run",
    "train",
    "training",
];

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
                let stated = project.settings.benchmark.timeout.replace(LONGEST_TRIAL);
                let bench = project.bench(&pool, &self.cancel, Arc::new(drop)).await;
                project.settings.benchmark.timeout = stated;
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
    let files = paths.into_iter().flat_map(|path| disk::entries(&path).chain([path]).take(MOST_CHOICES));
    let is_small =
        |file: &PathBuf| file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_SCORES_BYTES);
    let read =
        |file: PathBuf| Some((file.strip_prefix(folder).ok()?.to_str()?.into(), std::fs::read_to_string(&file).ok()?));
    files.filter(|file| is_small(file) && !is_source(file)).filter_map(read).collect()
}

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

/// The numbers that a run printed and that could be its result, and last its own duration.
pub fn choices(report: &RunReport) -> Vec<Offer> {
    let mut offers = report.reading.offers();
    if offers.iter().any(|offer| offer.is_headline) {
        offers.retain(|offer| offer.is_headline);
    }
    let name = Some(WALL_SECONDS.into());
    let value = (report.record.seconds * 1e3).round() / 1e3;
    offers.retain(|offer| offer.name != name);
    offers.truncate(MOST_CHOICES);
    offers.into_iter().chain([Offer { name, value, unit: "s".into(), is_headline: false }]).collect()
}

/// The one of the [`choices`] that is left when counters and training scores are set aside, if only one is.
pub fn obvious(choices: &[Offer]) -> Option<&Offer> {
    let (duration, printed) = choices.split_last()?;
    let name = |offer: &Offer| offer.name.clone().unwrap_or_default().to_lowercase();
    let is_result = |offer: &&Offer| {
        let own = name(offer);
        let first_word = own.trim_start_matches('.').split(['_', '-', '.', '/']).next().unwrap_or_default();
        let has_validation_twin =
            printed.iter().any(|other| ["val_", "eval_"].iter().any(|start| name(other) == format!("{start}{own}")));
        let is_counter =
            NOT_RESULTS.contains(&first_word.strip_suffix('s').unwrap_or(first_word)) && offer.unit.is_empty();
        let is_part_of_real_time =
            ["user", "sys"].contains(&&own[..]) && printed.iter().any(|other| name(other) == "real");
        !has_validation_twin && !is_counter && !is_part_of_real_time
    };
    match Vec::from_iter(printed.iter().filter(is_result))[..] {
        [] if printed.is_empty() => Some(duration),
        [only] => only.name.is_some().then_some(only),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_metric_is_proposed_only_when_no_other_could_be_meant() {
        for (output, expected) in [
            ("", Some("wall_s")),
            ("48213 bytes", Some("size")),
            ("epoch=3 lr=0.1 train_loss=0.2 val_loss=0.3", Some("val_loss")),
            ("loss: 0.2 - val_loss: 0.3", Some("val_loss")),
            ("METRIC mae=0.4 rows=500\nother: 3", Some("mae")),
            ("goos: linux\nBenchmarkSort-8  460000  1520 ns/op  64 B/op", Some("BenchmarkSort")),
            ("METRIC score=5 time_s=3", None),
            ("val_loss=0.3 val_accuracy=0.9", None),
            ("        0.52 real         0.40 user         0.10 sys", Some("real")),
            ("3\n4", None),
        ] {
            let mut scanner = Scanner::new("", []);
            scanner.lines(output, Stream::Stdout);
            let choices = choices(&RunReport { reading: scanner.finish(), ..RunReport::default() });
            assert_eq!(obvious(&choices).and_then(|offer| offer.name.as_deref()), expected, "{output}");
        }
    }
}
