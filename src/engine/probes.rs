//! Carries a worker's probes to the search, and the answers back.

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::{Context, Result};
use maze_core::model::experiment::ExperimentId;
use maze_core::model::ids::CommitId;
use maze_core::search::{Change, Input, ProbeAnswer, ProbeRequest};
use tokio::sync::{mpsc, oneshot};

use crate::git::Repo;
use crate::mutex::locked;

pub struct Probes {
    repo: Repo,
    to_search: mpsc::UnboundedSender<Input>,
    waiting: Mutex<HashMap<ExperimentId, oneshot::Sender<ProbeAnswer>>>,
}

impl Probes {
    pub fn new(repo: Repo, to_search: mpsc::UnboundedSender<Input>) -> Self {
        Self { repo, to_search, waiting: Mutex::default() }
    }

    /// Commits a change that was made in a worktree of `start`, and waits until the search has had it measured.
    pub async fn ask(&self, id: ExperimentId, start: &CommitId, change: Change) -> Result<ProbeAnswer> {
        let commit = self.repo.commit(&change.tree, start, &format!("Probe of experiment {id}")).await?;
        let (answer, answered) = oneshot::channel();
        locked(&self.waiting).insert(id, answer);
        self.to_search
            .send(Input::ProbeRequested(ProbeRequest { id, commit, files: change.files }))
            .ok()
            .context("the run has ended")?;
        Ok(answered.await?)
    }

    pub fn answer(&self, id: ExperimentId, answer: ProbeAnswer) {
        if let Some(worker) = locked(&self.waiting).remove(&id) {
            // It may have finished without waiting.
            let _ = worker.send(answer);
        }
    }
}
