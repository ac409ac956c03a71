//! Lessons for workers, and whether the measured outcomes bear them out. Everything here is a function of records.

pub mod briefing;
pub mod claim;
pub mod effect;
pub mod evidence;
pub mod exchange;
pub mod health;
pub mod judging;
pub mod standing;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::knowledge::categories::CategorySet;
use crate::model::experiment::{Experiment, ExperimentId, Lessons, Millis, Status, Usage};
use crate::model::metric::share;

pub const MAX_CHARS: usize = 2000;
pub const USER: &str = "user";
pub const WORKER: &str = "worker";
pub const DETECTOR: &str = "detector";
/// Who makes the changes that follow from evidence.
pub const MAZE: &str = "maze";
/// The reason that hands an insight's evidence on to the one that supersedes it.
pub const MERGED: &str = "merged";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum InsightStatus {
    Proposed,
    #[default]
    Active,
    Deprecated,
    Rejected,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Insight {
    pub id: String,
    pub text: String,
    pub status: InsightStatus,
    pub source: String,
    pub reason: Option<String>,
    pub superseded_by: Option<String>,
    pub testing: bool,
    /// The technique, for a finding of diminishing returns.
    #[serde(skip)]
    pub retires: Option<String>,
    /// The first experiment that could have known it.
    #[serde(skip)]
    pub since: ExperimentId,
    pub created_at: Timestamp,
}

impl Insight {
    pub fn is_live(&self) -> bool {
        matches!(self.status, InsightStatus::Proposed | InsightStatus::Active)
    }

    /// A detector's finding reaches briefs as a retired technique instead.
    pub fn is_for_briefs(&self) -> bool {
        self.is_live() && self.source != DETECTOR
    }
}

/// An entry of the changelog.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Change {
    pub at: Timestamp,
    pub by: String,
    pub field: String,
    pub old: Option<String>,
    pub new: Option<String>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Stance {
    Proposes,
    Supports,
    Contradicts,
}

/// One `INSIGHT:` line.
#[derive(Clone, Debug)]
pub struct WorkerObservation {
    pub experiment: ExperimentId,
    pub text: String,
    pub insight: String,
    pub stance: Stance,
    pub likeness: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Relation {
    Followed,
    Violated,
    Unrelated,
}

/// A judge's word on one experiment and one insight.
#[derive(Clone, Debug)]
pub struct Ruling {
    pub insight: String,
    pub experiment: ExperimentId,
    pub relation: Relation,
    pub confidence: f64,
    pub judge: String,
}

/// An attempt that says something about its idea.
#[derive(Clone, Debug, Default)]
pub struct TriedIdea {
    pub id: ExperimentId,
    pub description: String,
    pub techniques: Vec<String>,
    pub outcome: Status,
    /// What it added to the best, as a share.
    pub gain: f64,
    pub usage: Usage,
    pub finished_at: Option<Millis>,
    pub lessons: Lessons,
}

impl TriedIdea {
    /// Baselines and bundles are nobody's attempt.
    pub fn of(experiment: Experiment) -> Option<Self> {
        let is_attempt = experiment.is_informative() && experiment.parent.is_some();
        let detail = experiment.detail.map(|detail| *detail);
        let won = detail
            .as_ref()
            .and_then(|detail| detail.gain)
            .zip(experiment.value)
            .filter(|_| experiment.status == Status::Keep);
        let gain = won
            .map_or(0.0, |(gain, value)| share(gain.value, experiment.metric.direction.before_gain(value, gain.value)));
        (is_attempt && detail.as_ref().is_none_or(|detail| detail.members.is_empty())).then(|| Self {
            id: experiment.id,
            description: experiment.description,
            techniques: experiment.techniques,
            outcome: experiment.status,
            gain,
            usage: detail.as_ref().map(|detail| detail.usage).unwrap_or_default(),
            finished_at: detail.as_ref().map(|detail| detail.finished_at),
            lessons: detail.map(|detail| detail.insights).unwrap_or_default(),
        })
    }

    pub fn is_kept(&self) -> bool {
        self.outcome == Status::Keep
    }
}

/// All that is known, each list oldest first.
pub struct Records {
    pub insights: Vec<Insight>,
    pub observations: Vec<WorkerObservation>,
    pub rulings: Vec<Ruling>,
    pub attempts: Vec<TriedIdea>,
    pub categories: CategorySet,
}

/// `p001` from `p1`, `P001` or `1`.
pub fn parse_id(text: &str) -> Option<String> {
    text.trim_start_matches(['p', 'P']).parse::<u32>().ok().map(|number| format!("p{number:03}"))
}

#[cfg(test)]
mod tests;
