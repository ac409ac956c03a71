//! What a night can be expected to prove, and how much it will try.

use std::time::Duration;

use maze_core::gate::{Effort, Noise, Standard};
use maze_core::model::scale::Gain;
use maze_core::text;

use crate::project::Project;

const NIGHT: Duration = Duration::from_secs(8 * 3600);
/// A guess, since the doctor calls no model.
const AGENT_SECONDS: f64 = 180.0;
/// Benchmark runs for each experiment, confirmations included, as in the simulation.
const RUNS_PER_EXPERIMENT: f64 = 1.25;
const OVERHEAD_SECONDS: f64 = 0.05;

/// What a keep will have to show at the start of a run.
pub fn standard(project: &Project, noise: Noise, slots: usize, run_seconds: f64) -> Standard {
    let settings = &project.settings;
    let rules = settings.promotion.rules(false);
    let has_agents = !settings.workers.are_all_tuners();
    let share_of_a_slot = (slots as f64 / settings.worker_count() as f64).min(1.0);
    let effort = Effort::new(if has_agents { AGENT_SECONDS / run_seconds * share_of_a_slot } else { 0.0 });
    let effort = rules.max_runs.map_or(effort, |runs| effort.capped_at(runs));
    Standard {
        strictness: rules.strictness,
        min_gain: Gain(0.0),
        tested_in_vain: 0,
        trusts_one_pair: false,
        effort,
        noise,
        rounding_error: 0.0,
    }
}

pub fn night(project: &Project, slots: usize, run_seconds: f64) -> String {
    let settings = &project.settings;
    let workers = settings.worker_count() as f64;
    let slots = slots as f64;
    let has_agents = !settings.workers.are_all_tuners();
    // Screening runs fill the slots; confirmations follow one at a time.
    let measuring = run_seconds * ((workers / slots).ceil() + workers * (RUNS_PER_EXPERIMENT - 1.0));
    let batch = measuring + OVERHEAD_SECONDS + if has_agents { AGENT_SECONDS } else { 0.0 };
    let night = settings.budget.time.unwrap_or(NIGHT).as_secs_f64();
    let assumption =
        if has_agents { format!(", if a worker takes {}", text::duration(AGENT_SECONDS)) } else { String::new() };
    format!("about {:.0} experiments in {}{assumption}", night / batch * workers, text::duration(night))
}
