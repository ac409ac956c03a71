//! Who proposes changes. A worker only ever edits files: maze measures and decides.

pub mod brief;
mod command;
mod tuner;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use maze_core::experiment::{Id, Usage};
use tokio_util::sync::CancellationToken;

pub use tuner::{Edit, Tuner};

use crate::repo::Worktree;
use crate::settings::{Agent, Settings};

#[derive(Clone)]
pub enum Proposer {
    Command(String),
    Tune,
}

/// What one worker is asked to do.
pub struct Task<'a> {
    pub id: Id,
    pub slot: usize,
    pub category: &'a str,
    pub tree: &'a Worktree,
    pub brief: PathBuf,
    pub log: PathBuf,
    pub timeout: Duration,
    pub cancel: &'a CancellationToken,
    /// The tuner decides before launch, since it may have nothing left to try.
    pub edit: Option<&'a Edit>,
}

/// What a worker said. What it did is read from its worktree.
#[derive(Default)]
pub struct Reply {
    pub description: String,
    pub usage: Usage,
    pub failure: Option<String>,
}

impl Proposer {
    /// The proposer in each worker slot.
    pub fn roster(settings: &Settings) -> Vec<Self> {
        let proposer = match settings.workers.agent {
            Some(Agent::Tune) => Self::Tune,
            None => Self::Command(settings.workers.command.clone().unwrap_or_default()),
        };
        vec![proposer; settings.worker_count()]
    }

    pub fn name(&self) -> String {
        match self {
            Self::Command(_) => "command".into(),
            Self::Tune => "tune".into(),
        }
    }

    pub async fn propose(&self, task: &Task<'_>) -> Result<Reply> {
        match self {
            Self::Command(command) => command::propose(command, task).await,
            Self::Tune => tuner::write(task),
        }
    }
}
