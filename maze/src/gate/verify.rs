//! Judges a recorded gain against fresh pairs, by the same test as the gate.

use super::{Evidence, Noise};
use crate::model::before_after::BeforeAfter;
use crate::model::scale::{Cost, Gain, Scale, Value};
use crate::stats::{self, Estimate};

const EXACT_PAIRS: usize = 2;
const NOISY_PAIRS: usize = 5;
/// At these odds, a change with no gain passes under 2.5% of the time, however often the test looks.
const ODDS: f64 = 20.0;
/// Rounding in the benchmark's own sums, as a share of the value.
const RECORDED_TOLERANCE: f64 = 1e-9;

/// Values of an earlier commit and of a later one, taken in turns.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    pub scale: Scale,
    pub before: Vec<Value>,
    pub after: Vec<Value>,
}

impl Pairs {
    /// The fewest pairs that say anything about a gain.
    pub fn fewest(is_exact: bool) -> usize {
        if is_exact { EXACT_PAIRS } else { NOISY_PAIRS }
    }

    /// The mean of the earlier commit, and where the pairs put the later one. All is zero without a pair.
    pub fn result(&self) -> BeforeAfter {
        let Some(evidence) = self.evidence() else { return BeforeAfter::default() };
        let mean = |values: &[Value]| stats::tidy_mean(&Vec::from_iter(values.iter().map(|value| value.0)));
        let (direction, before) = (self.scale.direction, mean(&self.before));
        let gain = self.scale.in_units(Value(before), evidence.gain, evidence.margin());
        let after = match gain.margin {
            0.0 => mean(&self.after),
            margin => stats::tidy(direction.after_gain(before, gain.value), margin),
        };
        BeforeAfter { direction, before, after, margin: gain.margin }
    }

    /// In the metric's units.
    pub fn gain(&self) -> Estimate {
        self.result().gain()
    }

    /// Whether every pair has given the same gain.
    pub fn is_exact(&self) -> bool {
        self.evidence().is_some_and(|evidence| evidence.pairs >= EXACT_PAIRS && evidence.pair_sd == 0.0)
    }

    /// More pairs are taken, up to `most`, while the sign of the gain is in doubt.
    pub fn needs_more(&self, most: usize) -> bool {
        let Some(evidence) = self.evidence().filter(|evidence| evidence.pairs >= EXACT_PAIRS) else { return true };
        let either_way = Evidence { gain: Gain(evidence.gain.0.abs()), ..evidence };
        let is_in_doubt = evidence.pairs < NOISY_PAIRS || !either_way.proves_gain(ODDS);
        evidence.pairs < most && evidence.pair_sd > 0.0 && is_in_doubt
    }

    /// A recorded gain holds if it is proven again, and is not clearly smaller than recorded.
    pub fn bears_out(&self, recorded: Estimate) -> bool {
        let fresh = self.gain();
        let tolerance = fresh.margin.hypot(recorded.margin) + RECORDED_TOLERANCE * self.result().before.abs();
        let is_proven = self.evidence().is_some_and(|evidence| evidence.proves_gain(ODDS));
        (recorded.value <= 0.0 || is_proven) && recorded.value - fresh.value <= tolerance
    }

    pub fn is_clearly_worse(&self) -> bool {
        self.gain().value < -self.gain().margin
    }

    fn evidence(&self) -> Option<Evidence> {
        let pairs = self.before.iter().zip(&self.after);
        let gains: Vec<Gain> = pairs.map(|(&before, &after)| self.scale.gain(before, after)).collect();
        let level: Cost = self.scale.cost(*self.after.first()?);
        // The two commits may differ in their noise, so none is borrowed.
        Some(Evidence::of(&gains, Noise::default(), level.dust()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn under_one_false_gain_in_forty_passes() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut passes = || {
            let mut pairs = Pairs::default();
            while pairs.needs_more(12) {
                pairs.before.push(Value(stats::gaussian(&mut rng)));
                pairs.after.push(Value(stats::gaussian(&mut rng)));
            }
            pairs.bears_out(Estimate { value: 0.1, margin: 0.1 })
        };
        assert!((0..4000).filter(|_| passes()).count() < 100);
    }
}
