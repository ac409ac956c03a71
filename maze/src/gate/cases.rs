//! Whether a gain on a sample of rows would hold on other rows. Repeating an exact benchmark cannot tell.

use std::collections::BTreeMap;

use crate::model::measurement::{CaseResult, Cases};
use crate::model::metric::Direction;
use crate::stats::{self, Estimate};

/// The chance that the first useless change to be tested passes. The second gets half of it, the third a third, and so on.
const FIRST_CHANCE: f64 = 0.025;

/// The total cost of each case over some runs of one commit, and how many of them printed it.
#[derive(Clone, Debug, Default)]
pub struct CaseCosts(BTreeMap<String, (f64, usize)>);

/// The paired test over the cases that both sides printed.
pub struct CaseTest {
    pub cases: usize,
    /// The mean gain of a case. Its margin is the gain that it must exceed.
    pub gain: Estimate,
}

impl CaseCosts {
    pub fn add(&mut self, cases: &Cases, direction: Direction) {
        for (name, result) in cases {
            let (total, runs) = self.0.entry(name.clone()).or_default();
            *runs += 1;
            *total += match *result {
                CaseResult::Passed(passed) => f64::from(!passed),
                CaseResult::Score(score) => direction.signed(score),
            };
        }
    }

    fn mean(&self, name: &str) -> Option<f64> {
        self.0.get(name).map(|(total, runs)| total / *runs as f64)
    }
}

impl CaseTest {
    /// `None` when fewer than two cases are shared. `tested_in_vain` counts the other candidates since the last keep.
    pub fn of(champion: &CaseCosts, candidate: &CaseCosts, tested_in_vain: usize) -> Option<Self> {
        let gain_on = |name: &String| Some(champion.mean(name)? - candidate.mean(name)?);
        let gains: Vec<f64> = champion.0.keys().filter_map(gain_on).collect();
        let (count, chance) = (gains.len() as f64, FIRST_CHANCE / (1 + tested_in_vain) as f64);
        (gains.len() >= 2).then(|| {
            let margin = stats::t_exceeded_with(chance, count - 1.0) * stats::standard_deviation(&gains) / count.sqrt();
            Self { cases: gains.len(), gain: Estimate { value: stats::mean(&gains), margin } }
        })
    }

    pub fn passes(&self) -> bool {
        self.gain.value > self.gain.margin
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_that_only_shuffles_the_errors_seldom_passes_and_one_that_lowers_them_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut model = |error: f64| {
            let cases = (0..100).map(|row| (row.to_string(), CaseResult::Score(error + stats::gaussian(&mut rng))));
            let mut costs = CaseCosts::default();
            costs.add(&cases.collect(), Direction::Lower);
            costs
        };
        let mut passes = |error, tested| {
            (0..400).filter(|_| CaseTest::of(&model(5.0), &model(error), tested).unwrap().passes()).count()
        };
        assert!((2..20).contains(&passes(5.0, 0)) && passes(5.0, 30) < 3);
        assert!(passes(4.2, 30) > 380);
    }
}
