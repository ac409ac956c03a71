//! A folder of files and maze's private index of it.
//!
//! The index is out of every child's reach and the settings are the user's own, so no flag or setting that a child
//! changes in its worktree can hide a file from maze, or survive a reset.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use maze_core::model::ids::CommitId;
use xxhash_rust::xxh3::xxh3_64;

use super::command::{self, Git};

#[derive(Clone)]
pub struct Checkout {
    /// The user's checkout of the same repository, and its git directory.
    pub original: PathBuf,
    pub git_dir: PathBuf,
    pub root: PathBuf,
    pub index: PathBuf,
}

impl Checkout {
    pub fn git_in(&self, folder: &Path, verb: &str) -> Git {
        Git::new(folder, verb)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.root)
            .env("GIT_INDEX_FILE", &self.index)
    }

    pub fn git(&self, verb: &str) -> Git {
        self.git_in(&self.root, verb)
    }

    /// The time stamp is copied too, since it says which of the entries can be trusted.
    pub fn copy_index_from(&self, original: &Path) -> std::io::Result<()> {
        let written = original.metadata()?.modified()?;
        std::fs::copy(original, &self.index)?;
        std::fs::File::open(&self.index)?.set_modified(written)
    }

    /// Makes the folder hold `commit` and nothing else but the `spared` patterns. Unchanged files are not touched.
    pub async fn reset(&self, commit: &CommitId, spared: &[String]) -> Result<()> {
        // Only this process uses the index, so a lock is left over from a crash.
        let _ = std::fs::remove_file(self.index.with_extension("index.lock"));
        self.git("read-tree").args(["--reset", "-u", commit.as_str()]).bytes().await?;
        self.clean(spared).await?;
        for (submodule, commit) in self.submodules().await? {
            let inside = format!("{}/", super::anchored(submodule.root.strip_prefix(&self.root)?));
            let spared: Vec<_> =
                spared.iter().filter_map(|pattern| Some(format!("/{}", pattern.strip_prefix(&inside)?))).collect();
            Box::pin(submodule.reset(&commit, &spared)).await?;
        }
        Ok(())
    }

    /// Removes what the index does not know, but for the `spared` patterns.
    pub async fn clean(&self, spared: &[String]) -> Result<()> {
        self.git("clean")
            .args(["-ffdxq"])
            .args(spared.iter().flat_map(|pattern| ["-e", pattern]))
            .bytes()
            .await
            .map(drop)
    }

    /// Moves a folder that is known to match the index to `commit`, without looking at the files that stay the same.
    pub async fn switch(&self, commit: &CommitId) -> Result<()> {
        let has_submodules = || self.root.join(".gitmodules").exists();
        let had_submodules = has_submodules();
        self.git("read-tree").args(["-m", "-u", commit.as_str()]).bytes().await?;
        ensure!(!had_submodules && !has_submodules(), "submodules need a reset");
        Ok(())
    }

    /// The submodules that the user has checked out, with the commit that each should hold. They are filled from the
    /// user's copy, which needs no network.
    pub async fn submodules(&self) -> Result<Vec<(Checkout, CommitId)>> {
        if !self.root.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let mut submodules = Vec::new();
        for entry in command::records(&self.git("ls-files").args(["--stage", "-z"]).bytes().await?) {
            let Some(link) = entry.strip_prefix(b"160000 ") else { continue };
            let mut fields = link.splitn(2, |&byte| byte == b'\t');
            let (Some(head), Some(name)) = (fields.next(), fields.next()) else { continue };
            let (original, root) = (self.original.join(command::path(name)), self.root.join(command::path(name)));
            if original.join(".git").exists() && root.canonicalize().is_ok_and(|real| real == root) {
                let git_dir = Git::new(&original, "rev-parse").args(["--absolute-git-dir"]).text().await?.into();
                let index = self.index.with_extension(format!("{:x}.index", xxh3_64(name)));
                let commit = CommitId::new(command::trimmed(head).split(' ').next().unwrap_or_default());
                submodules.push((Checkout { original, git_dir, root, index }, commit));
            }
        }
        Ok(submodules)
    }
}
