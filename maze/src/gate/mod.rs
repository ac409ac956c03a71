//! Decides whether a gain is real. Everything here is a pure function of costs and gains.
//!
//! There is one test: [`Evidence`] from pairs of runs. [`Effort`] says how many pairs a candidate is worth, and
//! [`Trial`] puts the two together.

mod cases;
mod champion;
mod effort;
mod evidence;
mod holdout;
mod noise;
mod trial;
mod verify;

pub use cases::{CaseCosts, CaseTest, MeanOfCases};
pub use champion::ChampionRuns;
pub use effort::Effort;
pub use evidence::Evidence;
pub use holdout::Holdout;
pub use noise::Noise;
pub use trial::{Outlook, Standard, Step, Trial};
pub use verify::Pairs;

use crate::model::scale::{Cost, Gain};
use crate::stats;

const EXACT_BASELINE_RUNS: usize = 3;
const NOISY_BASELINE_RUNS: usize = 5;
/// A first run that is worse than the others by this many of their standard deviations was a cold one.
const COLD_SDS: f64 = 6.0;
/// A gate that cannot prove this share of the value will miss most real gains.
const TOO_COARSE: f64 = 0.05;

/// A baseline is repeated a few times, and a few more if its values differ.
pub fn needs_another_baseline_run(costs: &[Cost]) -> bool {
    costs.len() < if repeats_exactly(costs) { EXACT_BASELINE_RUNS } else { NOISY_BASELINE_RUNS }
}

/// Whether the first of a baseline's runs was slowed by something that happens only once, such as filling a cache.
pub fn starts_cold(costs: &[Cost]) -> bool {
    let [first, rest @ ..] = costs else { return false };
    let usual = Cost(stats::median(&Vec::from_iter(rest.iter().map(|cost| cost.0))));
    rest.len() >= EXACT_BASELINE_RUNS && (*first - usual).0 > COLD_SDS * Noise::of_runs(rest).run_sd()
}

/// What to tell the user, if the smallest gain that can be proven is too large a share of the value.
pub fn advice_on_noise(provable: f64) -> Option<&'static str> {
    (provable > TOO_COARSE).then_some(
        "Steady the benchmark: for a timing, count instructions, or time it against a frozen copy in the same process. \
         docs/steadying.md has both recipes",
    )
}

fn repeats_exactly(costs: &[Cost]) -> bool {
    costs.iter().all(|&cost| cost - costs[0] == Gain(0.0))
}
