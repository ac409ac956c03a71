//! Decides whether a gain is real: calibrate, screen, confirm, bundle.
//!
//! Everything here is a pure function of costs (values turned so that lower is better), so a whole night can be
//! simulated without running anything.

mod confirm;
mod drift;
mod holdout;
mod noise;
#[cfg(test)]
mod tests;
mod verify;

use serde::{Deserialize, Serialize};

pub use confirm::{Decision, Step};
use drift::Drift;
pub use holdout::Holdout;
use noise::{Noise, Spread, same};
pub use verify::Pairs;

use crate::stats::{self, Estimate};

const BASELINE_RUNS: usize = 3;
const NOISY_BASELINE_RUNS: usize = 5;
/// Only the champion's latest runs count, which bounds how far a slow drift can bias it.
const CHAMPION_RUNS_USED: usize = 8;
const CHAMPION_RUNS_USED_IN_A_DRIFT: usize = 3;
/// A screened gain of this many standard deviations is confirmed on its own.
pub const CLEAR_SDS: f64 = 3.0;
/// A screened gain of this many is worth a place in a bundle.
const NEAR_MISS_SDS: f64 = 0.4;
/// Near misses are bundled once their screened gains add up to this many. Every confirmation costs two runs or more,
/// so a few large bundles are cheaper than many small ones.
const BUNDLE_SDS: f64 = 8.0;
const BUNDLE_SIZE: usize = 8;
/// A loss is called `worse` only beyond this many.
const WORSE_SDS: f64 = 2.0;
/// When every screened value is this many behind, the machine may have slowed.
const FAR_WORSE_SDS: f64 = 3.0;
const FAR_BEHIND_RUNS: usize = 4;
/// One run further than this many from the median of its set is pulled in to that distance.
const OUTLIER_SDS: f64 = 2.0;

/// What the user asks of a keep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    /// Without confirmation, the first value that beats the champion's is kept.
    pub confirm: bool,
    /// The evidence needed, in standard errors.
    pub strictness: f64,
    /// The smallest gain worth keeping, in the metric's units.
    pub min_gain: f64,
}

impl Default for Policy {
    fn default() -> Self {
        Self { confirm: true, strictness: 2.0, min_gain: 0.0 }
    }
}

impl Policy {
    pub fn needs_another_baseline_run(&self, costs: &[f64]) -> bool {
        let repeats = costs.iter().all(|&cost| same(cost, costs[0]));
        costs.len()
            < if !self.confirm {
                1
            } else if repeats {
                BASELINE_RUNS
            } else {
                NOISY_BASELINE_RUNS
            }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screening {
    Clear,
    NearMiss,
    Unproven,
    Worse,
}

/// Whether further near misses may yet arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    MidRun,
    LastChance,
}

/// The runs of one confirmation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    /// The run that chose the candidate. It is biased, so it never counts towards the gain.
    /// Absent for a stacked change or a bundle, which were never screened as they are now.
    pub screen: Option<f64>,
    pub candidate: Vec<f64>,
    /// Fresh runs of the champion, taken after the candidate's first ones.
    pub champion: Vec<f64>,
    /// Whether being no worse is enough, because the change only deletes code.
    pub tie_wins: bool,
}

/// What is known about the champion and the noise.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    noise: Noise,
    drift: Drift,
    champion: Vec<f64>,
    /// How many screened values in a row were far behind the champion.
    far_behind: usize,
    /// Rechecks in a row that found the machine unchanged. Each makes the next one rarer.
    false_alarms: u32,
}

impl Gate {
    pub fn calibrated(baseline: &[f64]) -> Self {
        let mut gate = Self { champion: baseline.to_vec(), ..Self::default() };
        gate.noise.add(baseline);
        gate
    }

    /// For a time or a rate. Its noise is a share of its value, and comes in spells that last for several runs.
    #[must_use]
    pub fn timing(mut self, is_timing: bool) -> Self {
        self.noise.is_proportional = is_timing;
        self
    }

    /// The standard deviation of one run: zero while the benchmark has always repeated exactly.
    pub fn sd(&self) -> f64 {
        self.spread().sd
    }

    /// The same once `trial` is absorbed.
    pub fn sd_after(&self, trial: &Trial, kept: bool) -> f64 {
        let mut gate = self.clone();
        gate.absorb(trial, kept);
        gate.sd()
    }

    /// The best estimate of the champion's cost.
    pub fn reference(&self) -> f64 {
        robust_mean(&self.champion, self.sd())
    }

    /// Sorts a candidate by its one run, against the cost of the champion that it was written on.
    pub fn screen(&self, policy: &Policy, parent: f64, cost: f64) -> (Screening, Estimate) {
        let Spread { sd, degrees_of_freedom } = self.spread();
        let sd = sd * self.noise.scale_between(parent, cost);
        let gain = if same(parent, cost) { 0.0 } else { parent - cost };
        let worthwhile = gain > 0.0 && gain >= policy.min_gain;
        let screening = match gain {
            _ if worthwhile && (!policy.confirm || gain > CLEAR_SDS * sd) => Screening::Clear,
            _ if policy.confirm && sd > 0.0 && gain > NEAR_MISS_SDS * sd => Screening::NearMiss,
            _ if gain != 0.0 && gain > -WORSE_SDS * sd => Screening::Unproven,
            _ => Screening::Worse,
        };
        let error = sd * (1.0 + 1.0 / self.champion.len().max(1) as f64).sqrt();
        (screening, Estimate::new(gain, error, degrees_of_freedom))
    }

