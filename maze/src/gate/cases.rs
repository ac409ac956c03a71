//! Whether a gain on a sample of rows would hold on other rows. Repeating an exact benchmark cannot tell.

use std::collections::BTreeMap;

use crate::model::measurement::{CaseResult, Cases, Measurement};
use crate::model::metric::Direction;
use crate::stats::{self, Estimate};

/// The chance that the first useless change to be tested passes. The second gets half of it, the third a third, and so on.
const FIRST_CHANCE: f64 = 0.025;

/// Fewer cases are more likely a fixed suite, in which a gain on one is a gain.
const FEWEST_ROWS: usize = 20;
/// Cases are printed to a few digits only, so their mean may miss the metric by this share.
const ROUNDING: f64 = 0.005;

/// How a metric follows from the mean of its cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeanOfCases {
    /// It is that mean, as it stands, as a percentage, under a square root, or as the exponent of a perplexity.
    Rises,
    /// It is one minus the mean, as an accuracy is of errors.
    Falls,
}

impl MeanOfCases {
    /// `None` unless the run printed many numeric cases, and its metric follows from their mean.
    pub fn of(run: &Measurement) -> Option<Self> {
        let score = |result: &CaseResult| if let CaseResult::Score(score) = *result { Some(score) } else { None };
        let scores: Vec<f64> = run.cases.values().filter_map(score).collect();
        let value = run.value.filter(|_| scores.len() >= FEWEST_ROWS)?.0;
        let decimals = value.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let last_digit = if decimals == 0 { 0.0 } else { 0.1f64.powi(decimals as i32) };
        let tolerance = (ROUNDING * value.abs()).max(last_digit / 2.0);
        let mean = stats::mean(&scores);
        let rising = [mean, 100.0 * mean, mean.sqrt(), mean.exp()].map(|amount| (amount, Self::Rises));
        let falling = [1.0 - mean, 100.0 * (1.0 - mean)].map(|amount| (amount, Self::Falls));
        let misses = rising.into_iter().chain(falling).map(|(amount, how)| ((amount - value).abs(), how));
        misses.filter(|(miss, _)| *miss <= tolerance).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, how)| how)
    }

    /// Which way is better for a case, given the metric's.
    pub fn direction(self, of_metric: Direction) -> Direction {
        match (self, of_metric) {
            (Self::Rises, direction) => direction,
            (Self::Falls, Direction::Lower) => Direction::Higher,
            (Self::Falls, Direction::Higher) => Direction::Lower,
        }
    }
}

/// The total cost of each case over some runs of one commit, and how many of them printed it.
#[derive(Clone, Debug, Default)]
pub struct CaseCosts(BTreeMap<String, (f64, usize)>);

/// The paired test over the cases that both sides printed.
pub struct CaseTest {
    pub cases: usize,
    /// The mean gain of a case.
    pub gain: f64,
    standard_error: f64,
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
    /// `None` when fewer than two cases are shared.
    pub fn of(champion: &CaseCosts, candidate: &CaseCosts) -> Option<Self> {
        let gain_on = |name: &String| Some(champion.mean(name)? - candidate.mean(name)?);
        let gains: Vec<f64> = champion.0.keys().filter_map(gain_on).collect();
        let standard_error = stats::standard_deviation(&gains) / (gains.len() as f64).sqrt();
        (gains.len() >= 2).then(|| Self { cases: gains.len(), gain: stats::mean(&gains), standard_error })
    }

    /// The gain that it must exceed, after so many others that luck may have put ahead of the same champion.
    pub fn lucky_gain(&self, others: usize) -> f64 {
        stats::t_exceeded_with(FIRST_CHANCE / (1 + others) as f64, self.degrees_of_freedom()) * self.standard_error
    }

    pub fn passes_after(&self, others: usize) -> bool {
        self.gain > self.lucky_gain(others)
    }

    /// The half-width of the gain's 95% interval, as a share of the gain. A share holds in the metric's units too.
    pub fn relative_margin(&self) -> Option<f64> {
        let Estimate { value, margin } = Estimate::new(self.gain, self.standard_error, self.degrees_of_freedom());
        (value > 0.0).then(|| margin / value)
    }

    fn degrees_of_freedom(&self) -> f64 {
        self.cases as f64 - 1.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::scale::Value;

    /// A quarter of the rows score 1, and the others 0.
    fn mean_of_cases(rows: usize, value: f64) -> Option<MeanOfCases> {
        let cases = (0..rows).map(|row| (row.to_string(), CaseResult::Score(f64::from(row % 4 == 0)))).collect();
        MeanOfCases::of(&Measurement { cases, value: Some(Value(value)), ..Measurement::default() })
    }

    #[test]
    fn a_metric_is_recognised_as_the_mean_of_many_cases_in_its_usual_forms() {
        assert_eq!([0.25, 25.0, 0.5, 1.28].map(|value| mean_of_cases(40, value)), [Some(MeanOfCases::Rises); 4]);
        assert_eq!([0.75, 75.0].map(|value| mean_of_cases(40, value)), [Some(MeanOfCases::Falls); 2]);
        assert_eq!([mean_of_cases(40, 10.0), mean_of_cases(8, 0.25)], [None, None]);
    }

    /// A model whose errors on 100 rows have this mean.
    fn model(error: f64, rng: &mut fastrand::Rng) -> CaseCosts {
        let cases = (0..100).map(|row| (row.to_string(), CaseResult::Score(error + stats::gaussian(rng))));
        let mut costs = CaseCosts::default();
        costs.add(&cases.collect(), Direction::Lower);
        costs
    }

    #[test]
    fn a_change_that_only_shuffles_the_errors_seldom_passes_and_one_that_lowers_them_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut passes = |error, others| {
            let mut test = || CaseTest::of(&model(5.0, &mut rng), &model(error, &mut rng)).unwrap();
            (0..400).filter(|_| test().passes_after(others)).count()
        };
        assert!((2..20).contains(&passes(5.0, 0)) && passes(5.0, 30) < 3);
        assert!(passes(4.2, 30) > 380);
    }

    #[test]
    fn the_interval_holds_the_true_gain_nineteen_times_in_twenty() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut holds = || {
            let test = CaseTest::of(&model(5.0, &mut rng), &model(4.0, &mut rng)).unwrap();
            (test.gain - 1.0).abs() <= test.relative_margin().unwrap() * test.gain
        };
        assert!((1865..1935).contains(&(0..2000).filter(|_| holds()).count()));
    }
}
