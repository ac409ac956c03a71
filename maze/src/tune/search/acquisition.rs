//! How much a point is worth trying.

use std::f64::consts::{SQRT_2, TAU};

use fastrand::Rng;
use statrs::function::erf::erfc;

use super::gaussian_process::{GaussianProcess, Prediction};
use super::history::History;
use super::kernel::Kernel;
use super::positions;
use super::training::TrainingSet;
use crate::tune::space::Knob;

/// With fewer results than this, length scales are guesswork and spreading out teaches more.
const MIN_RESULTS: usize = 8;
/// Plain expected improvement keeps nudging a knob that has no effect, as a sure tie outscores a long shot. So most
/// proposals count only the gain beyond a margin, drawn from these, in standard deviations of the cost.
const MARGINS: [f64; 4] = [0.0, 0.02, 0.1, 0.3];
/// The share of the model's doubt that counts when a point's nearest neighbour was refused. A high cost alone would not
/// keep the search out of the gaps between refusals.
const DOUBT_BESIDE_REFUSAL: f64 = 0.5;

/// A model of the cost, with pending points as fantasies.
pub(super) struct Surrogate {
    process: GaussianProcess,
    champion: Vec<f64>,
    margin: f64,
    refused: Vec<bool>,
    pub is_warming_up: bool,
}

impl Surrogate {
    pub fn fit(knobs: &[Knob], history: &History, rng: &mut Rng) -> Self {
        let prior = Kernel::prior(knobs);
        let training = TrainingSet::select(knobs, history, &prior, rng);
        let is_warming_up = training.inputs.len() < MIN_RESULTS.min(2 * knobs.len() + 1);
        let kernel = if is_warming_up { prior } else { prior.fitted(&training.inputs, &training.costs) };
        let mut process = GaussianProcess::new(kernel, training.inputs, training.costs);
        let champion = positions(knobs, &history.champion);
        if !process.inputs().contains(&champion) {
            process.add_fantasy(champion.clone());
        }
        for input in training.pending {
            process.add_fantasy(input);
        }
        Self { process, champion, margin: rng.choice(MARGINS).unwrap_or(0.0), refused: training.refused, is_warming_up }
    }

    /// The cost to beat when only the `free` knobs may change. What other categories have found is out of reach.
    pub fn incumbent(&self, free: &[usize]) -> f64 {
        let fixed: Vec<usize> = (0..self.champion.len()).filter(|at| !free.contains(at)).collect();
        let reachable =
            self.process.inputs().iter().filter(|input| fixed.iter().all(|at| input[*at] == self.champion[*at]));
        reachable.map(|input| self.process.predict(input).mean).fold(f64::INFINITY, f64::min) - self.margin
    }

    pub fn expected_improvement(&self, input: &[f64], incumbent: f64) -> f64 {
        let Prediction { mean, deviation, nearest } = self.process.predict(input);
        let beside_refusal = nearest.is_some_and(|at| self.refused[at]);
        let deviation = if beside_refusal { deviation * DOUBT_BESIDE_REFUSAL } else { deviation };
        let z = (incumbent - mean) / deviation;
        let improvement = deviation * (z * 0.5 * erfc(-z / SQRT_2) + (-0.5 * z * z).exp() / TAU.sqrt());
        // Also replaces a NaN.
        improvement.max(0.0)
    }
}
