//! Chooses what the model learns from, so that a proposal costs the same however long the run is.

use fastrand::Rng;

use super::history::History;
use super::kernel::Kernel;
use super::positions;
use crate::tune::Outcome;
use crate::tune::space::Knob;

/// Fitting takes time cubic in this.
const MAX_FINISHED: usize = 96;
const MAX_PENDING: usize = 32;
/// How far above the median a compressed cost may lie, in units of the gap between the median and the best.
const MAX_COMPRESSED_COST: f64 = 4.0;

pub(super) struct TrainingSet {
    pub inputs: Vec<Vec<f64>>,
    /// One for each input, with mean 0 and variance 1 unless all are equal.
    pub costs: Vec<f64>,
    /// For each input, whether it was refused.
    pub refused: Vec<bool>,
    /// The most recent inputs that have no result.
    pub pending: Vec<Vec<f64>>,
}

struct TrainingPoint {
    input: Vec<f64>,
    /// Infinite when refused.
    cost: f64,
}

impl TrainingSet {
    pub fn select(knobs: &[Knob], history: &History, kernel: &Kernel, rng: &mut Rng) -> Self {
        let (mut finished, mut pending) = (Vec::new(), Vec::new());
        for trial in history.trials.iter().rev() {
            let input = positions(knobs, &trial.point);
            match trial.outcome {
                Outcome::Cost(cost) => finished.push(TrainingPoint { input, cost }),
                Outcome::Refused => finished.push(TrainingPoint { input, cost: f64::INFINITY }),
                Outcome::Unknown => pending.push(input),
            }
        }
        pending.truncate(MAX_PENDING);
        if finished.len() > MAX_FINISHED {
            finished = thin(finished, &positions(knobs, &history.champion), kernel, rng);
        }
        let costs = standardise(compress(&finished.iter().map(|trial| trial.cost).collect::<Vec<_>>()));
        let refused = finished.iter().map(|trial| trial.cost.is_infinite()).collect();
        Self { inputs: finished.into_iter().map(|trial| trial.input).collect(), costs, refused, pending }
    }
}

/// Keeps a quarter each of the newest, the best, the nearest to the champion, and a random sample of the rest.
fn thin(mut newest_first: Vec<TrainingPoint>, champion: &[f64], kernel: &Kernel, rng: &mut Rng) -> Vec<TrainingPoint> {
    let quarter = MAX_FINISHED / 4;
    let distance = |trial: &TrainingPoint| kernel.squared_distance(&trial.input, champion);
    newest_first[quarter..].select_nth_unstable_by(quarter, |a, b| a.cost.total_cmp(&b.cost));
    newest_first[2 * quarter..].select_nth_unstable_by(quarter, |a, b| distance(a).total_cmp(&distance(b)));
    rng.shuffle(&mut newest_first[3 * quarter..]);
    newest_first.truncate(MAX_FINISHED);
    newest_first
}

/// Squeezes the worse half logarithmically, or one diverged run would flatten all the others. A refusal comes out a
/// little worse than the worst cost.
fn compress(costs: &[f64]) -> Vec<f64> {
    // Halved, so that no difference overflows.
    let mut sorted: Vec<f64> = costs.iter().filter(|cost| cost.is_finite()).map(|cost| cost / 2.0).collect();
    sorted.sort_by(f64::total_cmp);
    let median = sorted.get(sorted.len() / 2).copied().unwrap_or(0.0);
    let unit = sorted.iter().map(|cost| (cost - median).abs()).find(|gap| *gap > 0.0).unwrap_or(1.0);
    let squeeze = |halved: f64| {
        let excess = (halved - median) / unit;
        if excess > 0.0 { excess.ln_1p().min(MAX_COMPRESSED_COST) } else { excess }
    };
    let refused = sorted.last().map_or(0.0, |worst| squeeze(*worst)) + 0.25;
    costs.iter().map(|cost| if cost.is_finite() { squeeze(cost / 2.0) } else { refused }).collect()
}

fn standardise(values: Vec<f64>) -> Vec<f64> {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    values.into_iter().map(|value| (value - mean) / deviation.max(1e-9)).collect()
}
