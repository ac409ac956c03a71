//! How alike two inputs are: a Matérn 5/2 covariance in which each choice can stretch and shift each range, plus a trend.
//!
//! Stretching a range to nothing says that its knob does not matter under that choice. Shifting it says that the choice
//! behaves like the others, but at other values, as optimizers do with their learning rates.

use fastrand::Rng;

use super::cholesky::{Cholesky, dot};
use crate::tune::domain::Domain;
use crate::tune::space::Knob;

/// The variance of a constant that is added to every score. Tries crowd around the best, so their mean is too hopeful.
const LEVEL_VARIANCE: f64 = 1.0;
/// Two unordered choices are as far apart as this share of a range, whichever they are.
const GAP_BETWEEN_CHOICES: f64 = 0.5;
/// How far `shake` may move the logarithm of a scale.
const SHAKE: f64 = 0.52;
/// How far the logarithm of a favoured knob's scale is above its prior's mean, at least.
const FAVOUR: f64 = 0.4;
/// Places among the parameters.
const SIGNAL: usize = 0;
const NOISE: usize = 1;
const TREND: usize = 2;
const FIRST_SCALE: usize = 3;

/// What is believed of one parameter before any results.
#[derive(Clone, Copy)]
pub(super) struct Prior {
    pub mean: f64,
    pub spread: f64,
}

pub(super) struct Kernel {
    /// The indices of the ordered knobs.
    ranges: Vec<usize>,
    /// The index of each other knob, and how many choices it has.
    choosers: Vec<(usize, usize)>,
    /// The logarithms of three variances and of each knob's scale. Then, for each choice and each range, the logarithm of
    /// a stretch, and a shift.
    pub parameters: Vec<f64>,
    pub priors: Vec<Prior>,
}

/// An input as the kernel sees it.
pub(super) struct Features {
    /// The value of each range, shifted and scaled.
    places: Vec<f64>,
    /// Of each range, and then of each chooser.
    scales: Vec<f64>,
    choices: Vec<usize>,
    /// The value of each range about its middle, and the square of that.
    powers: Vec<f64>,
    /// Where the stretches and shifts of each of its choices start among the parameters.
    blocks: Vec<usize>,
}

impl Kernel {
    /// The kernel to assume before any data.
    pub fn prior(knobs: &[Knob], is_noisy: bool) -> Self {
        let mut ranges = Vec::new();
        let mut choosers = Vec::new();
        for (at, knob) in knobs.iter().enumerate() {
            match &knob.domain {
                Domain::Choices { literals, ordered: false } => choosers.push((at, literals.len())),
                _ => ranges.push(at),
            }
        }
        let signal = Prior { mean: 0.0, spread: 1.0 };
        let noise = if is_noisy { Prior { mean: -4.0, spread: 1.5 } } else { Prior { mean: -9.0, spread: 3.0 } };
        // Each knob adds to the trend and to every distance, so each must count for less among more.
        let log_count = (knobs.len() as f64).ln();
        let trend = Prior { mean: -0.3 - log_count, spread: 1.5 };
        let scale = Prior { mean: 1.4 - log_count / 2.0, spread: 1.0 };
        let [stretch, shift] = [1.2, 0.2].map(|all| Prior { mean: 0.0, spread: all / (choosers.len() as f64).sqrt() });
        let choices: usize = choosers.iter().map(|(_, count)| count).sum();
        let effects = [stretch, shift].repeat(choices * ranges.len());
        let priors = [vec![signal, noise, trend], vec![scale; knobs.len()], effects].concat();
        Self { ranges, choosers, parameters: priors.iter().map(|prior| prior.mean).collect(), priors }
    }

    /// The variance of the true score at any one input.
    pub fn variance(&self, input: &Features) -> f64 {
        self.parameters[SIGNAL].exp() + self.parameters[TREND].exp() * input.likeness(input) + LEVEL_VARIANCE
    }

    /// Moves the scale of each range at random. The most probable scales are far from certain, and a knob that is always
    /// taken to matter little never gets the tries that would show otherwise.
    pub fn shake(&mut self, rng: &mut Rng) {
        for scale in &mut self.parameters[FIRST_SCALE..][..self.ranges.len()] {
            *scale += SHAKE * (2.0 * rng.f64() - 1.0);
        }
    }

