//! The search loop. It is the only writer of the run's branch and of the log.
//!
//! Workers and measurements are tasks on one thread. Each appends an event to the journal before acting on it, through
//! the [`Ledger`], and reads its state from the fold over those events.

mod ask;
mod attempt;
mod baseline;
mod board;
mod branch;
mod budget;
mod bundle;
mod draft;
mod finalize;
mod inspect;
mod launch;
mod learn;
mod ledger;
pub mod lock;
mod night;
mod own_change;
mod places;
mod promote;
mod recover;
mod schedule;
mod stack;
mod verify;

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result};
use maze_core::formats::journal::{Event, Purpose};
use maze_core::gate::Policy;
use maze_core::knowledge::digest::Digest;
use maze_core::model::experiment::{Experiment, Id};
use maze_core::progress::{Champion, Segment};
use maze_core::text;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use board::Board;
pub use board::{WorkerStatus, running_workers};
use budget::Breaker;
pub use finalize::{Review, finalize};
use ledger::Ledger;
use lock::Lock;
pub use own_change::{OwnChange, Tried, try_change};
use places::Places;
pub use verify::{Claim, Recorded, measure_both, verify};

use crate::error::{BadInput, Interrupted};
use crate::git::{Pool, Repo};
use crate::measure::{Bench, Measured};
use crate::project::Project;
use crate::workers::Tuner;
use maze_core::model::ids::CommitId;

fn cid(hash: &str) -> CommitId {
    CommitId::new(hash)
}

