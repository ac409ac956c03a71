//! What the tuner has tried on the main line, or on one side line.

use crate::model::experiment::ExperimentId;
use crate::tune::{Config, Observation, Outcome};

#[derive(Clone, Debug, Default)]
pub struct Tuning {
    pub observations: Vec<Observation>,
    /// The last experiment whose own values were noted as a starting point.
    started_from: Option<ExperimentId>,
}

impl Tuning {
    /// Notes that `to` is being tried on `start`, which has the values `from`. Returns its place among the observations.
    pub fn observe(&mut self, start: ExperimentId, from: &Config, outcome: Outcome, to: &Config) -> usize {
        if self.started_from.replace(start) != Some(start) {
            self.observations.push(Observation { config: from.clone(), outcome });
        }
        self.observations.push(Observation { config: to.clone(), outcome: Outcome::Unknown });
        self.observations.len() - 1
    }
}
