//! Gaussian process regression with a mean of zero.

use super::cholesky::{Cholesky, dot};
use super::kernel::Kernel;

pub(super) struct GaussianProcess {
    kernel: Kernel,
    inputs: Vec<Vec<f64>>,
    factor: Cholesky,
    /// The costs, multiplied by the inverse of the factor.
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
    pub fn new(kernel: Kernel, inputs: Vec<Vec<f64>>, costs: Vec<f64>) -> Self {
        let mut process = Self {
            kernel,
            inputs: Vec::new(),
            factor: Cholesky::default(),
            whitened: Vec::new(),
            real_count: inputs.len(),
        };
        for input in inputs {
            process.add_input(input);
        }
        process.whitened = process.factor.solve(costs);
        process
    }

    /// Pretends that `input` came out exactly as predicted. No mean changes, but the doubt around it goes, which sends
    /// the rest of a batch elsewhere.
    pub fn add_fantasy(&mut self, input: Vec<f64>) {
        self.add_input(input);
        self.whitened.push(0.0);
    }

    pub fn inputs(&self) -> &[Vec<f64>] {
        &self.inputs
    }

    pub fn predict(&self, input: &[f64]) -> Prediction {
        let covariances = self.covariances(input);
        let nearest = (0..self.real_count).max_by(|a, b| covariances[*a].total_cmp(&covariances[*b]));
        let projection = self.factor.solve(covariances);
        let variance = self.kernel.signal - dot(&projection, &projection);
        Prediction { mean: dot(&projection, &self.whitened), deviation: variance.max(1e-12).sqrt(), nearest }
    }

    fn add_input(&mut self, input: Vec<f64>) {
        self.factor.push(self.covariances(&input), self.kernel.signal + self.kernel.noise);
        self.inputs.push(input);
    }

    fn covariances(&self, input: &[f64]) -> Vec<f64> {
        self.inputs.iter().map(|known| self.kernel.covariance(known, input)).collect()
    }
}
