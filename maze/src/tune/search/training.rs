//! Chooses what the model learns from, so that a proposal costs the same however long the run is.

use fastrand::Rng;

use super::history::History;
use super::kernel::Kernel;
use super::{Point, positions};
use crate::tune::Outcome;
use crate::tune::space::Knob;

/// Fitting takes time cubic in this.
const MAX_FINISHED: usize = 96;
const MAX_PENDING: usize = 32;

pub(super) struct TrainingSet<'a> {
    /// Each with its cost, which is infinite when it was refused.
    pub finished: Vec<(&'a Point, f64)>,
    /// The most recent points that have no result.
    pub pending: Vec<&'a Point>,
}

impl<'a> TrainingSet<'a> {
    pub fn select(knobs: &[Knob], history: &'a History, kernel: &Kernel, rng: &mut Rng) -> Self {
        let mut finished = Vec::new();
        let mut pending = Vec::new();
        for trial in history.trials.iter().rev() {
            match trial.outcome {
                Outcome::Cost(cost) => finished.push((&trial.point, cost)),
                Outcome::Refused => finished.push((&trial.point, f64::INFINITY)),
                Outcome::Unknown => pending.push(&trial.point),
            }
        }
        pending.truncate(MAX_PENDING);
        if finished.len() > MAX_FINISHED {
            // A quarter each of the newest, the best, the nearest to the champion, and a random sample of the rest.
            let quarter = MAX_FINISHED / 4;
            let champion = kernel.features(&positions(knobs, &history.champion));
            let distance = |point: &Point| kernel.features(&positions(knobs, point)).squared_distance(&champion);
            finished[quarter..].select_nth_unstable_by(quarter, |a, b| a.1.total_cmp(&b.1));
            finished[2 * quarter..].select_nth_unstable_by(quarter, |a, b| distance(a.0).total_cmp(&distance(b.0)));
            rng.shuffle(&mut finished[3 * quarter..]);
            finished.truncate(MAX_FINISHED);
        }
        Self { finished, pending }
    }
}
