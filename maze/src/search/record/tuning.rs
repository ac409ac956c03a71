//! What the tuner has tried on the main line, or on one side line.

use crate::model::experiment::ExperimentId;
use crate::model::scale::Cost;
use crate::tune::{Config, Observation, Outcome};

/// On a noisy benchmark the tuner makes this many tries before its best is tested. Keeping each gain as it came would
/// leave the champion just short of the best values, by a gap that is too small ever to be proven.
pub const TRIES_PER_ROUND: usize = 32;
/// The same values have a new cost if it is this many standard deviations of a pair from the old.
const CHANGED_SDS: f64 = 2.0;

#[derive(Clone, Debug, Default)]
pub struct Tuning {
    /// Their costs leave out what other workers' changes have gained, so that those of different champions compare.
    pub observations: Vec<Observation>,
    /// What other workers' changes have added to the cost: by now, and when each observation was launched.
    offset: f64,
    offsets: Vec<f64>,
    /// The last experiment whose own values were noted as a starting point.
    started_from: Option<ExperimentId>,
    tries_in_round: usize,
}

impl Tuning {
    /// Notes that tries are written on `start`, which has these values and this cost.
    pub fn start_from(&mut self, start: ExperimentId, config: &Config, cost: Cost, pair_sd: f64) {
        if self.started_from.replace(start) == Some(start) {
            return;
        }
        // A constant that has just been marked had the same value in every earlier try.
        for (key, literal) in config {
            for earlier in &mut self.observations {
                earlier.config.entry(key.clone()).or_insert_with(|| literal.clone());
            }
        }
        let earlier_cost = self.observations.iter().rev().find_map(|earlier| match earlier.outcome {
            Outcome::Cost(cost) if config.iter().all(|(key, literal)| earlier.config[key] == *literal) => Some(cost),
            _ => None,
        });
        match earlier_cost.map(|earlier| cost.0 - earlier) {
            Some(offset) if (offset - self.offset).abs() > CHANGED_SDS * pair_sd => self.offset = offset,
            Some(_) => {}
            None => self.push(config, Outcome::Cost(cost.0 - self.offset)),
        }
    }

    /// Returns its place among the observations.
    pub fn launch(&mut self, config: &Config, is_recommended: bool) -> usize {
        self.tries_in_round = if is_recommended { 0 } else { self.tries_in_round + 1 };
        self.push(config, Outcome::Unknown);
        self.observations.len() - 1
    }

    pub fn learn(&mut self, index: usize, outcome: Outcome, was_recommended: bool) {
        // Checks and the holdout see only winners, so the next best must not have to wait for a whole round.
        if was_recommended && !matches!(outcome, Outcome::Cost(_)) {
            self.tries_in_round = TRIES_PER_ROUND;
        }
        if let Some((observation, offset)) = self.observations.get_mut(index).zip(self.offsets.get(index)) {
            observation.outcome =
                if let Outcome::Cost(cost) = outcome { Outcome::Cost(cost - offset) } else { outcome };
        }
    }

    pub fn has_finished_round(&self) -> bool {
        self.tries_in_round >= TRIES_PER_ROUND
    }

    fn push(&mut self, config: &Config, outcome: Outcome) {
        self.observations.push(Observation { config: config.clone(), outcome });
        self.offsets.push(self.offset);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(entries: &[(&str, &str)]) -> Config {
        entries.iter().map(|&(key, literal)| (key.into(), literal.into())).collect()
    }

    #[test]
    fn another_workers_gain_is_not_put_down_to_the_values_and_its_new_mark_keeps_its_first_value() {
        let mut tuning = Tuning::default();
        tuning.start_from(ExperimentId(0), &config(&[("x", "1")]), Cost(100.0), 0.0);
        let before = tuning.launch(&config(&[("x", "2")]), false);
        tuning.start_from(ExperimentId(2), &config(&[("x", "1"), ("y", "5")]), Cost(70.0), 0.0);
        let after = tuning.launch(&config(&[("x", "3"), ("y", "6")]), false);
        tuning.learn(before, Outcome::Cost(101.0), false);
        tuning.learn(after, Outcome::Cost(72.0), false);
        let seen = Vec::from_iter(tuning.observations.iter().map(|seen| (seen.config["y"].as_str(), seen.outcome)));
        assert_eq!(seen, [("5", Outcome::Cost(100.0)), ("5", Outcome::Cost(101.0)), ("6", Outcome::Cost(102.0))]);
    }
}
