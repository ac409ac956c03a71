//! The part of a digest that the detectors read. It holds facts only, so thresholds can change without a new fold.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::bounded::push_bounded;
use crate::knowledge::categories::Recent;
use crate::model::experiment::{Experiment, ExperimentId, Reason};
use crate::stats;
use crate::text;

pub const MAX_WINDOW: usize = 200;
pub const MAX_TRIES: usize = 10;
const RECENT_ROWS: usize = 6;
const TECHNIQUES_FOLLOWED: usize = 80;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trend {
    /// The value of each of the latest measured experiments, and what it added to the best.
    pub latest: VecDeque<(f64, f64)>,
    pub techniques: BTreeMap<String, Technique>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Technique {
    pub tries: VecDeque<Try>,
    /// How many experiments the segment had after the last try, and the best value then.
    pub position: usize,
    pub best_then: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Try {
    pub id: ExperimentId,
    pub setting: String,
    /// What it added to the best, in the metric's units and as a share.
    pub gain: f64,
    pub share: f64,
}

/// Where a measured experiment left its segment.
pub struct TrendPoint {
    pub value: f64,
    pub gain: f64,
    pub share: f64,
    pub position: usize,
    pub best: f64,
}

impl Trend {
    pub fn add(&mut self, experiment: &Experiment, step: &TrendPoint) {
        push_bounded(&mut self.latest, (step.value, step.gain), MAX_WINDOW);
        for (index, name) in experiment.techniques.iter().enumerate().filter(|_| !experiment.is_refused()) {
            // It beat its own parent, so it is no sign that its technique has stopped paying.
            if experiment.reason == Some(Reason::Outranked) {
                continue;
            }
            // Without a setting, each wording counts as one, but only for the technique that the description leads
            // with: "wider, at the same depth" is no try of a depth.
            let named = experiment.settings.get(index).and_then(Option::as_deref);
            let Some(setting) = named.or((index == 0).then_some(&experiment.description)) else { continue };
            if !self.techniques.contains_key(name) {
                self.follow(name);
            }
            let Some(technique) = self.techniques.get_mut(name) else { continue };
            let attempt = Try {
                id: experiment.id,
                setting: text::clip(setting, 60).to_lowercase(),
                gain: step.gain,
                share: step.share,
            };
            push_bounded(&mut technique.tries, attempt, MAX_TRIES);
            technique.position = step.position;
            technique.best_then = step.best;
        }
    }

    /// What was tried in the few experiments up to `position`.
    pub fn recent(&self, position: usize) -> Recent<'_> {
        let lately = self.techniques.iter().filter(|(_, technique)| technique.position + RECENT_ROWS > position);
        lately.filter_map(|(name, technique)| Some((name.as_str(), technique.tries.back()?.setting.as_str()))).collect()
    }

    fn follow(&mut self, name: &str) {
        if self.techniques.len() >= TECHNIQUES_FOLLOWED {
            let stalest =
                self.techniques.iter().min_by_key(|(_, technique)| technique.position).map(|(name, _)| name.clone());
            self.techniques.remove(&stalest.unwrap_or_default());
        }
        self.techniques.insert(name.into(), Technique::default());
    }

    /// How far the latest values typically lie from `centre`.
    pub fn typical_distance(&self, centre: f64) -> f64 {
        stats::median(&self.latest.iter().map(|(value, _)| (value - centre).abs()).collect::<Vec<_>>())
    }
}
