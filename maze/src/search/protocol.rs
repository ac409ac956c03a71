//! What passes between a search and the world: effects go out, and inputs come back.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::guards::{Patch, RunReport, TouchedFiles};
use crate::knowledge::categories::CategorySet;
use crate::knowledge::digest::Digest;
use crate::model::event::{Category, Conditions, Event, Idea, Retry};
use crate::model::experiment::{Dropped, Experiment, ExperimentId, Lessons, Millis, Usage, Verdict};
use crate::model::ids::{CommitId, TreeId};
use crate::model::measurement::{Place, Purpose};
use crate::model::metric::{Metric, Metrics};
use crate::model::moved::Moved;
use crate::model::outputs::Outputs;
use crate::model::scale::{Gain, Value};
use crate::text;
use crate::tune::Space;

const METRICS_OF_A_PROBE: usize = 40;

/// The events go to the journal before any of the effects begins.
#[derive(Default)]
pub struct Reaction {
    pub events: Vec<Event>,
    pub effects: Vec<Effect>,
}

/// One thing that happened.
#[allow(clippy::large_enum_variant, reason = "inputs are handled one at a time")]
pub enum Input {
    Started(Start),
    /// Answers [`Effect::Propose`], [`Effect::TakeOwnChange`] and [`Effect::Salvage`].
    Proposed {
        id: ExperimentId,
        reply: Box<Reply>,
    },
    Committed {
        id: ExperimentId,
        commit: CommitId,
    },
    /// One report for each run that was taken.
    Measured {
        slot: usize,
        reports: Vec<RunReport>,
    },
    Combined(Combination),
    /// `None` when the marks at that commit cannot be read.
    KnobsRead {
        commit: CommitId,
        space: Option<Space>,
    },
    DataChecked {
        fingerprint: u64,
        /// A dropped keep whose change the winner holds.
        brings_back: Option<ExperimentId>,
    },
    /// `maze drop` has committed to the branch.
    BranchTouched,
    BranchMoved(BranchOutcome),
    ProbeRequested(ProbeRequest),
    Planned(PlanReply),
    Reviewed {
        id: ExperimentId,
        review: Review,
        usage: Usage,
    },
    TimerFired,
    BacklogRead(Vec<Idea>),
    RetryRequested(Retry),
    /// `maze stop`: launch nothing more, and finish what is under way.
    StopRequested,
    /// End now: Ctrl-C, or an effect that could not be carried out.
    Aborted(Ending),
    /// Answers [`Effect::Halt`], once no other effect is under way.
    Halted,
}

/// One thing to do.
pub enum Effect {
    /// Have a worker edit a clean worktree.
    Propose(Box<Assignment>),
    /// Read the user's own files as a change to `parent`.
    TakeOwnChange {
        id: ExperimentId,
        parent: CommitId,
        outputs: Outputs,
    },
    /// Read what a worker that was cut short left in its worktree.
    Salvage {
        id: ExperimentId,
        worker: Option<usize>,
        parent: CommitId,
    },
    /// Make a commit, and pin it so that `git gc` leaves it.
    Commit(NewCommit),
    /// Pin a baseline. It has no answer.
    Pin {
        id: ExperimentId,
        commit: CommitId,
    },
    /// Take these runs in one slot and on one node: at once if they are shared, and otherwise in order, up to the first
    /// whose command fails.
    Measure(Vec<RunOrder>),
    Combine(CombineOrder),
    /// It has no answer.
    AnswerProbe {
        id: ExperimentId,
        answer: ProbeAnswer,
    },
    /// Ask the planner, and add its ideas to the backlog.
    Plan(PlanOrder),
    /// Have the reviewer read a winner.
    Review(ReviewOrder),
    ReadKnobs {
        commit: CommitId,
    },
    /// The journal has the request now. It has no answer.
    ForgetRetryRequest {
        id: ExperimentId,
    },
    /// Take the fingerprint of the shared and hidden files, and look for the `dropped` changes in the winner.
    CheckData {
        champion: CommitId,
        winner: CommitId,
        dropped: Vec<(ExperimentId, CommitId)>,
    },
    /// `from` is where the search last saw or put the branch.
    MoveBranch {
        from: Option<CommitId>,
        to: CommitId,
    },
    /// Replaces any earlier timer.
    SetTimer {
        at: Millis,
    },
    RunHook(HookCall),
    Tell(Notice),
    /// Cancel every worker and run.
    Halt,
    Finish(Ending),
}

