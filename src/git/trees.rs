//! Builds trees from others, in a throwaway index and without any folder of files.

use std::path::PathBuf;

use anyhow::Result;
use maze_core::model::ids::{CommitId, TreeId};

use super::Repo;
use super::command::Git;

impl Repo {
    /// A commit on top of `parent` in which each of `files` holds `content`. Nothing refers to it.
    pub async fn commit_overwriting(
        &self,
        parent: &CommitId,
        files: impl Iterator<Item = &PathBuf>,
        content: &str,
    ) -> Result<CommitId> {
        let blob = self.git("hash-object").args(["-w", "--stdin"]).input(content).text().await?;
        let entries = files.flat_map(|file| entry("100755", &blob, file.as_os_str().as_encoded_bytes()));
        self.commit(&self.tree_with(parent, entries.collect()).await?, parent, "scratch").await
    }

    async fn tree_with(&self, commit: &CommitId, entries: Vec<u8>) -> Result<TreeId> {
        let folder = tempfile::tempdir()?;
        let git = |verb| Git::new(&self.root, verb).env("GIT_INDEX_FILE", folder.path().join("index"));
        git("read-tree").args([commit.as_str()]).bytes().await?;
        git("update-index").args(["-z", "--index-info"]).input(entries).bytes().await?;
        git("write-tree").text().await.map(TreeId::new)
    }
}

fn entry(mode: &str, id: &str, path: &[u8]) -> Vec<u8> {
    [format!("{mode} {id}\t").as_bytes(), path, b"\0"].concat()
}
