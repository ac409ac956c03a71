//! Builds trees from others, in a throwaway index and without any folder of files.

use std::path::PathBuf;

use anyhow::Result;

use super::Repo;
use super::git::{self, Git};

impl Repo {
    /// A commit on top of `parent` in which each of `files` holds `content`. Nothing refers to it.
    pub async fn commit_overwriting(
        &self,
        parent: &str,
        files: impl Iterator<Item = &PathBuf>,
        content: &str,
    ) -> Result<String> {
        let blob = self.git("hash-object").args(["-w", "--stdin"]).input(content).text().await?;
        let entries = files.flat_map(|file| entry("100755", &blob, file.as_os_str().as_encoded_bytes()));
        self.commit(&self.tree_with(parent, entries.collect()).await?, parent, "scratch").await
    }

    /// The tree of `onto`, with each file that `commit` changed taken whole from there.
    pub async fn overlay(&self, commit: &str, onto: &str) -> Result<String> {
        let changes = self.git("diff-tree").args(["-r", "-z", &format!("{commit}^"), commit]).bytes().await?;
        let records: Vec<&[u8]> = git::records(&changes).collect();
        // Each change is ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS", then its path. A mode of zero removes the file.
        let new_state = |[change, path]: &[&[u8]; 2]| match git::trimmed(change).split(' ').collect::<Vec<_>>()[..] {
            [_, mode, _, id, _] => entry(mode, id, path),
            _ => Vec::new(),
        };
        self.tree_with(onto, records.as_chunks().0.iter().flat_map(new_state).collect()).await
    }

    async fn tree_with(&self, commit: &str, entries: Vec<u8>) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let git = |verb| Git::new(&self.root, verb).env("GIT_INDEX_FILE", folder.path().join("index"));
        git("read-tree").args([commit]).bytes().await?;
        git("update-index").args(["-z", "--index-info"]).input(entries).bytes().await?;
        git("write-tree").text().await
    }
}

fn entry(mode: &str, id: &str, path: &[u8]) -> Vec<u8> {
    [format!("{mode} {id}\t").as_bytes(), path, b"\0"].concat()
}
