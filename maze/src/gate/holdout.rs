//! The holdout's test: a winner must not get worse there beyond noise.

use super::noise::{Noise, same};
use crate::stats;

const EXACT_BASELINE_RUNS: usize = 2;
const NOISY_BASELINE_RUNS: usize = 4;
const MAX_RUNS: usize = 3;
/// A loss under this many standard errors passes at once, and one over the second fails once it is repeated.
const PASS_BELOW: f64 = 1.0;
const FAIL_ABOVE: f64 = 2.0;

#[derive(Clone, Debug, Default)]
pub struct Holdout {
    noise: Noise,
    baseline: Vec<f64>,
    champion: Vec<f64>,
}

impl Holdout {
    pub fn needs_another_baseline_run(costs: &[f64]) -> bool {
        costs.len()
            < if costs.iter().all(|&cost| same(cost, costs[0])) { EXACT_BASELINE_RUNS } else { NOISY_BASELINE_RUNS }
    }

    /// Learns from a candidate's runs. The first to be kept is the baseline.
    pub fn absorb(&mut self, runs: &[f64], kept: bool) {
        self.noise.add(runs);
        if kept && !runs.is_empty() {
            self.champion = runs.to_vec();
            if self.baseline.is_empty() {
                self.baseline = runs.to_vec();
            }
        }
    }

    /// Whether a candidate with these costs passes, or `None` if it needs another run.
    pub fn passes(&self, runs: &[f64]) -> Option<bool> {
        if runs.is_empty() {
            return None;
        }
        let mut noise = self.noise.clone();
        noise.add(runs);
        let (cost, spread) = (stats::mean(runs), noise.at(stats::mean(&self.champion)));
        let loss_against = |rival: &[f64]| {
            let error = spread.sd * (1.0 / runs.len() as f64 + 1.0 / rival.len() as f64).sqrt();
            if same(cost, stats::mean(rival)) { 0.0 } else { (cost - stats::mean(rival)) / error }
        };
        // Against the baseline too, or a string of losses within noise could add up to a real one.
        let loss = loss_against(&self.champion).max(loss_against(&self.baseline));
        let is_clear = loss > stats::t_for_z(FAIL_ABOVE, spread.degrees_of_freedom);
        match runs.len() {
            _ if loss < PASS_BELOW => Some(true),
            2.. if is_clear => Some(false),
            MAX_RUNS.. => Some(loss < FAIL_ABOVE),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(baseline: &[f64]) -> Holdout {
        let mut holdout = Holdout::default();
        holdout.absorb(baseline, true);
        holdout
    }

    #[test]
    fn an_exact_holdout_allows_a_tie_and_no_loss() {
        let holdout = after(&[5.0, 5.0]);
        assert_eq!(
            [&[5.0][..], &[5.01], &[5.01, 5.01]].map(|runs| holdout.passes(runs)),
            [Some(true), None, Some(false)]
        );
    }

    #[test]
    fn losses_within_noise_pass_but_cannot_add_up() {
        let mut holdout = after(&[99.0, 101.0, 99.0, 101.0]);
        let survived = (1..20).map(|step| [100.0 + f64::from(step) * 0.5; 3]).take_while(|runs| {
            let passes = holdout.passes(runs) == Some(true);
            holdout.absorb(&runs[..1], passes);
            passes
        });
        assert!((1..5).contains(&survived.count()));
    }
}
