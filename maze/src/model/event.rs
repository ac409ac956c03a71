//! What the journal records. The state of a search is a fold over these events, and so is all that maze publishes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::before_after::BeforeAfter;
use super::experiment::{Experiment, ExperimentId, Lessons, Millis, Phase, Usage, Verdict};
use super::ids::{CommitId, TreeId};
use super::measurement::{Activity, Form, Labels, Measurement, Place, Sample, Units};
use super::metric::{Direction, Metric, Metrics};
use super::origin::Origin;
use super::outputs::Outputs;
use super::scale::{Gain, Value};

const LONGEST_QUICK_SECONDS: f64 = 60.0;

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
    /// A worker's model was paid for. It is recorded at once, so that a crash cannot hide it from the budget.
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
    /// `maze retry`, during a run.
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
    /// The champion itself cannot be measured, so the search waits.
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
    pub opens: Option<SegmentStart>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub why: String,
    pub since: Millis,
    pub gives_up_at: Millis,
}

/// What a baseline establishes for its segment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SegmentStart {
    pub conditions: Conditions,
    /// The user's HEAD when the run began.
    pub head: CommitId,
    /// Where the branch was before this baseline, so that a crash before it is moved can be told from a user's move.
    pub branch_before: Option<CommitId>,
    /// The baseline's runs, negated if higher is better, and where they were taken.
    #[serde(rename = "costs")]
    pub signed_values: Vec<f64>,
    pub place: Place,
    /// How many `METRIC` lines the baseline prints for each guarded metric.
    pub declarations: BTreeMap<String, usize>,
    /// Frozen files that the benchmark writes even without a change.
    pub rewrites: BTreeSet<String>,
    /// What its build, benchmark and checks wrote, which is no part of any change.
    #[serde(skip_serializing_if = "Outputs::is_empty")]
    pub outputs: Outputs,
    #[serde(rename = "units")]
    pub usual: UsualOutput,
    /// A hash of what the baseline printed, if that was always the same and only its duration counts.
    pub answer: Option<u64>,
    /// What each of the baseline's runs gave for the unfiltered metric.
    pub unfiltered_values: Vec<f64>,
    /// Whether the first run stood out, so that each new worktree has one that does not count.
    pub warms_up: bool,
    /// How much longer than its command the first run took.
    pub first_build_seconds: f64,
    /// How long the last held its slot.
    pub run_seconds: f64,
    /// The cases that it failed.
    pub failing: BTreeSet<String>,
    /// Whether runs of the benchmark disturb each other, so that only one slot is used.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub takes_turns: bool,
    /// How long the command took in its slowest run.
    pub longest_seconds: f64,
    /// The standard deviation of a pair in turns for each secondary metric. That of a timing is of its logarithm.
    #[serde(skip_serializing_if = "Metrics::is_empty")]
    pub pair_sds: Metrics,
    /// Present if the two runs of a pair share one core.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sharing: Option<Sharing>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uses_gpu: bool,
}

impl SegmentStart {
    /// Whether a run costs little beside a model's turn.
    pub fn is_quick(&self) -> bool {
        self.run_seconds <= LONGEST_QUICK_SECONDS
    }
}

/// What the baseline showed when it shared a core with itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sharing {
    /// The gain of each pair, whose truth is zero.
    pub gains: Vec<Gain>,
    pub pair_sds: Metrics,
    /// How it uses the machine alone, and how much its count of threads varies.
    pub activity: Activity,
    pub threads_sd: f64,
}

/// How the baseline printed its results. Later runs are read in the same way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UsualOutput {
    /// Later values are converted to these units.
    pub benchmark: Units,
    pub holdout: Units,
    pub form: Option<UsualForm>,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub holdout_labels: Labels,
    /// A tool's benchmarks and the suite's members, with the way that is better for each. Every sample has them all.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub benchmarks: BTreeMap<String, Direction>,
    /// Those whose geometric mean is the metric, if it is a suite.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suite: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holdout_suite: Vec<String>,
    /// The names that several of a benchmark tool's rows have, and how many.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub repeats: BTreeMap<String, usize>,
    /// Whether the metric is a time or a rate, for which zero or less is no result.
    pub is_positive: bool,
}

/// How the baseline gave the metric.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct UsualForm {
    pub form: Form,
    pub is_given_once: bool,
    /// Whether the metric's name came again after its last value, with words in place of a number.
    pub ends_in_words: bool,
}

/// What must stay the same for numbers to be comparable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    #[serde(flatten)]
    pub metric: Metric,
    pub unfiltered: Option<String>,
    /// The `metric.timing` setting.
    pub timing: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    pub build: Option<String>,
    pub command: String,
    pub setup: Option<String>,
    pub holdout: Option<String>,
    pub wrapper: Option<String>,
    /// The runner and what each measurement gets, in words.
    pub hardware: String,
    /// A fingerprint of the shared and hidden files.
    pub data: u64,
}

impl Conditions {
    /// What makes numbers under `new` incomparable with those under these conditions, if anything does.
    pub fn difference(&self, new: &Self) -> Option<&'static str> {
        match self {
            _ if self == new => None,
            _ if self.metric != new.metric || self.unfiltered != new.unfiltered || self.timing != new.timing => {
                Some("the metric")
            }
            _ if self.pattern != new.pattern => Some("metric.pattern"),
            _ if self.hardware != new.hardware => Some("the hardware"),
            _ if self.data != new.data => Some("shared or hidden files"),
            _ => Some("the benchmark"),
        }
    }
}