    /// Takes these knobs to matter a little more than an unknown one, unless the results say that they matter more still.
    pub fn favour(&mut self, knobs: &[usize]) {
        let in_order_of_scales = self.ranges.iter().chain(self.choosers.iter().map(|(at, _)| at));
        for (place, _) in (FIRST_SCALE..).zip(in_order_of_scales).filter(|(_, at)| knobs.contains(at)) {
            self.parameters[place] = self.parameters[place].max(self.priors[place].mean + FAVOUR);
        }
    }

    pub fn noise(&self) -> f64 {
        self.parameters[NOISE].exp()
    }

    pub fn features(&self, input: &[f64]) -> Features {
        let choices = Vec::from_iter(self.choosers.iter().map(|&(at, count)| (input[at] * count as f64) as usize));
        let mut first_block = FIRST_SCALE + input.len();
        let block_of = |((_, count), choice): (&(usize, usize), &usize)| {
            let block = first_block + 2 * self.ranges.len() * choice;
            first_block += 2 * self.ranges.len() * count;
            block
        };
        let blocks: Vec<usize> = self.choosers.iter().zip(&choices).map(block_of).collect();
        let effect = |offset: usize| blocks.iter().map(|block| self.parameters[block + offset]).sum::<f64>();
        let mut scales = Vec::from_iter(self.parameters[FIRST_SCALE..][..input.len()].iter().map(|log| log.exp()));
        let mut places = Vec::with_capacity(self.ranges.len());
        for (range, &at) in self.ranges.iter().enumerate() {
            scales[range] *= effect(2 * range).exp();
            places.push(scales[range] * (input[at] - 0.5 - effect(2 * range + 1)));
        }
        let centred = self.ranges.iter().map(|&at| 2.0 * input[at] - 1.0);
        let powers = centred.flat_map(|value| [value, 1.5 * value * value - 0.5]).collect();
        Features { places, scales, choices, powers, blocks }
    }

    pub fn covariances(&self, known: &[Features], input: &Features) -> Vec<f64> {
        let signal = self.parameters[SIGNAL].exp();
        let trend = self.parameters[TREND].exp();
        let local = |other: &Features| signal * matern(other.squared_distance(input)).0;
        known.iter().map(|other| local(other) + trend * other.likeness(input) + LEVEL_VARIANCE).collect()
    }

    /// The gradient of the log marginal likelihood by each parameter, `½ tr((α αᵀ − K⁻¹) ∂K)`, and `α = K⁻¹ scores`.
    pub fn likelihood_gradient(&self, inputs: &[Vec<f64>], scores: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let [signal, noise, trend] = [SIGNAL, NOISE, TREND].map(|at| self.parameters[at].exp());
        let points = Vec::from_iter(inputs.iter().map(|input| self.features(input)));
        let mut factor = Cholesky::default();
        let mut correlations = Vec::new();
        for (i, point) in points.iter().enumerate() {
            let row = Vec::from_iter(
                points[..i].iter().map(|other| (matern(other.squared_distance(point)), other.likeness(point))),
            );
            let covariances =
                row.iter().map(|((value, _), likeness)| signal * value + trend * likeness + LEVEL_VARIANCE);
            factor.push(covariances.collect(), self.variance(point) + noise);
            correlations.push(row);
        }
        let columns = factor.inverse_columns();
        let whitened = factor.solve(scores.to_vec());
        let alpha: Vec<f64> = columns.iter().enumerate().map(|(at, column)| dot(column, &whitened[at..])).collect();
        let weight = |i: usize, j: usize| alpha[i] * alpha[j] - dot(&columns[i], &columns[j][i - j..]);

        let ranges = self.ranges.len();
        let mut gradient = vec![0.0; self.parameters.len()];
        let mut by_place = vec![vec![0.0; ranges]; points.len()];
        for (i, row) in correlations.iter().enumerate() {
            let on_diagonal = 0.5 * weight(i, i);
            gradient[SIGNAL] += on_diagonal * signal;
            gradient[NOISE] += on_diagonal * noise;
            gradient[TREND] += on_diagonal * trend * points[i].likeness(&points[i]);
            for (j, ((value, slope), likeness)) in row.iter().enumerate() {
                let weight = weight(i, j);
                let scaled = weight * signal;
                gradient[TREND] += weight * trend * likeness;
                gradient[SIGNAL] += scaled * value;
                for (range, (own, other)) in points[i].places.iter().zip(&points[j].places).enumerate() {
                    let pull = scaled * slope * (own - other);
                    by_place[i][range] -= pull;
                    by_place[j][range] += pull;
                }
                for chooser in 0..self.choosers.len() {
                    gradient[FIRST_SCALE + ranges + chooser] -=
                        scaled * slope * points[i].squared_gap(&points[j], chooser);
                }
            }
        }
        for (point, slopes) in points.iter().zip(by_place) {
            for (range, slope) in slopes.into_iter().enumerate() {
                gradient[FIRST_SCALE + range] += slope * point.places[range];
                for block in &point.blocks {
                    gradient[block + 2 * range] += slope * point.places[range];
                    gradient[block + 2 * range + 1] -= slope * point.scales[range];
                }
            }
        }
        (gradient, alpha)
    }
}

