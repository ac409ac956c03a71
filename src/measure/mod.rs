//! Measures a commit in a clean checkout that no worker has touched.

pub mod blindness;
mod needs;
mod sample;
pub mod tamper;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use maze_core::experiment::{Id, Reason, Verdict};
use maze_core::journal::{Measurement, Purpose};
use maze_core::output::{Reading, Scanner, Statements};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use sample::Sample;

use crate::error;
use crate::process::sandbox::Clearance;
use crate::process::{Exit, Job, Outcome};
use crate::project::Project;
use crate::repo::{Pool, Worktree};

/// Stands for an experiment in measurements that belong to none.
pub const SCRATCH_ID: Id = -1;

pub struct Measured {
    pub record: Measurement,
    pub result: Result<Sample, Verdict>,
    pub statements: BTreeMap<String, Statements>,
    /// Frozen files that changed while it ran. Only runs that can lead to a keep are watched.
    pub rewritten: Vec<PathBuf>,
}

pub struct Bench {
    project: Rc<Project>,
    slots: Semaphore,
    idle: RefCell<Vec<Worktree>>,
    /// The holdout has a worktree of its own, so that no cache carries what it read to the benchmark.
    holdout: RefCell<Option<Worktree>>,
    frozen: RefCell<Rc<[PathBuf]>>,
    host: String,
    cancel: CancellationToken,
}

impl Bench {
    pub fn new(project: &Rc<Project>, pool: &Rc<Pool>, cancel: &CancellationToken) -> Self {
        let slots = project.settings.slots();
        // A confirmation alternates between two commits, which would otherwise be rebuilt each time.
        let trees = if project.settings.benchmark.build.is_some() { slots.max(2) } else { slots };
        Self {
            project: project.clone(),
            slots: Semaphore::new(slots),
            idle: RefCell::new((0..trees).rev().map(|slot| pool.worktree(&format!("bench-{slot}"))).collect()),
            holdout: RefCell::new(Some(pool.worktree("holdout"))),
            frozen: RefCell::default(),
            host: nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned(),
            cancel: cancel.clone(),
        }
    }

    /// Names the files to watch, from the top of the repository.
    pub fn freeze(&self, files: Rc<[PathBuf]>) {
        self.frozen.replace(files);
    }

    /// Waits for a slot, then builds and measures `commit` on behalf of experiment `id`.
    pub async fn measure(&self, id: Id, commit: &str, purpose: Purpose) -> Result<Measured> {
        let _slot = self.slots.acquire().await?;
        let mut tree = self.take_tree(commit, purpose).context("no worktree is free")?;
        let measured = self.measure_in(&mut tree, self.blank_record(id, commit, purpose)).await;
        match purpose {
            Purpose::Holdout => drop(self.holdout.replace(Some(tree))),
            _ => self.idle.borrow_mut().push(tree),
        }
        measured
    }

    /// Runs `benchmark.checks`, if there are any, and gives the verdict if they fail.
    pub async fn check(&self, id: Id, commit: &str) -> Result<Option<(Measurement, Option<Verdict>)>> {
        if self.project.settings.benchmark.checks.is_none() {
            return Ok(None);
        }
        let Measured { record, result, .. } = self.measure(id, commit, Purpose::Checks).await?;
        Ok(Some((record, result.err().map(|verdict| Verdict::new(Reason::ChecksFailed, verdict.why)))))
    }

    fn take_tree(&self, commit: &str, purpose: Purpose) -> Option<Worktree> {
        if purpose == Purpose::Holdout {
            return self.holdout.take();
        }
        let mut idle = self.idle.borrow_mut();
        let latest = idle.len().checked_sub(1)?;
        let other = if self.project.settings.benchmark.build.is_some() { latest.saturating_sub(1) } else { latest };
        let index = idle.iter().rposition(|tree| tree.commit() == commit).unwrap_or(other);
        Some(idle.remove(index))
    }

    fn blank_record(&self, id: Id, commit: &str, purpose: Purpose) -> Measurement {
        let benchmark = &self.project.settings.benchmark;
        let command = match purpose {
            Purpose::Checks => benchmark.checks.as_ref(),
            Purpose::Holdout => benchmark.holdout.as_ref(),
            _ => None,
        };
        Measurement {
            id,
            purpose,
            commit: commit.into(),
            command: command.unwrap_or(&benchmark.command).clone(),
            // Many libraries take only seeds that fit a signed 32-bit integer.
            seed: fastrand::u32(1..1 << 31),
            host: self.host.clone(),
            at: crate::now(),
            seconds: 0.0,
            value: None,
            metrics: BTreeMap::new(),
            cases: BTreeMap::new(),
            log: String::new(),
        }
    }

