//! One attempted change and its verdict: the record that everything else reads.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

use crate::model::before_after::BeforeAfter;
use crate::model::ids::CommitId;
use crate::model::metric::{Metric, Metrics};
use crate::model::moved::Moved;
use crate::model::scale::Gain;
use crate::stats::Estimate;
use crate::text;

pub use super::ids::ExperimentId;

/// Stands for an experiment in measurements that belong to none.
pub const SCRATCH_ID: ExperimentId = ExperimentId(-1);

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// A length of time, such as the difference between two times, in seconds.
pub fn in_seconds(length: Millis) -> f64 {
    length as f64 / 1e3
}

pub const DEFAULT_RUN: &str = "main";

/// The branch that holds a run's keeps.
pub fn branch_name(run: &str) -> String {
    format!("maze/{run}")
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Keep,
    #[default]
    Discard,
    Crash,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Baseline,
    Improved,
    Worse,
    Unproven,
    Outranked,
    Gaming,
    OutOfScope,
    Limit,
    Overfit,
    /// By the reviewer, or for bringing back what the user has dropped.
    Rejected,
    Duplicate,
    NoChange,
    Failed,
    NoMetric,
    Timeout,
    ChecksFailed,
    WorkerFailed,
    Interrupted,
}

impl Reason {
    pub fn status(self) -> Status {
        use Reason::*;
        match self {
            Baseline | Improved => Status::Keep,
            Worse | Unproven | Outranked | Gaming | OutOfScope | Limit | Overfit | Rejected | Duplicate | NoChange => {
                Status::Discard
            }
            Failed | NoMetric | Timeout | ChecksFailed | WorkerFailed | Interrupted => Status::Crash,
        }
    }

    pub fn refusals() -> Vec<Self> {
        Self::iter().filter(|reason| reason.is_refusal()).collect()
    }

    /// Whether a guard turned the change down, so that its value, if any, is not to be believed or pursued.
    fn is_refusal(self) -> bool {
        matches!(self, Self::Gaming | Self::OutOfScope | Self::Limit | Self::Overfit | Self::Rejected)
    }
}

/// A reason, with exactly what was seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub reason: Reason,
    pub why: String,
}

impl Verdict {
    pub fn new(reason: Reason, why: impl Into<String>) -> Self {
        Self { reason, why: why.into() }
    }

    pub fn gist(&self) -> String {
        text::gist(&self.why)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    pub id: ExperimentId,
    pub parent: Option<ExperimentId>,
    pub commit: String,
    pub value: Option<f64>,
    pub status: Status,
    /// Absent for rows of a log that has no reasons.
    pub reason: Option<Reason>,
    pub category: String,
    pub description: String,
    pub run: String,
    pub segment: u32,
    #[serde(flatten)]
    pub metric: Metric,
    /// Secondary metrics.
    pub metrics: Metrics,
    pub techniques: Vec<String>,
    /// The setting at which each technique was tried. It is derived from the description on its way into a digest.
    #[serde(skip)]
    pub settings: Vec<Option<String>>,
    /// The log's own word for the status, when maze does not know it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status_word: Option<String>,
    /// Why it was not kept, in the words of a log that maze did not write.
    #[serde(rename = "why", default, skip_serializing_if = "Option::is_none")]
    pub logged_why: Option<String>,
    /// Present for experiments that maze ran itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Box<Detail>>,
}

impl Experiment {
    /// False when the attempt ended for reasons that have nothing to do with its idea.
    pub fn is_informative(&self) -> bool {
        !matches!(self.reason, Some(Reason::WorkerFailed | Reason::Interrupted))
    }

    /// What is on record about its verdict. It may be nothing.
    pub fn why(&self) -> &str {
        self.detail.as_ref().map(|detail| &detail.why).or(self.logged_why.as_ref()).map_or("", String::as_str)
    }

    pub fn is_refused(&self) -> bool {
        self.reason.is_some_and(Reason::is_refusal)
    }

    /// The value, unless the run crashed or a guard refused it.
    pub fn valid_value(&self) -> Option<f64> {
        self.value.filter(|_| self.status != Status::Crash && !self.is_refused())
    }

    /// Its value beside that of the champion that maze measured it against, at the time.
    pub fn comparison(&self) -> Option<BeforeAfter> {
        Some(BeforeAfter::reaching(self.metric.direction, self.value?, self.detail.as_ref()?.gain?))
    }

    /// The fields that commands print as JSON.
    pub fn summary(&self) -> impl Serialize + use<> {
        #[derive(Serialize)]
        struct Summary {
            #[serde(flatten)]
            experiment: Experiment,
            #[serde(skip_serializing_if = "Option::is_none")]
            side_line: Option<ExperimentId>,
        }
        Summary { experiment: Self { detail: None, ..self.clone() }, side_line: self.side_line() }
    }