impl Features {
    /// Indexed loops, for the same reason as in `dot`.
    pub fn squared_distance(&self, other: &Self) -> f64 {
        let mut sum = 0.0;
        let mut range = 0;
        while range < self.places.len() {
            let gap = self.places[range] - other.places[range];
            sum += gap * gap;
            range += 1;
        }
        let mut chooser = 0;
        while chooser < self.choices.len() {
            sum += self.squared_gap(other, chooser);
            chooser += 1;
        }
        sum
    }

    /// The covariance of a trend in which each knob acts alone: a range as a parabola, and a choice as a constant.
    fn likeness(&self, other: &Self) -> f64 {
        let mut sum = dot(&self.powers, &other.powers);
        let mut chooser = 0;
        while chooser < self.choices.len() {
            sum += if self.choices[chooser] == other.choices[chooser] { 0.5 } else { 0.0 };
            chooser += 1;
        }
        sum
    }

    fn squared_gap(&self, other: &Self, chooser: usize) -> f64 {
        let gap = GAP_BETWEEN_CHOICES * self.scales[self.places.len() + chooser];
        if self.choices[chooser] == other.choices[chooser] { 0.0 } else { gap * gap }
    }
}

/// The correlation at a squared distance, and -2 times its derivative by that squared distance.
fn matern(squared_distance: f64) -> (f64, f64) {
    let scaled = (5.0 * squared_distance).sqrt();
    let decay = (-scaled).exp();
    ((1.0 + scaled + scaled * scaled / 3.0) * decay, 5.0 / 3.0 * (1.0 + scaled) * decay)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tune::Space;

    fn log_likelihood(kernel: &Kernel, inputs: &[Vec<f64>], scores: &[f64]) -> f64 {
        let points = Vec::from_iter(inputs.iter().map(|input| kernel.features(input)));
        let mut factor = Cholesky::default();
        for (at, point) in points.iter().enumerate() {
            factor.push(kernel.covariances(&points[..at], point), kernel.variance(point) + kernel.noise());
        }
        let whitened = factor.solve(scores.to_vec());
        factor.inverse_columns().iter().map(|column| column[0].ln()).sum::<f64>() - dot(&whitened, &whitened) / 2.0
    }

    #[test]
    fn the_gradient_is_that_of_the_likelihood() {
        let text =
            "A = 'a' # maze: 'a' | 'b' | 'c'\nX = 0.5 # maze: 0..1\nB = 'a' # maze: 'a' | 'b'\nY = 0.5 # maze: 0..1";
        let mut kernel = Kernel::prior(&Space::parse(&[("f".into(), text.into())]).unwrap().knobs, true);
        let mut rng = Rng::with_seed(1);
        kernel.parameters.iter_mut().for_each(|value| *value += rng.f64() - 0.5);
        let inputs = Vec::from_iter((0..12).map(|_| vec![rng.f64(), rng.f64(), rng.f64(), rng.f64()]));
        let scores = Vec::from_iter((0..12).map(|_| rng.f64()));
        for (at, slope) in kernel.likelihood_gradient(&inputs, &scores).0.into_iter().enumerate() {
            let before = log_likelihood(&kernel, &inputs, &scores);
            kernel.parameters[at] += 1e-7;
            let measured = (log_likelihood(&kernel, &inputs, &scores) - before) / 1e-7;
            assert!((measured - slope).abs() < 1e-3, "parameter {at}: {slope}, but {measured}");
        }
    }
}
