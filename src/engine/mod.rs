//! Connects a [`Search`] to the world. It decides nothing: it journals what the search records, and does what it asks.

mod adoption;
mod advisers;
mod awake;
mod branch;
mod capacity;
mod claim;
mod effects;
mod event_loop;
mod mending;
mod opening;
mod own_change;
mod probes;
mod proposing;
mod requests;
pub mod signals;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use maze_core::formats::journal;
use maze_core::knowledge::digest::Digest;
use maze_core::model::event::Retry;
use maze_core::model::experiment::Experiment;
use maze_core::search::{Ending, Mode, Recovery, Start};
use maze_core::summary::Timeline;
use tokio_util::sync::CancellationToken;

use effects::Effects;
use event_loop::EventLoop;
use opening::{Preparation, Prepared};
pub use own_change::{OwnChange, Tried, try_change};

pub use branch::find as find_branch;
pub use requests::{point_to_branch, queue_retry};

use crate::error::{BadInput, Interrupted};
use crate::lock;
use crate::project::Project;
use crate::publish::{Board, Database, Publishers, Terminal};

pub struct Request {
    pub run: String,
    /// A revision to replay the run's keeps on.
    pub onto: Option<String>,
    /// Stops everything now; what is unfinished is logged as interrupted.
    pub cancel: CancellationToken,
    pub terminal: Terminal,
}

/// How a search that got as far as a baseline ended.
pub struct Ended {
    pub digest: Digest,
    pub timeline: Timeline,
    pub seconds: f64,
    /// Why its commands had no sandbox, if they had none.
    pub without_sandbox: Option<String>,
    /// Why it stopped, or the error that stopped it.
    pub stopped: Result<String>,
    last_verdict: Option<Experiment>,
}

/// A search that is ready to start.
struct Engine {
    project: Project,
    event_loop: EventLoop,
    start: Start,
    without_sandbox: Option<String>,
    _claim: claim::Claim,
    _lock: lock::Lock,
}

/// Starts or resumes a run.
pub async fn run(project: Project, request: Request) -> Result<Ended> {
    project.repo()?;
    project.settings.check_complete()?;
    project.repo()?.head().await?;
    project.settings.check_workers()?;
    project.settings.workers.roster().iter().try_for_each(crate::workers::check_ready)?;
    let _awake = awake::keep();
    Engine::open(project, request, Mode::Run).await?.run().await
}

/// Judges an earlier change again, on the champion.
pub async fn retry(project: Project, request: Request, retry: Retry) -> Result<Experiment> {
    let ended = Engine::open(project, request, Mode::Retry(retry)).await?.run().await?;
    ended.stopped.and(ended.last_verdict.context("the change got no verdict"))
}

/// Measures the branch, which has been moved, as a new baseline.
pub async fn measure_baseline(project: Project, request: Request) -> Result<Digest> {
    let ended = Engine::open(project, request, Mode::Baseline).await?.run().await?;
    ended.stopped.map(|_| ended.digest)
}

impl Engine {
    /// Takes the project's lock, replays its journal, and finds out where the run goes on from.
    async fn open(mut project: Project, request: Request, mode: Mode) -> Result<Self> {
        let Request { run, onto, cancel, terminal } = request;
        let repo = project.repo()?.clone();
        project.settings.check_complete()?;
        let onto = match &onto {
            Some(name) => Some(repo.resolve(name).await?.context(BadInput(format!("--onto {name} names no commit")))?),
            None => None,
        };
        project.turn_to(Some(&run));
        project.take_over_visited().await?;
        let folders = project.folders();
        let lock = lock::acquire(&folders).await?;
        let claim = claim::claim(&repo, &folders, &run).await?;
        lock::clear_stop(&folders);
        project.choose_for_run()?;
        let pool = project.pool(&cancel).await?;
        let bench = project.bench(&pool, &cancel, terminal.notifier()).await?;

        let has_workers = matches!(mode, Mode::Run);
        project.settings.toolkit =
            if has_workers { project.toolkit_with_installed_packages().await } else { project.toolkit().await };
        capacity::allow_open_files(bench.slot_count() + if has_workers { project.settings.worker_count() } else { 0 })?;

        let journal = mending::open_journal(&project, &terminal).await?;
        let (store, synced) = project.open_store()?;
        synced.warnings.iter().for_each(|warning| terminal.warn(warning));
        if has_workers
            && !store.is_stand_in()
            && let Err(error) = store.back_up(&folders.backups())
        {
            terminal.warn(format!("maze.db was not backed up: {:#}", anyhow::Error::from(error)));
        }
        let (categories, logged) = (project.categories(&synced), project.digest(&store, Some(&run))?);
        let settings =
            project.settings.for_search(&run, mode.clone(), categories.clone(), bench.slot_count(), bench.slot_kind());
        let (mut board, mut recovery) = (Board::default(), Recovery::new(settings));
        journal::read(&folders.journal(), 0, |event| {
            board.apply(&event);
            recovery.apply(&event);
        })?;
        let search = recovery.into_search();
        // Whether an outage goes on is for this run to find out.
        (board.waiting, board.run) = (None, Some(run.clone()));

        repo.clear_stale_locks(&run);
        let preparation = Preparation { project: &project, run: &run, pool: &pool, bench: &bench, terminal: &terminal };
        let Prepared { opening, branch_tip, next_id } =
            preparation.prepare(search.segment(), onto, has_workers).await?;
        let refused = preparation.refuse_outdated(search.waiting_changes()).await?;
        let mut going_on = if opening.is_none() { search.resumable() } else { Vec::new() };
        going_on.retain(|id| refused.iter().all(|(refused, _)| refused != id));
        bench.cancel_orphans(&going_on).await;

        let database = Arc::new(Database::new(project.database(), store, &run, categories.clone(), terminal.clone()));
        let journal = Arc::new(Mutex::new(journal));
        let publishers = Publishers::start(&project, &run, journal.clone(), database.clone(), board, terminal.clone());
        let without_sandbox = pool.sandbox.as_ref().err().cloned();
        let (to_search, from_tasks) = tokio::sync::mpsc::unbounded_channel();
        let effects =
            Effects::new(&project, &run, &mode, categories, pool, bench, database, terminal, cancel, to_search).await?;
        let event_loop = EventLoop::new(search, journal, effects, from_tasks, publishers);
        let next_id = next_id.max(synced.next_id).max(claim.first_free_id);
        let start = Start { opening, branch_tip, logged, next_id, refused };
        Ok(Self { project, event_loop, start, without_sandbox, _claim: claim, _lock: lock })
    }

    async fn run(self) -> Result<Ended> {
        let started = Instant::now();
        let (search, last_verdict, ending) = self.event_loop.run(self.start).await;
        let stopped = match ending {
            Ok(Ending::Stopped(why)) => Ok(why),
            Ok(Ending::Failed(why)) => Err(anyhow!(why)),
            Ok(Ending::Interrupted) => Err(Interrupted.into()),
            Ok(Ending::BaselineFailed { why, log }) => {
                let hint = self.project.untracked_hint(&why).await;
                return Err(anyhow!(
                    "the baseline failed: {why}{hint}\n\nIt ran in a clean checkout of the last commit. The whole output is in {log}"
                ));
            }
            Err(error) => Err(error),
        };
        match stopped {
            Err(error) if search.segment().golden_path.is_empty() => Err(error),
            stopped => Ok(Ended {
                digest: search.digest().clone(),
                timeline: search.timeline(),
                seconds: started.elapsed().as_secs_f64(),
                without_sandbox: self.without_sandbox,
                stopped,
                last_verdict,
            }),
        }
    }
}
