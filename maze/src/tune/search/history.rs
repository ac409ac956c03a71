//! Earlier experiments as points of the present space.

use std::collections::HashSet;

use super::Point;
use crate::tune::domain::Domain;
use crate::tune::space::Knob;
use crate::tune::{Config, Observation, Outcome};

/// A range is cut into this many steps. Two values on the same step are too close for the second to be worth a run.
const STEPS_OF_A_RANGE: f64 = 400.0;

pub(super) struct History<'a> {
    knobs: &'a [Knob],
    pub champion: Point,
    pub trials: Vec<TriedPoint>,
    taken: HashSet<Vec<u64>>,
}

pub(super) struct TriedPoint {
    pub point: Point,
    pub outcome: Outcome,
}

impl<'a> History<'a> {
    pub fn read(knobs: &'a [Knob], observations: &[Observation]) -> Self {
        let champion: Point = knobs.iter().map(|knob| knob.value).collect();
        let read_trial = |observation: &Observation| {
            let outcome = match observation.outcome {
                Outcome::Cost(cost) if !cost.is_finite() => Outcome::Refused,
                outcome => outcome,
            };
            Some(TriedPoint { point: read_point(knobs, &observation.config)?, outcome })
        };
        let trials: Vec<TriedPoint> = observations.iter().filter_map(read_trial).collect();
        let taken =
            trials.iter().map(|trial| &trial.point).chain([&champion]).map(|point| identity(knobs, point)).collect();
        Self { knobs, champion, trials, taken }
    }

    /// The point with the lowest cost, if that is known to be lower than the champion's. Otherwise the champion.
    pub fn best(&self) -> &Point {
        let costs = self.trials.iter().filter_map(|trial| match trial.outcome {
            Outcome::Cost(cost) => Some((&trial.point, cost)),
            _ => None,
        });
        let of_champion = costs.clone().rfind(|(point, _)| **point == self.champion).map(|(_, cost)| cost);
        let better = costs.filter(|&(_, cost)| of_champion.is_some_and(|of_champion| cost < of_champion));
        better.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(&self.champion, |(point, _)| point)
    }

    pub fn is_new(&self, point: &[f64]) -> bool {
        !self.taken.contains(&identity(self.knobs, point))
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

fn identity(knobs: &[Knob], point: &[f64]) -> Vec<u64> {
    let step = |(knob, &value): (&Knob, &f64)| match knob.domain {
        Domain::Range(_) => (knob.domain.position(value) * STEPS_OF_A_RANGE).round(),
        _ => value,
    };
    // Adding zero turns -0 into 0.
    knobs.iter().zip(point).map(step).map(|step| (step + 0.0).to_bits()).collect()
}
