//! Runs a command on a commit in a clean checkout that no worker has touched, here or on a cluster. It reports what
//! happened, and leaves the verdict to the library.

mod cluster;
mod local;
mod recent;
mod slots;
mod tamper;
mod trees;

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use maze_core::formats::output::{Pattern, Scanner, Stream};
use maze_core::guards::{GARBAGE, RunFailure, RunReport};
use maze_core::model::experiment::ExperimentId;
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::{Measurement, Place, Purpose};
use maze_core::model::outputs::Outputs;
use maze_core::search::{RunOrder, SlotKind};
use tokio_util::sync::CancellationToken;

use cluster::Cluster;
use local::Local;
pub use recent::RecentRuns;
pub use slots::Slots;

use crate::folders::Folders;
use crate::git::{Pool, Repo};
use crate::mutex::locked;
use crate::process::partner::Partner;
use crate::process::{Exit, Outcome, affinity};
use crate::secrets;
use crate::settings::{BenchmarkSettings, Runner, Settings};

/// Hears of delays that the user should know about.
pub type Notify = Arc<dyn Fn(String) + Send + Sync>;

/// What the settings say about how a commit is measured.
struct Recipe {
    benchmark: BenchmarkSettings,
    setup: Option<String>,
    edit: Vec<String>,
    metric: String,
    pattern: Option<Pattern>,
    is_timing: bool,
    guarded_metrics: Vec<String>,
}

impl Recipe {
    fn scanner(&self) -> Scanner {
        Scanner::new(&self.metric, self.guarded_metrics.iter().cloned()).with_pattern(self.pattern.clone())
    }
}

/// One run under way. A runner fills in the record's log, host and duration.
struct Run<'a> {
    recipe: &'a Recipe,
    folders: &'a Folders,
    order: &'a RunOrder,
    /// The order's, unless that is garbled.
    commit: &'a CommitId,
    /// For each of its commands.
    timeout: Duration,
    hopeless_after: Option<Duration>,
    is_first_in_worktree: bool,
    /// The run that it shares a core with.
    partner: Option<Partner>,
    record: Measurement,
    scanner: Scanner,
    /// The frozen files, from the top of the repository.
    frozen: Arc<[PathBuf]>,
    rewritten: Vec<PathBuf>,
    outputs: Outputs,
}