#[derive(Default)]
pub struct Start {
    /// Present when the run needs a baseline.
    pub opening: Option<Opening>,
    pub branch_tip: Option<CommitId>,
    /// The run as the log has it, with rows that others wrote, and the first id that none of those has.
    pub logged: Digest,
    pub next_id: ExperimentId,
    /// The waiting changes that the present settings no longer allow.
    pub refused: Vec<(ExperimentId, Verdict)>,
}

/// A change that was admitted before a restart, and still waits for its verdict.
pub struct WaitingChange {
    pub id: ExperimentId,
    pub parent: CommitId,
    pub commit: CommitId,
}

/// Where a new segment begins.
#[derive(Clone, Debug)]
pub struct Opening {
    pub commit: CommitId,
    /// The user's own commit, which the run's keeps are on top of.
    pub head: CommitId,
    pub conditions: Conditions,
    /// Why the last segment's numbers are not comparable. `None` for a new run.
    pub cause: Option<String>,
    pub reverts: Reverts,
}

/// What the user has taken off the branch.
#[derive(Clone, Debug, Default)]
pub struct Reverts {
    pub dropped: Vec<Dropped>,
    /// Whether the commits are measured just as before.
    pub has_same_scorer: bool,
}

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

pub struct BenchmarkResult {
    pub name: String,
    pub value: f64,
    pub unit: String,
}

pub struct PlanOrder {
    pub benchmarks: Vec<BenchmarkResult>,
    pub baseline: CommitId,
    pub champion: CommitId,
    pub digest: Arc<Digest>,
    pub categories: Categories,
    /// Whether it is asked for the project's own.
    pub may_name_categories: bool,
}

pub struct ReviewOrder {
    pub id: ExperimentId,
    pub champion: CommitId,
    pub commit: CommitId,
    pub description: String,
    /// What the user has dropped, and why.
    pub dropped: Vec<String>,
    /// The result in words.
    pub figures: String,
}

#[derive(Debug, PartialEq)]
pub enum Review {
    /// Each with the reviewer's reason.
    Accepted(String),
    Rejected(String),
    /// It gave no verdict, for this reason.
    Failed(String),
}

#[derive(Clone, Debug, Default)]
pub struct LineStep {
    pub id: ExperimentId,
    pub commit: CommitId,
    pub description: String,
    /// Over the line's base. It is negative while the line is behind.
    pub lead: Gain,
}

pub struct LineBriefing {
    pub plan: String,
    pub steps: Vec<LineStep>,
    /// What is left to gain, as a share of the champion's value.
    pub gap: f64,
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

/// Another experiment that is under way.
pub struct Colleague {
    pub category: String,
    pub description: Option<String>,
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

pub struct NewCommit {
    pub id: ExperimentId,
    pub run: String,
    pub tree: TreeId,
    pub parent: CommitId,
    pub message: String,
    pub role: CommitRole,
}

/// One experiment can have several commits, and each is pinned under a name of its own.
pub enum CommitRole {
    Proposal,
    Repair { crashed: CommitId },
    Keep,
}

#[derive(Clone, Debug, Default)]
pub struct RunOrder {
    pub slot: usize,
    pub id: ExperimentId,
    pub purpose: Purpose,
    pub commit: CommitId,
    pub seed: u32,
    /// The node of a cluster that it should run on.
    pub node: Option<String>,
    /// Whether to watch the frozen files. Only runs that can lead to a keep pay for that.
    pub watches: bool,
    /// Whether to report all that it writes in its worktree.
    pub lists_outputs: bool,
    /// Whether to replace every editable file with garbage first, to see whether the benchmark notices.
    pub garbled: bool,
    /// Whether it must owe nothing to what other commits left in a cache.
    pub is_fresh: bool,
    /// Whether a new worktree first gets a run that does not count.
    pub warms_up: bool,
    /// Whether it must run all the benchmarks, even if there is a command for the goal alone.
    pub is_whole: bool,
    /// Whether it shares one core with the other run of its pair.
    pub is_shared: bool,
    /// Whether to report how it uses the machine.
    pub reports_load: bool,
    /// How long the command may take before it can no longer win.
    pub hopeless_after: Option<Duration>,
}

impl RunOrder {
    /// Many libraries take only seeds that fit a signed 32-bit integer.
    pub fn on_new_seed(rng: &mut fastrand::Rng) -> Self {
        Self { seed: rng.u32(1..1 << 31), ..Self::default() }
    }

