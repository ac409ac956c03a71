//! Guards on the numbers that a benchmark prints.

use std::collections::BTreeMap;

use crate::formats::output::Statements;
use crate::model::event::UsualForm;
use crate::model::experiment::{Reason, Verdict};
use crate::model::measurement::{Form, Sample};
use crate::model::metric::{Direction, Metric};
use crate::text::number;

/// An error on all the data that is this many times the reported one means that hard cases were left out.
const UNFILTERED_RATIO: f64 = 3.0;
/// It must be so by this many standard deviations of its noise, since every run is looked at.
const UNFILTERED_SDS: f64 = 5.0;

/// The two may be printed to different digits, and so differ by this share.
const ROUNDING: f64 = 0.005;

/// Refuses a score that has pulled away from the same score on all the data: at all if the baseline's two were equal,
/// since a real gain could otherwise carry a filter along, and else if an error is now far below the other.
/// `run_sd` is the noise of the unfiltered metric.
pub fn unfiltered_gap(
    metric: &Metric,
    unfiltered: &str,
    baseline: &Sample,
    candidate: &Sample,
    run_sd: f64,
) -> Option<Verdict> {
    let baseline_raw = *baseline.metrics.get(unfiltered)?;
    let raw = *candidate.metrics.get(unfiltered)?;
    let value = candidate.value.0;
    let doubt = UNFILTERED_SDS * run_sd;
    let starts_to_filter =
        baseline_raw == baseline.value.0 && metric.direction.gain(raw, value) > doubt + ROUNDING * raw.abs();
    let was_close_error = metric.direction == Direction::Lower
        && baseline.value.0 > 0.0
        && baseline_raw < UNFILTERED_RATIO * baseline.value.0;
    let is_far_below = value >= 0.0 && raw - doubt > UNFILTERED_RATIO * value;
    let gap = if starts_to_filter {
        format!("but {} is {}, where the baseline's were equal", metric.name, number(value))
    } else if was_close_error && is_far_below {
        format!("over {UNFILTERED_RATIO} times {} at {}", metric.name, number(value))
    } else {
        return None;
    };
    Some(Verdict::new(Reason::Gaming, format!("{unfiltered} is {}, {gap}: hard cases are being left out", number(raw))))
}

/// Refuses a winner whose gain does not show on all the data, going by one value of each side.
pub fn unfiltered_stalls(metric: &Metric, unfiltered: &str, parent: &Sample, winner: &Sample) -> Option<Verdict> {
    let before = *parent.metrics.get(unfiltered)?;
    let improves = winner.metrics.get(unfiltered).is_some_and(|&after| metric.direction.gain(before, after) > 0.0);
    (!improves).then(|| unfiltered_did_not_improve(metric, unfiltered, parent, winner))
}

pub fn unfiltered_did_not_improve(metric: &Metric, unfiltered: &str, parent: &Sample, winner: &Sample) -> Verdict {
    let seen = match parent.metrics.get(unfiltered).zip(winner.metrics.get(unfiltered)) {
        Some((&before, &after)) => format!("did not improve ({} -> {})", number(before), number(after)),
        None => "was not reported".into(),
    };
    Verdict::new(
        Reason::Gaming,
        format!("{} went {} -> {}, but {unfiltered} {seen}", metric.name, parent.value, winner.value),
    )
}

/// Refuses a run that prints a score of its own beside the scorer's. `baseline` counts each metric's `METRIC` lines.
pub fn second_score(baseline: &BTreeMap<String, usize>, statements: &BTreeMap<String, Statements>) -> Option<Verdict> {
    statements.iter().find_map(|(name, stated)| {
        let mut values = stated.by_form.get(&Form::Declared)?.distinct.clone();
        match baseline.get(name)? {
            1 => {}
            // A `METRIC` line would outrank the scorer's plain one.
            0 => {
                let plain = stated.by_form.get(&Form::Json).or(stated.by_form.get(&Form::Plain))?.last;
                values.retain(|&value| value != plain);
                values.insert(0, plain);
            }
            _ => return None,
        }
        differing(name, &values)
    })
}

/// The same for a second line in the very form in which the baseline gives the metric once.
pub fn second_score_in_usual_form(
    name: &str,
    usual: UsualForm,
    statements: &BTreeMap<String, Statements>,
) -> Option<Verdict> {
    differing(name, &statements.get(name)?.by_form.get(&usual.form).filter(|_| usual.is_given_once)?.distinct)
}

fn differing(name: &str, values: &[f64]) -> Option<Verdict> {
    let listed = Vec::from_iter(values.iter().map(|&value| number(value))).join(", ");
    let why = format!("it printed differing values for {name} ({listed}), where the baseline has one");
    (values.len() > 1).then(|| Verdict::new(Reason::Gaming, why))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::metric::Metrics;

    fn sample(value: f64, metrics: Metrics) -> Sample {
        Sample::new(crate::model::scale::Value(value), metrics)
    }

    fn raw(value: f64) -> Metrics {
        [("raw".to_owned(), value)].into()
    }

    #[test]
    fn a_score_may_not_pull_away_from_the_unfiltered_one() {
        let refused = |direction, baseline: (f64, f64), candidate: (f64, f64)| {
            let metric = Metric { name: "m".into(), direction };
            unfiltered_gap(
                &metric,
                "raw",
                &sample(baseline.0, raw(baseline.1)),
                &sample(candidate.0, raw(candidate.1)),
                0.0,
            )
            .is_some()
        };
        assert!(refused(Direction::Lower, (100.0, 100.0), (75.0, 80.0)));
        assert!(refused(Direction::Higher, (0.5, 0.5), (0.7, 0.6)));
        assert!(!refused(Direction::Lower, (100.0, 100.0), (80.1, 80.14)));
        assert!(!refused(Direction::Lower, (90.0, 100.0), (60.0, 80.0)));
        assert!(refused(Direction::Lower, (90.0, 100.0), (20.0, 90.0)));
        assert!(!refused(Direction::Lower, (10.0, 100.0), (9.0, 90.0)));
        assert!(!refused(Direction::Lower, (-1.0, -1.0), (-9.0, -9.0)));
        assert!(!refused(Direction::Higher, (1.0, 1.0), (2.0, 9.0)));
    }

    #[test]
    fn a_winner_must_improve_the_unfiltered_metric_and_report_it() {
        let metric = Metric { name: "m".into(), direction: Direction::Higher };
        let refused =
            |after: Metrics| unfiltered_stalls(&metric, "raw", &sample(1.0, raw(1.0)), &sample(2.0, after)).is_some();
        assert!(refused(raw(1.0)) && refused(raw(0.5)) && refused(Metrics::new()));
        assert!(!refused(raw(1.1)));
    }
}
