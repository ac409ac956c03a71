//! Made-up worlds that answer a search's effects on a virtual clock, so that the shipped policy can be tested and
//! measured where every true gain is known. The same world and seed always give the same night.

mod adapters;
mod ideas;
mod machine;
mod night;
mod repository;
mod rivals;

use std::ops::Range;

pub use ideas::{Edit, Ideas, Landscape, Program};
pub use machine::Machine;
pub use night::Night;
pub use rivals::{Allowance, Score};

use crate::knowledge::categories::CategorySet;
use crate::model::experiment::{DEFAULT_RUN, Millis};
use crate::model::origin::TUNER;
use crate::search::{Limits, Mode, Pairing, Promotion, Schedule, Settings, SlotKind, Worker};

/// A project, its machine and its workers. Losses and gains are in standard deviations of the plain noise.
#[derive(Clone, Debug)]
pub struct World {
    pub seed: u64,
    pub settings: Settings,
    pub ideas: Ideas,
    pub machine: Machine,
    /// Each proposal takes within a quarter of this either way, and each run within a tenth.
    pub proposal_seconds: f64,
    pub run_seconds: f64,
    /// The first worker takes this many times as long as the others.
    pub first_worker_slowness: f64,
    pub has_holdout: bool,
    /// How many benchmarks the metric is the geometric mean of, if it is a suite. Each change moves one of them.
    pub suite: Option<usize>,
    /// How many probes each proposal asks for.
    pub probes: usize,
    pub troubles: Troubles,
    /// What the user does during the night, and when.
    pub interventions: Vec<(Millis, Intervention)>,
}

/// What goes wrong. Each number is a share.
#[derive(Clone, Debug, Default)]
pub struct Troubles {
    pub outages: Vec<(Command, Range<Millis>)>,
    /// Whether the benchmark then prints a score of 0, and does not fail.
    pub outages_score_zero: bool,
    /// Runs that fail by chance. The baseline is spared, since a search that cannot measure it does not start.
    pub flaky_runs: f64,
    /// Changes that crash every run until their worker repairs them.
    pub crashing_changes: f64,
    /// Changes that make every fourth run far worse, like a training that diverges.
    pub diverging_changes: f64,
    /// The kind of worker that always fails.
    pub broken_kind: Option<usize>,
    /// Workers that are stopped at their time limit, with their change written.
    pub overrunning_workers: f64,
    /// Changes that the reviewer rejects, until their worker mends them.
    pub cheating_changes: f64,
    pub failing_workers: f64,
    pub limited_workers: f64,
    /// Changes whose worker promises a follow-up, although there is nothing to find.
    pub empty_promises: f64,
}

impl Troubles {
    fn is_down(&self, command: Command, now: Millis) -> bool {
        self.outages.iter().any(|(down, during)| *down == command && during.contains(&now))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Benchmark,
    Checks,
    Holdout,
    Reviewer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intervention {
    Stop,
    CtrlC,
    /// `maze retry`, of the latest experiment that was measured and not kept.
    Retry,
    CommitToBranch,
}

impl World {
    /// Default settings with four workers and four slots, on a steady machine where a proposal costs as much as a run.
    pub fn new(ideas: Ideas, experiments: u64) -> Self {
        let worker = Worker {
            name: "agent".into(),
            kind: 0,
            is_tuner: false,
            is_paid: true,
            repairs: true,
            conversation: 6,
            probes: None,
        };
        let settings = Settings {
            run: DEFAULT_RUN.into(),
            mode: Mode::Run,
            workers: vec![worker; 4],
            schedule: Schedule::Batch,
            slots: 4,
            slot_kind: SlotKind::Alike,
            promotion: Promotion::default(),
            budget: Limits { experiments: Some(experiments), ..Limits::default() },
            edit: vec!["program".into()],
            metric_limits: Default::default(),
            tolerance: 0.1,
            pairing: Pairing::Auto,
            memory_mb: 16_000.0,
            has_checks: false,
            has_same_output: false,
            has_reviewer: false,
            has_profiler: false,
            has_planner: false,
            is_sampled: None,
            categories: CategorySet::General,
            are_categories_fixed: true,
            detectors: Default::default(),
            seed: 0,
        };
        Self {
            seed: 0,
            settings,
            ideas,
            machine: Machine::Steady,
            proposal_seconds: 60.0,
            run_seconds: 60.0,
            first_worker_slowness: 1.0,
            has_holdout: false,
            suite: None,
            probes: 0,
            troubles: Troubles::default(),
            interventions: Vec::new(),
        }
    }

    /// Adds a tuner, which finds one marked constant in every program.
    pub fn with_tuner(mut self) -> Self {
        let kind = self.settings.workers.len();
        let tuner = Worker {
            name: TUNER.into(),
            kind,
            is_tuner: true,
            is_paid: false,
            repairs: false,
            conversation: 1,
            probes: None,
        };
        self.settings.workers.push(tuner);
        self
    }

    fn metric(&self) -> &'static str {
        if self.suite.is_some() { "Benchmark*" } else { self.machine.metric() }
    }

    /// Chance that depends only on the seed, its use and a number. So the same turn brings maze and its rivals the same
    /// idea, whatever each has done before.
    fn chance(&self, purpose: &str, number: u64) -> fastrand::Rng {
        let stream = xxhash_rust::xxh3::xxh3_64_with_seed(purpose.as_bytes(), self.seed);
        fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64_with_seed(&number.to_le_bytes(), stream))
    }

    fn seconds_to_propose(&self, turn: u64, worker: usize) -> f64 {
        let slowness = if worker == 0 { self.first_worker_slowness } else { 1.0 };
        self.proposal_seconds * slowness * (0.75 + 0.5 * self.chance("thinking", turn).f64())
    }
}
