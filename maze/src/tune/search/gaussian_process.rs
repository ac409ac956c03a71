//! Gaussian process regression.

use super::cholesky::{Cholesky, dot};
use super::kernel::{Features, Kernel};

pub(super) struct GaussianProcess {
    kernel: Kernel,
    known: Vec<Features>,
    factor: Cholesky,
    /// The scores, multiplied by the inverse of the factor.
    whitened: Vec<f64>,
    /// Inputs from this index on are fantasies.
    real_count: usize,
}

pub(super) struct Prediction {
    pub mean: f64,
    pub deviation: f64,
    /// The index of the most similar input that is not a fantasy.
    pub nearest: Option<usize>,
}

impl GaussianProcess {
    pub fn new(kernel: Kernel, inputs: &[Vec<f64>], scores: Vec<f64>) -> Self {
        let mut process = Self {
            kernel,
            known: Vec::new(),
            factor: Cholesky::default(),
            whitened: Vec::new(),
            real_count: inputs.len(),
        };
        inputs.iter().for_each(|input| process.add_input(input));
        process.whitened = process.factor.solve(scores);
        process
    }

    /// Pretends that `input` came out exactly as predicted. No mean changes, but the doubt around it goes, which sends
    /// the rest of a batch elsewhere.
    pub fn add_fantasy(&mut self, input: &[f64]) {
        self.add_input(input);
        self.whitened.push(0.0);
    }

    pub fn predict(&self, input: &[f64]) -> Prediction {
        let features = self.kernel.features(input);
        let covariances = self.kernel.covariances(&self.known, &features);
        let nearest = (0..self.real_count).max_by(|a, b| covariances[*a].total_cmp(&covariances[*b]));
        let projection = self.factor.solve(covariances);
        let variance = self.kernel.variance(&features) - dot(&projection, &projection);
        Prediction { mean: dot(&projection, &self.whitened), deviation: variance.max(1e-12).sqrt(), nearest }
    }

    fn add_input(&mut self, input: &[f64]) {
        let features = self.kernel.features(input);
        self.factor.push(
            self.kernel.covariances(&self.known, &features),
            self.kernel.variance(&features) + self.kernel.noise(),
        );
        self.known.push(features);
    }
}
