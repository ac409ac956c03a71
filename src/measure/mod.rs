//! Measures a commit in a clean checkout that no worker has touched, here or on a cluster.

pub mod blindness;
mod cluster;
mod local;
mod sample;
mod slots;
mod tamper;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use maze_core::formats::journal::{Measurement, Purpose, UsualUnits};
use maze_core::formats::output::{Scanner, Statements};
use maze_core::model::experiment::{Id, Reason, Verdict};
use maze_core::model::ids::CommitId;
use maze_core::model::metric::Metric;
use tokio_util::sync::CancellationToken;

use cluster::Cluster;
use local::Local;
pub use sample::Sample;
use slots::Slots;

use crate::folders::Folders;
use crate::git::{Pool, Repo};
use crate::mutex::locked;
use crate::process::{Exit, Outcome};
use crate::settings::{BenchmarkSettings, Runner, Settings};

/// Hears of delays that the user should know about.
pub type Notify = Arc<dyn Fn(String) + Send + Sync>;

/// What the settings say about how a commit is measured.
struct Recipe {
    benchmark: BenchmarkSettings,
    setup: Option<String>,
    edit: Vec<String>,
    metric: Metric,
    guarded_metrics: Vec<String>,
    /// Whether a winner is measured again before it is kept.
    confirms: bool,
}

/// Where a measurement ran, when that can change its result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Slot(usize),
    Node(String),
}

pub struct Measured {
    pub record: Measurement,
    pub result: Result<Sample, Verdict>,
    pub statements: BTreeMap<String, Statements>,
    /// Frozen files that changed while it ran. Only runs that can lead to a keep are watched.
    pub rewritten: Vec<PathBuf>,
    pub place: Option<Place>,
}

/// One measurement under way. A runner fills in the record's log, host and duration.
struct Order<'a> {
    recipe: &'a Recipe,
    folders: &'a Folders,
    commit: &'a CommitId,
    record: Measurement,
    scanner: Scanner,
    /// The frozen files, from the top of the repository, and whether this run watches them.
    frozen: Arc<[PathBuf]>,
    watches: bool,
    rewritten: Vec<PathBuf>,
}

enum Backend {
    Local(Box<Local>),
    Cluster(Box<Cluster>),
}

pub struct Bench {
    recipe: Recipe,
    folders: Folders,
    repo: Repo,
    slots: Slots,
    backend: Backend,
    frozen: Mutex<Arc<[PathBuf]>>,
    units: Mutex<UsualUnits>,
    host: String,
}

impl Bench {
    pub async fn new(
        settings: &Settings,
        folders: Folders,
        pool: &Arc<Pool>,
        cancel: &CancellationToken,
        notify: Notify,
    ) -> Result<Self> {
        let slots = Slots::new(settings).await?;
        let backend = match settings.benchmark.runner {
            Runner::Local => Backend::Local(Local::new(settings, pool, &slots, cancel).into()),
            _ => Backend::Cluster(Cluster::new(settings, &folders, pool, cancel, notify).await?.into()),
        };
        let recipe = Recipe {
            benchmark: settings.benchmark.clone(),
            setup: settings.setup.clone(),
            edit: settings.edit.clone(),
            metric: settings.metric(),
            guarded_metrics: settings.guarded_metrics().collect(),
            confirms: settings.promotion.policy(0.0).confirm,
        };
        let host = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        let repo = pool.repo.clone();
        Ok(Self { recipe, folders, repo, slots, backend, frozen: Mutex::default(), units: Mutex::default(), host })
    }

    /// The units that results are converted to: those of the first run, unless [`Self::set_units`] has named others.
    pub fn units(&self) -> UsualUnits {
        locked(&self.units).clone()
    }

    pub fn set_units(&self, units: UsualUnits) {
        *locked(&self.units) = units;
    }

    /// Names the files to watch, from the top of the repository.
    pub fn freeze(&self, files: Arc<[PathBuf]>) {
        *locked(&self.frozen) = files;
    }

    pub fn slot_count(&self) -> usize {
        self.slots.all.len()
    }

    pub fn spare_cpus(&self) -> &[usize] {
        &self.slots.spare_cpus
    }

    /// The GPUs of each slot, if there are several to tell apart.
    pub fn devices(&self) -> Vec<&str> {
        self.slots.all.iter().filter_map(|slot| slot.devices.as_deref()).filter(|_| !self.slots.are_alike()).collect()
    }

    /// Work that can be done while a worker thinks.
    pub async fn tidy(&self) {
        if let Backend::Local(local) = &self.backend {
            local.tidy().await;
        }
    }

    /// Whether an earlier coordinator left this screening run on the cluster.
    pub fn can_reattach(&self, id: Id, commit: &CommitId) -> bool {
        matches!(&self.backend, Backend::Cluster(cluster) if cluster.has_screen(id, commit))
    }

    /// Cancels the jobs that an earlier coordinator left on the cluster, but for the screening runs of `spared`.
    pub async fn cancel_orphans(&self, spared: &[Id]) {
        if let Backend::Cluster(cluster) = &self.backend {
            cluster.cancel_orphans(spared).await;
        }
    }

    /// Waits for a slot, then builds and measures `commit` on behalf of experiment `id`. A screening run goes wherever
    /// there is room. All others go to one place, so that they can be compared with each other.
    pub async fn measure(&self, id: Id, commit: &CommitId, purpose: Purpose) -> Result<Measured> {
        self.measure_at(id, commit, purpose, None).await
    }

