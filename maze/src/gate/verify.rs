//! Judges a recorded gain against fresh, interleaved runs of both sides.

use super::noise::same;
use crate::stats::{self, Estimate};

const EXACT_PAIRS: usize = 2;
const NOISY_PAIRS: usize = 5;

/// Costs of the earlier commit and of the later one.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    pub before: Vec<f64>,
    pub after: Vec<f64>,
}

impl Pairs {
    pub fn gain(&self) -> Estimate {
        let gain = stats::difference(&self.before, &self.after);
        if same(stats::mean(&self.before), stats::mean(&self.after)) { Estimate { value: 0.0, ..gain } } else { gain }
    }

    /// More pairs are taken, up to `most`, while the sign of the gain is in doubt.
    pub fn needs_more(&self, most: usize) -> bool {
        let pairs = self.after.len();
        pairs < EXACT_PAIRS || {
            let gain = self.gain();
            pairs < most && gain.margin > 0.0 && (pairs < NOISY_PAIRS || gain.value.abs() <= gain.margin)
        }
    }

    /// A recorded gain holds if it shows again, and is not clearly smaller than recorded.
    pub fn bears_out(&self, recorded: Estimate) -> bool {
        let fresh = self.gain();
        let tolerance = fresh.margin.hypot(recorded.margin) + 1e-9 * stats::mean(&self.before).abs();
        (recorded.value <= 0.0 || fresh.value > fresh.margin) && recorded.value - fresh.value <= tolerance
    }

    pub fn is_clearly_worse(&self) -> bool {
        self.gain().value < -self.gain().margin
    }
}
