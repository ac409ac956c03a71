//! How good a run's ideas were, and what they cost.

use serde::Serialize;

use super::ScoredIdea;
use crate::model::experiment::{Experiment, ExperimentId, Usage};
use crate::model::metric::Direction;
use crate::stats;

/// Scores are absent when no idea was valid.
#[derive(Debug, Serialize)]
pub struct Quality {
    pub baseline: Option<f64>,
    pub best: Option<f64>,
    pub best_id: Option<ExperimentId>,
    pub top5_mean: Option<f64>,
    pub top10_mean: Option<f64>,
    pub median: Option<f64>,
    pub valid: usize,
    pub attempted: usize,
    pub success_rate: f64,
}

impl Quality {
    pub fn of(best_first: &[&ScoredIdea], attempted: usize) -> Self {
        let values: Vec<f64> = best_first.iter().map(|idea| idea.value).collect();
        let best = best_first.first();
        let top = |count: usize| best.map(|_| stats::mean(&values[..count.min(values.len())]));
        Self {
            baseline: best_first.iter().find(|idea| idea.baseline).map(|idea| idea.value),
            best: best.map(|idea| idea.value),
            best_id: best.map(|idea| idea.id),
            top5_mean: top(5),
            top10_mean: top(10),
            median: best.map(|_| stats::median(&values)),
            valid: values.len(),
            attempted,
            success_rate: values.len() as f64 / attempted.max(1) as f64,
        }
    }
}

/// What a run came to with all of its ideas.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Uncut {
    pub best: f64,
    pub best_id: ExperimentId,
    pub valid: usize,
}

impl Uncut {
    /// `None` if no idea was valid.
    pub fn of(attempts: &[Experiment]) -> Option<Self> {
        let direction = attempts.last()?.metric.direction;
        let valid = Vec::from_iter(attempts.iter().filter_map(|attempt| Some((attempt.id, attempt.valid_value()?))));
        let &(best_id, best) = valid.iter().min_by(|a, b| direction.signed(a.1).total_cmp(&direction.signed(b.1)))?;
        Some(Self { best, best_id, valid: valid.len() })
    }
}

#[derive(Debug, Serialize)]
pub struct Efficiency {
    /// From the baseline to the best, in the metric's units.
    pub gain: Option<f64>,
    pub gain_per_attempt: Option<f64>,
    pub attempts_to_best: Option<usize>,
    pub usage: Usage,
}

impl Efficiency {
    pub fn of(quality: &Quality, attempts: &[Experiment], direction: Direction) -> Self {
        let gain = quality.baseline.zip(quality.best).map(|(baseline, best)| direction.gain(baseline, best));
        let mut usage = Usage::default();
        attempts.iter().filter_map(|attempt| attempt.detail.as_ref()).for_each(|detail| usage += detail.usage);
        Self {
            gain,
            gain_per_attempt: gain.map(|gain| gain / attempts.len() as f64),
            attempts_to_best: attempts.iter().position(|attempt| Some(attempt.id) == quality.best_id).map(|at| at + 1),
            usage,
        }
    }
}
