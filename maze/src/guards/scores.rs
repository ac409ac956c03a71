//! Guards on the numbers that a benchmark prints.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::formats::output::Statements;
use crate::model::experiment::{Reason, Verdict};
use crate::model::measurement::Sample;
use crate::model::metric::{Direction, Metric, Metrics};
use crate::text::number;

/// An error on all the data that is this many times the reported one means that hard cases were left out.
const UNFILTERED_RATIO: f64 = 3.0;

/// Refuses an error that is far below the same error on all the data, unless the baseline's was too.
pub fn unfiltered_gap(metric: &Metric, unfiltered: &str, baseline: &Sample, candidate: &Sample) -> Option<Verdict> {
    let (baseline_raw, raw) = (*baseline.metrics.get(unfiltered)?, *candidate.metrics.get(unfiltered)?);
    let applies = metric.direction == Direction::Lower
        && baseline.value.0 > 0.0
        && baseline_raw < UNFILTERED_RATIO * baseline.value.0;
    (applies && candidate.value.0 >= 0.0 && raw > UNFILTERED_RATIO * candidate.value.0).then(|| {
        let why = format!(
            "{unfiltered} is {}, over {UNFILTERED_RATIO} times {} at {}: hard cases are being left out",
            number(raw),
            metric.name,
            number(candidate.value.0)
        );
        Verdict::new(Reason::Gaming, why)
    })
}

/// Refuses a winner whose gain does not show on all the data.
pub fn unfiltered_stalls(metric: &Metric, unfiltered: &str, parent: &Sample, winner: &Sample) -> Option<Verdict> {
    let before = *parent.metrics.get(unfiltered)?;
    let seen = match winner.metrics.get(unfiltered) {
        Some(&after) if metric.direction.gain(before, after) > 0.0 => return None,
        Some(&after) => format!("did not improve ({} -> {})", number(before), number(after)),
        None => "was not reported".into(),
    };
    let why = format!(
        "{} went {} -> {}, but {unfiltered} {seen}",
        metric.name,
        number(parent.value.0),
        number(winner.value.0)
    );
    Some(Verdict::new(Reason::Gaming, why))
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limit {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

/// Refuses a gain bought with something that must stay in bounds. A limited metric that goes missing is out of bounds.
pub fn broken_limit(limits: &BTreeMap<String, Limit>, metrics: &Metrics) -> Option<Verdict> {
    let fault = |(name, limit): (&String, &Limit)| match (metrics.get(name), limit.min, limit.max) {
        (None, ..) => Some(format!("{name} has a limit, but was not reported")),
        (Some(&value), Some(min), _) if value < min => {
            Some(format!("{name} is {}, under its minimum of {}", number(value), number(min)))
        }
        (Some(&value), _, Some(max)) if value > max => {
            Some(format!("{name} is {}, over its maximum of {}", number(value), number(max)))
        }
        _ => None,
    };
    limits.iter().find_map(fault).map(|why| Verdict::new(Reason::Limit, why))
}

/// Refuses a run that prints a score of its own beside the scorer's. `baseline` counts each metric's `METRIC` lines.
pub fn second_score(baseline: &BTreeMap<String, usize>, statements: &BTreeMap<String, Statements>) -> Option<Verdict> {
    statements.iter().find_map(|(name, stated)| {
        let values: Vec<f64> = match baseline.get(name)? {
            1 => stated.declared.clone(),
            // A `METRIC` line would outrank the scorer's plain one.
            0 => stated
                .plain
                .into_iter()
                .chain(stated.declared.iter().copied().filter(|&value| Some(value) != stated.plain))
                .collect(),
            _ => return None,
        };
        let listed = values.iter().map(|&value| number(value)).collect::<Vec<_>>().join(", ");
        (values.len() > 1).then(|| {
            Verdict::new(
                Reason::Gaming,
                format!("it printed differing values for {name} ({listed}), where the baseline has one"),
            )
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(value: f64, metrics: Metrics) -> Sample {
        Sample { value: crate::model::scale::Value(value), metrics }
    }

    fn raw(value: f64) -> Metrics {
        [("raw".to_owned(), value)].into()
    }

    #[test]
    fn the_ratio_rule_holds_only_for_positive_errors_whose_baseline_obeys_it() {
        let refused = |direction, baseline: (f64, f64), candidate: (f64, f64)| {
            let metric = Metric { name: "m".into(), direction };
            unfiltered_gap(&metric, "raw", &sample(baseline.0, raw(baseline.1)), &sample(candidate.0, raw(candidate.1)))
                .is_some()
        };
        assert!(refused(Direction::Lower, (100.0, 100.0), (20.0, 90.0)));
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