    /// The id of the side line that it is part of.
    pub fn side_line(&self) -> Option<ExperimentId> {
        Some(self.detail.as_ref()?.line.as_ref()?.id)
    }

    /// The most specific word for the outcome.
    pub fn outcome(&self) -> &str {
        match (self.reason, &self.status_word) {
            (Some(reason), _) => reason.into(),
            (None, Some(word)) => word,
            (None, None) => self.status.into(),
        }
    }
}

/// What the journal knows beyond the log's columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    pub why: String,
    /// The number of the worker that wrote it.
    pub worker: Option<usize>,
    /// What its row is recorded under, such as `claude:opus` or `bundle`.
    pub proposer: String,
    /// Whether the description was meant as one, and is not the last line of the worker's output or a list of files.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_described: bool,
    /// The champion that it was written against. It differs from the parent when the change was stacked.
    pub proposed_on: Option<ExperimentId>,
    /// The near misses that a bundle combines.
    pub members: Vec<ExperimentId>,
    /// The earlier experiment whose change it tried again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_of: Option<ExperimentId>,
    /// The gain over the parent in the metric's units: positive is better.
    pub gain: Option<Estimate>,
    /// The standard deviation of one run, as known at the verdict. Zero when the benchmark repeats exactly.
    pub noise: Option<f64>,
    /// The smallest gain that the gate could prove at the verdict, as a share of the champion's value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provable: Option<f64>,
    /// For a keep on a sample of rows: how far its gain over the baseline may differ on other rows, as a share of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub margin_on_rows: Option<f64>,
    /// For a baseline: whether its segment compares values by their ratios, as for a timing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by_ratio: Option<bool>,
    /// The secondary metrics that it moved beyond their noise, the worst first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moved: Vec<Moved>,
    /// What the reviewer said, if it accepted the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<String>,
    /// For a baseline: the keeps that the user has taken off the branch since the one before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<Dropped>,
    /// Whether it opens a segment only for that, so that its value compares with the earlier ones.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub follows_drop: bool,
    pub notes: Vec<String>,
    pub started_at: Millis,
    pub phases: Vec<(Phase, Millis)>,
    pub finished_at: Millis,
    pub usage: Usage,
    /// What the planner has cost since the verdict before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planner_usage: Option<Usage>,
    /// The side line that it opened, is a step of, or landed, as its verdict left it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<LineStatus>,
    /// Whether the tuner proposed it, in a run that also has agents.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub tuned_beside_agents: bool,
    #[serde(skip_serializing_if = "Lessons::is_empty")]
    pub insights: Lessons,
}

/// A keep that the user has dropped or reverted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dropped {
    pub id: ExperimentId,
    pub commit: CommitId,
    pub description: String,
    pub why: String,
    /// What it had been kept for, and what else it had moved.
    pub gain: Gain,
    pub moved: Vec<Moved>,
}

impl Dropped {
    pub fn in_words(&self) -> String {
        let why = if self.why.is_empty() { "no reason was given" } else { &self.why };
        format!("#{} {}: {why}", self.id, self.description)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LineStatus {
    /// That of its first step.
    pub id: ExperimentId,
    pub plan: String,
    /// From the first to the tip.
    pub steps: Vec<ExperimentId>,
    /// What it has yet to gain, in the metric's units.
    pub gap: f64,
    pub tries_left: usize,
}

/// What passed between an experiment and the insights.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lessons {
    /// The ids in its brief.
    pub shown: Vec<String>,
    /// Of the insights under test, those that it drew and those that it did not.
    pub tested: Vec<String>,
    pub withheld: Vec<String>,
    /// The worker's `USED:` and `INSIGHT:` lines.
    pub used: Vec<String>,
    pub observed: Vec<String>,
}

impl Lessons {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    Proposing,
    /// Waiting out a rate or usage limit.
    Paused,
    Repairing,
    Measuring,
    Waiting,
    Confirming,
    Reviewing,
}

/// What a model was paid for. `usd` is absent when the agent reports no cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub tokens: u64,
    pub usd: Option<f64>,
}

impl Usage {
    /// `None` if no model was used.
    pub fn in_words(self) -> Option<String> {
        let cost = self.usd.map_or("the agent reports no cost".into(), |usd| format!("${}", text::significant(usd, 4)));
        (self != Self::default()).then(|| format!("{cost}, {}", text::count(self.tokens as usize, "token")))
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.tokens = self.tokens.saturating_add(other.tokens);
        self.usd = self.usd.into_iter().chain(other.usd).reduce(|a, b| a + b);
    }
}
