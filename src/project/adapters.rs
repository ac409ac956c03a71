//! Builds the adapters, and hands each the values that it needs.

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::Project;
use crate::git::{Detours, Git, Pool};
use crate::measure::{Bench, Notify};
use crate::workers::brief::Briefer;

impl Project {
    pub async fn pool(&self, cancel: &CancellationToken) -> Result<Arc<Pool>> {
        let repo = self.repo()?;
        Git::check_version(&repo.root).await?;
        let policy = self.sandbox_policy(&Pool::make_folder(repo)?).await?;
        let detours = Detours::find(&repo.root, &self.folder, &self.settings.share, self.editable_installs().await);
        Pool::new(repo, &self.folders(), &self.settings, self.hidden_paths()?, policy, detours, cancel).await
    }

    pub fn briefer(&self) -> Briefer {
        Briefer { settings: self.settings.clone(), program: self.program() }
    }

    pub async fn bench(&self, pool: &Arc<Pool>, cancel: &CancellationToken, notify: Notify) -> Result<Bench> {
        Bench::new(&self.settings, self.folders(), pool, cancel, notify).await
    }
}
