//! The gain from a baseline to a best, and how the gains of several segments add up.

use serde::Serialize;

use super::timeline::Timeline;
use crate::knowledge::digest::{Basis, SegmentOutcome};
use crate::model::before_after::BeforeAfter;
use crate::model::experiment::ExperimentId;
use crate::model::metric::Metric;
use crate::model::scale::Gain;

/// A new baseline within this many standard deviations of the last best was measured in the same way.
const SAME_SCORER_SDS: f64 = 2.0;

/// From a baseline to a best, over one segment or several.
#[derive(Clone, Debug, Serialize)]
pub struct Stretch {
    pub first_segment: u32,
    pub last_segment: u32,
    #[serde(flatten)]
    pub metric: Metric,
    pub baseline: ExperimentId,
    pub best: ExperimentId,
    pub steps: usize,
    #[serde(flatten, serialize_with = "explained")]
    pub result: BeforeAfter,
    pub basis: Basis,
    /// How many fresh pairs verified it.
    pub pairs: usize,
}

fn explained<S: serde::Serializer>(result: &BeforeAfter, serializer: S) -> Result<S::Ok, S::Error> {
    result.explained().serialize(serializer)
}

/// Joins `segments` wherever their numbers can be compared. There is one for each of the `outcomes`.
pub(super) fn join(segments: &[Stretch], outcomes: &[SegmentOutcome], timeline: &Timeline) -> Vec<Stretch> {
    let mut totals: Vec<Stretch> = Vec::new();
    for (index, (segment, outcome)) in segments.iter().zip(outcomes).enumerate() {
        let is_comparable = index > 0 && goes_on_from(&outcomes[index - 1], outcome);
        match totals.last_mut() {
            Some(total) if !outcome.gains_dropped.is_empty() => {
                total.leave_out_dropped(outcome, timeline);
                total.extend(segment, outcome.by_ratio);
            }
            Some(total) if is_comparable => total.extend(segment, outcome.by_ratio),
            _ => totals.push(segment.clone()),
        }
    }
    totals
}

/// A segment opens whenever the scorer may have changed. If the last best scores as before, it has not.
fn goes_on_from(earlier: &SegmentOutcome, later: &SegmentOutcome) -> bool {
    let tolerance = SAME_SCORER_SDS * earlier.noise.max(later.noise);
    let values = earlier.best.value.zip(later.baseline.value);
    earlier.metric == later.metric && values.is_some_and(|(best, baseline)| (best - baseline).abs() <= tolerance)
}

impl Stretch {
    pub(super) fn of(outcome: &SegmentOutcome, timeline: &Timeline) -> Self {
        let baseline = outcome.baseline.id;
        let best = outcome.best.id;
        let verified = timeline.verification(baseline, best);
        Self {
            first_segment: outcome.number,
            last_segment: outcome.number,
            metric: outcome.metric.clone(),
            baseline,
            best,
            steps: outcome.steps,
            result: verified.map_or(outcome.result, |found| found.result),
            basis: verified.map_or(outcome.basis, |_| Basis::Verified),
            pairs: verified.map_or(0, |found| found.pairs),
        }
    }

    /// Ends it at the baseline of `later`, which is its best without the keeps that were dropped.
    fn leave_out_dropped(&mut self, later: &SegmentOutcome, timeline: &Timeline) {
        self.best = later.baseline.id;
        self.steps = self.steps.saturating_sub(later.gains_dropped.len());
        if let Some(found) = timeline.verification(self.baseline, self.best) {
            self.result = found.result;
            self.basis = Basis::Verified;
            self.pairs = found.pairs;
            return;
        }
        self.pairs = 0;
        if later.by_ratio && later.noise > 0.0 {
            // The new baseline is from another minute.
            let lost: Gain = later.gains_dropped.iter().copied().sum();
            self.result.after *= self.metric.direction.signed(lost.0).exp();
            self.basis = Basis::Steps;
        } else {
            self.result.after = later.result.before;
            self.basis = self.basis.min(if later.noise > 0.0 { Basis::Search } else { Basis::Exact });
        }
    }

    /// Adds the later segment's gain, so that the noise between a best and the next baseline counts for nothing.
    fn extend(&mut self, later: &Self, by_ratio: bool) {
        self.last_segment = later.last_segment;
        if later.best == later.baseline {
            return;
        }
        let so_far = self.result;
        let next = later.result;
        let scale = if by_ratio && next.before > 0.0 { so_far.after / next.before } else { 1.0 };
        let after =
            if so_far.after == next.before { next.after } else { so_far.after + scale * (next.after - next.before) };
        self.result = BeforeAfter { after, margin: so_far.margin.hypot(scale * next.margin), ..so_far };
        self.basis = if self.best == self.baseline { later.basis } else { self.basis.min(later.basis) };
        self.best = later.best;
        self.steps += later.steps;
        self.pairs += later.pairs;
    }
}