    pub async fn measure_at(
        &self,
        id: Id,
        commit: &CommitId,
        purpose: Purpose,
        wanted: Option<&Place>,
    ) -> Result<Measured> {
        let lease = match wanted {
            Some(Place::Slot(index)) => self.slots.take(*index).await,
            _ if matches!(purpose, Purpose::Screen | Purpose::Reference) => self.slots.take_any().await?,
            _ => self.slots.take(0).await,
        };
        let mut order = self.order(id, commit, purpose);
        let (outcome, place) = match &self.backend {
            Backend::Local(local) => {
                // Timings that share a machine slow each other down, so there even equal slots are not like an idle one.
                let differs = !self.slots.are_alike() || (self.slot_count() > 1 && self.recipe.metric.is_timing());
                (
                    local.run(&mut order, &self.slots.all[lease.index]).await?,
                    differs.then_some(Place::Slot(lease.index)),
                )
            }
            Backend::Cluster(cluster) => {
                let node =
                    wanted.and_then(|place| if let Place::Node(node) = place { Some(node.clone()) } else { None });
                (cluster.run(&mut order, node).await?, Some(Place::Node(order.record.host.clone())))
            }
        };
        Ok(order.conclude(outcome, place, &mut locked(&self.units)))
    }

    /// Runs `benchmark.checks`, if there are any, and gives the verdict if they fail.
    pub async fn check(&self, id: Id, commit: &CommitId) -> Result<Option<(Measurement, Option<Verdict>)>> {
        if self.recipe.benchmark.checks.is_none() {
            return Ok(None);
        }
        let Measured { record, result, .. } = self.measure(id, commit, Purpose::Checks).await?;
        let blame = |verdict: Verdict| {
            if verdict.reason == Reason::Interrupted {
                verdict
            } else {
                Verdict::new(Reason::ChecksFailed, verdict.why)
            }
        };
        Ok(Some((record, result.err().map(blame))))
    }

    fn order<'a>(&'a self, id: Id, commit: &'a CommitId, purpose: Purpose) -> Order<'a> {
        let recipe = &self.recipe;
        let command = match purpose {
            Purpose::Checks => recipe.benchmark.checks.as_ref(),
            Purpose::Holdout => recipe.benchmark.holdout.as_ref(),
            _ => None,
        };
        let record = Measurement {
            id,
            purpose,
            commit: commit.to_string(),
            command: command.unwrap_or(&recipe.benchmark.command).clone(),
            // Many libraries take only seeds that fit a signed 32-bit integer.
            seed: fastrand::u32(1..1 << 31),
            host: self.host.clone(),
            devices: None,
            at: crate::now(),
            seconds: 0.0,
            value: None,
            metrics: BTreeMap::new(),
            cases: BTreeMap::new(),
            log: String::new(),
        };
        let unconfirmed = purpose == Purpose::Screen && !recipe.confirms;
        Order {
            recipe,
            folders: &self.folders,
            commit,
            record,
            scanner: Scanner::new(&recipe.metric.name, recipe.guarded_metrics.iter().cloned()),
            frozen: locked(&self.frozen).clone(),
            watches: unconfirmed || matches!(purpose, Purpose::Baseline | Purpose::Confirm),
            rewritten: Vec::new(),
        }
    }
}

impl Order<'_> {
    /// A new log for a step, which the record then names.
    fn log(&mut self, step: &str) -> PathBuf {
        let Measurement { id, purpose, .. } = self.record;
        let secret_folder = || self.folders.durable.join("holdout").join(id.to_string());
        let folder = if purpose == Purpose::Holdout { secret_folder() } else { self.folders.experiment(id) };
        let numbered =
            |number| folder.join(if number == 1 { format!("{step}.log") } else { format!("{step}-{number}.log") });
        let log = (1..).map(numbered).find(|path| !path.exists()).unwrap_or_default();
        self.record.log = self.folders.shorten(&log).to_string_lossy().into_owned();
        log
    }

    /// What the command is called in a sentence.
    fn subject(&self) -> &'static str {
        match self.record.purpose {
            Purpose::Checks => "the checks",
            Purpose::Holdout => "the holdout",
            _ => "the benchmark",
        }
    }

    fn conclude(self, outcome: Result<Outcome, Verdict>, place: Option<Place>, units: &mut UsualUnits) -> Measured {
        let (mut reading, mut record) = (self.scanner.finish(), self.record);
        let usual = if record.purpose == Purpose::Holdout { &mut units.holdout } else { &mut units.benchmark };
        let result = outcome.and_then(|outcome| match record.purpose {
            Purpose::Checks => Ok(Sample::default()),
            _ => {
                let sample = Sample::read(&self.recipe.metric.name, &mut reading, usual, &outcome)?;
                if usual.is_empty() {
                    *usual = std::mem::take(&mut reading.units);
                }
                Ok(sample)
            }
        });
        if let Some(sample) = result.as_ref().ok().filter(|_| record.purpose != Purpose::Checks) {
            (record.value, record.metrics, record.cases) = (Some(sample.value), sample.metrics.clone(), reading.cases);
        }
        Measured { record, result, statements: reading.statements, rewritten: self.rewritten, place }
    }
}

fn success(subject: &str, outcome: Outcome) -> Result<Outcome, Verdict> {
    let reason = if outcome.exit == Exit::TimedOut { Reason::Timeout } else { Reason::Failed };
    if outcome.succeeded() {
        Ok(outcome)
    } else {
        Err(Verdict::new(reason, format!("{subject} {}", outcome.explain())))
    }
}
