//! How a benchmark errs.

use fastrand::Rng;

use super::ideas::{DIVERGENCE, RUNS_PER_DIVERGENCE};
use super::{Program, World};
use crate::stats::gaussian;

/// Far from zero, as most metrics are when measured in standard deviations of their noise.
const BASELINE_LOSS: f64 = 1000.0;
/// The noise of a timing, as a share of its value.
const TIMING_NOISE: f64 = 0.05;
/// What is left of that when two runs share a core.
const NOISE_WHEN_SHARED: f64 = 0.3;

#[derive(Clone, Copy, Debug)]
pub enum Machine {
    Exact,
    Steady,
    /// Student's t with three degrees of freedom.
    HeavyTails,
    /// One run in twenty is worse by ten.
    Outliers,
    /// The third run of the night is worse by a hundred.
    WildBaseline,
    /// By this much a run.
    Drifts(f64),
    /// By this much, after 30 runs.
    Shifts(f64),
    /// The same with no noise.
    ShiftsExactly(f64),
    /// Scores are rounded to steps of three.
    Coarse,
    /// One change in five has three times the noise.
    NoisyCandidates,
    /// A timing that is twice as slow in some spells as in others. A spell lasts seven runs on average.
    Spells,
    /// The same on a machine where two runs can share a core. They then meet the same spell, and less noise.
    SharedSpells,
    /// A timing whose very first run takes thirty times as long.
    ColdStart,
}

impl Machine {
    pub(super) fn metric(self) -> &'static str {
        if matches!(self, Self::Spells | Self::SharedSpells | Self::ColdStart) { "time_ms" } else { "loss" }
    }
}

pub(super) struct Benchmark {
    machine: Machine,
    rng: Rng,
    is_in_slow_spell: bool,
    runs: usize,
    runs_that_could_diverge: usize,
}

impl Benchmark {
    pub fn new(world: &World, machine: Machine, purpose: &str) -> Self {
        Self { machine, rng: world.chance(purpose, 0), is_in_slow_spell: true, runs: 0, runs_that_could_diverge: 0 }
    }

    /// What one run prints for a program with this true gain.
    pub fn measure(&mut self, program: &Program, true_gain: f64) -> f64 {
        self.runs += 1;
        let rng = &mut self.rng;
        let usual_sd = if matches!(self.machine, Machine::Exact | Machine::ShiftsExactly(_)) { 0.0 } else { 1.0 };
        let sd = program.values().max_by_key(|edit| edit.version).and_then(|edit| edit.noise).unwrap_or(usual_sd);
        let mut error = sd * gaussian(rng);
        if program.values().any(|edit| edit.diverges) {
            self.runs_that_could_diverge += 1;
            let does_diverge = self.runs_that_could_diverge.is_multiple_of(RUNS_PER_DIVERGENCE);
            error += DIVERGENCE * (f64::from(does_diverge) - 1.0 / RUNS_PER_DIVERGENCE as f64);
        }
        let seen = error - true_gain;
        let time = |seen: f64| 100.0 * (TIMING_NOISE * seen).exp();
        let loss = match self.machine {
            Machine::Exact | Machine::Steady | Machine::NoisyCandidates => seen,
            Machine::HeavyTails => error / (0..3).map(|_| gaussian(rng).powi(2)).sum::<f64>().sqrt() - true_gain,
            Machine::Outliers => seen + if rng.f64() < 0.05 { 10.0 } else { 0.0 },
            Machine::WildBaseline => seen + if self.runs == 3 { 100.0 } else { 0.0 },
            Machine::Drifts(step) => seen + step * self.runs as f64,
            Machine::Shifts(size) | Machine::ShiftsExactly(size) => seen + if self.runs > 30 { size } else { 0.0 },
            Machine::Coarse => (seen / 3.0).round() * 3.0,
            Machine::Spells | Machine::SharedSpells => {
                self.is_in_slow_spell ^= rng.f64() < 1.0 / 7.0;
                return time(seen) * if self.is_in_slow_spell { 2.0 } else { 1.0 };
            }
            Machine::ColdStart => return time(seen) * if self.runs == 1 { 30.0 } else { 1.0 },
        };
        BASELINE_LOSS + loss
    }

    /// The same for a run that shares a core. The second of a pair meets the spell of the first.
    pub fn measure_shared(&mut self, true_gain: f64, is_first: bool) -> f64 {
        self.is_in_slow_spell ^= is_first && self.rng.f64() < 2.0 / 7.0;
        let alone = 100.0 * (TIMING_NOISE * (NOISE_WHEN_SHARED * gaussian(&mut self.rng) - true_gain)).exp();
        2.0 * alone * if self.is_in_slow_spell { 2.0 } else { 1.0 }
    }

    /// One run of each benchmark of a suite, with its own noise, beside what the whole run gave.
    pub fn measure_suite(&mut self, program: &Program, whole: f64, count: usize) -> Vec<f64> {
        let share = |own: usize| {
            // `whole` spreads an edit's effect over all the benchmarks. This puts all of it on the edit's own.
            let weight = |place: usize| f64::from(place % count == own) * count as f64 - 1.0;
            let effects = program.iter().map(|(&place, edit)| edit.effect * weight(place));
            (TIMING_NOISE * (effects.sum::<f64>() + gaussian(&mut self.rng))).exp()
        };
        (0..count).map(share).map(|share| whole * share).collect()
    }
}