/// How the last step of a run ended, if every step succeeded.
type RunResult = Result<Outcome, RunFailure>;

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
    /// Among those that succeeded.
    longest_run: Mutex<Option<Duration>>,
    recent: Mutex<RecentRuns>,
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
            metric: settings.metric().name,
            pattern: settings.pattern()?,
            is_timing: settings.is_timing(),
            guarded_metrics: settings.guarded_metrics().collect(),
        };
        let host = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            recipe,
            folders,
            repo: pool.repo.clone(),
            slots,
            backend,
            frozen: Mutex::default(),
            longest_run: Mutex::default(),
            recent: Mutex::default(),
            host,
        })
    }

    /// Names the files to watch, from the top of the repository.
    pub fn freeze(&self, files: Arc<[PathBuf]>) {
        *locked(&self.frozen) = files;
    }

    /// These will answer the orders for a baseline, for as long as they last.
    pub fn reuse(&self, runs: RecentRuns) {
        *locked(&self.recent) = runs;
    }

    pub fn slot_count(&self) -> usize {
        self.slots.all.len()
    }

    pub fn slot_kind(&self) -> SlotKind {
        // Timings that share a machine slow each other down, so there even equal slots are not like an idle one.
        let slow_each_other = self.slot_count() > 1 && self.recipe.is_timing;
        match self.backend {
            Backend::Cluster(_) => SlotKind::Cluster,
            Backend::Local(_) if self.slots.are_alike() && !slow_each_other => SlotKind::Alike,
            Backend::Local(_) => SlotKind::Distinct,
        }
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

    /// Gets ready for a commit that is likely to be measured next.
    pub async fn expect(&self, commit: &CommitId) {
        if let Backend::Local(local) = &self.backend {
            local.expect(commit).await;
        }
    }

    /// Cancels the jobs that an earlier run left on the cluster, but for the screening runs of `spared`.
    pub async fn cancel_orphans(&self, spared: &[ExperimentId]) {
        if let Backend::Cluster(cluster) = &self.backend {
            cluster.cancel_orphans(spared).await;
        }
    }

    /// Takes the runs at once if they are a shared pair. Otherwise it takes them one after the other on one node, up to the
    /// first whose command fails.
    pub async fn run_all(&self, orders: &[RunOrder]) -> Result<Vec<RunReport>> {
        if let [first, second] = orders
            && first.is_shared
        {
            if let [Some(one), Some(other)] = [first, second].map(|order| self.recent_answer(order)) {
                return Ok(vec![one, other]);
            }
            let [one, other] = Partner::pair(self.core_of(first.slot)?);
            let reports = tokio::join!(self.run_beside(first, Some(one)), self.run_beside(second, Some(other)));
            return Ok(vec![reports.0?, reports.1?]);
        }
        let mut reports: Vec<RunReport> = Vec::new();
        for order in orders {
            let order = match reports.last() {
                Some(RunReport { failure: Some(_), .. }) => break,
                Some(earlier) => order.clone().at(&earlier.record.place),
                None => order.clone(),
            };
            reports.push(self.run(&order).await?);
        }
        Ok(reports)
    }

    /// Builds and measures a commit. The order's slot must be free.
    pub async fn run(&self, order: &RunOrder) -> Result<RunReport> {
        match self.recent_answer(order) {
            Some(report) => Ok(report),
            None => self.run_beside(order, None).await,
        }
    }

    fn recent_answer(&self, order: &RunOrder) -> Option<RunReport> {
        locked(&self.recent).answer(order, || self.recipe.scanner())
    }

    /// The project's folder in the worktree that has just measured `commit` here, with what that run wrote.
    pub async fn folder_of(&self, commit: &CommitId) -> Option<PathBuf> {
        let Backend::Local(local) = &self.backend else { return None };
        local.folder_of(commit).await
    }

    /// The one that a slot's pairs share. The system does most of its own work on the first, so they count from the last.
    fn core_of(&self, slot: usize) -> Result<usize> {
        let own = self.slots.all[slot].cpus.first().copied();
        own.or_else(|| affinity::allowed().into_iter().rev().cycle().nth(slot)).context("only Linux can share a core")
    }

    async fn run_beside(&self, order: &RunOrder, partner: Option<Partner>) -> Result<RunReport> {
        let started = Instant::now();
        let commit = if order.garbled { self.garble(&order.commit).await? } else { Some(order.commit.clone()) };
        let Some(commit) = commit else {
            let failure = Some(RunFailure::Crashed("there is no file to break".into()));
            return Ok(RunReport { failure, ..Default::default() });
        };
        let mut run = Run { partner, ..self.begin(order, &commit) };
        let result = match &self.backend {
            Backend::Local(local) => local.run(&mut run, &self.slots.all[order.slot]).await?,
            Backend::Cluster(cluster) => cluster.run(&mut run, order.node.clone()).await?,
        };
        if result.is_ok() {
            let mut longest = locked(&self.longest_run);
            *longest = longest.max(Some(started.elapsed()));
        }
        let place = match self.slot_kind() {
            SlotKind::Alike => Place::Anywhere,
            SlotKind::Distinct => Place::Slot(order.slot),
            SlotKind::Cluster => Place::Node(run.record.host.clone()),
        };
        let (tail, failure) = match result {
            Ok(outcome) => (outcome.tail, None),
            Err(failure) => (String::new(), Some(failure)),
        };
        let (command, slot_seconds) = (secrets::hide(&run.record.command).into(), started.elapsed().as_secs_f64());
        let record = Measurement { place, slot_seconds, command, ..run.record };
        let mut reading = run.scanner.finish();
        reading.cases = reading.cases.into_iter().map(|(name, result)| (secrets::hide(&name).into(), result)).collect();
        Ok(RunReport { record, failure, reading, tail, rewritten: run.rewritten, outputs: run.outputs })
    }

    /// Garbage can make a benchmark loop for ever. That shows that it reads the files, so it is cut short.
    fn patience_with_garbage(&self) -> Duration {
        let limit = self.recipe.benchmark.timeout();
        locked(&self.longest_run).map_or(limit, |longest| limit.min(2 * longest + Duration::from_secs(2)))
    }

    /// A child of `commit` with garbage in every editable file, if it has any.
    async fn garble(&self, commit: &CommitId) -> Result<Option<CommitId>> {
        let editable = self.repo.files_in(commit, &self.recipe.edit).await?;
        if editable.is_empty() {
            Ok(None)
        } else {
            self.repo.commit_overwriting(commit, editable.iter(), GARBAGE).await.map(Some)
        }
    }

    fn begin<'a>(&'a self, order: &'a RunOrder, commit: &'a CommitId) -> Run<'a> {
        let recipe = &self.recipe;
        let command = match order.purpose {
            Purpose::Checks => recipe.benchmark.checks.as_ref(),
            Purpose::SameOutput => recipe.benchmark.same_output.as_ref(),
            Purpose::Holdout => recipe.benchmark.holdout.as_ref(),
            Purpose::Profile => recipe.benchmark.profile.as_ref(),
            _ => None,
        };
        let focus = recipe.benchmark.focus.as_ref().filter(|_| command.is_none() && !order.is_whole);
        let record = Measurement {
            id: order.id,
            purpose: order.purpose,
            commit: commit.clone(),
            command: command.or(focus).unwrap_or(&recipe.benchmark.command).clone(),
            is_focused: focus.is_some(),
            seed: order.seed,
            host: self.host.clone(),
            at: crate::now(),
            is_shared: order.is_shared,
            ..Measurement::default()
        };
        let timeout = match order {
            RunOrder { garbled: true, .. } => self.patience_with_garbage(),
            RunOrder { is_shared: true, .. } => 2 * recipe.benchmark.timeout(),
            _ => recipe.benchmark.timeout(),
        };
        Run {
            recipe,
            folders: &self.folders,
            commit,
            timeout,
            record,
            scanner: if order.purpose == Purpose::Profile { Scanner::quoting() } else { recipe.scanner() },
            frozen: locked(&self.frozen).clone(),
            order,
            hopeless_after: order.hopeless_after,
            partner: None,
            is_first_in_worktree: false,
            rewritten: Vec::new(),
            outputs: Outputs::default(),
        }
    }
}

