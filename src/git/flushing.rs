//! Makes objects survive a power cut. git leaves that to the system, and a worker's own git may have written some.

use std::fs::File;

use anyhow::Result;
use futures_util::future::try_join_all;
use maze_core::files;
use maze_core::model::ids::{CommitId, TreeId};
use tokio::task::spawn_blocking;

use super::Repo;

/// Flushes that are under way together share one wait for the disk.
const FLUSHES_AT_ONCE: usize = 16;

impl Repo {
    /// Flushes the files and folders that `tree` has and `parent` lacks.
    pub async fn flush_tree(&self, tree: &TreeId, parent: &CommitId) -> Result<()> {
        let arguments = ["--objects", "--no-object-names", tree.as_str(), "--not", &format!("{parent}^{{tree}}")];
        let listing = self.git("rev-list").args(arguments).text().await?;
        let objects: Vec<&str> = listing.lines().collect();
        for some in objects.chunks(FLUSHES_AT_ONCE) {
            try_join_all(some.iter().map(|object| self.flush_object(object))).await?;
        }
        Ok(())
    }

    /// Flushes the commit itself, and not its tree.
    pub async fn flush_commit(&self, commit: &CommitId) -> Result<()> {
        self.flush_object(commit.as_str()).await
    }

    async fn flush_object(&self, id: &str) -> Result<()> {
        let Some((folder, name)) = id.split_at_checked(2) else { return Ok(()) };
        let path = self.common_dir.join("objects").join(folder).join(name);
        // An object that has no file of its own is in a pack, which git does flush.
        if let Some(object) = files::if_present(File::open(path))? {
            spawn_blocking(move || object.sync_all()).await??;
        }
        Ok(())
    }
}
