//! Who is at work, on what, and since when. A live page asks for it every second.

use jiff::Timestamp;
use maze_core::model::event::Outage;
use maze_core::model::experiment::Millis;
use serde::Serialize;

use crate::folders::Folders;
use crate::publish::{Board, WorkerStatus};

#[derive(Serialize)]
pub struct Activity {
    workers: Vec<Worker>,
    waiting: Option<Outage>,
    /// When the search that is alive was started.
    started_at: Option<Millis>,
    /// The browser may be on another machine, with another clock.
    now: Millis,
}

#[derive(Serialize)]
struct Worker {
    #[serde(flatten)]
    status: WorkerStatus,
    seconds_in_phase: f64,
    action: Option<String>,
}

impl Activity {
    pub fn of(board: Board, folders: &Folders) -> Self {
        let worker = |status: WorkerStatus| Worker {
            seconds_in_phase: status.seconds_in_phase(),
            action: status.latest_action(folders),
            status,
        };
        Self {
            workers: board.workers.into_iter().map(worker).collect(),
            waiting: board.waiting,
            started_at: board.started_at.map(Timestamp::as_millisecond),
            now: crate::now(),
        }
    }

    /// For a page that is to be passed on.
    pub fn without_quotations(mut self) -> Self {
        for worker in &mut self.workers {
            worker.status.description.clear();
            worker.action = None;
        }
        self.waiting.iter_mut().for_each(|outage| outage.why.clear());
        self
    }
}