/// What the person watching should hear about.
pub enum Update<'a> {
    Result(&'a Experiment),
    Standing { digest: &'a Digest, proposals: u64 },
    Workers(&'a [WorkerStatus]),
    Note(String),
    Warning(String),
}

pub struct Request {
    pub run: String,
    /// A revision to replay the run's keeps on.
    pub onto: Option<String>,
    /// Stops everything now; what is unfinished is logged as interrupted.
    pub cancel: CancellationToken,
    pub report: Box<dyn Fn(Update)>,
}

/// How a search that got as far as a baseline ended.
pub struct Ending {
    pub digest: Digest,
    /// The commit that the run's gains are on top of.
    pub base: String,
    pub seconds: f64,
    /// Why it stopped, or the error that stopped it.
    pub stopped: Result<String>,
}

struct Coordinator {
    project: Rc<Project>,
    repo: Repo,
    run: String,
    cancel: CancellationToken,
    report: Rc<dyn Fn(Update)>,
    started: Instant,
    pool: std::sync::Arc<Pool>,
    bench: Bench,
    ledger: RefCell<Ledger>,
    board: RefCell<Board>,
    breaker: RefCell<Breaker>,
    tuner: RefCell<Option<Rc<Tuner>>>,
    /// Where maze last saw or put the run's branch.
    branch_tip: RefCell<Option<String>>,
    warned_of_no_cost: Cell<bool>,
    /// Backlog ideas that a running worker has.
    claimed_ideas: RefCell<Vec<i64>>,
    /// Unknown until there is a reason to check.
    benchmark_is_blind: Cell<Option<bool>>,
    learn_again_at: Cell<Instant>,
    places: RefCell<Places>,
    /// Tells a stream that an experiment has ended without a contender.
    concluded: Notify,
    _lock: Lock,
}

/// Who makes the changes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Driver {
    Workers,
    User,
}

/// Starts or resumes a run. It must be called inside a `LocalSet`.
pub async fn run(project: Project, request: Request) -> Result<Ending> {
    let coordinator = Coordinator::start(project, request, Driver::Workers).await?;
    let stopped = coordinator.search().await;
    // If this fails too, as on a full disk, the next run does it.
    let closed = coordinator
        .close_unfinished()
        .await
        .and_then(|()| coordinator.learn_now())
        .and_then(|()| coordinator.write_notes());
    let stopped = match stopped {
        Err(error) if error.is::<Interrupted>() => closed.and(Err(error)),
        other => other.and_then(|why| closed.map(|()| why)),
    };
    let (digest, base) = (coordinator.ledger.borrow().digest.clone(), coordinator.segment().start.head.clone());
    let why = stopped.as_ref().map_or_else(|error| text::gist(&format!("{error:#}")), Clone::clone);
    coordinator
        .run_hook(
            "end",
            coordinator.project.settings.hooks.end.as_ref(),
            &format!("{}. Stopped: {why}", digest.sentence()),
        )
        .await;
    Ok(Ending { digest, base, seconds: coordinator.started.elapsed().as_secs_f64(), stopped })
}

impl Coordinator {
    /// Takes the project's lock, recovers from any crash, and makes sure of a baseline.
    async fn start(mut project: Project, request: Request, driver: Driver) -> Result<Rc<Self>> {
        let repo = project.repo()?.clone();
        project.settings.check_complete()?;
        let head = repo.head().await?;
        if driver == Driver::Workers {
            project.settings.check_workers()?;
            project.settings.workers.roster().iter().try_for_each(crate::workers::check_ready)?;
        } else {
            project.settings.workers = Default::default();
        }
        let onto = match &request.onto {
            Some(revision) => {
                Some(repo.resolve(revision).await?.context(BadInput(format!("--onto {revision} names no commit")))?)
            }
            None => None,
        };
        let lock = lock::acquire(&project.folders()).await?;
        lock::clear_stop(&project.folders());
        project.choose_for_run()?;
        let coordinator = Self::open(project, request, lock).await?;
        if driver == Driver::Workers {
            let copied = coordinator.ledger.borrow().store.back_up(&coordinator.project.folders().backups());
            copied.unwrap_or_else(|error| {
                coordinator.warn(format!("maze.db was not backed up: {:#}", anyhow::Error::from(error)))
            });
            coordinator.close_unless_reattachable().await?;
        } else {
            coordinator.close_unfinished().await?;
        }
        coordinator.establish_baseline(head.as_str(), onto.map(|onto| onto.to_string()), driver).await?;
        Ok(coordinator)
    }

    async fn open(project: Project, request: Request, lock: Lock) -> Result<Rc<Self>> {
        let project = Rc::new(project);
        let pool = project.pool(&request.cancel).await?;
        let report: Rc<dyn Fn(Update)> = request.report.into();
        let (notes, mut heard) = tokio::sync::mpsc::unbounded_channel();
        let relay = report.clone();
        tokio::task::spawn_local(async move {
            while let Some(note) = heard.recv().await {
                relay(Update::Note(note));
            }
        });
        Ok(Rc::new(Self {
            bench: project
                .bench(&pool, &request.cancel, std::sync::Arc::new(move |note| drop(notes.send(note))))
                .await?,
            ledger: RefCell::new(Ledger::open(&project, &request.run)?),
            board: RefCell::new(Board::new(&project)?),
            breaker: RefCell::default(),
            tuner: RefCell::default(),
            branch_tip: RefCell::default(),
            started: Instant::now(),
            run: request.run,
            cancel: request.cancel,
            report,
            repo: project.repo()?.clone(),
            project,
            pool,
            warned_of_no_cost: Cell::new(false),
            claimed_ideas: RefCell::default(),
            benchmark_is_blind: Cell::new(None),
            learn_again_at: Cell::new(Instant::now()),
            places: RefCell::default(),
            concluded: Notify::new(),
            _lock: lock,
        }))
    }

    fn record(&self, event: Event) -> Result<()> {
        self.ledger.borrow_mut().record(event)
    }

    fn segment(&self) -> Ref<'_, Segment> {
        Ref::map(self.ledger.borrow(), |ledger| &ledger.run().segment)
    }

    fn champion(&self) -> Champion {
        self.segment().champion()
    }

    fn policy(&self) -> Policy {
        self.project.settings.promotion.policy(self.segment().golden_path.last().map_or(0.0, |champion| champion.value))
    }

    /// The value turned so that lower is better, or a cost turned back into a value.
    fn cost(&self, value: f64) -> f64 {
        self.project.settings.metric().direction.cost(value)
    }

    fn note(&self, message: impl Into<String>) {
        (self.report)(Update::Note(message.into()));
    }

    fn warn(&self, message: impl Into<String>) {
        (self.report)(Update::Warning(message.into()));
    }

    async fn measure(&self, id: Id, commit: &str, purpose: Purpose) -> Result<Measured> {
        let measured = self.bench.measure(id, &cid(commit), purpose).await?;
        self.record(Event::Measured(measured.record.clone()))?;
        Ok(measured)
    }

    /// Brings the log and the database level with the journal.
    fn publish(&self) -> Result<()> {
        let warnings = self.ledger.borrow_mut().publish()?;
        warnings.into_iter().for_each(|warning| self.warn(warning));
        let ledger = self.ledger.borrow();
        (self.report)(Update::Standing { digest: &ledger.digest, proposals: ledger.run().proposals });
        Ok(())
    }
}
