//! Runs a measurement as a job of Ray or Slurm.
//!
//! Each job has a ticket, a file that is written before the job is submitted and removed once it is over. The tickets
//! that a killed run leaves say what to reattach to and what to cancel.

mod package;
mod ray;
mod slurm;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use backon::{ExponentialBuilder, Retryable};
use maze_core::files::{self, Durability};
use maze_core::formats::output::Stream;
use maze_core::guards::RunFailure;
use maze_core::model::experiment::{ExperimentId, SCRATCH_ID};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::Purpose;
use maze_core::text;
use tokio_util::sync::CancellationToken;

use package::{Files, JobReport, JobRequest, JobStep};
use ray::Ray;
use slurm::Slurm;

use super::{Notify, Run, RunResult, success};
use crate::disk;
use crate::error::{self, BadInput, Interrupted};
use crate::folders::Folders;
use crate::git::{Pool, SETUP_TIMEOUT};
use crate::mutex::locked;
use crate::process::Outcome;
use crate::process::capture::CappedLog;
use crate::settings::{Runner, Settings};

const TRIES: usize = 3;
/// Polls start quickly and slow down, to a tenth of the time waited so far.
const POLL: std::ops::Range<Duration> = Duration::from_millis(200)..Duration::from_secs(10);
const LONG_QUEUE: Duration = Duration::from_secs(120);
/// How long the scheduler may be out of reach before the run stops.
const LONGEST_OUTAGE: Duration = Duration::from_secs(600);
const CANCEL_PATIENCE: Duration = Duration::from_secs(10);

enum Scheduler {
    Ray(Box<Ray>),
    Slurm(Slurm),
}

enum JobState {
    Queued,
    Running,
    Done(JobReport),
    /// It ended without a result, for a reason that is not the candidate's.
    Lost(String),
    OutOfMemory,
}

pub struct Cluster {
    scheduler: Scheduler,
    pool: Arc<Pool>,
    tickets: PathBuf,
    /// The node that takes every run but screening runs, for as long as it lasts.
    home: Mutex<Option<String>>,
    /// There is one folder to pack from.
    packing: tokio::sync::Mutex<()>,
    cancel: CancellationToken,
    notify: Notify,
}

impl Cluster {
    pub async fn new(
        settings: &Settings,
        folders: &Folders,
        pool: &Arc<Pool>,
        cancel: &CancellationToken,
        notify: Notify,
    ) -> Result<Self> {
        let folder = folders.durable.join("cluster");
        let scheduler = match settings.benchmark.runner {
            Runner::Ray => Scheduler::Ray(Ray::connect(settings).await?.into()),
            _ => Scheduler::Slurm(Slurm::new(settings, folder.join("jobs"))?),
        };
        let tickets = folder.join(format!("{}-tickets", settings.benchmark.runner));
        std::fs::create_dir_all(&tickets).with_context(|| format!("cannot create {}", tickets.display()))?;
        Ok(Self {
            scheduler,
            pool: pool.clone(),
            tickets,
            home: Mutex::default(),
            packing: tokio::sync::Mutex::new(()),
            cancel: cancel.clone(),
            notify,
        })
    }

    fn ticket(&self, id: ExperimentId, purpose: Purpose, commit: &CommitId) -> PathBuf {
        self.tickets.join(format!("{id}-{purpose}-{commit}"))
    }

    pub async fn cancel_orphans(&self, spared: &[ExperimentId]) {
        let is_spared = |name: &str| spared.iter().any(|id| name.starts_with(&format!("{id}-{}-", Purpose::Screen)));
        for ticket in disk::entries(&self.tickets) {
            if !is_spared(&ticket.file_name().unwrap_or_default().to_string_lossy()) {
                self.close(&ticket, true).await;
            }
        }
    }

