//! Where an experiment's change comes from.

use serde::{Deserialize, Serialize};

use super::experiment::{Detail, ExperimentId};
use super::scale::Gain;

/// What the tuner's experiments, and those of `maze try`, are recorded under.
pub const TUNER: &str = "tune";
pub const OWN_CHANGE: &str = "try";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A coding agent, a model or a command wrote it.
    Agent { worker: usize },
    /// The tuner chose its values. The best of a round comes with the gain that the tuner expects.
    Tuner { worker: usize, promise: Option<Gain> },
    /// One or more near misses, and what they promise together.
    Bundle { members: Vec<ExperimentId>, promise: Gain },
    /// An earlier change, judged again. It has an author if a stop kept that worker from hearing a verdict.
    Retry { of: ExperimentId, author: Option<usize>, skips_review: bool },
    /// The user's own files.
    #[default]
    Own,
}

impl Origin {
    /// As far as a verdict's record, or a launch in an older format, shows it.
    pub fn of(detail: &Detail, promise: Option<Gain>) -> Self {
        match (detail.worker, detail.retry_of, promise) {
            (Some(worker), ..) if detail.proposer == TUNER => Self::Tuner { worker, promise },
            (Some(worker), ..) => Self::Agent { worker },
            (None, Some(only), Some(promise)) => Self::Bundle { members: vec![only], promise },
            (None, Some(of), None) => Self::Retry { of, author: None, skips_review: false },
            (None, None, _) if detail.members.is_empty() => Self::Own,
            (None, None, _) => Self::Bundle { members: detail.members.clone(), promise: promise.unwrap_or_default() },
        }
    }

    /// The worker that writes it. A change without one spends no budget.
    pub fn worker(&self) -> Option<usize> {
        match *self {
            Self::Agent { worker } | Self::Tuner { worker, .. } => Some(worker),
            Self::Bundle { .. } | Self::Retry { .. } | Self::Own => None,
        }
    }

    /// The agent that it goes back to if it needs mending.
    pub fn author(&self) -> Option<usize> {
        match *self {
            Self::Agent { worker } => Some(worker),
            Self::Retry { author, .. } => author,
            Self::Tuner { .. } | Self::Bundle { .. } | Self::Own => None,
        }
    }

    /// The gain that earlier runs have led maze to expect of it.
    pub fn promise(&self) -> Option<Gain> {
        match *self {
            Self::Tuner { promise, .. } => promise,
            Self::Bundle { promise, .. } => Some(promise),
            Self::Agent { .. } | Self::Retry { .. } | Self::Own => None,
        }
    }

    /// The experiments whose changes it repeats on purpose.
    pub fn repeats(&self) -> &[ExperimentId] {
        match self {
            Self::Bundle { members, .. } => members,
            Self::Retry { of, .. } => std::slice::from_ref(of),
            Self::Agent { .. } | Self::Tuner { .. } | Self::Own => &[],
        }
    }

    pub fn is_tuner(&self) -> bool {
        matches!(self, Self::Tuner { .. })
    }
}
