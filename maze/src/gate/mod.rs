//! Decides whether a gain is real. Everything here is a pure function of costs and gains.
//!
//! There is one test: [`Evidence`] from pairs of runs. [`Effort`] says how many pairs a candidate is worth, and
//! [`Trial`] puts the two together.

mod champion;
mod effort;
mod evidence;
mod holdout;
mod noise;
mod trial;
mod verify;

pub use champion::ChampionRuns;
pub use effort::Effort;
pub use evidence::Evidence;
pub use holdout::Holdout;
pub use noise::Noise;
pub use trial::{Outlook, Standard, Step, Trial};
pub use verify::Pairs;

use crate::model::scale::{Cost, Gain};

const EXACT_BASELINE_RUNS: usize = 3;
const NOISY_BASELINE_RUNS: usize = 5;

/// A baseline is repeated a few times, and a few more if its values differ.
pub fn needs_another_baseline_run(costs: &[Cost]) -> bool {
    costs.len() < if repeats_exactly(costs) { EXACT_BASELINE_RUNS } else { NOISY_BASELINE_RUNS }
}

fn repeats_exactly(costs: &[Cost]) -> bool {
    costs.iter().all(|&cost| cost - costs[0] == Gain(0.0))
}
