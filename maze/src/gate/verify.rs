//! Judges a recorded gain against fresh pairs, by the same test as the gate.

use super::{Comparison, Evidence, Noise, sharing};
use crate::model::before_after::BeforeAfter;
use crate::model::measurement::{Load, Sample};
use crate::model::metric::Metrics;
use crate::model::scale::{Cost, Gain, Scale, Value};
use crate::stats::Estimate;

const EXACT_PAIRS: usize = 2;
const NOISY_PAIRS: usize = 5;
/// At these odds, a change with no gain passes under 2.5% of the time, however often the test looks.
const ODDS: f64 = 20.0;
/// Rounding in the benchmark's own sums, as a share of the value.
const RECORDED_TOLERANCE: f64 = 1e-9;

/// Values of an earlier commit and of a later one, taken in pairs.
#[derive(Clone, Debug, Default)]
pub struct Pairs {
    pub scale: Scale,
    pub before: Vec<Value>,
    pub after: Vec<Value>,
    /// What the earlier commit scores alone, for as long as the pairs share a core.
    pub alone: Option<Value>,
    /// Those of the shared pairs.
    pub loads: Vec<[Load; 2]>,
}

impl Pairs {
    pub fn are_shared(&self) -> bool {
        self.alone.is_some()
    }

    /// If sharing turns out to favour a side, it starts again in turns.
    pub fn add(&mut self, pair: [Sample; 2]) {
        let [before, after] = match self.alone {
            Some(alone) => sharing::on_scale_of(&Sample::new(alone, Metrics::new()), pair, |_| false),
            None => pair,
        };
        self.before.push(before.value);
        self.after.push(after.value);
        self.loads.extend(before.load.zip(after.load).filter(|_| self.are_shared()).map(<[Load; 2]>::from));
        let gain = self.evidence().map(|evidence| evidence.gain).unwrap_or_default();
        if self.loads.len() == NOISY_PAIRS && sharing::is_biased(&self.loads, gain) {
            self.take_turns();
        }
    }

    pub fn take_turns(&mut self) {
        *self = Self { scale: self.scale, ..Self::default() };
    }

    /// The fewest pairs that say anything about a gain.
    pub fn fewest(is_exact: bool) -> usize {
        if is_exact { EXACT_PAIRS } else { NOISY_PAIRS }
    }

    /// All is zero without a pair.
    pub fn result(&self) -> BeforeAfter {
        self.comparison().map(|comparison| comparison.result).unwrap_or_default()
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

    /// A recorded gain holds if it is proven again, and is not clearly smaller than recorded. A timing's gains are
    /// ratios, so the machine's speed makes no difference.
    pub fn bears_out(&self, recorded: BeforeAfter) -> bool {
        let Some(fresh) = self.evidence() else { return false };
        let recorded_gain = self.scale.gain(Value(recorded.before), Value(recorded.after));
        let size_of_a_unit = self.scale.sd_in_units(Value(recorded.after), 1.0);
        let rounding_error = RECORDED_TOLERANCE * recorded.before.abs();
        let tolerance = fresh.margin().hypot(recorded.margin / size_of_a_unit) + rounding_error / size_of_a_unit;
        (recorded_gain.0 <= 0.0 || fresh.proves_gain(ODDS)) && recorded_gain.0 - fresh.gain.0 <= tolerance
    }

    pub fn is_clearly_worse(&self) -> bool {
        self.gain().value < -self.gain().margin
    }

    fn evidence(&self) -> Option<Evidence> {
        self.comparison().map(|comparison| comparison.evidence)
    }

    fn comparison(&self) -> Option<Comparison> {
        let pairs: Vec<[Value; 2]> =
            self.before.iter().zip(&self.after).map(|(&before, &after)| [before, after]).collect();
        let costs: Vec<Cost> = self.before.iter().map(|&value| self.scale.cost(value)).collect();
        // The two commits may differ in their noise, so the earlier one's only shows how the machine jumps.
        let noise = Noise { degrees_of_freedom: 0.0, ..Noise::of_runs(&costs) };
        Comparison::of(&pairs, self.scale, noise)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::metric::Direction;
    use crate::stats;

    fn recorded(before: f64, after: f64, margin: f64) -> BeforeAfter {
        BeforeAfter { direction: Direction::Lower, before, after, margin }
    }

    fn pairs(before: &[f64], after: &[f64], by_ratio: bool) -> Pairs {
        let [before, after] = [before, after].map(|values| values.iter().map(|&value| Value(value)).collect());
        Pairs { scale: Scale { direction: Direction::Lower, by_ratio }, before, after, ..Pairs::default() }
    }

    #[test]
    fn a_timings_gain_holds_on_a_faster_machine_and_another_metrics_does_not() {
        let holds = |by_ratio| pairs(&[90.0; 2], &[45.0; 2], by_ratio).bears_out(recorded(100.0, 50.0, 0.5));
        assert!(holds(true) && !holds(false));
    }

    #[test]
    fn a_gain_may_fall_short_by_the_recorded_margin() {
        let holds = |margin| pairs(&[100.0; 2], &[55.0; 2], true).bears_out(recorded(100.0, 50.0, margin));
        assert!(holds(5.0) && !holds(4.5));
    }

    #[test]
    fn shared_pairs_are_on_the_scale_of_a_run_alone_and_start_again_in_turns_if_they_are_biased() {
        let after_pairs = |count, own_share| {
            let run = |value, cpu_share| Sample {
                load: Some(Load { cpu_share, ..Load::default() }),
                ..Sample::new(Value(value), Metrics::new())
            };
            let mut shared = Pairs { alone: Some(Value(100.0)), ..pairs(&[], &[], true) };
            (0..count).for_each(|_| shared.add([run(200.0, 0.5), run(180.0, own_share)]));
            (shared.are_shared(), shared.result().after)
        };
        assert_eq!(
            [after_pairs(5, 0.5), after_pairs(4, 0.4), after_pairs(5, 0.4)],
            [(true, 90.0), (true, 90.0), (false, 0.0)]
        );
    }

    #[test]
    fn pairs_go_on_only_while_the_sign_is_in_doubt() {
        let needs_more = |after: &[f64]| pairs(&vec![10.0; after.len()], after, false).needs_more(6);
        assert!(needs_more(&[5.0]) && !needs_more(&[5.0, 5.0]));
        assert!(needs_more(&[5.0, 5.1, 4.9, 5.0]) && !needs_more(&[5.0, 5.1, 4.9, 5.2, 4.8]));
        assert!(!needs_more(&[15.0, 15.1, 14.9, 15.2, 14.8]));
        assert!(needs_more(&[9.0, 11.0, 9.5, 10.5, 10.0]) && !needs_more(&[9.0, 11.0, 9.5, 10.5, 10.0, 10.1]));
    }

    #[test]
    fn under_one_false_gain_in_forty_passes() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut passes = || {
            let mut pairs = Pairs::default();
            while pairs.needs_more(12) {
                pairs.before.push(Value(stats::gaussian(&mut rng)));
                pairs.after.push(Value(stats::gaussian(&mut rng)));
            }
            pairs.bears_out(recorded(0.1, 0.0, 0.1))
        };
        assert!((0..4000).filter(|_| passes()).count() < 100);
    }
}
