//! Who proposes changes. A worker only ever edits files: maze measures and decides.

mod agents;
mod api;
pub mod brief;
mod command;
pub mod embed;
pub mod judge;
mod summary;
pub mod tuner;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use maze_core::model::experiment::{ExperimentId, Usage};
use maze_core::search::WorkerFailure;
use tokio_util::sync::CancellationToken;

pub use summary::WorkerSummary;

use crate::git::Worktree;
use crate::process::Job;
use crate::process::sandbox::Clearance;
use crate::settings::{Agent, WorkerSettings};

/// What one worker is asked to do.
pub struct Task<'a> {
    pub worker: &'a WorkerSettings,
    pub id: ExperimentId,
    pub slot: usize,
    pub category: &'a str,
    pub tree: &'a Worktree,
    /// The `edit` setting.
    pub pathspecs: &'a [String],
    pub brief: PathBuf,
    pub log: PathBuf,
    pub cancel: &'a CancellationToken,
    /// The CPUs that no measurement is pinned to.
    pub cpus: &'a [usize],
}

/// What a worker said. What it did is read from its worktree.
#[derive(Default)]
pub struct WorkerReply {
    pub summary: WorkerSummary,
    pub usage: Usage,
    pub failure: Option<WorkerFailure>,
}

impl Task<'_> {
    /// A job in the worker's worktree and sandbox, with the brief on stdin.
    fn job(&self, argv: Vec<OsString>) -> Job {
        let job = Job::new(argv, &self.tree.folder(), self.log.clone(), self.worker.timeout())
            .stdin(&self.brief)
            .pinned_to(self.cpus)
            .env("MAZE_BRIEF", &self.brief)
            .env("MAZE_ID", self.id.to_string())
            .env("MAZE_CATEGORY", self.category)
            .env("MAZE_WORKER", self.slot.to_string());
        let job = if self.worker.sees_gpu() {
            job
        } else {
            job.env("CUDA_VISIBLE_DEVICES", "").env("HIP_VISIBLE_DEVICES", "-1")
        };
        self.tree.confine(job, Clearance::Ordinary)
    }

    pub async fn run(&self) -> Result<WorkerReply> {
        match self.worker.agent {
            None => command::propose(self).await,
            Some(Agent::Tune) => anyhow::bail!("the tuner is never asked: the search writes its changes"),
            Some(Agent::Api) => api::propose(self).await,
            Some(agent) => agents::propose(agent, self).await,
        }
    }
}

/// Refuses a worker that cannot start, without calling any model.
pub fn check_ready(worker: &WorkerSettings) -> Result<()> {
    match worker.agent {
        None | Some(Agent::Tune) => Ok(()),
        Some(Agent::Api) => api::check_ready(worker),
        Some(agent) => agents::check_ready(agent),
    }
}
