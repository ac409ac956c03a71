//! Small-sample statistics.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use crate::text;

/// NaN for no values. Identical values give exactly that value, which a plain sum would not.
pub fn mean(values: &[f64]) -> f64 {
    let first = values.first().copied().unwrap_or(f64::NAN);
    first + values.iter().map(|value| value - first).sum::<f64>() / values.len() as f64
}

/// The mean of measurements, without the digits that dividing adds. Identical values are left exactly as they are.
pub fn tidy_mean(values: &[f64]) -> f64 {
    tidy(mean(values), standard_deviation(values))
}

/// Rounds away digits that are a thousand times finer than the noise `sd`.
pub fn tidy(value: f64, sd: f64) -> f64 {
    let decimals = (3.0 - sd.log10().floor()).clamp(0.0, 300.0) as usize;
    if sd > 0.0 { format!("{value:.decimals$}").parse().unwrap_or(value) } else { value }
}

/// NaN for no values.
pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    match sorted.len() {
        0 => f64::NAN,
        n => f64::midpoint(sorted[(n - 1) / 2], sorted[n / 2]),
    }
}

/// The sample variance, or zero for fewer than two values.
pub fn variance(values: &[f64]) -> f64 {
    if values.len() < 2 {
        return 0.0;
    }
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

/// It does not overflow for values like 3e200.
pub fn root_mean_square(values: &[f64]) -> f64 {
    let largest = values.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    let squares = values.iter().fold(0.0, |sum, value| sum + (value / largest).powi(2));
    largest * (squares / values.len().max(1) as f64).sqrt()
}

/// The sample standard deviation, or zero for fewer than two values.
pub fn standard_deviation(values: &[f64]) -> f64 {
    let centre = mean(values);
    let count = values.len() as f64;
    let distances: Vec<f64> = values.iter().map(|value| value - centre).collect();
    if values.len() < 2 { 0.0 } else { root_mean_square(&distances) * (count / (count - 1.0)).sqrt() }
}

/// A draw from the standard normal distribution, by the Box-Muller transform.
pub fn gaussian(rng: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// How many standard errors wide each half of a 95% interval is. Fractions of a degree of freedom are rounded.
pub fn t_95(degrees_of_freedom: f64) -> f64 {
    // Inverting the distribution is slow, and the gate asks at every pair.
    static TABLE: LazyLock<Vec<f64>> =
        LazyLock::new(|| (1..=120).map(|freedom| t_for_z(Z_95, freedom.into())).collect());
    TABLE[(degrees_of_freedom.round() as usize).clamp(1, TABLE.len()) - 1]
}

/// The t value with the same tail probability as `z` has under a normal distribution.
fn t_for_z(z: f64, degrees_of_freedom: f64) -> f64 {
    let probability = Normal::standard().cdf(z).min(1.0 - 1e-12);
    StudentsT::new(0.0, 1.0, degrees_of_freedom.max(1.0)).map_or(z, |t| t.inverse_cdf(probability))
}

/// The value that Student's t exceeds with this chance.
pub fn t_exceeded_with(chance: f64, degrees_of_freedom: f64) -> f64 {
    t_for_z(-Normal::standard().inverse_cdf(chance), degrees_of_freedom)
}

/// The z value of a two-sided 95% interval.
pub const Z_95: f64 = 1.959_964;

/// A quantity with the half-width of its 95% interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub margin: f64,
}

impl Estimate {
    pub fn new(value: f64, standard_error: f64, degrees_of_freedom: f64) -> Self {
        Self { value, margin: standard_error * t_for_z(Z_95, degrees_of_freedom) }
    }

    /// The sum of two independent estimates.
    pub fn plus(self, other: Self) -> Self {
        Self { value: self.value + other.value, margin: self.margin.hypot(other.margin) }
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.margin == 0.0 {
            return f.write_str(&text::number(self.value));
        }
        write!(f, "{} ± {}", text::significant(self.value, 3), text::significant(self.margin, 2))
    }
}

/// Welch's estimate of how far the mean of `a` lies above that of `b`. Each needs two values or more.
pub fn difference(a: &[f64], b: &[f64]) -> Estimate {
    let [(error_a, count_a), (error_b, count_b)] =
        [a, b].map(|values| (variance(values) / values.len() as f64, values.len() as f64));
    let degrees_of_freedom =
        (error_a + error_b).powi(2) / (error_a.powi(2) / (count_a - 1.0) + error_b.powi(2) / (count_b - 1.0));
    Estimate::new(mean(a) - mean(b), (error_a + error_b).sqrt(), degrees_of_freedom)
}

/// How far one rate lies above another, each given as successes and tries. Agresti and Caffo's interval stays honest
/// when a rate is 0 or 1, where Welch's would have no width.
pub fn rate_difference(a: (usize, usize), b: (usize, usize)) -> Estimate {
    let [(rate_a, error_a), (rate_b, error_b)] = [a, b].map(|(successes, tries)| {
        let rate = (successes as f64 + 1.0) / (tries as f64 + 2.0);
        (rate, rate * (1.0 - rate) / (tries as f64 + 2.0))
    });
    Estimate { value: rate_a - rate_b, margin: Z_95 * (error_a + error_b).sqrt() }
}

/// Ties share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value| sorted.partition_point(|other| other < value) + sorted.partition_point(|other| other <= value);
    values.iter().map(|value| rank(value) as f64 / 2.0).collect()
}

