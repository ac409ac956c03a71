//! How much the benchmark varies, from the steps between consecutive runs of one commit.
//!
//! A step varies just as the gain of a pair does, and unlike a spread around the mean, it is blind to drift.

use super::outliers::Usual;
use crate::model::scale::Cost;
use crate::stats;

/// Neighbouring steps share a run, so each is worth only this much of a degree of freedom.
const FREEDOM_PER_STEP: f64 = 2.0 / 3.0;
/// One odd run makes two steps: away, and back.
const STEPS_OF_ONE_ODD_RUN: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Noise {
    /// The standard deviation of the difference between two runs. Zero for a benchmark that repeats exactly.
    pub pair_sd: f64,
    pub degrees_of_freedom: f64,
    /// Whether any run differed from the one before, even if it was put down as an outlier.
    pub has_varied: bool,
    /// How the machine jumps: the size of the largest step, and the share of the steps that were outliers.
    pub largest_step: f64,
    pub share_of_outliers: f64,
}

impl Noise {
    pub fn of_runs(costs: &[Cost]) -> Self {
        Self::of_steps(&steps_between(costs))
    }

    pub fn of_steps(steps: &[f64]) -> Self {
        let moves: Vec<f64> = steps.iter().copied().filter(|&step| step != 0.0).collect();
        let repeats = steps.len() - moves.len();
        let has_varied = !moves.is_empty();
        if !has_varied || (moves.len() <= STEPS_OF_ONE_ODD_RUN && repeats > moves.len()) {
            return Self { degrees_of_freedom: repeats as f64 * FREEDOM_PER_STEP, has_varied, ..Self::default() };
        }
        // A rounded score often repeats, so what is usual is taken from the steps that moved.
        let usual = Usual::around(0.0, &moves, 0.0);
        let counted: Vec<f64> = steps.iter().copied().filter(|&step| !usual.is_far(step)).collect();
        Self {
            pair_sd: stats::root_mean_square(&counted),
            degrees_of_freedom: counted.len() as f64 * FREEDOM_PER_STEP,
            has_varied,
            largest_step: moves.iter().fold(0.0, |largest, step| step.abs().max(largest)),
            share_of_outliers: 1.0 - counted.len() as f64 / steps.len() as f64,
        }
    }

    /// The standard deviation of one run.
    pub fn run_sd(self) -> f64 {
        self.pair_sd / std::f64::consts::SQRT_2
    }

    pub fn is_exact(self) -> bool {
        self.pair_sd == 0.0
    }
}

pub(super) fn steps_between(costs: &[Cost]) -> Vec<f64> {
    costs.array_windows().map(|&[earlier, later]| (earlier - later).0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(values: &[f64]) -> Noise {
        Noise::of_runs(&Vec::from_iter(values.iter().map(|&value| Cost(value))))
    }

    #[test]
    fn one_outlier_changes_little_and_leaves_an_exact_benchmark_exact() {
        let steady = [0.0, 1.0, -1.0, 0.5, -0.5, 1.0, 0.0, -1.0];
        let with_outlier = [0.0, 1.0, -1.0, 90.0, -0.5, 1.0, 0.0, -1.0];
        assert!((noise(&with_outlier).pair_sd / noise(&steady).pair_sd - 1.0).abs() < 0.2);
        assert!(noise(&[5.0, 5.0, 5.0, 90.0, 5.0, 5.0]).is_exact());
    }

    #[test]
    fn a_rounded_score_that_moves_now_and_then_is_noisy() {
        assert!(!noise(&[5.0, 5.0, 6.0, 5.0, 5.0, 5.0, 4.0, 5.0, 5.0, 5.0]).is_exact());
    }

    #[test]
    fn outliers_are_remembered_beside_the_noise() {
        let jumpy = noise(&[0.0, 1.0, 0.0, 30.0, 1.0, 0.0, 1.0, 0.0, 1.0]);
        let expected = Noise {
            pair_sd: 1.0,
            degrees_of_freedom: 4.0,
            has_varied: true,
            largest_step: 30.0,
            share_of_outliers: 0.25,
        };
        assert_eq!(jumpy, expected);
        assert_eq!(jumpy.run_sd(), 1.0 / 2f64.sqrt());
    }

    #[test]
    fn huge_values_have_finite_noise() {
        assert!(noise(&[3e200, 3.1e200, 2.9e200]).pair_sd.is_finite());
    }
}
