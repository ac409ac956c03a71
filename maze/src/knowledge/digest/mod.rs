//! Everything that status, advice and briefs need to know about a run, folded one experiment at a time.
//!
//! Its size is bounded, so those commands cost the same after ten experiments as after a hundred thousand.

mod history;
mod implausible;
mod outcome;
mod segment;
#[cfg(test)]
mod tests;
pub mod trend;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use history::History;
pub use outcome::{Basis, SegmentOutcome};
pub use segment::{CategoryDigest, CategoryScore, SegmentDigest};

use crate::bounded::push_bounded;
use crate::knowledge::categories::{self, CategorySet};
use crate::model::experiment::{Experiment, ExperimentId, Millis, Reason, Status, Usage};
use crate::text;

/// Raise it when a digest learns something new, so that stored ones are folded again.
pub const REVISION: u32 = 6;

const SEGMENTS_KEPT: usize = 50;
const DROPS_KEPT: usize = 20;

/// An experiment in brief.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub id: ExperimentId,
    pub value: Option<f64>,
    pub commit: String,
    pub category: String,
    pub description: String,
    pub outcome: String,
    /// The relative gain over the best before it: positive is better.
    pub gain: Option<f64>,
    pub why: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Digest {
    pub run: String,
    pub experiments: usize,
    pub kept: usize,
    /// They count among the experiments, and among those kept.
    #[serde(default)]
    pub baselines: usize,
    pub discarded: usize,
    pub crashed: usize,
    /// Their rows have the status of a crash, but nothing crashed.
    #[serde(default)]
    pub interrupted: usize,
    pub usage: Usage,
    pub finished_at: Option<Millis>,
    #[serde(default)]
    pub history: History,
    #[serde(default)]
    pub earlier_segments: VecDeque<SegmentOutcome>,
    /// The latest keeps that the user has dropped, in words.
    #[serde(default)]
    pub dropped: VecDeque<String>,
    /// The latest segment. Numbers from earlier ones are not comparable with it.
    pub segment: SegmentDigest,
}

impl Note {
    /// The outcome, and how the value compared with the best at the time.
    pub fn result(&self) -> String {
        match (self.outcome.as_str(), self.gain) {
            ("worse" | "improved", Some(gain)) => text::change(gain),
            (outcome, Some(gain)) => format!("{outcome}, {}", text::change(gain)),
            (outcome, None) => outcome.into(),
        }
    }
}

impl Digest {
    /// Fills in what follows from being the next experiment of this run: segment, parent, category and techniques.
    /// Call it before `add`. A category that was stated, by the log or by maze, is left as it is.
    pub fn place(
        &self,
        experiment: &mut Experiment,
        opens_segment: bool,
        category_stated: bool,
        categories: &CategorySet,
    ) {
        let is_first = self.experiments == 0;
        let opens = !is_first && (opens_segment || experiment.metric != self.segment.metric);
        experiment.segment = self.segment.number + u32::from(opens);
        let last_kept = self.segment.last_kept.filter(|_| !opens);
        if experiment.detail.is_none() && (experiment.reason.is_none() || experiment.parent.is_none()) {
            experiment.parent = last_kept;
        }
        let is_baseline =
            experiment.reason == Some(Reason::Baseline) || (last_kept.is_none() && experiment.status == Status::Keep);
        let labels =
            categories.label_after(&experiment.description, &self.segment.trend.recent(self.segment.informative));
        if !category_stated {
            experiment.category = if is_baseline { categories::BASELINE.into() } else { labels.category };
        }
        experiment.techniques = if is_baseline { Vec::new() } else { labels.techniques };
        experiment.settings = labels.configurations;
    }

    /// `unfiltered` names the secondary metric that covers all the data, if the settings do.
    pub fn add(&mut self, experiment: &Experiment, unfiltered: Option<&str>) {
        if self.experiments == 0 || experiment.segment != self.segment.number {
            self.run.clone_from(&experiment.run);
            if let Some(outcome) = self.segment.outcome() {
                push_bounded(&mut self.earlier_segments, outcome, SEGMENTS_KEPT);
            }
            let fresh = SegmentDigest { number: experiment.segment, ..SegmentDigest::empty(experiment.metric.clone()) };
            let earlier = std::mem::replace(&mut self.segment, fresh);
            if let Some(detail) = experiment.detail.as_ref().filter(|detail| detail.follows_drop) {
                self.segment.go_on_without(&detail.dropped, earlier.moved);
            }
        }
        for keep in experiment.detail.iter().flat_map(|detail| &detail.dropped) {
            self.history.mark_dropped(keep.id);
            push_bounded(&mut self.dropped, keep.in_words(), DROPS_KEPT);
        }
        self.experiments += 1;
        match experiment.status {
            Status::Keep => self.kept += 1,
            Status::Discard => self.discarded += 1,
            Status::Crash if experiment.reason == Some(Reason::Interrupted) => self.interrupted += 1,
            Status::Crash => self.crashed += 1,
        }
        if let Some(detail) = &experiment.detail {
            self.usage += detail.usage;
            self.usage += detail.planner_usage.unwrap_or_default();
            self.finished_at = Some(detail.finished_at);
        }
        if let Some(line) = experiment.detail.as_ref().and_then(|detail| detail.line.as_ref()) {
            self.segment.update_line(line);
        }
        // A tuner's misses are many and free. They would crowd the agents' attempts out of briefs, and pass for a stall.
        let is_tuners = experiment.detail.as_ref().is_some_and(|detail| detail.tuned_beside_agents);
        if is_tuners && experiment.status != Status::Keep {
            self.history.tuners_misses += 1;
        } else if experiment.is_informative() {
            self.history.add(experiment, self.segment.comparison(experiment));
            let had_baseline = self.segment.baseline.is_some();
            self.segment.add(experiment, unfiltered);
            self.baselines += usize::from(!had_baseline && self.segment.baseline.is_some());
        }
    }
}
