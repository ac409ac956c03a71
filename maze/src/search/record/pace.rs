//! What a proposal and a run cost in this project, in seconds.

use std::collections::BTreeMap;

/// The weight of the latest time in a moving average.
const NEW_WEIGHT: f64 = 0.15;

#[derive(Clone, Debug, Default)]
pub struct Pace {
    /// By kind of worker, since an agent's proposal is worth far more runs than the tuner's.
    proposal_seconds: BTreeMap<String, f64>,
    run_seconds: Option<f64>,
    /// How long the latest new worktree took to be ready for its command.
    pub fresh_build_seconds: Option<f64>,
}

impl Pace {
    pub fn note_proposal(&mut self, proposer: &str, seconds: f64) {
        let average = moving_average(self.proposal_seconds.get(proposer).copied(), seconds);
        self.proposal_seconds.insert(proposer.into(), average);
    }

    pub fn note_run(&mut self, seconds: f64) {
        self.run_seconds = Some(moving_average(self.run_seconds, seconds));
    }

    /// For a change that maze put together from earlier ones, it is that of the slowest kind of worker.
    pub fn proposal_seconds(&self, proposer: &str) -> f64 {
        let slowest = || self.proposal_seconds.values().copied().fold(0.0, f64::max);
        self.proposal_seconds.get(proposer).copied().unwrap_or_else(slowest)
    }

    pub fn run_seconds(&self) -> f64 {
        self.run_seconds.unwrap_or(f64::INFINITY)
    }
}

fn moving_average(average: Option<f64>, latest: f64) -> f64 {
    average.map_or(latest, |average| average + NEW_WEIGHT * (latest - average))
}
