//! The followers of the journal. Each has a thread of its own, so it can lag or fail without holding up the search.

mod actions;
mod board;
mod database;
mod hooks;
mod log;
mod notes;
mod terminal;

use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use maze_core::formats::journal::Journal;
use maze_core::model::event::Event;
use maze_core::search::{HookCall, Search};
use tokio::task::{JoinHandle, spawn_blocking};

pub use board::{Board, WorkerStatus};
pub use database::Database;
use hooks::Hooks;
use log::Log;
pub use terminal::{Terminal, Update};

use crate::folders::Folders;
use crate::mutex::locked;
use crate::project::Project;

/// Replacing a file makes the disk work, and quick experiments would have that done a hundred times a second.
const BOARD_REST: Duration = Duration::from_millis(100);

pub struct Publishers {
    log: Follower<()>,
    database: Follower<Arc<[Event]>>,
    board: Follower<Arc<[Event]>>,
    hooks: Follower<HookCall>,
    terminal: Terminal,
    folders: Folders,
    /// Brings the log and then the database level with the journal.
    catch_up: Arc<dyn Fn() -> Result<()> + Send + Sync>,
}

/// A thread that takes whatever has arrived since it last looked.
struct Follower<T> {
    queue: mpsc::Sender<T>,
    thread: JoinHandle<()>,
}

impl Publishers {
    pub fn start(
        project: &Project,
        run: &str,
        journal: Arc<Mutex<Journal>>,
        database: Arc<Database>,
        mut board: Board,
        terminal: Terminal,
    ) -> Self {
        let folders = project.folders();
        terminal.send(Update::Opened(folders.clone()));
        board.started_at = Some(jiff::Timestamp::now());
        let hooks = Hooks::new(project, run, journal);
        let log = Arc::new(Mutex::new(Log::new(project.log.clone(), folders.journal(), project.hints())));
        let same_log = log.clone();
        let same_database = database.clone();
        let catch_up = Arc::new(move || locked(&same_log).catch_up().and(same_database.finish()));
        let before_hook = catch_up.clone();
        let publishers = Self {
            log: Follower::start(&terminal, move |_| locked(&log).catch_up()),
            database: Follower::start(&terminal, move |news: Vec<Arc<[Event]>>| database.follow(&news.concat())),
            board: Follower::resting(BOARD_REST, &terminal, move |news: Vec<Arc<[Event]>>| {
                news.iter().flat_map(|events| events.iter()).for_each(|event| board.apply(event));
                board.save(&folders)
            }),
            hooks: Follower::start(&terminal, {
                let terminal = terminal.clone();
                move |calls: Vec<HookCall>| {
                    for call in calls {
                        // A hook may read the log or the database. Their own followers report their failures.
                        let called = hooks.call(&call, || drop(before_hook()));
                        called.unwrap_or_else(|error| terminal.warn(format!("{error:#}")));
                    }
                    Ok(())
                }
            }),
            terminal,
            folders: project.folders(),
            catch_up,
        };
        publishers.log.send(());
        publishers.board.send(Arc::default());
        publishers
    }

    /// Takes events that are in the journal now.
    pub fn publish(&self, events: &Arc<[Event]>, search: &Search) {
        self.terminal.send(Update::Events(events.clone()));
        self.database.send(events.clone());
        if events.iter().any(|event| !matches!(event, Event::Measured(_) | Event::Paired(_) | Event::Screened(_))) {
            self.board.send(events.clone());
        }
        if events.iter().any(|event| matches!(event, Event::Began { .. } | Event::Finished(_))) {
            self.log.send(());
            self.terminal
                .send(Update::Standing { digest: search.digest().clone().into(), proposals: search.proposals() });
        }
    }

    pub fn run_hook(&self, call: HookCall) {
        self.hooks.send(call);
    }

    /// Waits until every publisher has caught up, or has failed to.
    pub async fn finish(self) {
        self.log.finish().await;
        self.database.finish().await;
        self.board.finish().await;
        Board::clear(&self.folders);
        if let Ok(Err(error)) = spawn_blocking(move || (self.catch_up)()).await {
            self.terminal
                .warn(format!("{error:#}. The journal has every result, and the next run writes what is missing"));
        }
        self.hooks.finish().await;
    }
}

impl<T: Send + 'static> Follower<T> {
    fn start(terminal: &Terminal, publish: impl FnMut(Vec<T>) -> Result<()> + Send + 'static) -> Self {
        Self::resting(Duration::ZERO, terminal, publish)
    }

    /// What arrives within `rest` of the last time is published together. A failure is reported once, until `publish`
    /// has worked again.
    fn resting(
        rest: Duration,
        terminal: &Terminal,
        mut publish: impl FnMut(Vec<T>) -> Result<()> + Send + 'static,
    ) -> Self {
        let (queue, arrivals) = mpsc::channel();
        let terminal = terminal.clone();
        let thread = spawn_blocking(move || {
            let mut is_failing = false;
            let mut rests_until = Instant::now();
            while let Ok(first) = arrivals.recv() {
                let next = || arrivals.recv_timeout(rests_until.saturating_duration_since(Instant::now())).ok();
                let outcome = publish(std::iter::once(first).chain(std::iter::from_fn(next)).collect());
                rests_until = Instant::now() + rest;
                if let (Err(error), false) = (&outcome, is_failing) {
                    terminal.warn(format!("{error:#}. The search goes on, and nothing is lost"));
                }
                is_failing = outcome.is_err();
            }
        });
        Self { queue, thread }
    }

    fn send(&self, item: T) {
        // Only a thread that has panicked is gone, and it has said so.
        let _ = self.queue.send(item);
    }

    async fn finish(self) {
        drop(self.queue);
        let _ = self.thread.await;
    }
}
