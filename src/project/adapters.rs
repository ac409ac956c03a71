//! Builds the adapters, and hands each the values that it needs.

use std::sync::Arc;

use anyhow::Result;
use maze_core::model::ids::CommitId;
use tokio_util::sync::CancellationToken;

use super::Project;
use crate::git::{Pool, Repo, WorkingTree, Worktree};
use crate::measure::{Bench, Notify};
use crate::workers::Tuner;

// The engine runs each effect on a thread of its own.
const _: () = {
    const fn is_shared_by_threads<T: Send + Sync>() {}
    is_shared_by_threads::<(Pool, Worktree, Bench, Repo, WorkingTree, Tuner)>();
};

impl Project {
    pub async fn pool(&self, cancel: &CancellationToken) -> Result<Arc<Pool>> {
        Pool::new(self.repo()?, &self.folders(), &self.settings, self.hidden_paths()?, cancel).await
    }

    pub async fn bench(&self, pool: &Arc<Pool>, cancel: &CancellationToken, notify: Notify) -> Result<Bench> {
        Bench::new(&self.settings, self.folders(), pool, cancel, notify).await
    }

    pub async fn tuner(&self, commit: &CommitId, default_category: &str) -> Result<Tuner> {
        Tuner::load(self.repo()?, &self.settings.edit, commit, default_category).await
    }
}
