//! How much a point is worth trying.

use std::f64::consts::{SQRT_2, TAU};

use fastrand::Rng;
use statrs::function::erf::erfc;

use super::gaussian_process::{GaussianProcess, Prediction};
use super::history::History;
use super::kernel::Kernel;
use super::training::TrainingSet;
use super::warp::Warp;
use super::{Point, fitting, positions};
use crate::tune::space::Knob;

/// With fewer results than this, scales are guesswork and spreading out teaches more.
const MIN_RESULTS: usize = 8;
/// The share of the model's doubt that counts when a point's nearest neighbour was refused. A high cost alone would not
/// keep the search out of the gaps between refusals.
const DOUBT_BESIDE_REFUSAL: f64 = 0.5;

/// A model of the cost, with pending points as fantasies. It predicts scores, which are warped costs.
pub(super) struct Surrogate<'a> {
    knobs: &'a [Knob],
    process: GaussianProcess,
    warp: Warp,
    /// For each result that it learned from, whether it was a refusal.
    refused: Vec<bool>,
    /// Those results' points, the pending ones and the champion, with their predicted scores. The best is first.
    pub ranking: Vec<(&'a Point, f64)>,
    pub is_warming_up: bool,
}

impl<'a> Surrogate<'a> {
    /// The `favoured` knobs are taken to matter, whatever the results say.
    pub fn fit(knobs: &'a [Knob], history: &'a History, noise: f64, favoured: &[usize], rng: &mut Rng) -> Self {
        let mut kernel = Kernel::prior(knobs, noise > 0.0);
        let TrainingSet { finished, mut pending } = TrainingSet::select(knobs, history, &kernel, rng);
        let (points, costs): (Vec<&Point>, Vec<f64>) = finished.into_iter().unzip();
        let inputs = Vec::from_iter(points.iter().map(|point| positions(knobs, point)));
        let is_warming_up = inputs.len() < MIN_RESULTS.min(2 * knobs.len() + 1);
        let mut warp = Warp::new(&costs, noise, fitting::LOG_KNEE.mean);
        if !is_warming_up {
            warp = fitting::fit(&mut kernel, &inputs, &costs, noise);
            kernel.shake(rng);
            kernel.favour(favoured);
        }
        let mut process = GaussianProcess::new(kernel, &inputs, warp.scores(&costs));
        if !points.contains(&&history.champion) {
            pending.push(&history.champion);
        }
        pending.iter().for_each(|point| process.add_fantasy(&positions(knobs, point)));
        let with_score = |point: &'a Point| (point, process.predict(&positions(knobs, point)).mean);
        let mut ranking = Vec::from_iter(points.into_iter().chain(pending).map(with_score));
        ranking.sort_by(|a, b| a.1.total_cmp(&b.1));
        let refused = costs.iter().map(|cost| cost.is_infinite()).collect();
        Self { knobs, process, warp, refused, ranking, is_warming_up }
    }

    pub fn score_at(&self, point: &[f64]) -> f64 {
        self.process.predict(&positions(self.knobs, point)).mean
    }

    pub fn expected_improvement(&self, point: &[f64], score_to_beat: f64) -> f64 {
        let Prediction { mean, deviation, nearest } = self.process.predict(&positions(self.knobs, point));
        let beside_refusal = nearest.is_some_and(|at| self.refused[at]);
        let deviation = if beside_refusal { deviation * DOUBT_BESIDE_REFUSAL } else { deviation };
        let z = (score_to_beat - mean) / deviation;
        let improvement = deviation * (z * 0.5 * erfc(-z / SQRT_2) + (-0.5 * z * z).exp() / TAU.sqrt());
        // Also replaces a NaN.
        improvement.max(0.0)
    }

    /// The cost that `point` is expected to have, when its score is taken to be `doubt` standard deviations worse.
    pub fn cost_at(&self, point: &[f64], doubt: f64) -> f64 {
        let Prediction { mean, deviation, .. } = self.process.predict(&positions(self.knobs, point));
        self.warp.cost_with(mean + doubt * deviation)
    }
}
