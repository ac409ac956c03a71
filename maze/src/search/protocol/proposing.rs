//! What a worker is asked, and what it answers.

use std::sync::Arc;
use std::time::Duration;

use crate::guards::{Patch, TouchedFiles};
use crate::knowledge::categories::CategorySet;
use crate::knowledge::digest::Digest;
use crate::model::event::{Category, Idea};
use crate::model::experiment::{Experiment, ExperimentId, Lessons, Usage, Verdict};
use crate::model::ids::{CommitId, TreeId};
use crate::model::outputs::Outputs;
use crate::model::scale::Gain;

/// What one worker is asked to do.
pub struct Assignment {
    pub id: ExperimentId,
    pub worker: usize,
    pub parent: CommitId,
    pub category: String,
    pub categories: Categories,
    pub idea: Option<Idea>,
    pub turn: Turn,
    pub colleagues: Vec<Colleague>,
    /// What the run has learned so far.
    pub digest: Arc<Digest>,
    pub benchmarks: Vec<BenchmarkResult>,
    pub work: Work,
    /// The side line that it continues. Its worktree then starts at the line's tip, and not at `parent`.
    pub line: Option<LineBriefing>,
    pub probes: usize,
    /// Until the run's budget of time is spent.
    pub time_left: Option<Duration>,
    /// Whether one run of the benchmark is quick, and needs no GPU.
    pub is_benchmark_light: bool,
    /// What the benchmark writes, should the worker run it.
    pub outputs: Outputs,
}

impl Assignment {
    /// The commit that its worktree starts at.
    pub fn start(&self) -> &CommitId {
        match (&self.work, self.line.as_ref().and_then(|line| line.steps.last())) {
            (Work::Repair { commit, .. }, _) => commit,
            (_, Some(tip)) => &tip.commit,
            (_, None) => &self.parent,
        }
    }
}

pub enum Work {
    /// Make a change of its own.
    Invent,
    /// Write the files that the tuner chose: each path with its new text.
    Write { files: Vec<(String, String)>, description: String },
    /// Answer a verdict on its own change, by mending that.
    Repair { commit: CommitId, description: String, setback: Verdict },
}

/// The categories that workers are given now.
#[derive(Clone)]
pub struct Categories {
    pub set: CategorySet,
    /// If they are the planner's, what each covers.
    pub own: Vec<Category>,
}

impl From<CategorySet> for Categories {
    fn from(set: CategorySet) -> Self {
        Self { set, own: Vec::new() }
    }
}

/// Where an assignment stands in its agent's conversation.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    /// The conversation's first experiment.
    pub conversation: ExperimentId,
    /// Whether the conversation has had a turn before this one.
    pub is_continued: bool,
    /// What has become of the agent's own changes since its last turn.
    pub verdicts: Vec<Experiment>,
    /// Its changes that have no verdict yet, and so are not in its files.
    pub pending: Vec<ExperimentId>,
    /// What others have landed since then, each with its description.
    pub keeps: Vec<(ExperimentId, String)>,
    /// The last note of the conversation before this one.
    pub handover: Option<String>,
}

/// Another experiment that is under way.
pub struct Colleague {
    pub category: String,
    pub description: Option<String>,
}

pub struct BenchmarkResult {
    pub name: String,
    pub value: f64,
    pub unit: String,
}

pub struct LineBriefing {
    pub plan: String,
    pub steps: Vec<LineStep>,
    /// What is left to gain, as a share of the champion's value.
    pub gap: f64,
}

#[derive(Clone, Debug, Default)]
pub struct LineStep {
    pub id: ExperimentId,
    pub commit: CommitId,
    pub description: String,
    /// Over the line's base. It is negative while the line is behind.
    pub lead: Gain,
}

/// What a worker said, and what it left.
#[derive(Default)]
pub struct Reply {
    pub description: Option<String>,
    /// Whether the description is only the last line of its output.
    pub quotes_output: bool,
    /// The end of its output, which may say why it changed nothing.
    pub last_words: Option<String>,
    pub category: Option<String>,
    pub follow_up: Option<String>,
    pub handover: Option<String>,
    /// Whether its context has grown too large to go on with.
    pub ends_conversation: bool,
    pub lessons: Lessons,
    pub usage: Usage,
    pub seconds: f64,
    pub failure: Option<WorkerFailure>,
    pub change: Change,
}

/// Each holds what went wrong, as a clause such as "the worker exited with code 1".
#[derive(Clone, Debug)]
pub enum WorkerFailure {
    /// It costs this experiment.
    Failed(String),
    /// It was stopped at its time limit. What it had written is still judged.
    OutOfTime(String),
    /// A rate or usage limit: the same experiment waits and starts again.
    Limited { why: String, retry_after: Option<Duration> },
    /// A bad key or no login: nothing can work until the user acts.
    Unauthorized(String),
}

impl WorkerFailure {
    pub fn why(&self) -> &str {
        let (Self::Failed(why) | Self::OutOfTime(why) | Self::Limited { why, .. } | Self::Unauthorized(why)) = self;
        why
    }
}

#[derive(Default)]
pub struct Change {
    pub tree: TreeId,
    pub files: TouchedFiles,
    /// From the parent, or from a side line's tip, to `tree`.
    pub patch: Patch,
}
