//! The sequential test of one candidate against the champion.

use super::noise::{leap, same};
use super::{Gate, NEAR_MISS_SDS, Policy, Trial, robust_mean};
use crate::stats::{self, Estimate};

const MIN_RUNS: usize = 2;
/// After a leap the noise has to be learned again, or the next, smaller gains would be missed.
const RUNS_AT_A_NEW_LEVEL: usize = 3;
const MAX_RUNS: usize = 5;
/// The evidence, in standard errors, that a candidate needs after each run to deserve another.
const CONTINUE_ABOVE: [f64; MAX_RUNS] = [0.7, 1.0, 1.6, 1.8, f64::INFINITY];
/// A candidate whose own variance is over this many times the pooled one is judged on its own.
const NOISIER_RATIO: f64 = 3.0;
/// The lead, in standard errors, needed over the champion's fresh runs alone, and the most such runs to take for it.
const FRESH_HURDLE: (f64, usize) = (1.1, 2);
const FRESH_HURDLE_IN_A_DRIFT: (f64, usize) = (2.2, 3);
/// After a screening run this many standard deviations ahead, and a fresh one this many standard errors ahead, a third
/// would add nothing.
const FAR_AHEAD: f64 = 5.0;
const OVERWHELMING: f64 = 4.0;
/// On a noisy benchmark a simplification ties if, after this many runs, it is at most this many standard errors behind.
const TIE_RUNS: usize = 3;
const TIE_TOLERANCE: f64 = 0.5;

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

impl Decision {
    /// Whether a refused candidate still showed enough to be worth a place in a bundle.
    pub fn is_near_miss(&self) -> bool {
        self.sd > 0.0 && self.gain.value > NEAR_MISS_SDS * self.sd
    }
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
        let screened_far_ahead =
            trial.screen.is_some_and(|screen| decision.champion_cost - screen >= FAR_AHEAD * decision.sd);
        // A quiet spell of the machine can cover two runs of the candidate, but then also covers the champion's between them.
        let takes_turns = self.noise.is_proportional && decision.sd > 0.0;
        if takes_turns && trial.champion.len() < runs && z > CONTINUE_ABOVE[0] {
            return Step::MeasureChampion;
        }
        let enough_runs = match leap(decision.champion_cost, decision.sd, decision.cost) {
            Some(_) if decision.sd > 0.0 => runs >= RUNS_AT_A_NEW_LEVEL,
            _ => runs >= MIN_RUNS || (screened_far_ahead && z >= OVERWHELMING && !takes_turns),
        };
        let convincing = z >= stats::t_for_z(policy.strictness, degrees_of_freedom);
        let ties = trial.tie_wins && z >= -TIE_TOLERANCE;
        if (worthwhile && enough_runs && convincing) || (ties && (runs >= TIE_RUNS || decision.sd == 0.0)) {
            return self.against_fresh_champion(trial, decision, ties);
        }
        let reachable = decision.gain.value + decision.gain.margin / 2.0 >= policy.min_gain;
        if !ties && (!reachable || z <= CONTINUE_ABOVE[runs.min(MAX_RUNS) - 1]) {
            return Step::Decided(decision);
        }
        // Another run goes to whichever side is known less well.
        let champion_lags = self.champion_runs(&trial.champion).len() < runs && trial.champion.len() < MAX_RUNS;
        if champion_lags { Step::MeasureChampion } else { Step::MeasureCandidate }
    }

    /// The last hurdle. A slow drift moves the machine too little for old runs to disagree with a fresh one, yet enough
    /// to fake a small gain, so the gain must also show against the fresh runs alone.
    fn against_fresh_champion(&self, trial: &Trial, decision: Decision, ties: bool) -> Step {
        if self.needs_another_champion_run(&trial.champion) {
            return Step::MeasureChampion;
        }
        // One run far better than its others shows what the machine can do for the champion too, whatever followed.
        let best = [trial.champion.iter().copied().fold(f64::INFINITY, f64::min)];
        let fresh = if best[0] < self.reference() && self.disagrees(&best) { &best[..] } else { &trial.champion };
        let rival = stats::median(fresh);
        let sd = decision.sd * self.noise.scale_between(decision.champion_cost, decision.cost);
        let error = sd * (1.0 / trial.candidate.len() as f64 + 1.0 / fresh.len() as f64).sqrt();
        let lead = rival - decision.cost;
        let (needed, most_runs) = if self.drift.flatters() { FRESH_HURDLE_IN_A_DRIFT } else { FRESH_HURDLE };
        match trial.champion.len() {
            _ if ties || lead >= needed * error => Step::Decided(Decision { keep: true, ..decision }),
            runs if runs < most_runs && lead > 0.0 => Step::MeasureChampion,
            _ => Step::Decided(decision),
        }
    }

    fn unconfirmed(&self, policy: &Policy, trial: &Trial) -> Step {
        let Some(cost) = trial.screen.or(trial.candidate.first().copied()) else { return Step::MeasureCandidate };
        let (screening, gain) = self.screen(policy, self.reference(), cost);
        Step::Decided(Decision {
            keep: screening == super::Screening::Clear || (trial.tie_wins && gain.value >= 0.0),
            cost,
            champion_cost: self.reference(),
            gain,
            sd: self.sd(),
        })
    }

    fn weigh(&self, trial: &Trial) -> Evidence {
        let champion = self.champion_runs(&trial.champion);
        let pooled = self.noise_with(trial).at(stats::median(&champion));
        // The screening run may only add doubt: if fresh runs lie far from it, the candidate varies more than others.
        let with_screen: Vec<f64> = trial.candidate.iter().copied().chain(trial.screen).collect();
        let own_variance = stats::variance(&trial.candidate).max(stats::variance(&with_screen));
        let shared_sd = pooled.sd * self.noise.scale_between(stats::median(&champion), stats::median(&trial.candidate));
        let noisier = own_variance > NOISIER_RATIO * shared_sd.powi(2);
        let candidate_sd = if noisier { own_variance.sqrt() } else { shared_sd };
        let (cost, champion_cost) = (robust_mean(&trial.candidate, candidate_sd), robust_mean(&champion, pooled.sd));
        let gain = if same(cost, champion_cost) { 0.0 } else { champion_cost - cost };
        let error = |champion_sd: f64| {
            (candidate_sd.powi(2) / trial.candidate.len() as f64 + champion_sd.powi(2) / champion.len() as f64).sqrt()
        };
        let degrees_of_freedom = if noisier { trial.candidate.len() as f64 } else { pooled.degrees_of_freedom };
        Evidence {
            decision: Decision {
                keep: false,
                cost,
                champion_cost,
                gain: Estimate::new(gain, error(pooled.sd), degrees_of_freedom),
                sd: pooled.sd,
            },
            z: if gain == 0.0 { 0.0 } else { gain / error(shared_sd) },
            degrees_of_freedom,
        }
    }
}
