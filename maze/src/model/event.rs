//! What the journal records. The state of a search is a fold over these events, and so is all that maze publishes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::before_after::BeforeAfter;
use super::experiment::{Experiment, ExperimentId, Lessons, Millis, Phase, Usage, Verdict};
use super::ids::{CommitId, TreeId};
use super::measurement::{Measurement, Place, Sample};
use super::metric::Metrics;
use super::origin::Origin;
use super::scale::{Gain, Value};

pub use super::segment_start::{Conditions, SegmentStart, Sharing, UsualForm, UsualOutput};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The events after this line have this format.
    Format {
        version: u32,
    },
    /// `maze run` has its baseline, or has failed to get one. It was started at `at`.
    Began {
        run: String,
        at: Millis,
        /// Absent before format 3.
        has_checks: Option<bool>,
        #[serde(default)]
        has_same_output: bool,
        #[serde(default)]
        has_reviewer: bool,
    },
    Ended {
        run: String,
        end: End,
    },
    Verified {
        run: String,
        verification: Verification,
    },
    Launched(Launch),
    Entered {
        id: ExperimentId,
        phase: Phase,
        at: Millis,
    },
    /// The tuner chose these values, starting from the champion's.
    Tuned {
        id: ExperimentId,
        from: BTreeMap<String, String>,
        to: BTreeMap<String, String>,
    },
    /// A worker's or the reviewer's model was paid for. It is recorded at once, so that a crash cannot hide it from the budget.
    Spent {
        id: ExperimentId,
        usage: Usage,
    },
    /// The worker never got to try, so the experiment spends none of the budget of experiments.
    Waived {
        id: ExperimentId,
    },
    Proposed(Proposal),
    Measured(Measurement),
    Screened(Screen),
    Paired(Pair),
    Finished(Box<Finish>),
    /// A keep's hook has been called, or there is none to call.
    Announced {
        id: ExperimentId,
    },
    /// A candidate cannot be judged fairly on a core that it shares, so its pairs take turns.
    Unshared {
        id: ExperimentId,
    },
    /// A candidate crashed, failed the checks or was rejected, and its author may mend that. Otherwise this is its verdict.
    Returned {
        id: ExperimentId,
        verdict: Verdict,
    },
    /// The user has asked for `maze retry` during a run.
    RetryQueued {
        run: String,
        retry: Retry,
    },
    /// The planner has answered.
    Planned {
        run: String,
        ideas: Vec<String>,
        /// The project's own, if it named any.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        categories: Vec<Category>,
        usage: Usage,
    },
    /// The champion itself cannot be measured, or the reviewer gives no verdict, so the search waits.
    OutageBegan(Outage),
    OutageEnded {
        at: Millis,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Launch {
    pub id: ExperimentId,
    pub run: String,
    pub parent: ExperimentId,
    pub category: String,
    pub origin: Origin,
    /// What its row is recorded under, such as `claude:opus` or `bundle`.
    pub proposer: String,
    pub at: Millis,
    /// The idea from the backlog that its worker was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idea: Option<Idea>,
    /// The side line whose tip it is written on. `parent` is then the champion that the line left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<ExperimentId>,
    /// The first experiment of the conversation that its agent is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<ExperimentId>,
}

/// A kind of idea that the planner has named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Category {
    pub name: String,
    pub covers: String,
}

/// An earlier experiment to judge again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retry {
    pub id: ExperimentId,
    pub commit: CommitId,
    pub category: String,
    pub description: String,
    /// The worker that has yet to hear a verdict on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<usize>,
    /// Whether the user has overruled the reviewer, so that it is not asked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skips_review: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub at: Millis,
    pub why: String,
    /// Whether an error ended it. `why` may then quote a command's output.
    pub failed: bool,
    /// Whether the user asked it to stop, with `maze stop` or a signal.
    #[serde(default)]
    pub by_user: bool,
}

/// A champion against its baseline, on pairs that played no part in choosing it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    pub baseline: ExperimentId,
    pub champion: ExperimentId,
    pub result: BeforeAfter,
    pub pairs: usize,
}

/// An entry of the backlog.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Idea {
    pub id: i64,
    pub text: String,
}

/// An experiment's change, as a commit. A repair replaces it with another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Proposal {
    pub id: ExperimentId,
    pub commit: CommitId,
    pub tree: TreeId,
    pub description: String,
    /// Whether the description was meant as one, and is not the last line of the worker's output or a list of files.
    pub is_described: bool,
    /// Whether its worker finished and the guards let it through. Only then may it be measured after a restart.
    pub admitted: bool,
    /// Whether being no worse is enough, because the change only deletes code.
    pub tie_wins: bool,
    pub repaired: bool,
    pub lines_changed: usize,
    /// What its worker says that the change really is, if not what was assigned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    /// The next step, if its worker expects it to start behind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follow_up: Option<String>,
    /// What its worker wants the next conversation to know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handover: Option<String>,
    /// Whether its worker's conversation has grown too large to go on with.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ends_conversation: bool,
    /// How long its worker took.
    pub seconds: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Lessons::is_empty")]
    pub lessons: Lessons,
}

/// A candidate's first run. It chooses which candidates go on, so it flatters them, and is no evidence for a keep.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Screen {
    pub id: ExperimentId,
    pub sample: Sample,
    /// What its parent scores in the same place.
    pub parent_value: Value,
    /// For a timing, the secondary metrics of the parent's run in the same pair.
    #[serde(default, skip_serializing_if = "Metrics::is_empty")]
    pub parent_metrics: Metrics,
}

/// A run of a candidate and one of the champion, taken in one place and on one seed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pair {
    pub id: ExperimentId,
    pub champion_id: ExperimentId,
    pub candidate: Sample,
    pub champion: Sample,
    #[serde(default, skip_serializing_if = "Place::is_anywhere")]
    pub place: Place,
    /// Whether the two ran at once on one core. Their times are on the scale of a run alone all the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_shared: bool,
}

/// A verdict, with everything that later decisions depend on. It is one event, so it happens entirely or not at all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Finish {
    pub experiment: Experiment,
    /// The first value of the change on the champion that it was written against.
    pub screened: Option<Value>,
    /// For a keep, the gain that its pairs showed. For a near miss, the gain that it can be counted on for in a bundle.
    pub gain: Option<Gain>,
    pub near_miss: bool,
    /// Whether a stop kept its finished change from being judged, so that the run retries it when it resumes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resumes: bool,
    /// Whether it is a keep whose hook is owed until an [`Event::Announced`]. No keep from before format 3 is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_hook: bool,
    /// Its values on the holdout, negated if higher is better. They stay in the journal, out of workers' sight.
    pub holdout: Vec<f64>,
    /// Present for a baseline.
    pub opens: Option<SegmentStart>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub why: String,
    pub since: Millis,
    pub gives_up_at: Millis,
}
