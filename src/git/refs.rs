//! The run's branch, and the pins that keep each experiment's commit.

use anyhow::Result;
use maze_core::model::experiment::{ExperimentId, branch_name};
use maze_core::model::ids::CommitId;

use super::Repo;
use crate::disk;

fn branch_ref(run: &str) -> String {
    format!("refs/heads/{}", branch_name(run))
}

impl Repo {
    /// Returns the name of a branch with the files of `commit`. One that is already there is never moved, since someone may
    /// have worked on it, so a number may be added to the name.
    pub async fn offer_branch(&self, name: &str, commit: &CommitId) -> Result<String> {
        let mut offered = name.to_owned();
        for number in 2.. {
            match self.resolve(&format!("refs/heads/{offered}")).await? {
                Some(there) if self.tree_of(&there).await? == self.tree_of(commit).await? => break,
                Some(_) => offered = format!("{name}-{number}"),
                None => {
                    self.git("update-ref")
                        .args([&format!("refs/heads/{offered}"), commit.as_str(), ""])
                        .bytes()
                        .await?;
                    break;
                }
            }
        }
        Ok(offered)
    }

    pub async fn branch_tip(&self, run: &str) -> Result<Option<CommitId>> {
        self.resolve(&branch_ref(run)).await
    }

    /// Moves the run's branch, provided that it is still at `from`.
    pub async fn move_branch(&self, run: &str, from: Option<&CommitId>, to: &CommitId) -> Result<()> {
        self.git("update-ref")
            .args([branch_ref(run).as_str(), to.as_str(), from.map_or("", CommitId::as_str)])
            .bytes()
            .await
            .map(drop)
    }

    /// Keeps a commit from `git gc`. `label` tells apart several commits of one experiment.
    pub async fn pin(&self, run: &str, id: ExperimentId, label: &str, commit: &CommitId) -> Result<()> {
        self.git("update-ref").args([&format!("refs/maze/{run}/{id}{label}"), commit.as_str()]).bytes().await.map(drop)
    }

    pub async fn pinned_ids(&self, run: &str) -> Result<Vec<ExperimentId>> {
        let pins = self.git("for-each-ref").args(["--format=%(refname:lstrip=-1)", &format!("refs/maze/{run}/")]);
        Ok(pins.text().await?.lines().filter_map(|name| name.parse().ok()).collect())
    }

    /// The name and tip of the latest remote branch of this name.
    pub async fn remote_branch(&self, name: &str) -> Result<Option<(String, CommitId)>> {
        let options = ["--count=1", "--sort=-committerdate", "--format=%(refname:short) %(objectname)"];
        let found = self.git("for-each-ref").args(options).args([format!("refs/remotes/*/{name}")]).text().await?;
        Ok(found.split_once(' ').map(|(name, tip)| (name.into(), CommitId::new(tip))))
    }

    /// Whether one of the user's own branches holds `commit`. After an amend or a rebase, none does.
    pub async fn is_on_a_branch(&self, commit: &CommitId) -> Result<bool> {
        let arguments = ["-1", commit.as_str(), "--not", "--exclude=maze/*", "--exclude=maze-review/*", "--branches"];
        Ok(self.git("rev-list").args(arguments).text().await?.is_empty())
    }

    /// Removes the locks that a power cut can leave on refs which only maze writes.
    pub fn clear_stale_locks(&self, run: &str) {
        let locks = disk::entries_with_extension(&self.common_dir.join("refs/maze").join(run), "lock");
        for lock in locks.chain([self.common_dir.join(branch_ref(run) + ".lock")]) {
            let _ = std::fs::remove_file(lock);
        }
    }
}
