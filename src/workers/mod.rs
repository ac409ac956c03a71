//! Who proposes changes. A worker only ever edits files: maze measures and decides.

mod agents;
mod api;
pub mod brief;
mod command;
pub mod embed;
pub mod judge;
pub mod mailbox;
pub mod records;
mod summary;
pub mod tuner;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use maze_core::model::experiment::{ExperimentId, Usage};
use maze_core::search::WorkerFailure;
use tokio_util::sync::CancellationToken;

use mailbox::Mailbox;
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
    /// Where it can ask for probes, and how many it may have.
    pub mailbox: &'a Mailbox,
    #[expect(dead_code, reason = "presets will offer probes by it")]
    pub probes: usize,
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
            .env("PATH", self.mailbox.search_path())
            .env(mailbox::VARIABLE, self.mailbox.folder())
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
            Some(Agent::Tune | Agent::None) => anyhow::bail!("the tuner is never asked: the search writes its changes"),
            Some(Agent::Api) => api::propose(self).await,
            Some(agent) => agents::propose(agent, self).await,
        }
    }
}

/// A sentence that tells a worker how to ask for a probe. `None` for one that has no way to.
pub fn how_to_probe(worker: &WorkerSettings) -> Option<&'static str> {
    worker.agent.is_none().then_some("Run `maze probe` to use one.")
}

/// Refuses a worker that cannot start, without calling any model.
pub fn check_ready(worker: &WorkerSettings) -> Result<()> {
    match worker.agent {
        None | Some(Agent::Tune | Agent::None) => Ok(()),
        Some(Agent::Api) => api::check_ready(worker),
        Some(agent) => agents::check_ready(agent),
    }
}
