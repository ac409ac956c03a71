//! Runs a measurement on this machine.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use maze_core::guards::RunFailure;
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::Purpose;
use maze_core::text;
use tempfile::TempDir;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::slots::{Slot, Slots};
use super::trees::{Loan, Trees};
use super::{Run, RunResult, success, tamper};
use crate::git::{Pool, SETUP_TIMEOUT, Worktree};
use crate::process::sandbox::Access;
use crate::process::{Exit, Job};
use crate::settings::Settings;
use crate::{disk, error};

pub struct Local {
    pool: Arc<Pool>,
    trees: Trees,
    /// The holdout has a worktree of its own, so that no cache carries what it read to the benchmark.
    holdout: Mutex<Worktree>,
    /// For runs that must owe nothing to another commit, if anything could carry over.
    one_offs: Option<Trees>,
    /// Whether `setup` runs on a one-off's own commit, and not on the user's.
    sets_up_each_commit: bool,
    /// Where confirmations run.
    first_slot: Slot,
    cancel: CancellationToken,
}

impl Local {
    pub fn new(settings: &Settings, pool: &Arc<Pool>, slots: &Slots, cancel: &CancellationToken) -> Self {
        let carries_over = settings.setup.is_some() || !settings.cache.is_empty();
        // A slot may take both runs of a pair at once.
        let count = 2 * slots.all.len();
        Self {
            pool: pool.clone(),
            trees: Trees::new(pool, "bench", count, settings.benchmark.build.is_some()),
            holdout: Mutex::new(pool.worktree("holdout")),
            one_offs: carries_over.then(|| Trees::new(pool, "one-off", count, true)),
            sets_up_each_commit: settings.promotion.rebuild == Some(true),
            first_slot: slots.all[0].clone(),
            cancel: cancel.clone(),
        }
    }

    pub async fn run(&self, run: &mut Run<'_>, slot: &Slot) -> Result<RunResult> {
        if let Some(one_offs) = self.one_offs.as_ref().filter(|_| run.order.is_fresh) {
            return self.run_from_scratch(&mut borrow_tree(one_offs, run).await?.tree, run, slot).await;
        } else if run.record.purpose == Purpose::Holdout {
            return self.run_in(&mut *self.holdout.lock().await, run, slot).await;
        }
        self.run_in(&mut borrow_tree(&self.trees, run).await?.tree, run, slot).await
    }

    pub async fn tidy(&self) {
        self.trees.tidy().await;
    }

    pub async fn expect(&self, commit: &CommitId) {
        self.trees.expect(commit).await;
    }

    pub async fn folder_of(&self, commit: &CommitId) -> Option<PathBuf> {
        Some(self.trees.lend(commit).await.ok()?.tree.folder())
    }

    async fn run_from_scratch(&self, tree: &mut Worktree, run: &mut Run<'_>, slot: &Slot) -> Result<RunResult> {
        run.record.is_cold = !tree.holds(run.commit);
        match tree.prepare_from_scratch(run.commit, self.sets_up_each_commit).await {
            Ok(()) => self.run_in(tree, run, slot).await,
            Err(error) if error::is_fatal(&error) => Err(error),
            Err(error) => Ok(Err(RunFailure::Crashed(format!("{error:#}")))),
        }
    }