    /// Whether near misses with these screened gains, best first, promise a clear gain together: if so, how many to take.
    pub fn bundle(&self, policy: &Policy, gains: &[f64], moment: Moment) -> Option<usize> {
        let sds = if moment == Moment::LastChance { CLEAR_SDS } else { BUNDLE_SDS };
        let members = &gains[..gains.len().min(BUNDLE_SIZE)];
        let promised: f64 = members.iter().sum();
        (members.len() >= 2 && promised >= (sds * self.sd()).max(policy.min_gain)).then_some(members.len())
    }

    /// Whether the latest screened costs are all so far behind that the champion should be measured again.
    pub fn suspects_slowdown(&self) -> bool {
        self.far_behind >= FAR_BEHIND_RUNS << self.false_alarms.min(2)
    }

    pub fn note_screen(&mut self, cost: f64) {
        let sd = self.sd();
        self.far_behind =
            if sd > 0.0 && cost - self.reference() > FAR_WORSE_SDS * sd { self.far_behind + 1 } else { 0 };
    }

    /// Whether fresh runs of the champion need a repeat to tell an outlier from a machine that has changed.
    pub fn needs_another_champion_run(&self, fresh: &[f64]) -> bool {
        fresh.is_empty() || (fresh.len() == 1 && self.disagrees(fresh))
    }

    /// How many times the champion's cost is in the place where these runs of it were taken. It is 1 unless they
    /// clearly differ from its others.
    pub fn handicap(&self, runs: &[f64]) -> f64 {
        Some(stats::mean(runs) / self.reference())
            .filter(|ratio| ratio.is_finite() && *ratio > 0.0 && self.disagrees(runs))
            .unwrap_or(1.0)
    }

    pub fn recheck(&mut self, fresh: &[f64]) {
        self.false_alarms = if self.disagrees(fresh) { 0 } else { self.false_alarms + 1 };
        self.far_behind = 0;
        self.absorb(&Trial { champion: fresh.to_vec(), ..Trial::default() }, false);
    }

    /// Learns from a finished confirmation.
    pub fn absorb(&mut self, trial: &Trial, kept: bool) {
        let champion = match (kept, trial.candidate.is_empty()) {
            (true, true) => trial.screen.into_iter().collect(),
            (true, false) => trial.candidate.clone(),
            (false, _) => self.champion_runs(&trial.champion),
        };
        if let Some(fresh) = trial.champion.first() {
            let error = self.sd() * (1.0 + 1.0 / self.champion.len() as f64).sqrt();
            self.drift.add((self.reference() - fresh) / error);
        }
        self.noise = self.noise_with(trial);
        self.champion = champion;
    }

    fn spread(&self) -> Spread {
        self.noise.at(stats::median(&self.champion))
    }

    /// Whether fresh runs are too far from the champion's earlier ones for both to describe the same machine.
    fn disagrees(&self, fresh: &[f64]) -> bool {
        let error = self.sd() * (1.0 / fresh.len() as f64 + 1.0 / self.champion.len() as f64).sqrt();
        let reference = self.reference();
        let far = |run: f64, errors: f64| !same(run, reference) && (run - reference).abs() > errors * error;
        let one_sided = fresh.iter().all(|&run| run < reference) || fresh.iter().all(|&run| run > reference);
        one_sided && far(stats::mean(fresh), 2.5) && fresh.iter().all(|&run| far(run, 1.5))
    }

    /// The champion's runs that count, given these fresh ones.
    fn champion_runs(&self, fresh: &[f64]) -> Vec<f64> {
        if fresh.len() >= 2 && self.disagrees(fresh) {
            return fresh.to_vec();
        }
        let runs = [&self.champion, fresh].concat();
        let used = if self.drift.flatters() { CHAMPION_RUNS_USED_IN_A_DRIFT } else { CHAMPION_RUNS_USED };
        runs[runs.len().saturating_sub(used.max(fresh.len()))..].to_vec()
    }

    fn noise_with(&self, trial: &Trial) -> Noise {
        let mut noise = self.noise.clone();
        // While the benchmark looks exact, a screening value that does not repeat is the evidence that it is not.
        let screen = trial.screen.filter(|_| self.sd() == 0.0);
        noise.add(&screen.into_iter().chain(trial.candidate.iter().copied()).collect::<Vec<_>>());
        let runs = self.champion_runs(&trial.champion);
        noise.add(&runs[runs.len().saturating_sub(trial.champion.len() + 1)..]);
        noise
    }
}

/// A mean that one wild run cannot drag far.
fn robust_mean(runs: &[f64], sd: f64) -> f64 {
    let (centre, reach) = (stats::median(runs), OUTLIER_SDS * sd);
    stats::mean(&runs.iter().map(|run| run.min(centre + reach).max(centre - reach)).collect::<Vec<_>>())
}
