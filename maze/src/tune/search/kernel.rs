//! A Matérn 5/2 covariance with a length scale for each knob, fitted by maximum a posteriori.

use super::cholesky::{Cholesky, dot};
use crate::tune::space::Knob;

const FIT_STEPS: usize = 14;

#[derive(Clone)]
pub(super) struct Kernel {
    ordered: Vec<bool>,
    /// One over the square of each length scale.
    relevance: Vec<f64>,
    pub signal: f64,
    pub noise: f64,
}

/// A normal prior on the logarithm of a parameter, and the bounds of that logarithm.
struct Prior {
    mean: f64,
    deviation: f64,
    bounds: (f64, f64),
}

const SIGNAL_PRIOR: Prior = Prior { mean: 0.0, deviation: 1.0, bounds: (-3.0, 4.0) };
const NOISE_PRIOR: Prior = Prior { mean: -7.0, deviation: 3.0, bounds: (-15.0, 0.0) };

/// Distances grow with the number of knobs, so length scales must too, or every point would look unrelated to the rest.
fn length_prior(knob_count: usize) -> Prior {
    Prior { mean: (0.25 * (knob_count as f64).sqrt()).ln(), deviation: 1.0, bounds: (-4.5, 3.5) }
}

impl Kernel {
    /// The kernel to assume before any data.
    pub fn prior(knobs: &[Knob]) -> Self {
        Self {
            ordered: knobs.iter().map(|knob| knob.domain.is_ordered()).collect(),
            relevance: vec![(-2.0 * length_prior(knobs.len()).mean).exp(); knobs.len()],
            signal: SIGNAL_PRIOR.mean.exp(),
            noise: NOISE_PRIOR.mean.exp(),
        }
    }

    pub fn squared_distance(&self, left: &[f64], right: &[f64]) -> f64 {
        let gaps = left.iter().zip(right).zip(&self.ordered).map(|((a, b), ordered)| squared_gap(*a, *b, *ordered));
        gaps.zip(&self.relevance).map(|(gap, relevance)| gap * relevance).sum()
    }

    pub fn covariance(&self, left: &[f64], right: &[f64]) -> f64 {
        self.signal * matern(self.squared_distance(left, right)).0
    }

    /// Climbs the posterior with Rprop, which uses only the sign of each gradient and so needs no line search.
    pub fn fitted(mut self, inputs: &[Vec<f64>], costs: &[f64]) -> Self {
        let knob_count = self.ordered.len();
        let priors: Vec<Prior> =
            (0..knob_count).map(|_| length_prior(knob_count)).chain([SIGNAL_PRIOR, NOISE_PRIOR]).collect();
        let mut logs: Vec<f64> = priors.iter().map(|prior| prior.mean).collect();
        let mut steps: Vec<f64> = priors.iter().map(|prior| 0.3 * prior.deviation).collect();
        let mut previous = vec![0.0; priors.len()];
        let gaps = self.pairwise_gaps(inputs);
        for _ in 0..FIT_STEPS {
            let gradient = self.likelihood_gradient(&gaps, costs);
            for (at, prior) in priors.iter().enumerate() {
                let slope = gradient[at] - (logs[at] - prior.mean) / prior.deviation.powi(2);
                if slope.is_finite() {
                    steps[at] *= if slope * previous[at] < 0.0 { 0.5 } else { 1.2 };
                    logs[at] = (logs[at] + steps[at].copysign(slope)).clamp(prior.bounds.0, prior.bounds.1);
                    previous[at] = slope;
                }
            }
            self.relevance = logs[..knob_count].iter().map(|log_length| (-2.0 * log_length).exp()).collect();
            (self.signal, self.noise) = (logs[knob_count].exp(), logs[knob_count + 1].exp());
        }
        self
    }

    /// For each input and each earlier one, the knobs that differ and their squared gaps. Most pairs differ in few.
    fn pairwise_gaps(&self, inputs: &[Vec<f64>]) -> Vec<Vec<Gaps>> {
        let between = |left: &[f64], right: &[f64]| {
            let gaps = (0..left.len()).map(|knob| (knob, squared_gap(left[knob], right[knob], self.ordered[knob])));
            gaps.filter(|(_, gap)| *gap > 0.0).collect()
        };
        let row = |(at, input): (usize, &Vec<f64>)| inputs[..at].iter().map(|other| between(input, other)).collect();
        inputs.iter().enumerate().map(row).collect()
    }

    /// The gradient of the log marginal likelihood, `½ tr((α αᵀ − K⁻¹) ∂K)` with `α = K⁻¹ costs`, by the logarithm of
    /// each length scale, then of the signal, then of the noise.
    fn likelihood_gradient(&self, gaps: &[Vec<Gaps>], costs: &[f64]) -> Vec<f64> {
        let correlate = |pair: &Gaps| matern(pair.iter().map(|(knob, gap)| gap * self.relevance[*knob]).sum());
        let correlations: Vec<Vec<_>> = gaps.iter().map(|row| row.iter().map(correlate).collect()).collect();
        let mut factor = Cholesky::default();
        for row in &correlations {
            factor.push(row.iter().map(|(value, _)| self.signal * value).collect(), self.signal + self.noise);
        }
        let columns = factor.inverse_columns();
        let whitened = factor.solve(costs.to_vec());
        let alpha: Vec<f64> = columns.iter().enumerate().map(|(at, column)| dot(column, &whitened[at..])).collect();
        let weight = |i: usize, j: usize| alpha[i] * alpha[j] - dot(&columns[i], &columns[j][i - j..]);

        let mut gradient = vec![0.0; self.relevance.len()];
        let (mut by_signal, mut by_noise) = (0.0, 0.0);
        for (i, row) in correlations.iter().enumerate() {
            let on_diagonal = 0.5 * weight(i, i);
            by_signal += on_diagonal * self.signal;
            by_noise += on_diagonal * self.noise;
            for (j, (value, slope)) in row.iter().enumerate() {
                let scaled = weight(i, j) * self.signal;
                by_signal += scaled * value;
                for &(knob, gap) in &gaps[i][j] {
                    gradient[knob] += scaled * slope * gap * self.relevance[knob];
                }
            }
        }
        gradient.extend([by_signal, by_noise]);
        gradient
    }
}

type Gaps = Vec<(usize, f64)>;

/// Two unordered choices are as far apart as half of a range, whichever they are.
fn squared_gap(left: f64, right: f64, ordered: bool) -> f64 {
    if ordered || left == right { (left - right) * (left - right) } else { 0.25 }
}

/// The correlation at a squared distance, and -2 times its derivative by that squared distance.
fn matern(squared_distance: f64) -> (f64, f64) {
    let scaled = (5.0 * squared_distance).sqrt();
    let decay = (-scaled).exp();
    ((1.0 + scaled + scaled * scaled / 3.0) * decay, 5.0 / 3.0 * (1.0 + scaled) * decay)
}
