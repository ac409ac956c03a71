//! What a baseline establishes for its segment. The journal holds it in the baseline's verdict.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ids::CommitId;
use super::measurement::{Activity, Form, Labels, Place, Units};
use super::metric::{Direction, Metric, Metrics};
use super::outputs::Outputs;
use super::scale::Gain;

const LONGEST_QUICK_SECONDS: f64 = 60.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SegmentStart {
    pub conditions: Conditions,
    /// The user's HEAD when the run began.
    pub head: CommitId,
    /// Where the branch was before this baseline, so that a crash before it is moved can be told from a user's move.
    pub branch_before: Option<CommitId>,
    /// The baseline's runs, negated if higher is better.
    #[serde(rename = "costs")]
    pub signed_values: Vec<f64>,
    /// Where those runs were taken.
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
    /// How long its last run held the slot.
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
    /// How it uses the machine alone.
    pub activity: Activity,
    /// How much its count of threads varies.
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
