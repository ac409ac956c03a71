//! Moves a run's keeps onto another commit, as a rebase would, without a checkout.

use anyhow::Result;
use maze_core::model::ids::CommitId;

use super::{Git, Repo, branch_name};
use crate::error::refuse;

/// How many of the user's commits are searched for keeps. Each costs a git process for every keep.
const MOST_SEARCHED: usize = 200;

impl Repo {
    /// Applies the commits from `base` to `tip` on top of `onto`, and returns the new tip. The branch of `run` is not
    /// moved. Keeps that the user has merged are skipped, and one that conflicts is refused.
    pub async fn replay(&self, run: &str, base: &CommitId, tip: &CommitId, onto: &CommitId) -> Result<CommitId> {
        let keeps = self.commits_between(&[base, onto], tip).await?;
        let mut replayed = onto.clone();
        for keep in &keeps[self.count_merged(&keeps, onto).await?..] {
            let message = self.message(keep).await?;
            let Some(tree) = self.cherry_pick(keep, &replayed).await? else {
                let (subject, branch) = (message.lines().next().unwrap_or_default(), branch_name(run));
                refuse!(
                    "the kept change {} ({subject}) conflicts with {}, so nothing was moved.\n\
                     Rebase {branch} yourself and switch away from it, or start afresh with --run NAME",
                    keep.short(),
                    onto.short()
                );
            };
            if tree != self.tree_of(&replayed).await? {
                replayed = self.commit(&tree, &replayed, &message).await?;
            }
        }
        Ok(replayed)
    }

    /// How many of the first `keeps` the user has merged. They have, if one of their commits up to `onto` already holds
    /// the combined change of those keeps, whatever they did to it afterwards.
    ///
    /// git records no link from a squash merge to its source, so this must be searched for. Without the search, keeps
    /// that edit the same line would conflict with their own squashed copy.
    async fn count_merged(&self, keeps: &[CommitId], onto: &CommitId) -> Result<usize> {
        let (Some(first), Some(last)) = (keeps.first(), keeps.last()) else { return Ok(0) };
        let Some(start) = self.parent_of(first).await? else { return Ok(0) };
        // Both sides are restated as children of `start`, which makes it the base of every merge.
        let mut theirs = Vec::new();
        for commit in self.edits_to_the_same_files(&start, last, onto).await?.iter().chain([onto]) {
            theirs.push((self.commit_files_of(commit, &start, "theirs").await?, self.tree_of(commit).await?));
        }
        for (index, keep) in keeps.iter().enumerate().rev() {
            let combined = self.commit_files_of(keep, &start, "combined").await?;
            for (commit, tree) in &theirs {
                if self.merge_commits(commit, &combined).await?.as_ref() == Some(tree) {
                    return Ok(index + 1);
                }
            }
        }
        Ok(0)
    }

    /// The oldest commits that lead to `onto` and not to `tip`, and touch a file that differs between `start` and `tip`.
    async fn edits_to_the_same_files(
        &self,
        start: &CommitId,
        tip: &CommitId,
        onto: &CommitId,
    ) -> Result<Vec<CommitId>> {
        let listed = Git::new(&self.root, "rev-list")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .args(["--reverse", "--topo-order", "--full-history", onto.as_str(), "--not", tip.as_str(), "--"])
            .args(self.changed_between(Some(start), tip, &[]).await?);
        Ok(listed.text().await?.lines().take(MOST_SEARCHED).map(CommitId::new).collect())
    }
}