    /// A lost job is submitted again. The run of `node` is wanted, if one is named.
    pub async fn run(&self, run: &mut Run<'_>, mut node: Option<String>) -> Result<RunResult> {
        let (id, purpose) = (run.record.id, run.record.purpose);
        let (ticket, is_at_home) =
            (self.ticket(id, purpose, run.commit), !matches!(purpose, Purpose::Screen | Purpose::Reference));
        let mut why = String::new();
        let mut left_running = std::fs::read_to_string(&ticket).ok().filter(|_| purpose == Purpose::Screen);
        for _ in 0..TRIES {
            let node = if is_at_home { locked(&self.home).clone() } else { node.take() };
            let ending = tokio::select! {
                biased;
                () = self.cancel.cancelled() => Err(Interrupted.into()),
                ending = self.submit_and_wait(run, &ticket, left_running.take(), node.as_deref()) => ending,
            };
            if ending.is_ok() || self.cancel.is_cancelled() {
                self.close(&ticket, !matches!(ending, Ok(JobState::Done(_)))).await;
            }
            match ending? {
                JobState::Done(report) => {
                    if is_at_home {
                        *locked(&self.home) = Some(report.host.clone());
                    }
                    return read(run, report);
                }
                JobState::OutOfMemory => return Ok(Err(RunFailure::Crashed("the job ran out of memory".into()))),
                JobState::Lost(cause) => why = cause,
                JobState::Queued | JobState::Running => {}
            }
            if is_at_home {
                *locked(&self.home) = None;
            }
            let owner = if id == SCRATCH_ID { String::new() } else { format!(" of #{id}") };
            (self.notify)(format!(
                "The {purpose} job{owner} was lost, which does not count against it: {}",
                text::gist(&why)
            ));
        }
        Ok(Err(RunFailure::Lost(format!("the cluster lost its job {TRIES} times: {why}"))))
    }

    /// `left_running` names a job of an earlier run, to wait for in place of a new one.
    async fn submit_and_wait(
        &self,
        run: &Run<'_>,
        ticket: &std::path::Path,
        left_running: Option<String>,
        node: Option<&str>,
    ) -> Result<JobState> {
        if let Some(name) = left_running {
            (self.notify)(format!("Reattaching to the job of #{}", run.record.id));
            return self.wait(&name, node).await;
        }
        let name = format!("maze-{}-{}-{:012x}", run.record.id.0.max(0), run.record.purpose, fastrand::u64(..1 << 48));
        files::replace(ticket, name.as_bytes(), Durability::Flushed)
            .with_context(|| format!("cannot write {}", ticket.display()))?;
        let request = request(run, name, self.pool.repo.prefix.clone());
        match &self.scheduler {
            Scheduler::Ray(ray) => {
                self.with_retries(async || ray.submit(&request, &(run.commit, &run.frozen), self.pack(run), node).await)
                    .await?
            }
            Scheduler::Slurm(slurm) => {
                self.with_retries(async || slurm.submit(&request, self.pack(run), node).await).await?
            }
        }
        self.wait(&request.name, node).await
    }

    async fn pack(&self, run: &Run<'_>) -> Result<Files> {
        let _turn = self.packing.lock().await;
        let (tree, frozen) = (
            self.pool.export(run.commit).await?,
            run.frozen.iter().map(|path| path.to_string_lossy().into()).collect(),
        );
        tokio::task::spawn_blocking(move || package::pack(&tree, frozen)).await?
    }

    async fn wait(&self, name: &str, node: Option<&str>) -> Result<JobState> {
        let (started, mut has_warned) = (Instant::now(), false);
        loop {
            let poll = async || match &self.scheduler {
                Scheduler::Ray(ray) => ray.state(name, node).await,
                Scheduler::Slurm(slurm) => slurm.state(name, node).await,
            };
            match self.with_retries(poll).await? {
                JobState::Queued if started.elapsed() > LONG_QUEUE && !std::mem::replace(&mut has_warned, true) => {
                    (self.notify)(format!(
                        "{name} is still queued. If it never starts, check that a node has the cpus, gpus and memory asked for"
                    ));
                }
                JobState::Queued | JobState::Running => {}
                ending => return Ok(ending),
            }
            tokio::time::sleep((started.elapsed() / 10).clamp(POLL.start, POLL.end)).await;
        }
    }

