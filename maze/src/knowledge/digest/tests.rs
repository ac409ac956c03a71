use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::model::experiment::Detail;
use crate::model::metric::Direction::{self, Higher, Lower};
use crate::model::metric::Metric;
use crate::stats::Estimate;

/// A baseline of 100, and keeps that each measured the champion at `before` and themselves at `after`.
fn after_keeps(name: &str, direction: Direction, keeps: &[(f64, f64)]) -> SegmentDigest {
    let mut digest = Digest::default();
    for &(before, after) in [(100.0, 100.0)].iter().chain(keeps) {
        let gain = Some(Estimate { value: direction.gain(before, after), margin: 1.0 });
        let experiment = Experiment {
            status: Status::Keep,
            value: Some(after),
            metric: Metric { name: name.into(), direction },
            detail: Some(Box::new(Detail { gain, ..Detail::default() })),
            ..Experiment::default()
        };
        digest.add(&experiment, None);
    }
    digest.segment
}

#[test]
fn the_gains_of_a_timing_compound_and_all_others_add_up() {
    let halved_twice = [(100.0, 50.0), (80.0, 40.0)];
    assert_eq!(after_keeps("wall_s", Lower, &halved_twice).gain.value, 75.0);
    assert_eq!(after_keeps("loss", Lower, &halved_twice).gain.value, 90.0);
    assert_eq!(after_keeps("throughput", Higher, &[(100.0, 200.0), (50.0, 100.0)]).gain.value, 300.0);
    assert_eq!(after_keeps("wall_s", Lower, &[(100.0, 0.0), (0.0, 0.0)]).gain.value, 100.0);
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn the_steps_of_a_timing_never_add_up_to_more_than_all_of_it(steps in vec((0.1..1e4f64, 0.1..1.0f64), 1..10)) {
        let keeps: Vec<_> = steps.iter().map(|&(before, ratio)| (before, before * ratio)).collect();
        let segment = after_keeps("wall_s", Lower, &keeps);
        let left: f64 = steps.iter().map(|(_, ratio)| ratio).product();
        prop_assert!(segment.gain.value < 100.0 && (segment.gain.value - 100.0 * (1.0 - left)).abs() < 1e-9);
        prop_assert!(segment.scoreboard()[0].gain < 100.0);
    }
}
