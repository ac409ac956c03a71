//! Runs a measurement on this machine.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use maze_core::guards::RunFailure;
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::Purpose;
use tempfile::TempDir;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::slots::{Slot, Slots};
use super::{Run, RunResult, success, tamper};
use crate::git::{Pool, Worktree};
use crate::mutex::locked;
use crate::process::Job;
use crate::process::sandbox::Access;
use crate::settings::Settings;
use crate::{disk, error};

pub struct Local {
    pool: Arc<Pool>,
    trees: Vec<Mutex<Worktree>>,
    /// The index of each tree that no measurement has, and its last commit. The one used last is last.
    idle: std::sync::Mutex<Vec<(usize, CommitId)>>,
    /// The holdout has a worktree of its own, so that no cache carries what it read to the benchmark.
    holdout: Mutex<Worktree>,
    /// For runs that must owe nothing to another commit, if any must. The one used last is last.
    one_offs: Option<Mutex<[Worktree; 2]>>,
    /// Whether `setup` runs on a one-off's own commit, and not on the user's.
    sets_up_each_commit: bool,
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
            one_offs: carries_over.then(one_offs),
            sets_up_each_commit: settings.promotion.rebuild == Some(true),
            builds,
            first_slot: slots.all[0].clone(),
            cancel: cancel.clone(),
        }
    }

    pub async fn run(&self, run: &mut Run<'_>, slot: &Slot) -> Result<RunResult> {
        if let Some(one_offs) = self.one_offs.as_ref().filter(|_| run.is_fresh) {
            return self.run_from_scratch(&mut *one_offs.lock().await, run, slot).await;
        } else if run.record.purpose == Purpose::Holdout {
            return self.run_in(&mut *self.holdout.lock().await, run, slot).await;
        }
        let index = self.take_tree(run.commit).context("no worktree is free")?;
        let outcome = self.run_in(&mut *self.trees[index].lock().await, run, slot).await;
        locked(&self.idle).push((index, run.commit.clone()));
        outcome
    }

    /// Cleans up after earlier measurements, so that the next ones need not.
    pub async fn tidy(&self) {
        for mut tree in self.trees.iter().filter_map(|tree| tree.try_lock().ok()) {
            tree.tidy().await;
        }
    }

    async fn run_from_scratch(&self, trees: &mut [Worktree; 2], run: &mut Run<'_>, slot: &Slot) -> Result<RunResult> {
        if !trees[1].holds(run.commit) {
            trees.swap(0, 1);
        }
        run.record.is_cold = !trees[1].holds(run.commit);
        match trees[1].prepare_from_scratch(run.commit, self.sets_up_each_commit).await {
            Ok(()) => self.run_in(&mut trees[1], run, slot).await,
            Err(error) if error::is_fatal(&error) => Err(error),
            Err(error) => Ok(Err(RunFailure::Crashed(format!("{error:#}")))),
        }
    }

    /// An idle tree that holds the commit, or else the one used last. With a build it is the one before that, since the
    /// last one's build is likely to be needed again.
    fn take_tree(&self, commit: &CommitId) -> Option<usize> {
        let mut idle = locked(&self.idle);
        let latest = idle.len().checked_sub(1)?;
        let other = if self.builds { latest.saturating_sub(1) } else { latest };
        let position = idle.iter().rposition(|(_, held)| held == commit).unwrap_or(other);
        Some(idle.remove(position).0)
    }

    async fn run_in(&self, tree: &mut Worktree, run: &mut Run<'_>, slot: &Slot) -> Result<RunResult> {
        tree.prepare(run.commit).await?;
        let runs_the_benchmark = !matches!(run.record.purpose, Purpose::Checks | Purpose::Profile);
        let is_first_run = runs_the_benchmark && !tree.is_warm;
        tree.is_warm |= runs_the_benchmark;
        if is_first_run && run.warms_up {
            // If it fails, so will the run that counts.
            let _ = self.build_and_run(tree, run, slot, &TemporaryFolder::new()?).await?;
            run.scanner = run.recipe.scanner();
        }
        run.record.devices.clone_from(&slot.devices);
        let watched = if run.watches { run.frozen.clone() } else { Arc::default() };
        let before = tamper::change_times(tree.root(), &watched);
        let temporary = TemporaryFolder::new()?;
        let outcome = self.build_and_run(tree, run, slot, &temporary).await;
        let after = tamper::change_times(tree.root(), &watched);
        let rewritten = watched.iter().zip(before.iter().zip(&after)).filter(|(_, (then, now))| then != now);
        run.rewritten = rewritten.map(|(file, _)| file.clone()).collect();
        if run.lists_outputs && matches!(outcome, Ok(Ok(_))) {
            run.outputs = tree.outputs().await?;
        }
        let is_full =
            || [&self.pool.folder, &std::env::temp_dir()].into_iter().any(|place| error::is_nearly_full(place));
        let why = match &outcome {
            Ok(Err(RunFailure::Crashed(why))) if is_full() => why.clone(),
            Err(error) if error::is_disk_full(error) => format!("{error:#}"),
            _ => return outcome,
        };
        // If removing what the run wrote makes room, it filled the disk itself. If not, its failure says nothing.
        let was_full = is_full();
        tree.discard()?;
        drop(temporary);
        if was_full && !is_full() {
            return Ok(Err(RunFailure::Crashed(format!("it filled the disk, and {why}"))));
        }
        bail!("No space left on device: {why}")
    }

    async fn build_and_run(
        &self,
        tree: &Worktree,
        run: &mut Run<'_>,
        slot: &Slot,
        temporary: &TemporaryFolder,
    ) -> Result<RunResult> {
        let (recipe, purpose) = (run.recipe, run.record.purpose);
        if let Some(build) = &recipe.benchmark.build {
            let _noisy = self.pool.quiet.read().await;
            let built = tree.confine(job(build, tree, "build", run, slot, temporary)).run(&self.cancel).await?;
            if let Err(failure) = success("the build", built) {
                return Ok(Err(failure));
            }
        }
        // A timing that decides something runs with no build beside it, nor any run that shares its hardware.
        let decides = !matches!(
            purpose,
            Purpose::Screen | Purpose::Reference | Purpose::Checks | Purpose::Probe | Purpose::Profile
        );
        let _quiet = if decides && recipe.is_timing { Some(self.pool.quiet.write().await) } else { None };
        let shares_hardware =
            slot.devices == self.first_slot.devices && (slot.devices.is_some() || slot.cpus.is_empty());
        let _noisy = if !decides && shares_hardware { Some(self.pool.quiet.read().await) } else { None };
        let command = run.record.command.clone();
        let mut job = tree.confine_measurement(job(&command, tree, &purpose.to_string(), run, slot, temporary));
        if purpose == Purpose::Holdout {
            job = self.pool.hidden.iter().fold(job, |job, answers| job.allow(answers, Access::ReadOnly));
        }
        let scan = |lines: &str, stream| {
            run.scan(lines, stream);
            ControlFlow::Continue(())
        };
        let outcome = job.watch_verbatim(&self.cancel, scan).await?;
        run.record.seconds = outcome.seconds;
        Ok(success(run.subject(), outcome))
    }
}

fn job(command: &str, tree: &Worktree, step: &str, run: &mut Run, slot: &Slot, temporary: &TemporaryFolder) -> Job {
    let argv = run.recipe.benchmark.argv(command).into_iter().map(Into::into).collect();
    let job = Job::new(argv, &tree.folder(), run.log(step), run.timeout)
        .pinned_to(&slot.cpus)
        .env("MAZE_SEED", run.record.seed.to_string())
        .env("MAZE_PROJECT", &run.folders.project)
        .env("TMPDIR", &temporary.0)
        .allow(&temporary.0, Access::Writable);
    slot.variables().into_iter().fold(job, |job, (name, value)| job.env(name, value))
}

/// The `TMPDIR` of one run and its build. It is on the disk, since a throwaway layer is held in memory.
struct TemporaryFolder(PathBuf);

impl TemporaryFolder {
    fn new() -> Result<Self> {
        let folder = TempDir::with_prefix("maze-").context("cannot create a temporary folder. Check TMPDIR")?;
        Ok(Self(folder.keep()))
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        // Unlike a `TempDir`, this also removes what the run made read-only.
        let _ = disk::remove(&self.0);
    }
}
