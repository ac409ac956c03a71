//! `worker_status.json`: who is working on what, and what the run is waiting for.

use anyhow::{Context, Result};
use jiff::Timestamp;
use maze_core::model::event::{Event, Outage};
use maze_core::model::experiment::{ExperimentId, Phase, in_seconds};
use serde::{Deserialize, Serialize};

use super::actions;
use crate::folders::Folders;
use crate::lock;

#[derive(Clone, Serialize, Deserialize)]
pub struct WorkerStatus {
    pub worker: usize,
    pub id: ExperimentId,
    pub category: String,
    pub phase: Phase,
    pub started_at: Timestamp,
    phase_started_at: Timestamp,
    /// Empty until the worker is done.
    pub description: String,
}

impl WorkerStatus {
    pub fn seconds_in_phase(&self) -> f64 {
        in_seconds((crate::now() - self.phase_started_at.as_millisecond()).max(0))
    }

    /// What its worker did last, while that is writing the change.
    pub fn latest_action(&self, folders: &Folders) -> Option<String> {
        let log_name = match self.phase {
            Phase::Proposing => "worker",
            Phase::Repairing => "repair",
            _ => return None,
        };
        actions::latest(&folders.experiment(self.id), log_name)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Board {
    /// The run that is under way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// When it was started, or resumed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    pub workers: Vec<WorkerStatus>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting: Option<Outage>,
}

impl Board {
    /// It is empty unless a search is alive: one that was killed leaves its last status behind.
    pub fn read(folders: &Folders) -> Self {
        let json = lock::is_held(folders).then(|| std::fs::read(folders.worker_status()).ok()).flatten();
        json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }

    /// The same, unless the search that is alive is of another run. An empty name stands for a first run.
    pub fn read_for(folders: &Folders, run: &str) -> Self {
        let board = Self::read(folders);
        if run.is_empty() || board.run.as_deref() == Some(run) { board } else { Self::default() }
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Launched(launch) => {
                let Some(worker) = launch.origin.worker() else { return };
                let started_at = Timestamp::from_millisecond(launch.at).unwrap_or_default();
                self.workers.push(WorkerStatus {
                    worker,
                    id: launch.id,
                    category: launch.category.clone(),
                    phase: Phase::Proposing,
                    started_at,
                    phase_started_at: started_at,
                    description: String::new(),
                });
                self.workers.sort_by_key(|status| (status.worker, status.id));
            }
            Event::Entered { id, phase, at } => self.update(*id, |status| {
                status.phase = *phase;
                status.phase_started_at = Timestamp::from_millisecond(*at).unwrap_or_default();
            }),
            Event::Proposed(proposal) => {
                self.update(proposal.id, |status| status.description.clone_from(&proposal.description))
            }
            Event::Finished(finish) => self.workers.retain(|status| status.id != finish.experiment.id),
            Event::OutageBegan(outage) => self.waiting = Some(outage.clone()),
            Event::OutageEnded { .. } => self.waiting = None,
            Event::Ended { .. } => *self = Self::default(),
            _ => {}
        }
    }

    fn update(&mut self, id: ExperimentId, change: impl FnOnce(&mut WorkerStatus)) {
        if let Some(status) = self.workers.iter_mut().find(|status| status.id == id) {
            change(status);
        }
    }

    /// Whoever holds the lock without searching calls this, or the status that a killed run left would pass for its own.
    pub fn clear(folders: &Folders) {
        // A stale status is no reason to fail.
        if folders.worker_status().exists() {
            let _ = Self::default().save(folders);
        }
    }

    pub(super) fn save(&self, folders: &Folders) -> Result<()> {
        let path = folders.worker_status();
        // One fixed name, so that a killed run leaves nothing that git would list.
        let neighbour = path.with_added_extension("tmp");
        let written =
            std::fs::write(&neighbour, serde_json::to_vec(self)?).and_then(|()| std::fs::rename(&neighbour, &path));
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}
