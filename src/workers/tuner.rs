//! The built-in optimiser as a worker: it edits the values that are marked with `maze:` comments.

use anyhow::{Context, Result};
use maze_core::model::ids::CommitId;
use maze_core::tune::{self, Config, Observation, Space};

use super::{Reply, Task, WorkerSummary};
use crate::error::{BadInput, refuse};
use crate::git::Repo;

/// The knobs of one champion.
pub struct Tuner {
    pub commit: CommitId,
    space: Space,
}

/// New values for some knobs.
pub struct Edit {
    pub category: String,
    pub from: Config,
    pub to: Config,
    description: String,
    files: Vec<(String, String)>,
}

impl Tuner {
    pub async fn load(repo: &Repo, edit: &[String], commit: &CommitId, default_category: &str) -> Result<Self> {
        let files = repo.files_holding("maze:", commit, edit).await?;
        let space = Space::parse(&files).map_err(|error| BadInput(error.to_string()))?;
        Ok(Self { commit: commit.clone(), space: space.with_default_category(default_category) })
    }

    pub fn check_has_knobs(&self) -> Result<()> {
        if self.space.is_empty() {
            refuse!(
                "the tuner found nothing to tune in the committed files that `edit` matches. Mark values like this, and commit:\n    \
                 LR = 0.01  # maze: 1e-4..1e-1 log\n    DEPTH = 4  # maze: 2..12"
            );
        }
        Ok(())
    }

    pub fn categories(&self) -> Vec<String> {
        self.space.categories()
    }

    /// `None` once every configuration has been tried.
    pub fn plan(&self, category: &str, history: &[Observation]) -> Option<Edit> {
        let tune::Proposal { config, category } = tune::propose(&self.space, category, history, fastrand::u64(..))?;
        let (description, files) = (self.space.describe(&config), self.space.apply(&config));
        Some(Edit { category, from: self.space.current(), to: config, description, files })
    }
}

pub fn write(task: &Task) -> Result<Reply> {
    let edit = task.edit.context("the tuner was launched without an edit")?;
    for (path, text) in &edit.files {
        std::fs::write(task.tree.folder().join(path), text).with_context(|| format!("cannot write {path}"))?;
    }
    Ok(Reply { summary: WorkerSummary::of(&edit.description), ..Reply::default() })
}
