//! Earlier experiments as points of the present space.

use std::collections::HashSet;

use super::Point;
use crate::tune::space::Knob;
use crate::tune::{Config, Observation, Outcome};

pub(super) struct History {
    pub champion: Point,
    pub trials: Vec<TriedPoint>,
    taken: HashSet<Vec<u64>>,
}

pub(super) struct TriedPoint {
    pub point: Point,
    pub outcome: Outcome,
}

impl History {
    pub fn read(knobs: &[Knob], observations: &[Observation]) -> Self {
        let champion: Point = knobs.iter().map(|knob| knob.value).collect();
        let read_trial = |observation: &Observation| {
            let outcome = match observation.outcome {
                Outcome::Cost(cost) if !cost.is_finite() => Outcome::Refused,
                outcome => outcome,
            };
            Some(TriedPoint { point: read_point(knobs, &observation.config)?, outcome })
        };
        let trials: Vec<TriedPoint> = observations.iter().filter_map(read_trial).collect();
        let taken = trials.iter().map(|trial| &trial.point).chain([&champion]).map(|point| identity(point)).collect();
        Self { champion, trials, taken }
    }

    pub fn is_new(&self, point: &[f64]) -> bool {
        !self.taken.contains(&identity(point))
    }

    pub fn taken_count(&self) -> usize {
        self.taken.len()
    }
}

/// `None` for a configuration that says nothing about this space: it has none of its knobs, or a withdrawn choice.
fn read_point(knobs: &[Knob], config: &Config) -> Option<Point> {
    let value = |knob: &Knob| config.get(&knob.key).map_or(Some(knob.value), |literal| knob.domain.read(literal));
    knobs.iter().any(|knob| config.contains_key(&knob.key)).then(|| knobs.iter().map(value).collect())?
}

/// Adding zero turns -0 into 0.
fn identity(point: &[f64]) -> Vec<u64> {
    point.iter().map(|value| (value + 0.0).to_bits()).collect()
}
