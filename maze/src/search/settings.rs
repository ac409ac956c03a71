//! All that a search is told before it starts.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use crate::guards::Limit;
use crate::knowledge::categories::CategorySet;
use crate::knowledge::detectors::Thresholds;
use crate::model::event::Retry;
use crate::model::scale::Value;

#[derive(Clone, Debug)]
pub struct Settings {
    pub run: String,
    pub mode: Mode,
    pub workers: Vec<Worker>,
    pub schedule: Schedule,
    pub slots: usize,
    pub slot_kind: SlotKind,
    pub promotion: Promotion,
    pub budget: Limits,
    /// The pathspecs that may change. They are only quoted: git does the matching.
    pub edit: Vec<String>,
    pub metric_limits: BTreeMap<String, Limit>,
    /// How much worse than at the baseline any of a tool's benchmarks may become, as a share.
    pub tolerance: f64,
    pub pairing: Pairing,
    /// The machine's memory.
    pub memory_mb: f64,
    pub has_checks: bool,
    pub has_same_output: bool,
    pub has_reviewer: bool,
    pub has_profiler: bool,
    pub has_planner: bool,
    /// Whether the `CASE` lines are a sample of rows, if the user has said.
    pub is_sampled: Option<bool>,
    pub categories: CategorySet,
    /// Whether the user has chosen those, so that the planner may not name others.
    pub are_categories_fixed: bool,
    pub detectors: Thresholds,
    /// For the seeds of runs and the tuner's choices.
    pub seed: u64,
}

impl Settings {
    /// Beside agents a tuner goes at its own pace, in the slots that are idle while they think. With a budget of
    /// experiments it does not, since it would use that up before they had had their turn.
    pub fn works_in_batches(&self, is_tuner: bool) -> bool {
        let runs_free = is_tuner && self.budget.experiments.is_none() && self.has_agents();
        self.schedule == Schedule::Batch && !runs_free
    }

    /// Whether any worker is not a tuner.
    pub fn has_agents(&self) -> bool {
        self.workers.iter().any(|worker| !worker.is_tuner)
    }
}

/// The command that the search serves.
#[derive(Clone, Debug)]
pub enum Mode {
    /// `maze run`: workers propose until a budget is spent.
    Run,
    /// `maze try`: the user's own files are the one proposal.
    Try { description: String, category: Option<String> },
    /// `maze retry`: an earlier change is the one proposal.
    Retry(Retry),
    /// `maze drop`: it only measures a new baseline.
    Baseline,
}

#[derive(Clone, Debug)]
pub struct Worker {
    /// What its experiments are recorded under, such as `claude:opus`.
    pub name: String,
    /// Workers with the same settings have the same number, and stand or fall together.
    pub kind: usize,
    pub is_tuner: bool,
    /// Whether it calls a model, which may cost money.
    pub is_paid: bool,
    /// Whether a change that crashes, fails the checks or is rejected goes back to it.
    pub repairs: bool,
    /// How many experiments a conversation has at most.
    pub conversation: usize,
    /// How many probes it gets for each experiment, if the user has said.
    pub probes: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// Workers start together, from one champion, once the best of their last changes have landed.
    #[default]
    Batch,
    /// Each worker starts as soon as it is free.
    Stream,
}

/// How the two runs of a timing's pair are taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pairing {
    /// Together, if the baseline shows that to work and to be no noisier.
    #[default]
    Auto,
    /// At once, on one core.
    Together,
    Turns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    /// Any slot gives the same result as any other.
    Alike,
    /// Each has its own devices or CPUs, or is slowed by the others.
    Distinct,
    /// Each is a job on whichever node a cluster chooses.
    Cluster,
}

/// What the user asks of a keep.
#[derive(Clone, Copy, Debug)]
pub struct Promotion {
    /// Without confirmation, the first value that beats the champion's is kept.
    pub confirm: bool,
    /// The evidence needed, in standard errors.
    pub strictness: f64,
    pub min_gain: Amount,
    pub max_runs: Option<usize>,
    /// Whether a change that only deletes code is kept for being no worse.
    pub keep_simpler: bool,
    pub rebuild: Rebuild,
}

/// When a winner is confirmed in new worktrees, with empty caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rebuild {
    Never,
    WhenCheap,
    Always,
}

impl Default for Promotion {
    fn default() -> Self {
        Self {
            confirm: true,
            strictness: 2.0,
            min_gain: Amount::Absolute(0.0),
            max_runs: None,
            keep_simpler: false,
            rebuild: Rebuild::Never,
        }
    }
}

/// A number in the metric's units, or a share of the champion's value, written like `"0.5%"`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub enum Amount {
    Absolute(f64),
    Share(f64),
}

impl Amount {
    pub fn of(self, value: Value) -> f64 {
        match self {
            Self::Absolute(amount) => amount,
            Self::Share(share) => share * value.0.abs(),
        }
    }
}

impl TryFrom<serde_json::Value> for Amount {
    type Error = String;

    fn try_from(given: serde_json::Value) -> Result<Self, String> {
        let text = given.as_str().map_or_else(|| given.to_string(), Into::into);
        match text.trim_end_matches('%').trim().parse::<f64>() {
            Ok(size) if size.is_finite() && size >= 0.0 => {
                Ok(if text.ends_with('%') { Self::Share(size / 100.0) } else { Self::Absolute(size) })
            }
            _ => Err(format!("{text:?} is not an amount. Write it like 0.01, or \"1%\"")),
        }
    }
}

/// When to stop launching.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub experiments: Option<u64>,
    /// Of all workers but tuners.
    pub proposals: Option<u64>,
    pub time: Option<Duration>,
    pub usd: Option<f64>,
    pub tokens: Option<u64>,
    /// A value of the metric that is good enough.
    pub target: Option<Value>,
    /// Proposals without a keep.
    pub patience: Option<u64>,
}

impl Limits {
    /// A target does not count, since it may never be reached. Nor does patience, which every keep renews.
    pub fn limits_more_than_dollars(&self) -> bool {
        self.experiments.is_some() || self.proposals.is_some() || self.time.is_some() || self.tokens.is_some()
    }
}
