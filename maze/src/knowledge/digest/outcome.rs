//! What a segment came to, by the search's own measurements.

use serde::{Deserialize, Serialize};

use super::{Note, SegmentDigest};
use crate::gate::baseline;
use crate::model::before_after::BeforeAfter;
use crate::model::metric::Metric;
use crate::model::scale::Gain;
use crate::stats;

/// Pairs stop as soon as they look good, which an ordinary interval does not allow for. One that does is about this
/// much wider: 3.2 standard errors in place of 2.
const WIDENING_FOR_EARLY_STOPS: f64 = 1.6;
/// Rows and steps that differ by more than this many margins were not measured on the same machine.
const DRIFT_MARGINS: f64 = 2.0;
/// Rounding in a long sum, as a share of the values.
const RELATIVE_ROUNDING_ERROR: f64 = 1e-9;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SegmentOutcome {
    pub number: u32,
    pub metric: Metric,
    pub baseline: Note,
    pub best: Note,
    /// How many keeps were gains.
    pub steps: usize,
    pub result: BeforeAfter,
    pub basis: Basis,
    pub noise: f64,
    pub by_ratio: bool,
    /// If it opened only because keeps were dropped: what each had gained.
    #[serde(default)]
    pub gains_dropped: Vec<Gain>,
}

/// What a result rests on, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// Rows that maze did not measure.
    Logged,
    /// One run of each, with `promotion.confirm` off.
    Unconfirmed,
    /// The gains of the keeps added up: for a timing, or if the machine changed too much for two rows to be compared.
    Steps,
    /// The rows of the baseline and the best. The same runs chose the best, so they flatter it.
    Search,
    /// Those rows, from a benchmark that repeats exactly.
    Exact,
    /// Fresh pairs, taken after the best was chosen.
    Verified,
}

impl SegmentDigest {
    /// `None` until there is a baseline.
    ///
    /// Each keep's gain holds the luck that got it kept, so their sum overstates the whole. The two rows hold only a
    /// part of the last keep's luck, and are used unless the machine has drifted between them.
    pub fn outcome(&self) -> Option<SegmentOutcome> {
        let baseline = self.baseline.clone()?;
        let best = self.best.clone()?;
        let steps = self.gain;
        let direction = self.metric.direction;
        let rows = BeforeAfter { direction, before: baseline.value?, after: best.value?, margin: 0.0 };
        let gap = (rows.gain().value - steps.value).abs();
        let margin = WIDENING_FOR_EARLY_STOPS * steps.margin;
        let baseline_runs = baseline::NOISY_RUNS as f64;
        let baseline_margin = stats::t_95(baseline_runs - 1.0) * self.baseline_noise / baseline_runs.sqrt();
        // The two rows differ from the steps by their own noise too.
        let expected_gap = steps.margin.hypot(baseline_margin);
        let rounding_error = RELATIVE_ROUNDING_ERROR * rows.before.abs().max(rows.after.abs());
        let hides_the_gain = rows.gain().value <= 0.0 && steps.value > 0.0;
        // The two rows are from different minutes.
        let is_noisy_timing = self.by_ratio == Some(true) && steps.margin > 0.0;
        let is_off_the_branch = self.branch.as_ref().is_some_and(|branch| branch.best != self.best);
        let (result, basis) = match self.noise {
            _ if !self.is_own || is_off_the_branch => (rows, Basis::Logged),
            None => (rows, Basis::Unconfirmed),
            _ if is_noisy_timing || gap > DRIFT_MARGINS * expected_gap + rounding_error || hides_the_gain => {
                (BeforeAfter { after: direction.after_gain(rows.before, steps.value), margin, ..rows }, Basis::Steps)
            }
            _ if expected_gap > 0.0 && self.improvements > 0 => {
                (BeforeAfter { margin: margin.hypot(baseline_margin.max(gap)), ..rows }, Basis::Search)
            }
            _ => (rows, Basis::Exact),
        };
        Some(SegmentOutcome {
            number: self.number,
            metric: self.metric.clone(),
            baseline,
            best,
            steps: self.improvements,
            result,
            basis,
            noise: self.noise.unwrap_or(0.0),
            by_ratio: self.by_ratio.unwrap_or(false),
            gains_dropped: self.gains_dropped.clone(),
        })
    }
}
