//! Who proposes changes. A worker only ever edits files: maze measures and decides.

mod agents;
mod api;
pub mod brief;
mod command;
pub mod conversation;
pub mod embed;
pub mod judge;
pub mod logins;
pub mod mailbox;
pub mod records;
pub mod shell;
mod summary;
pub mod tuner;
mod turns;
pub mod verdict;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use maze_core::model::experiment::{ExperimentId, Usage};
use maze_core::search::WorkerFailure;
use tokio_util::sync::CancellationToken;

use conversation::Conversation;
use mailbox::Mailbox;
use shell::Shell;
pub use summary::WorkerSummary;

use crate::git::Worktree;
use crate::process::Job;
use crate::process::sandbox::Access;
use crate::settings::{Probing, WorkerSettings};

/// What one worker is asked to do.
pub struct Task<'a> {
    pub kind: TaskKind,
    pub worker: &'a WorkerSettings,
    pub id: ExperimentId,
    pub worker_number: usize,
    pub category: &'a str,
    pub tree: &'a Worktree,
    /// The `edit` setting.
    pub edit: &'a [String],
    pub brief: PathBuf,
    /// What takes the place of the brief for an agent that remembers its earlier turns.
    pub news: Option<PathBuf>,
    pub conversation: &'a Conversation,
    pub shell: Shell,
    /// A folder of its own that lasts.
    pub scratch: &'a Path,
    /// The real places of the shared paths, whose links lead out of the worktree.
    pub shared: &'a [PathBuf],
    pub log: PathBuf,
    pub cancel: &'a CancellationToken,
    /// The CPUs that no measurement is pinned to.
    pub cpus: &'a [usize],
    /// Where it can ask for probes, and how many it may have.
    pub mailbox: &'a Mailbox,
    pub probes: usize,
    pub timeout: Duration,
    /// The worktree holds its earlier edits, and the brief says what a probe made of them.
    pub is_further_turn: bool,
}

/// The value of `MAZE_TASK`.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum TaskKind {
    Propose,
    Setup,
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
        let job = Job::new(argv, &self.tree.folder(), self.log.clone(), self.timeout)
            .stdin(&self.brief)
            .pinned_to(self.cpus)
            .env("PATH", self.mailbox.search_path(None))
            .env(mailbox::VARIABLE, self.mailbox.folder())
            .env("MAZE_BRIEF", &self.brief)
            .env("MAZE_TASK", self.kind.to_string())
            .env("MAZE_SCRATCH", self.scratch)
            .allow(self.scratch, Access::Writable)
            .env("MAZE_ID", self.id.to_string())
            .env("MAZE_CATEGORY", self.category)
            .env("MAZE_WORKER", self.worker_number.to_string());
        let job = if self.worker.sees_gpu() {
            job
        } else {
            job.env("CUDA_VISIBLE_DEVICES", "").env("HIP_VISIBLE_DEVICES", "-1")
        };
        self.tree.confine_worker(job.allow(self.mailbox.folder(), Access::Writable))
    }

    /// The tracked files that it may edit, and those that it has created. They are relative to the project's folder.
    async fn editable_files(&self) -> Result<Vec<PathBuf>> {
        let mut files = BTreeSet::from_iter(self.tree.editable_files(self.edit).await?);
        if self.is_further_turn {
            let (touched, folder) = (self.tree.peek(self.edit).await?.files, self.tree.folder());
            let editable = touched.changed.iter().filter(|path| !touched.out_of_scope.contains(path));
            files.extend(
                editable.filter_map(|path| Some(self.tree.root().join(path).strip_prefix(&folder).ok()?.into())),
            );
        }
        Ok(files.into_iter().collect())
    }

    pub async fn run(&self) -> Result<WorkerReply> {
        let Some(agent) = self.worker.agent else { return command::propose(self).await };
        let preset = agent.preset().context("the tuner is never asked: the search writes its changes")?;
        let take_turn = async |turn: &Task<'_>| match preset.program {
            Some(_) => agents::propose(agent, turn).await,
            None => api::propose(turn).await,
        };
        match preset.probing {
            Probing::FurtherTurn => turns::run(self, take_turn).await,
            Probing::Tool | Probing::OneCommand => take_turn(self).await,
        }
    }
}

/// A sentence that tells a worker how to ask for a probe. `None` for one that has no way to.
pub fn how_to_probe(worker: &WorkerSettings, shell: Shell) -> Option<&'static str> {
    let Some(agent) = worker.agent else { return Some("Run `maze probe` to use one.") };
    Some(match agent.preset()?.probing {
        Probing::Tool => "To use one, call the `probe` tool of the MCP server `maze`.",
        Probing::OneCommand if shell == Shell::None => {
            "To use one, run exactly `maze probe`. Your shell runs nothing else."
        }
        Probing::OneCommand => "Run `maze probe` to use one.",
        Probing::FurtherTurn => {
            "To use one, add the line `PROBE: yes` to a reply with edits, and you get the result in a further turn."
        }
    })
}

/// Refuses a worker that cannot start, without calling any model.
pub fn check_ready(worker: &WorkerSettings) -> Result<()> {
    let Some((agent, preset)) = worker.agent.zip(worker.preset()) else { return Ok(()) };
    match &preset.program {
        Some(program) => agents::check_installed(agent, program),
        None => api::check_ready(worker),
    }
}
