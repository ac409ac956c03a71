//! The tables that steer a search, and how the settings reach it.

use std::time::Duration;

use maze_core::knowledge::categories::CategorySet;
use maze_core::model::scale::Value;
use maze_core::search::{self, Amount, Limits, Mode, Rebuild, SlotKind};
use serde::Deserialize;

use super::{Schedule, Settings, WorkerSettings, values};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub experiments: Option<u64>,
    /// Of all workers but tuners.
    pub proposals: Option<u64>,
    #[serde(deserialize_with = "values::duration")]
    pub time: Option<Duration>,
    pub usd: Option<f64>,
    pub tokens: Option<u64>,
    /// A value of the metric that is good enough.
    pub target: Option<f64>,
    /// Proposals without a keep.
    pub patience: Option<u64>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Promotion {
    confirm: Option<bool>,
    pub strictness: Option<f64>,
    min_gain: Option<Amount>,
    pub max_runs: Option<usize>,
    keep_simpler: bool,
    pub rebuild: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HookSettings {
    pub keep: Option<String>,
    pub wait: Option<String>,
    pub end: Option<String>,
}

impl Budget {
    pub fn limits(&self) -> Limits {
        let Self { experiments, proposals, time, usd, tokens, target, patience } = *self;
        Limits { experiments, proposals, time, usd, tokens, target: target.map(Value), patience }
    }
}

impl Promotion {
    pub fn min_gain(&self) -> Amount {
        self.min_gain.unwrap_or(search::Promotion::default().min_gain)
    }

    pub fn rules(&self, has_cache: bool) -> search::Promotion {
        let default = search::Promotion::default();
        search::Promotion {
            confirm: self.confirm.unwrap_or(default.confirm),
            strictness: self.strictness.unwrap_or(default.strictness),
            min_gain: self.min_gain(),
            max_runs: self.max_runs,
            keep_simpler: self.keep_simpler,
            rebuild: match self.rebuild {
                Some(true) => Rebuild::Always,
                None if has_cache => Rebuild::WhenCheap,
                Some(false) | None => Rebuild::Never,
            },
        }
    }
}

impl Settings {
    pub fn for_search(
        &self,
        run: &str,
        mode: Mode,
        categories: CategorySet,
        slots: usize,
        slot_kind: SlotKind,
    ) -> search::Settings {
        let roster = self.workers.roster();
        let describe = |worker: &WorkerSettings| search::Worker {
            name: worker.name(),
            kind: roster
                .iter()
                .position(|other| other.name() == worker.name() && other.command == worker.command)
                .unwrap_or(0),
            is_tuner: worker.is_tuner(),
            is_paid: worker.is_paid(),
            repairs: worker.repairs(),
            conversation: worker.conversation(),
            probes: worker.probes,
        };
        let builds_carry_over = !self.cache.is_empty() || (self.setup.is_some() && self.benchmark.build.is_some());
        let has_workers = matches!(mode, Mode::Run);
        search::Settings {
            run: run.into(),
            has_reviewer: self.reviewer_for(&mode).is_some(),
            mode,
            workers: if has_workers { roster.iter().map(describe).collect() } else { Vec::new() },
            schedule: match self.workers.schedule {
                Schedule::Batch => search::Schedule::Batch,
                Schedule::Stream => search::Schedule::Stream,
            },
            slots,
            slot_kind,
            promotion: self.promotion.rules(builds_carry_over && slot_kind != SlotKind::Cluster),
            budget: if has_workers { self.budget.limits() } else { Limits::default() },
            edit: self.edit.clone(),
            metric_limits: self.metric.limits.clone(),
            tolerance: self.metric.tolerance(),
            pairing: self.benchmark.pairing(),
            memory_mb: memory_mb(),
            has_checks: self.benchmark.checks.is_some(),
            has_same_output: self.benchmark.same_output.is_some(),
            has_profiler: self.benchmark.profile.is_some(),
            has_planner: self.planner().is_some(),
            is_sampled: self.metric.sampled,
            categories,
            are_categories_fixed: self.categories.is_some(),
            detectors: self.detectors.clone(),
            seed: fastrand::u64(..),
        }
    }
}

#[cfg(target_os = "linux")]
fn memory_mb() -> f64 {
    nix::sys::sysinfo::sysinfo().map_or(0.0, |system| (system.ram_total() >> 20) as f64)
}

/// Only the sharing of a core asks, which needs Linux.
#[cfg(not(target_os = "linux"))]
fn memory_mb() -> f64 {
    0.0
}