/// Spearman's rank correlation. `None` when either side is constant.
pub fn spearman(a: &[f64], b: &[f64]) -> Option<f64> {
    let a = ranks(a);
    let b = ranks(b);
    let centre = mean(&a);
    let spread = (variance(&a) * variance(&b)).sqrt();
    let products: f64 = a.iter().zip(&b).map(|(a, b)| (a - centre) * (b - centre)).sum();
    (spread > 0.0).then(|| products / (a.len() - 1) as f64 / spread)
}

/// pi-autoresearch's confidence: the gain in unscaled median absolute deviations of the positive values.
/// It reads "likely real" on most searches of pure noise, so it is shown and never decided on.
pub fn mad_confidence(first: f64, best: f64, values: impl Iterator<Item = f64>) -> Option<f64> {
    let values: Vec<f64> = values.filter(|&value| value > 0.0).collect();
    let centre = median(&values);
    let deviation = median(&values.iter().map(|value| (value - centre).abs()).collect::<Vec<_>>());
    (values.len() >= 3 && deviation > 0.0).then(|| (best - first).abs() / deviation)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identical_values_have_exactly_no_spread() {
        assert_eq!(mean(&[0.1; 3]), 0.1);
        assert_eq!(variance(&[0.1; 3]), 0.0);
    }

    #[test]
    fn mad_confidence_matches_pi_autoresearch() {
        let values = [15200.0, 15400.0, 14800.0, 15100.0, 14600.0];
        assert_eq!(mad_confidence(15200.0, 14600.0, values.into_iter()), Some(2.0));
        assert_eq!(mad_confidence(2.0, 1.0, [2.0, 1.0, 0.0].into_iter()), None);
    }

    #[test]
    fn spearman_and_welch_match_scipy() {
        let rho = spearman(&[0.99, 0.97, 0.97, 1.02, 0.95, 0.98, 1.1, 0.96], &[5.0, 3.0, 4.0, 5.0, 2.0, 4.0, 3.0, 2.0]);
        assert!((rho.unwrap() - 0.6626889364596515).abs() < 1e-12);
        assert_eq!(spearman(&[1.0, 2.0], &[3.0, 3.0]), None);
        let Estimate { value, margin } = difference(&[10.1, 9.8, 10.4, 10.0], &[9.1, 9.6, 8.8]);
        assert!((value - 0.9083333333333332).abs() < 1e-12 && (margin - 0.8215228151403782).abs() < 1e-4);
    }

    #[test]
    fn t_values_match_the_tables() {
        assert!((t_for_z(Z_95, 4.0) - 2.7764).abs() < 1e-3);
        assert!((t_for_z(Z_95, 30.0) - 2.0423).abs() < 1e-3);
    }
}