    async fn run_in(&self, tree: &mut Worktree, run: &mut Run<'_>, slot: &Slot) -> Result<RunResult> {
        let is_new_build = run.recipe.benchmark.build.is_some() && !tree.holds(run.commit);
        tree.prepare(run.commit).await?;
        run.is_first_in_worktree = !tree.is_warm && !run.order.garbled;
        let runs_the_benchmark =
            !matches!(run.record.purpose, Purpose::Checks | Purpose::SameOutput | Purpose::Profile);
        let is_first_run = runs_the_benchmark && !tree.is_warm;
        tree.is_warm |= runs_the_benchmark;
        // A first run may also compile, so its length says nothing yet.
        run.hopeless_after.take_if(|_| is_first_run);
        // macOS scans a new program at its first launch, for 0.2 s or more.
        let will_be_scanned = cfg!(target_os = "macos") && is_new_build && runs_the_benchmark && run.recipe.is_timing;
        if (is_first_run && run.order.warms_up) || will_be_scanned {
            let partner = run.partner.take();
            // If it fails, so will the run that counts.
            let _ = self.build_and_run(tree, run, slot, &TemporaryFolder::new()?).await?;
            run.scanner = run.recipe.scanner();
            run.partner = partner;
        }
        run.record.devices.clone_from(&slot.devices);
        let watched = if run.order.watches { run.frozen.clone() } else { Arc::default() };
        let before = tamper::change_times(tree.root(), &watched);
        let temporary = TemporaryFolder::new()?;
        let outcome = self.build_and_run(tree, run, slot, &temporary).await;
        let after = tamper::change_times(tree.root(), &watched);
        let rewritten = watched.iter().zip(before.iter().zip(&after)).filter(|(_, (then, now))| then != now);
        run.rewritten = rewritten.map(|(file, _)| file.clone()).collect();
        if run.order.lists_outputs && matches!(outcome, Ok(Ok(_))) {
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
            // A worktree's first build may compile every dependency.
            let limit = if run.is_first_in_worktree { run.timeout.max(SETUP_TIMEOUT) } else { run.timeout };
            let building = job(build, tree, "build", run, slot, temporary).stopped_after(limit);
            let built = tree.confine(building).run(&self.cancel).await?;
            if let Err(failure) = success("the build", built) {
                return Ok(Err(failure));
            }
        }
        // A timing that decides something runs with no build beside it, nor any run that shares its hardware. Two runs
        // that share a core meet the same disturbance, and so wait for nothing.
        let decides = !matches!(
            purpose,
            Purpose::Screen
                | Purpose::Reference
                | Purpose::Checks
                | Purpose::SameOutput
                | Purpose::Probe
                | Purpose::Profile
        );
        let is_alone = run.partner.is_none();
        let _quiet = if is_alone && decides && recipe.is_timing { Some(self.pool.quiet.write().await) } else { None };
        let shares_hardware =
            slot.devices == self.first_slot.devices && (slot.devices.is_some() || slot.cpus.is_empty());
        let _noisy = if is_alone && !decides && shares_hardware { Some(self.pool.quiet.read().await) } else { None };
        let command = run.record.command.clone();
        let hopeless_after = run.hopeless_after.filter(|&limit| limit < run.timeout);
        let job = job(&command, tree, &purpose.to_string(), run, slot, temporary);
        let mut job = tree.confine_measurement(job.stopped_after(hopeless_after.unwrap_or(run.timeout)));
        job = match run.partner.take() {
            Some(partner) => job.beside(partner),
            None if run.order.reports_load => job.watched(),
            None => job,
        };
        if purpose == Purpose::Holdout {
            job = self.pool.hidden.iter().fold(job, |job, answers| job.allow(answers, Access::ReadOnly));
        }
        let scan = |lines: &str, stream| {
            run.scan(lines, stream);
            ControlFlow::Continue(())
        };
        let outcome = job.watch_verbatim(&self.cancel, scan).await?;
        run.record.seconds = outcome.seconds;
        run.record.load = outcome.load;
        if hopeless_after.is_some() && outcome.exit == Exit::TimedOut {
            let took = text::duration(outcome.seconds);
            let why = format!("the benchmark was stopped after {took}, which is too far behind the baseline to win");
            return Ok(Err(RunFailure::TimedOut(why)));
        }
        Ok(success(run.subject(), outcome))
    }
}

async fn borrow_tree<'a>(trees: &'a Trees, run: &Run<'_>) -> Result<Loan<'a>> {
    let mut loan = trees.lend(run.commit).await?;
    // Two runs at once end in any order, and it is the champion that will be needed again.
    loan.gives_way = run.order.is_shared && !matches!(run.record.purpose, Purpose::Champion | Purpose::Reference);
    Ok(loan)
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
