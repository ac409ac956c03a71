//! The sequential test of one candidate against the champion.

use super::noise::same;
use super::{Gate, Policy, Trial, robust_mean};
use crate::stats::{self, Estimate};

const MIN_RUNS: usize = 2;
const MAX_RUNS: usize = 5;
/// The evidence, in standard errors, that a candidate needs after each run to deserve another.
const CONTINUE_ABOVE: [f64; MAX_RUNS] = [0.0, 0.6, 1.0, 1.4, f64::INFINITY];
/// A candidate whose own variance is over this many times the pooled one is judged on its own.
const NOISIER_RATIO: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    MeasureCandidate,
    MeasureChampion,
    Decided(Decision),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decision {
    pub keep: bool,
    /// The candidate's cost, from fresh runs alone.
    pub cost: f64,
    pub champion_cost: f64,
    pub gain: Estimate,
    /// The standard deviation of one run.
    pub sd: f64,
}

struct Evidence {
    decision: Decision,
    /// The gain in standard errors: infinite for a gain on an exact benchmark.
    z: f64,
    degrees_of_freedom: f64,
}

impl Gate {
    /// What to do next in a confirmation.
    pub fn step(&self, policy: &Policy, trial: &Trial) -> Step {
        if !policy.confirm {
            return self.unconfirmed(policy, trial);
        }
        let runs = trial.candidate.len();
        if runs == 0 {
            return Step::MeasureCandidate;
        }
        let Evidence { decision, z, degrees_of_freedom } = self.weigh(trial);
        let worthwhile = decision.gain.value > 0.0 && decision.gain.value >= policy.min_gain;
        let enough_runs = runs >= MIN_RUNS || (decision.sd == 0.0 && trial.screen.is_some());
        let convincing = z >= stats::t_for_z(policy.strictness, degrees_of_freedom);
        if worthwhile && enough_runs && convincing {
            let verified = !self.needs_another_champion_run(&trial.champion);
            return if verified { Step::Decided(Decision { keep: true, ..decision }) } else { Step::MeasureChampion };
        }
        let reachable = decision.gain.value + decision.gain.margin / 2.0 >= policy.min_gain;
        if !reachable || z <= CONTINUE_ABOVE[runs.min(MAX_RUNS) - 1] {
            return Step::Decided(decision);
        }
        // Another run goes to whichever side is known less well.
        let champion_lags = self.champion_runs(&trial.champion).len() < runs && trial.champion.len() < MAX_RUNS;
        if champion_lags { Step::MeasureChampion } else { Step::MeasureCandidate }
    }

    fn unconfirmed(&self, policy: &Policy, trial: &Trial) -> Step {
        let Some(cost) = trial.screen.or(trial.candidate.first().copied()) else { return Step::MeasureCandidate };
        let (screening, gain) = self.screen(policy, self.reference(), cost);
        Step::Decided(Decision {
            keep: screening == super::Screening::Clear,
            cost,
            champion_cost: self.reference(),
            gain,
            sd: self.sd(),
        })
    }

    fn weigh(&self, trial: &Trial) -> Evidence {
        let champion = self.champion_runs(&trial.champion);
        let pooled = self.noise_with(trial).at(stats::median(&champion));
        let own_variance = stats::variance(&trial.candidate);
        let noisier = own_variance > NOISIER_RATIO * pooled.sd.powi(2);
        let candidate_sd = if noisier { own_variance.sqrt() } else { pooled.sd };
        let (cost, champion_cost) = (robust_mean(&trial.candidate, candidate_sd), robust_mean(&champion, pooled.sd));
        let gain = if same(cost, champion_cost) { 0.0 } else { champion_cost - cost };
        let error =
            (candidate_sd.powi(2) / trial.candidate.len() as f64 + pooled.sd.powi(2) / champion.len() as f64).sqrt();
        let degrees_of_freedom = if noisier { trial.candidate.len() as f64 } else { pooled.degrees_of_freedom };
        Evidence {
            decision: Decision {
                keep: false,
                cost,
                champion_cost,
                gain: Estimate::new(gain, error, degrees_of_freedom),
                sd: pooled.sd,
            },
            z: if gain == 0.0 { 0.0 } else { gain / error },
            degrees_of_freedom,
        }
    }
}
