//! Runs a measurement on this machine.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use maze_core::formats::journal::Purpose;
use maze_core::model::experiment::{Reason, Verdict};
use maze_core::model::ids::CommitId;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::slots::{Slot, Slots};
use super::{Order, success, tamper};
use crate::error;
use crate::git::{Pool, Worktree};
use crate::mutex::locked;
use crate::process::sandbox::Clearance;
use crate::process::{Job, Outcome};
use crate::settings::Settings;

/// A disk with fewer free blocks than this is full.
const NEARLY_FULL: u64 = 256;

pub struct Local {
    pool: Arc<Pool>,
    trees: Vec<Mutex<Worktree>>,
    /// The index of each tree that no measurement has, and its last commit. The one used last is last.
    idle: std::sync::Mutex<Vec<(usize, CommitId)>>,
    /// The holdout has a worktree of its own, so that no cache carries what it read to the benchmark.
    holdout: Mutex<Worktree>,
    /// For runs that must owe nothing to another commit, if any must. The one used last is last.
    one_offs: Option<Mutex<[Worktree; 2]>>,
    builds: bool,
    /// Where confirmations run.
    first_slot: Slot,
    cancel: CancellationToken,
}

impl Local {
    pub fn new(settings: &Settings, pool: &Arc<Pool>, slots: &Slots, cancel: &CancellationToken) -> Self {
        let builds = settings.benchmark.build.is_some();
        let carries_over = settings.setup.is_some() || !settings.cache.is_empty();
        let one_offs = || Mutex::new(["one-off-0", "one-off-1"].map(|name| pool.worktree(name)));
        // A confirmation alternates between two commits, which would otherwise be rebuilt each time.
        let trees = slots.all.len().max(if builds { 2 } else { 1 });
        Self {
            pool: pool.clone(),
            trees: (0..trees).map(|index| Mutex::new(pool.worktree(&format!("bench-{index}")))).collect(),
            idle: std::sync::Mutex::new((0..trees).rev().map(|index| (index, CommitId::default())).collect()),
            holdout: Mutex::new(pool.worktree("holdout")),
            one_offs: (carries_over && settings.promotion.rebuild).then(one_offs),
            builds,
            first_slot: slots.all[0].clone(),
            cancel: cancel.clone(),
        }
    }

    pub async fn run(&self, order: &mut Order<'_>, slot: &Slot) -> Result<Result<Outcome, Verdict>> {
        let is_screening = matches!(order.record.purpose, Purpose::Screen | Purpose::Reference | Purpose::Baseline);
        if let Some(one_offs) = self.one_offs.as_ref().filter(|_| !is_screening) {
            return self.run_from_scratch(&mut *one_offs.lock().await, order, slot).await;
        } else if order.record.purpose == Purpose::Holdout {
            return self.run_in(&mut *self.holdout.lock().await, order, slot).await;
        }
        let index = self.take_tree(order.commit).context("no worktree is free")?;
        let outcome = self.run_in(&mut *self.trees[index].lock().await, order, slot).await;
        locked(&self.idle).push((index, order.commit.clone()));
        outcome
    }

    /// Cleans up after earlier measurements, so that the next ones need not.
    pub async fn tidy(&self) {
        for mut tree in self.trees.iter().filter_map(|tree| tree.try_lock().ok()) {
            tree.tidy().await;
        }
    }

    async fn run_from_scratch(
        &self,
        trees: &mut [Worktree; 2],
        order: &mut Order<'_>,
        slot: &Slot,
    ) -> Result<Result<Outcome, Verdict>> {
        if !trees[1].holds(order.commit) {
            trees.swap(0, 1);
        }
        match trees[1].prepare_from_scratch(order.commit).await {
            Ok(()) => self.run_in(&mut trees[1], order, slot).await,
            Err(error) if error::is_fatal(&error) => Err(error),
            Err(error) => Ok(Err(Verdict::new(Reason::Failed, format!("{error:#}")))),
        }
    }

