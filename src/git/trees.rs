//! Builds trees from others, in a throwaway index and without any folder of files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use futures_util::future::OptionFuture;
use maze_core::model::ids::{CommitId, TreeId};

use super::Repo;
use super::command::{self, Git};

/// What became of one path. A mode of zero means that it was removed.
struct PathChange {
    mode: String,
    old: String,
    new: String,
    edits_a_file: bool,
}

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

    /// The tree from applying what `commit` changed to `onto`, with `commit` having its way wherever they conflict.
    /// git 2.39's `merge-tree` cannot be told that.
    pub async fn overlay(&self, commit: &CommitId, onto: &CommitId) -> Result<TreeId> {
        let (rivals, mut entries) = (self.changes(&format!("{commit}^"), onto).await?, Vec::new());
        for (path, change) in self.changes(&format!("{commit}^"), commit).await? {
            let rival = rivals.get(&path).filter(|rival| rival.edits_a_file && change.edits_a_file);
            let merged =
                OptionFuture::from(rival.map(|rival| self.merge([&rival.new, &change.old, &change.new]))).await;
            entries.extend(entry(&change.mode, &merged.transpose()?.flatten().unwrap_or(change.new), &path));
        }
        self.tree_with(onto, entries).await
    }

    async fn changes(&self, from: &str, to: &CommitId) -> Result<BTreeMap<Vec<u8>, PathChange>> {
        let listing = self.git("diff-tree").args(["-r", "-z", from, to.as_str()]).bytes().await?;
        let change = |[head, path]: &[&[u8]; 2]| match command::trimmed(head).split(' ').collect::<Vec<_>>()[..] {
            [_, mode, old, new, status] => {
                let edits_a_file = status == "M" && mode.starts_with("100");
                Some((path.to_vec(), PathChange { mode: mode.into(), old: old.into(), new: new.into(), edits_a_file }))
            }
            _ => None,
        };
        Ok(command::records(&listing).collect::<Vec<_>>().as_chunks().0.iter().filter_map(change).collect())
    }

    /// Merges the last blob's changes from the middle one into the first. `None` for binary files.
    async fn merge(&self, blobs: [&str; 3]) -> Result<Option<String>> {
        let folder = tempfile::tempdir()?;
        let files = ["ours", "base", "theirs"].map(|name| folder.path().join(name));
        for (file, blob) in files.iter().zip(blobs) {
            std::fs::write(file, self.git("cat-file").args(["blob", blob]).bytes().await?)?;
        }
        let Ok(merged) = self.git("merge-file").args(["-p", "--theirs"]).args(&files).bytes().await else {
            return Ok(None);
        };
        self.git("hash-object").args(["-w", "--stdin"]).input(merged).text().await.map(Some)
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
