//! How often a baseline runs, and which of its runs count.

use super::Noise;
use super::outliers::Usual;
use crate::model::scale::{Cost, Gain};
use crate::stats;

const EXACT_RUNS: usize = 3;
pub const NOISY_RUNS: usize = 5;
/// Each wild run spoils two steps of the noise, so it is made up for by two more runs, up to this many in all.
const MOST_RUNS: usize = 11;
/// So few runs say little about their spread, so a wild one lies this many times as far out as an outlier must.
const WILD_BEYOND_OUTLIERS: f64 = 3.0;
/// A first run that is worse than the others by this many of their standard deviations was a cold one.
const COLD_SDS: f64 = 6.0;

/// A baseline is repeated a few times, and a few more if its values differ.
pub fn needs_another_run(costs: &[Cost]) -> bool {
    let wild_runs = costs.len() - runs_that_count(costs).len();
    let needed = if repeats_exactly(costs) { EXACT_RUNS } else { NOISY_RUNS + 2 * wild_runs };
    costs.len() < needed.min(MOST_RUNS)
}

/// The positions of those that are not wild.
pub fn runs_that_count(costs: &[Cost]) -> Vec<usize> {
    let usual = Usual::of(&Vec::from_iter(costs.iter().map(|cost| cost.0)), 0.0);
    let is_wild = |cost: Cost| {
        let distance = cost.0 - usual.centre;
        usual.is_far(usual.centre + distance / WILD_BEYOND_OUTLIERS)
    };
    (0..costs.len()).filter(|&index| !is_wild(costs[index])).collect()
}

/// Whether the first run was slowed by something that happens only once, such as filling a cache.
pub fn starts_cold(costs: &[Cost]) -> bool {
    let [first, rest @ ..] = costs else { return false };
    let usual = Cost(stats::median(&Vec::from_iter(rest.iter().map(|cost| cost.0))));
    rest.len() >= EXACT_RUNS && (*first - usual).0 > COLD_SDS * Noise::of_runs(rest).run_sd()
}

pub(super) fn repeats_exactly(costs: &[Cost]) -> bool {
    costs.iter().all(|&cost| cost - costs[0] == Gain(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The runs that are taken of a benchmark which would give these.
    fn taken(values: &[f64]) -> Vec<Cost> {
        let costs: Vec<Cost> = values.iter().map(|&value| Cost(value)).collect();
        let count = (0..).find(|&count| !needs_another_run(&costs[..count])).unwrap();
        costs[..count].into()
    }

    #[test]
    fn an_exact_baseline_runs_three_times_and_a_noisy_one_five() {
        assert_eq!(taken(&[7.0; 9]).len(), 3);
        assert_eq!(taken(&[7.0, 8.0, 6.0, 7.5, 12.0, 7.0]).len(), 5);
    }

    #[test]
    fn a_wild_run_is_made_up_for_and_leaves_the_noise_small() {
        let costs = taken(&[7.0, 8.0, 97.0, 6.0, 7.5, 6.5, 7.0, 8.0]);
        assert_eq!(runs_that_count(&costs), [0, 1, 3, 4, 5, 6]);
        assert!(Noise::of_runs(&costs).run_sd() < 1.0);
    }

    #[test]
    fn only_a_first_run_that_is_far_worse_than_three_others_is_cold() {
        let is_cold = |values: &[f64]| starts_cold(&Vec::from_iter(values.iter().map(|&value| Cost(value))));
        assert!(is_cold(&[13.0, 7.0, 8.0, 7.0]));
        assert!(!is_cold(&[11.0, 7.0, 8.0, 7.0]) && !is_cold(&[1.0, 7.0, 8.0, 7.0]) && !is_cold(&[90.0, 7.0, 8.0]));
        assert!(!is_cold(&[7.0; 4]));
    }
}
