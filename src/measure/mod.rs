//! Measures a commit in a clean checkout that no worker has touched.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use maze_core::experiment::{Id, Reason, Verdict};
use maze_core::journal::{Measurement, Purpose};
use maze_core::metric::{Metrics, WALL_SECONDS};
use maze_core::output::{Reading, Scanner};
use maze_core::{stats, text};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::error;
use crate::process::{Exit, Job, Outcome};
use crate::project::Project;
use crate::repo::{Pool, Worktree};

/// A usable result.
#[derive(Clone, Debug)]
pub struct Sample {
    pub value: f64,
    /// Secondary metrics.
    pub metrics: Metrics,
}

impl Sample {
    /// Stands for several runs: the value that the gate settled on, with the mean of each secondary metric.
    pub fn summarise(value: f64, samples: &[Self]) -> Self {
        let mean = |name: &String| {
            stats::tidy_mean(&samples.iter().filter_map(|sample| sample.metrics.get(name).copied()).collect::<Vec<_>>())
        };
        let names = samples.iter().flat_map(|sample| sample.metrics.keys());
        let sd = stats::variance(&samples.iter().map(|sample| sample.value).collect::<Vec<_>>()).sqrt();
        Self { value: stats::tidy(value, sd), metrics: names.map(|name| (name.clone(), mean(name))).collect() }
    }
}

pub struct Measured {
    pub record: Measurement,
    pub result: Result<Sample, Verdict>,
}

pub struct Bench {
    project: Rc<Project>,
    slots: Semaphore,
    idle: RefCell<Vec<Worktree>>,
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
            host: nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned(),
            cancel: cancel.clone(),
        }
    }

    /// Waits for a slot, then builds and measures `commit` on behalf of experiment `id`.
    pub async fn measure(&self, id: Id, commit: &str, purpose: Purpose) -> Result<Measured> {
        let _slot = self.slots.acquire().await?;
        let mut tree = self.take_tree(commit)?;
        let measured = self.measure_in(&mut tree, id, commit, purpose).await;
        self.idle.borrow_mut().push(tree);
        measured
    }

    fn take_tree(&self, commit: &str) -> Result<Worktree> {
        let mut idle = self.idle.borrow_mut();
        let latest = idle.len().checked_sub(1).context("no worktree is free")?;
        let other = if self.project.settings.benchmark.build.is_some() { latest.saturating_sub(1) } else { latest };
        let index = idle.iter().rposition(|tree| tree.commit() == commit).unwrap_or(other);
        Ok(idle.remove(index))
    }

    async fn measure_in(&self, tree: &mut Worktree, id: Id, commit: &str, purpose: Purpose) -> Result<Measured> {
        let settings = &self.project.settings;
        tree.prepare(commit).await?;
        let mut record = Measurement {
            id,
            purpose,
            commit: commit.into(),
            command: settings.benchmark.command.clone(),
            // Many libraries take only seeds that fit a signed 32-bit integer.
            seed: fastrand::u32(1..1 << 31),
            host: self.host.clone(),
            at: crate::now(),
            seconds: 0.0,
            value: None,
            metrics: Metrics::new(),
            log: String::new(),
        };
        let result = self.build_and_run(tree, &mut record).await?;
        if let Ok(sample) = &result {
            (record.value, record.metrics) = (Some(sample.value), sample.metrics.clone());
        }
        Ok(Measured { record, result })
    }

    async fn build_and_run(&self, tree: &Worktree, record: &mut Measurement) -> Result<Result<Sample, Verdict>> {
        let settings = &self.project.settings;
        if let Some(build) = &settings.benchmark.build {
            let outcome = self.job(build, tree, "build", record).run(&self.cancel).await?;
            if let Some(verdict) = self.failure("the build", &outcome, tree)? {
                return Ok(Err(verdict));
            }
        }
        let metric = settings.metric().name;
        let mut scanner = Scanner::new(&metric, settings.metric.unfiltered.clone());
        let job = self.job(&record.command.clone(), tree, &record.purpose.to_string(), record);
        let outcome = job
            .watch(&self.cancel, |lines, stream| {
                scanner.lines(lines, stream);
                ControlFlow::Continue(())
            })
            .await?;
        record.seconds = outcome.seconds;
        Ok(match self.failure("the benchmark", &outcome, tree)? {
            Some(verdict) => Err(verdict),
            None => sample(&metric, scanner.finish(), &outcome),
        })
    }

    /// Also notes the job's log in the record.
    fn job(&self, command: &str, tree: &Worktree, name: &str, record: &mut Measurement) -> Job {
        let log = unused_log(self.project.experiment_folder(record.id), name);
        record.log = self.project.shorten(&log).to_string_lossy().into_owned();
        Job::shell(command, &tree.folder(), log, self.project.settings.benchmark_timeout())
            .env("MAZE_SEED", record.seed.to_string())
    }

    /// A command that failed for lack of room says nothing about the change, and stops the run instead.
    fn failure(&self, what: &str, outcome: &Outcome, tree: &Worktree) -> Result<Option<Verdict>> {
        if outcome.succeeded() {
            return Ok(None);
        }
        let why = format!("{what} {}", outcome.explain());
        let nearly_full = || nix::sys::statvfs::statvfs(tree.root()).is_ok_and(|disk| disk.blocks_available() < 256);
        if error::mentions_full_disk(&why) && nearly_full() {
            bail!(why);
        }
        Ok(Some(Verdict::new(if outcome.exit == Exit::TimedOut { Reason::Timeout } else { Reason::Failed }, why)))
    }
}

fn unused_log(folder: PathBuf, name: &str) -> PathBuf {
    let numbered =
        |number| folder.join(if number == 1 { format!("{name}.log") } else { format!("{name}-{number}.log") });
    (1..).map(numbered).find(|path| !path.exists()).unwrap_or_default()
}

fn sample(metric: &str, reading: Reading, outcome: &Outcome) -> Result<Sample, Verdict> {
    let mut metrics = reading.metrics;
    metrics.insert(WALL_SECONDS.into(), (outcome.seconds * 1e6).round() / 1e6);
    let value = metrics.remove(metric);
    metrics.retain(|_, value| value.is_finite());
    let why = match value {
        Some(value) if value.is_finite() => return Ok(Sample { value, metrics }),
        Some(value) => format!("the benchmark printed `{metric}`, but not as a finite number ({value})"),
        None => {
            let others: Vec<_> = metrics.keys().filter(|name| *name != WALL_SECONDS).collect();
            let printed =
                if others.is_empty() { String::new() } else { format!(" It printed {}.", text::some_of(&others, 8)) };
            format!("the benchmark did not print `{metric}`.{printed} maze reads a line like `METRIC {metric}=0.5`")
        }
    };
    Err(Verdict::new(Reason::NoMetric, format!("{why}\n{}", outcome.tail).trim_end()))
}
