//! Doubts about a result that someone else kept. maze did not measure it, so it can only warn.

use super::SegmentDigest;
use crate::guards;
use crate::model::experiment::Experiment;
use crate::model::measurement::Sample;
use crate::model::metric::{Direction, Metrics, share};
use crate::model::scale::Value;
use crate::text;

/// A leap is suspect when it is this many times every earlier gain and the usual scatter, ...
const LEAP_RATIO: f64 = 8.0;
/// ... is at least this share of the value, ...
const LEAP_SHARE: f64 = 0.25;
/// ... and comes after enough results to say what is usual.
const RESULTS_BEFORE_A_LEAP: usize = 3;
/// Metrics for which 1 is no ceiling.
const UNBOUNDED: [&str; 10] =
    ["speed", "sharpe", "sortino", "ratio", "reward", "return", "profit", "pnl", "factor", "throughput"];

/// Why a new best of `value` should be checked, given the segment before it.
pub fn doubt(segment: &SegmentDigest, experiment: &Experiment, value: f64, unfiltered: Option<&str>) -> Option<String> {
    let metric = &segment.metric;
    let best = segment.best_value()?;
    let baseline = segment.baseline_value()?;
    let sample = |value, metrics: &Metrics| Sample::new(Value(value), metrics.clone());
    let new = sample(value, &experiment.metrics);
    let contradiction = unfiltered
        .or_else(|| unfiltered_column(experiment))
        .filter(|name| experiment.metrics.contains_key(*name))
        .and_then(|name| {
            guards::unfiltered_gap(metric, name, &sample(baseline, &segment.baseline_metrics), &new, 0.0)
                .or_else(|| guards::unfiltered_stalls(metric, name, &sample(best, &segment.best_metrics), &new))
        });
    let seen = if let Some(verdict) = contradiction {
        verdict.why
    } else if is_perfect(segment, baseline, value) {
        format!("{} is a perfect {}", metric.name, text::number(value))
    } else if is_leap(segment, best, value) {
        format!(
            "{} leapt from {} to {}, far beyond any other result",
            metric.name,
            text::number(best),
            text::number(value)
        )
    } else {
        return None;
    };
    Some(format!("#{} was kept, but {seen}. Check it for leaked answers or a narrowed evaluation", experiment.id))
}

/// A column such as `raw_mae` or `mae_unfiltered` beside `mae` or `val_mae`.
fn unfiltered_column(experiment: &Experiment) -> Option<&str> {
    let core = |name: &str| {
        let name = name.to_lowercase();
        let marks = ["raw", "unfiltered", "unclipped", "untrimmed"];
        let words = || name.split(['_', '-', '.', ' ']);
        let rest: String =
            words().filter(|word| !marks.contains(word) && !["val", "filtered", "clipped"].contains(word)).collect();
        (words().any(|word| marks.contains(&word)), rest)
    };
    let (_, metric) = core(&experiment.metric.name);
    let matches = |name: &&String| matches!(core(name), (true, rest) if rest == metric || rest.is_empty());
    experiment.metrics.keys().find(matches).map(String::as_str)
}

fn is_perfect(segment: &SegmentDigest, baseline: f64, value: f64) -> bool {
    match segment.metric.direction {
        Direction::Lower => baseline > 0.0 && value == 0.0,
        Direction::Higher => {
            let name = segment.metric.name.to_lowercase();
            let is_named = |words: &[&str]| words.iter().any(|word| name.contains(word));
            let is_percentage = is_named(&["acc", "pct", "percent", "rate"]);
            match baseline {
                ..0.0 => value == 0.0 && name.starts_with("neg"),
                _ => (value == 1.0 && !is_named(&UNBOUNDED)) || (is_percentage && value == 100.0),
            }
        }
    }
}

fn is_leap(segment: &SegmentDigest, best: f64, value: f64) -> bool {
    let gain = segment.metric.direction.gain(best, value);
    segment.trend.latest.len() >= RESULTS_BEFORE_A_LEAP
        && share(gain, best) >= LEAP_SHARE
        && gain > LEAP_RATIO * segment.largest_gain
        && gain > LEAP_RATIO * segment.trend.typical_distance(best)
}