    async fn measure_in(&self, tree: &mut Worktree, mut record: Measurement) -> Result<Measured> {
        tree.prepare(&record.commit).await?;
        let unconfirmed = record.purpose == Purpose::Screen && !self.project.settings.promotion.policy(0.0).confirm;
        let decides = unconfirmed || matches!(record.purpose, Purpose::Baseline | Purpose::Confirm);
        let watched = if decides { self.frozen.borrow().clone() } else { Rc::default() };
        let before = tamper::change_times(tree.root(), &watched);
        let (mut reading, outcome) = self.build_and_run(tree, &mut record).await?;
        let after = tamper::change_times(tree.root(), &watched);
        let rewritten = watched.iter().zip(before.iter().zip(&after)).filter(|(_, (then, now))| then != now);
        let result = outcome.and_then(|outcome| match record.purpose {
            Purpose::Checks => Ok(Sample::default()),
            _ => Sample::read(&self.project.settings.metric().name, std::mem::take(&mut reading.metrics), &outcome),
        });
        if let Some(sample) = result.as_ref().ok().filter(|_| record.purpose != Purpose::Checks) {
            (record.value, record.metrics, record.cases) = (Some(sample.value), sample.metrics.clone(), reading.cases);
        }
        Ok(Measured {
            record,
            result,
            statements: reading.statements,
            rewritten: rewritten.map(|(file, _)| file.clone()).collect(),
        })
    }

    async fn build_and_run(
        &self,
        tree: &Worktree,
        record: &mut Measurement,
    ) -> Result<(Reading, Result<Outcome, Verdict>)> {
        let settings = &self.project.settings;
        if let Some(build) = &settings.benchmark.build {
            let outcome = self.job(build, tree, "build", record).run(&self.cancel).await?;
            if let Err(verdict) = success("the build", outcome, tree)? {
                return Ok((Reading::default(), Err(verdict)));
            }
        }
        let mut scanner = Scanner::new(&settings.metric().name, settings.guarded_metrics());
        let job = self.job(&record.command.clone(), tree, &record.purpose.to_string(), record);
        let scan = |lines: &str, stream| {
            scanner.lines(lines, stream);
            ControlFlow::Continue(())
        };
        let outcome = job.watch(&self.cancel, scan).await?;
        record.seconds = outcome.seconds;
        let what = match record.purpose {
            Purpose::Checks => "the checks",
            Purpose::Holdout => "the holdout",
            _ => "the benchmark",
        };
        Ok((scanner.finish(), success(what, outcome, tree)?))
    }

    /// Also notes the job's log in the record.
    fn job(&self, command: &str, tree: &Worktree, name: &str, record: &mut Measurement) -> Job {
        let is_holdout = record.purpose == Purpose::Holdout;
        let secret_folder = || self.project.durable().join("holdout").join(record.id.to_string());
        let log =
            unused_log(if is_holdout { secret_folder() } else { self.project.experiment_folder(record.id) }, name);
        record.log = self.project.shorten(&log).to_string_lossy().into_owned();
        let job = Job::shell(command, &tree.folder(), log, self.project.settings.benchmark_timeout());
        let clearance = if is_holdout && command == record.command { Clearance::Holdout } else { Clearance::Ordinary };
        tree.confine(job.env("MAZE_SEED", record.seed.to_string()), clearance)
    }
}

/// A command that failed for lack of room says nothing about the change, and stops the run instead.
fn success(what: &str, outcome: Outcome, tree: &Worktree) -> Result<Result<Outcome, Verdict>> {
    if outcome.succeeded() {
        return Ok(Ok(outcome));
    }
    let why = format!("{what} {}", outcome.explain());
    let nearly_full = || nix::sys::statvfs::statvfs(tree.root()).is_ok_and(|disk| disk.blocks_available() < 256);
    if error::mentions_full_disk(&why) && nearly_full() {
        bail!(why);
    }
    Ok(Err(Verdict::new(if outcome.exit == Exit::TimedOut { Reason::Timeout } else { Reason::Failed }, why)))
}

fn unused_log(folder: PathBuf, name: &str) -> PathBuf {
    let numbered =
        |number| folder.join(if number == 1 { format!("{name}.log") } else { format!("{name}-{number}.log") });
    (1..).map(numbered).find(|path| !path.exists()).unwrap_or_default()
}
