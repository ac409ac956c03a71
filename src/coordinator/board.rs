//! `worker_status.json`: who is working on what.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use maze_core::model::experiment::{Id, Phase};
use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::{Coordinator, Update, lock};
use crate::project::{Project, WORKER_STATUS};

#[derive(Clone, Serialize, Deserialize)]
pub struct WorkerStatus {
    pub worker: usize,
    pub id: Id,
    pub category: String,
    pub phase: Phase,
    pub started_at: Timestamp,
    /// Empty until the worker is done.
    pub description: String,
}

#[derive(Serialize, Deserialize)]
pub struct Board {
    workers: Vec<WorkerStatus>,
    #[serde(skip)]
    path: PathBuf,
}

/// Nobody, unless a coordinator is alive: one that was killed leaves its last status behind.
pub fn running_workers(project: &Project) -> Vec<WorkerStatus> {
    let json =
        lock::is_held(&project.folders()).then(|| std::fs::read(project.folder.join(WORKER_STATUS)).ok()).flatten();
    json.and_then(|json| serde_json::from_slice::<Board>(&json).ok()).map(|board| board.workers).unwrap_or_default()
}

impl Board {
    pub fn new(project: &Project) -> Result<Self> {
        let board = Self { workers: Vec::new(), path: project.folder.join(WORKER_STATUS) };
        board.save()?;
        Ok(board)
    }

    fn save(&self) -> Result<()> {
        // One fixed name, so that a killed run leaves nothing that git would list.
        let neighbour = self.path.with_added_extension("tmp");
        std::fs::write(&neighbour, serde_json::to_vec(self)?)
            .and_then(|()| move_over(&neighbour, &self.path))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn move_over(from: &Path, to: &Path) -> std::io::Result<()> {
    // ext4 writes a file out before it replaces another, which takes a millisecond for each change of phase. An exchange
    // is as atomic, and this file need not survive a power cut.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
        if renameat2(AT_FDCWD, from, AT_FDCWD, to, RenameFlags::RENAME_EXCHANGE).is_ok() {
            return std::fs::remove_file(from);
        }
    }
    std::fs::rename(from, to)
}

impl Coordinator {
    pub(super) fn enter(&self, draft: &mut Draft, phase: Phase) -> Result<()> {
        draft.detail.phases.push((phase, crate::now()));
        let Some(worker) = draft.detail.worker else { return Ok(()) };
        let status = WorkerStatus {
            worker,
            id: draft.experiment.id,
            category: draft.experiment.category.clone(),
            phase,
            started_at: Timestamp::from_millisecond(draft.detail.started_at)?,
            description: draft.experiment.description.clone(),
        };
        self.update_board(draft.experiment.id, Some(status))
    }

    pub(super) fn update_board(&self, id: Id, status: Option<WorkerStatus>) -> Result<()> {
        let mut board = self.board.borrow_mut();
        board.workers.retain(|worker| worker.id != id);
        board.workers.extend(status);
        board.workers.sort_by_key(|status| (status.worker, status.id));
        (self.report)(Update::Workers(&board.workers));
        board.save()
    }
}