/// A run outside any search: in the first slot, and on a seed of its own.
pub fn lone_order(id: ExperimentId, purpose: Purpose, commit: &CommitId) -> RunOrder {
    // A search may take these runs over as its baseline's.
    let lists_outputs = matches!(purpose, Purpose::Baseline | Purpose::Checks);
    RunOrder {
        id,
        purpose,
        commit: commit.clone(),
        lists_outputs,
        reports_load: purpose == Purpose::Baseline,
        ..RunOrder::on_new_seed(&mut fastrand::Rng::new())
    }
}

impl Run<'_> {
    /// Numbers are read as they were printed. Only what is kept as words has its secrets hidden.
    fn scan(&mut self, lines: &str, stream: Stream) {
        // Looking for one byte first is much quicker on a flood.
        let has_note = |text: &str| text.as_bytes().contains(&b':') && text.contains("NOTE:");
        let is_words = |text: &str| self.record.purpose == Purpose::Profile || has_note(text);
        if !is_words(lines) {
            return self.scanner.lines(lines, stream);
        }
        for line in lines.split_inclusive(['\n', '\r']) {
            self.scanner.lines(&if is_words(line) { secrets::hide(line) } else { line.into() }, stream);
        }
    }

    /// A new log for a step, which the record then names.
    fn log(&mut self, step: &str) -> PathBuf {
        let Measurement { id, purpose, .. } = self.record;
        let secret_folder = || self.folders.durable.join("holdout").join(id.to_string());
        let folder = if purpose == Purpose::Holdout { secret_folder() } else { self.folders.experiment(id) };
        // If this fails, so does writing the log, which says why.
        let _ = std::fs::create_dir_all(&folder);
        let numbered =
            |number| folder.join(if number == 1 { format!("{step}.log") } else { format!("{step}-{number}.log") });
        // Creating the file claims its name, since other slots may be running the same step.
        let is_taken = |path: &PathBuf| {
            File::create_new(path).is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists)
        };
        let log = (1..).map(numbered).find(|path| !is_taken(path)).unwrap_or_default();
        self.record.log = self.folders.shorten(&log).to_string_lossy().into_owned();
        log
    }

    /// What the command is called in a sentence.
    fn subject(&self) -> &'static str {
        match self.record.purpose {
            Purpose::Checks => "the checks",
            Purpose::SameOutput => "benchmark.same_output",
            Purpose::Holdout => "the holdout",
            Purpose::Profile => "the profiler",
            _ => "the benchmark",
        }
    }
}

fn success(subject: &str, outcome: Outcome) -> RunResult {
    let why = || format!("{subject} {}", outcome.explain());
    match outcome.exit {
        Exit::Code(0) => Ok(outcome),
        Exit::TimedOut => Err(RunFailure::TimedOut(why())),
        _ => Err(RunFailure::Crashed(why())),
    }
}
