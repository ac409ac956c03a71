//! What stands behind one verdict: measurements, the diff and the log.

use anyhow::Result;
use maze_core::knowledge::authorship;
use maze_core::model::experiment::{Experiment, Reason};
use maze_core::model::measurement::{Measurement, Purpose};
use maze_core::store::Store;
use maze_core::{files, text};
use serde::Serialize;

use crate::project::Project;

const LOG_LINES: usize = 20;
const LOG_TAIL_BYTES: u64 = 32 << 10;
const MOST_DIFF_BYTES: usize = 1 << 20;

#[derive(Serialize)]
pub struct Evidence {
    pub measurements: Vec<Measurement>,
    pub diff: Option<String>,
    pub log: Option<LogTail>,
}

#[derive(Serialize)]
pub struct LogTail {
    pub path: String,
    pub tail: String,
}

impl Evidence {
    pub async fn gather(project: &Project, store: &Store, experiment: &Experiment) -> Result<Self> {
        let measurements = store.measurements(experiment.id)?;
        let log = log_tail(project, experiment, &measurements);
        // Reading a long run takes time, and only an imported row can have borrowed its commit.
        let may_have_borrowed = experiment.detail.is_none() && is_hash(&experiment.commit);
        let rows = if may_have_borrowed { store.experiments(&experiment.run)? } else { Vec::new() };
        let diff = diffs(project, &[experiment], &rows, MOST_DIFF_BYTES).await.pop().flatten();
        Ok(Self { diff, log, measurements })
    }

    pub fn to_json(&self, experiment: &Experiment) -> serde_json::Value {
        #[derive(Serialize)]
        struct Shown<'a, S> {
            #[serde(flatten)]
            summary: S,
            #[serde(flatten)]
            detail: Option<&'a maze_core::model::experiment::Detail>,
            #[serde(flatten)]
            evidence: &'a Evidence,
        }
        serde_json::json!(Shown { summary: experiment.summary(), detail: experiment.detail.as_deref(), evidence: self })
    }
}

/// A log written by hand may hold any word in that column.
fn is_hash(commit: &str) -> bool {
    commit.len() >= 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The patch of each experiment, cut to `most_bytes`, where the repository has it. `log` has all rows of their runs.
pub async fn diffs(
    project: &Project,
    experiments: &[&Experiment],
    log: &[Experiment],
    most_bytes: usize,
) -> Vec<Option<String>> {
    let borrowers = authorship::rows_with_borrowed_commits(log);
    let has_diff = |experiment: &&&Experiment| {
        is_hash(&experiment.commit) && experiment.parent.is_some() && !borrowers.contains(&experiment.id)
    };
    let commits: Vec<&str> = experiments.iter().filter(has_diff).map(|experiment| experiment.commit.as_str()).collect();
    let patches = match project.repo() {
        Ok(repo) => repo.patches(&commits, most_bytes).await.unwrap_or_default(),
        Err(_) => Default::default(),
    };
    let diff = |experiment: &&Experiment| {
        patches.get(&experiment.commit).filter(|_| has_diff(&experiment)).map(|patch| text::printable(patch))
    };
    experiments.iter().map(diff).collect()
}

/// The end of the last command that ran on the change, or else of the worker's output.
pub fn log_tail(project: &Project, experiment: &Experiment, measurements: &[Measurement]) -> Option<LogTail> {
    experiment.detail.as_ref()?;
    let own = measurements.iter().rfind(|run| {
        !matches!(run.purpose, Purpose::Champion | Purpose::Reference | Purpose::Probe | Purpose::Profile)
            && experiment.reason != Some(Reason::WorkerFailed)
    });
    let path = own.map_or_else(
        || project.folders().experiment(experiment.id).join("worker.log"),
        |run| project.folder.join(&run.log),
    );
    // The logs of a removed worktree went with it. The file of that name here is of another experiment.
    if project.folders().visit.is_some() && !path.starts_with(project.folders().readable()) {
        return None;
    }
    let tail = text::last_lines(
        &String::from_utf8_lossy(&files::tail(&std::fs::File::open(&path).ok()?, LOG_TAIL_BYTES).ok()?),
        LOG_LINES,
    );
    let path = project.folders().shorten(&path).display().to_string();
    (!tail.is_empty()).then_some(LogTail { path, tail })
}