    fn take_tree(&self, commit: &CommitId) -> Option<usize> {
        let mut idle = locked(&self.idle);
        let latest = idle.len().checked_sub(1)?;
        let other = if self.builds { latest.saturating_sub(1) } else { latest };
        let position = idle.iter().rposition(|(_, held)| held == commit).unwrap_or(other);
        Some(idle.remove(position).0)
    }

    async fn run_in(
        &self,
        tree: &mut Worktree,
        order: &mut Order<'_>,
        slot: &Slot,
    ) -> Result<Result<Outcome, Verdict>> {
        tree.prepare(order.commit).await?;
        order.record.devices.clone_from(&slot.devices);
        let watched = if order.watches { order.frozen.clone() } else { Arc::default() };
        let before = tamper::change_times(tree.root(), &watched);
        let outcome = self.build_and_run(tree, order, slot).await?;
        let after = tamper::change_times(tree.root(), &watched);
        let rewritten = watched.iter().zip(before.iter().zip(&after)).filter(|(_, (then, now))| then != now);
        order.rewritten = rewritten.map(|(file, _)| file.clone()).collect();
        // A command that failed for lack of room says nothing about the change, and stops the run instead.
        let is_nearly_full =
            || nix::sys::statvfs::statvfs(tree.root()).is_ok_and(|disk| disk.blocks_available() < NEARLY_FULL as _);
        match outcome {
            Err(verdict) if error::mentions_full_disk(&verdict.why) && is_nearly_full() => bail!(verdict.why),
            outcome => Ok(outcome),
        }
    }

    async fn build_and_run(
        &self,
        tree: &Worktree,
        order: &mut Order<'_>,
        slot: &Slot,
    ) -> Result<Result<Outcome, Verdict>> {
        let (recipe, purpose) = (order.recipe, order.record.purpose);
        if let Some(build) = &recipe.benchmark.build {
            let _noisy = self.pool.quiet.read().await;
            let built = job(build, tree, "build", order, slot, Clearance::Ordinary).run(&self.cancel).await?;
            if let Err(verdict) = success("the build", built) {
                return Ok(Err(verdict));
            }
        }
        // A timing that decides something runs with no build beside it, nor any run that shares its hardware.
        let decides = !matches!(purpose, Purpose::Screen | Purpose::Reference | Purpose::Checks);
        let _quiet = if decides && recipe.metric.is_timing() { Some(self.pool.quiet.write().await) } else { None };
        let shares_hardware =
            slot.devices == self.first_slot.devices && (slot.devices.is_some() || slot.cpus.is_empty());
        let _noisy = if !decides && shares_hardware { Some(self.pool.quiet.read().await) } else { None };
        let clearance = if purpose == Purpose::Holdout { Clearance::Holdout } else { Clearance::Ordinary };
        let job = job(&order.record.command.clone(), tree, &purpose.to_string(), order, slot, clearance);
        let scan = |lines: &str, stream| {
            order.scanner.lines(lines, stream);
            ControlFlow::Continue(())
        };
        let outcome = job.watch(&self.cancel, scan).await?;
        order.record.seconds = outcome.seconds;
        Ok(success(order.subject(), outcome))
    }
}

fn job(command: &str, tree: &Worktree, step: &str, order: &mut Order, slot: &Slot, clearance: Clearance) -> Job {
    let benchmark = &order.recipe.benchmark;
    let argv = benchmark.argv(command).into_iter().map(Into::into).collect();
    let job = Job::new(argv, &tree.folder(), order.log(step), benchmark.timeout()).pinned_to(&slot.cpus);
    let job = slot.devices.iter().fold(job, |job, devices| job.env("CUDA_VISIBLE_DEVICES", devices));
    tree.confine(
        job.env("MAZE_SEED", order.record.seed.to_string()).env("MAZE_PROJECT", &order.folders.project),
        clearance,
    )
}
