//! The holdout's test: a winner must not get worse there beyond noise.

use super::baseline::repeats_exactly;
use super::noise::{Noise, steps_between};
use crate::bounded::keep_latest;
use crate::model::before_after::BeforeAfter;
use crate::model::metric::Direction;
use crate::model::scale::Cost;
use crate::stats;

const EXACT_BASELINE_RUNS: usize = 2;
const NOISY_BASELINE_RUNS: usize = 4;
const MAX_RUNS: usize = 3;
const STEPS_REMEMBERED: usize = 40;
/// A loss under this many standard errors passes at once.
const PASS_BELOW: f64 = 1.0;
/// After the last run, a loss of this many fails. Before that, only a repeated one beyond the 95% interval does.
const FAIL_ABOVE: f64 = 2.0;

#[derive(Clone, Debug, Default)]
pub struct Holdout {
    steps: Vec<f64>,
    baseline: Vec<Cost>,
    champion: Vec<Cost>,
}

impl Holdout {
    pub fn needs_another_baseline_run(costs: &[Cost]) -> bool {
        costs.len() < if repeats_exactly(costs) { EXACT_BASELINE_RUNS } else { NOISY_BASELINE_RUNS }
    }

    /// Learns from a candidate's runs. The first to be kept is the baseline.
    pub fn absorb(&mut self, runs: &[Cost], kept: bool) {
        self.steps.extend(steps_between(runs));
        keep_latest(&mut self.steps, STEPS_REMEMBERED);
        if kept && !runs.is_empty() {
            self.champion = runs.to_vec();
            if self.baseline.is_empty() {
                self.baseline = runs.to_vec();
            }
        }
    }

    /// From the baseline to the champion, once they differ.
    pub fn result(&self, direction: Direction) -> Option<BeforeAfter> {
        let noise = Noise::of_steps(&self.steps);
        let sides = [&self.baseline, &self.champion];
        let error = noise.run_sd() * sides.iter().map(|runs| 1.0 / runs.len() as f64).sum::<f64>().sqrt();
        let [before, after] = sides.map(|runs| direction.signed(mean(runs).0));
        let margin = error * stats::t_95(noise.degrees_of_freedom);
        (self.baseline != self.champion).then_some(BeforeAfter { direction, before, after, margin })
    }

    /// Whether a candidate with these costs passes, or `None` if it needs another run.
    pub fn passes(&self, runs: &[Cost]) -> Option<bool> {
        if runs.is_empty() {
            return None;
        }
        let noise = Noise::of_steps(&[&self.steps[..], &steps_between(runs)].concat());
        let errors_behind = |rival: &[Cost]| {
            let error = noise.run_sd() * (1.0 / runs.len() as f64 + 1.0 / rival.len() as f64).sqrt();
            let loss = (mean(runs) - mean(rival)).0;
            if loss == 0.0 { 0.0 } else { loss / error }
        };
        // Against the baseline too, or a string of losses within noise could add up to a real one.
        let loss = errors_behind(&self.champion).max(errors_behind(&self.baseline));
        match runs.len() {
            _ if loss < PASS_BELOW => Some(true),
            2.. if loss > stats::t_95(noise.degrees_of_freedom) => Some(false),
            MAX_RUNS.. => Some(loss < FAIL_ABOVE),
            _ => None,
        }
    }
}

fn mean(costs: &[Cost]) -> Cost {
    Cost(stats::mean(&Vec::from_iter(costs.iter().map(|cost| cost.0))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(baseline: &[Cost]) -> Holdout {
        let mut holdout = Holdout::default();
        holdout.absorb(baseline, true);
        holdout
    }

    #[test]
    fn an_exact_holdout_allows_a_tie_and_no_loss() {
        let holdout = after(&[Cost(5.0); 2]);
        let runs = [&[Cost(5.0)][..], &[Cost(5.01)], &[Cost(5.01); 2]];
        assert_eq!(runs.map(|runs| holdout.passes(runs)), [Some(true), None, Some(false)]);
    }

    #[test]
    fn losses_within_noise_pass_but_cannot_add_up() {
        let mut holdout = after(&[99.0, 101.0, 99.0, 101.0].map(Cost));
        let survived = (1..20).map(|step| [Cost(100.0 + f64::from(step) * 0.5); 3]).take_while(|runs| {
            let passes = holdout.passes(runs) == Some(true);
            holdout.absorb(&runs[..1], passes);
            passes
        });
        assert!((1..5).contains(&survived.count()));
    }
}
