//! Decides whether a gain is real. Everything here is a pure function of costs and gains.
//!
//! There is one test: [`Evidence`] from pairs of runs. [`Effort`] says how many pairs a candidate is worth, and
//! [`Trial`] puts the two together. Every figure that is reported is a [`Comparison`] of the same pairs.

pub mod baseline;
pub mod bounds;
mod cases;
mod champion;
mod comparison;
mod effort;
mod evidence;
mod holdout;
mod noise;
mod outliers;
pub mod sharing;
mod suite;
mod trial;
mod verify;

pub use cases::{CaseCosts, CaseTest, MeanOfCases};
pub use champion::ChampionRuns;
pub use comparison::{Comparison, mean};
pub use effort::Effort;
pub use evidence::Evidence;
pub use holdout::Holdout;
pub use noise::Noise;
pub use suite::{Member, with_best_member};
pub use trial::{Outlook, Standard, Step, Trial};
pub use verify::Pairs;

/// A gate that cannot prove this share of the value will miss most real gains.
const TOO_COARSE: f64 = 0.05;

/// What to tell the user, if the smallest gain that can be proven is too large a share of the value.
pub fn advice_on_noise(provable: f64) -> Option<&'static str> {
    (provable > TOO_COARSE).then_some(
        "Steady the benchmark: give it more work in each run, or count instructions in place of time. \
         docs/noise.md says how",
    )
}
