//! The figures that are reported for two commits. They come from the same pairs as the verdict.

use super::evidence::pairs_that_count;
use super::{Evidence, Noise};
use crate::model::before_after::BeforeAfter;
use crate::model::scale::{Cost, Gain, Scale, Value};
use crate::stats;

#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub evidence: Evidence,
    /// The mean of each side over the pairs that count. For a timing it is the geometric mean.
    pub result: BeforeAfter,
}

impl Comparison {
    /// Each pair is a value of the earlier commit and one of the later. `None` without any.
    pub fn of(pairs: &[[Value; 2]], scale: Scale, noise: Noise) -> Option<Self> {
        let rounding_error = scale.rounding_error(pairs.first()?[0]);
        let gains: Vec<Gain> = pairs.iter().map(|&[before, after]| scale.gain(before, after)).collect();
        let evidence = Evidence::of(&gains, noise, rounding_error);
        let counted: Vec<[Value; 2]> = pairs_that_count(&gains, noise).map(|index| pairs[index]).collect();
        let [before, after] = [0, 1].map(|side| mean(&Vec::from_iter(counted.iter().map(|pair| pair[side])), scale));
        let margin = scale.sd_in_units(after, evidence.margin());
        let result = BeforeAfter { direction: scale.direction, before: before.0, after: after.0, margin };
        Some(Self { evidence, result })
    }
}

/// It has no digits that the values' noise leaves without meaning, and rounding never takes it outside their range.
pub fn mean(values: &[Value], scale: Scale) -> Value {
    let numbers: Vec<f64> = values.iter().map(|value| value.0).collect();
    let costs: Vec<f64> = values.iter().map(|&value| scale.cost(value).0).collect();
    let tidy = stats::tidy(scale.value(Cost(stats::mean(&costs))).0, stats::standard_deviation(&numbers));
    let lowest = numbers.iter().copied().fold(f64::INFINITY, f64::min);
    let highest = numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    Value(tidy.max(lowest).min(highest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::metric::Direction;

    #[test]
    fn a_timing_is_compared_by_geometric_means() {
        let pairs = [[2.0, 1.0], [8.0, 4.0]].map(|pair| pair.map(Value));
        let scale = Scale { direction: Direction::Lower, by_ratio: true };
        let result = Comparison::of(&pairs, scale, Noise::default()).unwrap().result;
        assert_eq!((result.before, result.after, result.margin), (4.0, 2.0, 0.0));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_figures_lie_within_what_was_measured_and_agree_with_the_verdict(
            pairs in prop::collection::vec([1.0..300.0f64, 90.0..110.0f64], 1..12), by_ratio: bool, pair_sd in 0.0..3.0f64,
        ) {
            let scale = Scale { direction: Direction::Lower, by_ratio };
            let values: Vec<[Value; 2]> = pairs.iter().map(|pair| pair.map(Value)).collect();
            let Comparison { evidence, result } =
                Comparison::of(&values, scale, Noise { pair_sd, ..Noise::default() }).unwrap();
            for (side, figure) in [result.before, result.after].into_iter().enumerate() {
                prop_assert!(pairs.iter().any(|pair| pair[side] <= figure) && pairs.iter().any(|pair| pair[side] >= figure));
            }
            let shown = scale.gain(Value(result.before), Value(result.after));
            prop_assert!((shown.0 - evidence.gain.0).abs() <= 0.01 * evidence.pair_sd + 0.1);
        }
    }
}