    /// Outlasts a scheduler that is briefly out of reach.
    async fn with_retries<T>(&self, call: impl AsyncFn() -> Result<T>) -> Result<T> {
        let (started, mut has_warned) = (Instant::now(), false);
        let pauses = ExponentialBuilder::new().with_min_delay(POLL.start).with_max_delay(POLL.end).without_max_times();
        let is_outage = |error: &anyhow::Error| !error.is::<BadInput>() && !error::is_fatal(error);
        (|| call())
            .retry(pauses)
            .when(|error| is_outage(error) && started.elapsed() < LONGEST_OUTAGE)
            .notify(|error, _| {
                if !std::mem::replace(&mut has_warned, true) {
                    let longest = text::duration(LONGEST_OUTAGE.as_secs_f64());
                    (self.notify)(format!("Trying the cluster again for {longest}: {error:#}"));
                }
            })
            .await
    }

    /// A ticket stays if its job could not be cancelled, for the next run to try.
    async fn close(&self, ticket: &std::path::Path, may_be_running: bool) {
        let Ok(name) = std::fs::read_to_string(ticket) else { return };
        let closed = async {
            match &self.scheduler {
                Scheduler::Ray(ray) => ray.close(&name, may_be_running).await,
                Scheduler::Slurm(slurm) => slurm.close(&name, may_be_running).await,
            }
        };
        match tokio::time::timeout(CANCEL_PATIENCE, closed).await {
            Ok(Err(_)) | Err(_) if may_be_running => {
                (self.notify)(format!("The job {name} could not be cancelled. The next run tries again"))
            }
            _ => drop(std::fs::remove_file(ticket)),
        }
    }
}

fn steps(run: &Run) -> Vec<JobStep> {
    let benchmark = &run.recipe.benchmark;
    let step =
        |name: &str, argv, timeout: Duration| JobStep { name: name.into(), argv, timeout: timeout.as_secs_f64() };
    let setup =
        run.recipe.setup.iter().map(|setup| step("setup", ["sh", "-c", setup].map(Into::into).into(), SETUP_TIMEOUT));
    let build = benchmark.build.iter().map(|build| step("build", benchmark.argv(build), benchmark.timeout()));
    setup
        .chain(build)
        .chain([step(&run.record.purpose.to_string(), benchmark.argv(&run.record.command), benchmark.timeout())])
        .collect()
}

fn request(run: &Run, name: String, folder: PathBuf) -> JobRequest {
    JobRequest {
        name,
        folder,
        project: run.folders.project.clone(),
        seed: run.record.seed,
        watches: run.order.watches,
        steps: steps(run),
    }
}

/// Writes the steps' logs, and reads the last one as a local run would have.
fn read(run: &mut Run, report: JobReport) -> Result<RunResult> {
    (run.record.host, run.record.seed, run.rewritten) = (text::one_line(&report.host), report.seed, report.rewritten);
    let planned = steps(run);
    for (index, (step, ran)) in planned.iter().zip(report.steps).enumerate() {
        let (is_last, path) = (index + 1 == planned.len(), run.log(&step.name));
        let mut log = CappedLog::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
        for (output, stream) in [(ran.stdout, Stream::Stdout), (ran.stderr, Stream::Stderr)] {
            log.write(&output, stream)?;
            run.scan(if is_last { &output } else { "" }, stream);
        }
        run.record.seconds = ran.seconds;
        let mut outcome = Outcome { load: None, exit: ran.exit, seconds: ran.seconds, tail: String::new() };
        outcome.tail = log.close(!outcome.succeeded())?;
        if is_last || !outcome.succeeded() {
            return Ok(success(&if is_last { run.subject().into() } else { format!("the {}", step.name) }, outcome));
        }
    }
    Ok(Err(RunFailure::Lost("its job ran other steps than the settings now name".into())))
}