    /// Asks a cluster for the node, if the place is one.
    pub fn at(self, place: &Place) -> Self {
        Self { node: if let Place::Node(node) = place { Some(node.clone()) } else { None }, ..self }
    }
}

/// Apply these changes to `onto`, in order, leaving out those that conflict.
#[derive(Clone)]
pub struct CombineOrder {
    /// The contender that it is for. `None` for a bundle or a retry, which has no id yet.
    pub contender: Option<ExperimentId>,
    pub onto: CommitId,
    pub changes: Vec<(ExperimentId, CommitId)>,
}

/// A change that is in none of the lists was there already.
pub struct Combination {
    pub contender: Option<ExperimentId>,
    pub commit: CommitId,
    pub tree: TreeId,
    pub applied: Vec<ExperimentId>,
    pub conflicting: Vec<ExperimentId>,
    /// The changes of a bundle or a retry that the present settings do not allow.
    pub refused: Vec<(ExperimentId, Verdict)>,
}

pub enum BranchOutcome {
    Moved,
    /// It stays behind, since maze never moves a branch under a checkout.
    CheckedOut(PathBuf),
    /// Someone has committed to it. `merged` is their `tip` with the keeps that it lacks.
    Diverged {
        tip: CommitId,
        merged: CommitId,
        reverts: Reverts,
    },
}

pub struct ProbeRequest {
    pub id: ExperimentId,
    pub commit: CommitId,
    pub files: TouchedFiles,
}

/// It has a value, or else an error.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProbeAnswer {
    #[serde(flatten)]
    pub metric: Metric,
    pub value: Option<Value>,
    pub champion: Value,
    /// The standard deviation of one run.
    pub noise: f64,
    pub metrics: Metrics,
    /// The secondary metrics that differ from the champion's beyond their noise, the worst first.
    pub moved: Vec<Moved>,
    pub notes: Vec<String>,
    pub error: Option<String>,
    pub probes_left: usize,
}

impl std::fmt::Display for ProbeAnswer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(value) = self.value {
            let change = text::change(self.metric.direction.relative_gain(self.champion.0, value.0));
            writeln!(f, "{} is {value}, against {} for the champion: {change}", self.metric.name, self.champion)?;
            if self.noise > 0.0 {
                writeln!(f, "One run varies by about {}", text::significant(self.noise, 2))?;
            }
        }
        self.moved.iter().take(METRICS_OF_A_PROBE).try_for_each(|moved| writeln!(f, "Moved: {moved}"))?;
        let mut others = self.metrics.iter().filter(|(name, _)| self.moved.iter().all(|moved| moved.name != **name));
        others
            .by_ref()
            .take(METRICS_OF_A_PROBE)
            .try_for_each(|(name, value)| writeln!(f, "{name}: {}", text::number(*value)))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "NOTE: {note}"))?;
        self.error.iter().try_for_each(|error| writeln!(f, "No value: {error}"))?;
        write!(f, "{} left", text::count(self.probes_left, "probe"))
    }
}

#[derive(Default)]
pub struct PlanReply {
    pub ideas: Vec<String>,
    pub categories: Vec<Category>,
    pub usage: Usage,
    pub failure: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Hook {
    Keep,
    Wait,
    End,
}

/// The id, value, commit and description are the champion's, or those of the keep that it announces.
pub struct HookCall {
    pub hook: Hook,
    pub message: String,
    pub id: ExperimentId,
    pub value: Value,
    pub commit: CommitId,
    pub description: String,
}

/// For the person watching.
#[derive(Clone, Debug)]
pub enum Notice {
    Note(String),
    Warning(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// As planned, for this reason.
    Stopped(String),
    Failed(String),
    /// Why, and where the whole output is.
    BaselineFailed {
        why: String,
        log: String,
    },
    Interrupted,
}
