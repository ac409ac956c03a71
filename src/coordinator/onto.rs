//! What to do when the user's own branch has moved on since the run began.

use anyhow::Result;
use maze_core::text;

use super::Coordinator;
use super::baseline::list;
use super::cid;
use crate::error::refuse;
use crate::git::branch_name;

const MOST_SEARCHED: usize = 200;

impl Coordinator {
    /// Says that HEAD has new commits. If they change the benchmark itself, returns why the run must move onto them:
    /// a night spent on a scorer that the user has since corrected would be wasted.
    pub(super) async fn reason_to_follow(&self, head: &str) -> Result<Option<String>> {
        let (base, champion) = (cid(&self.segment().start.head), cid(&self.champion().commit));
        let head = &cid(head);
        let new_commits = self.repo.commits_between(&[&base, &champion], head).await?;
        if new_commits.is_empty() {
            return Ok(None);
        }
        let descends = self.repo.commits_between(&[head], &base).await?.is_empty();
        let mut changed = self.repo.changed_between(Some(&base), head, &[]).await?;
        let editable = self.repo.changed_between(Some(&base), head, &self.project.settings.edit).await?;
        changed.retain(|path| !editable.contains(path) && !self.project.is_bookkeeping(path));
        let measuring = self.project.used_by_benchmark(changed.into_iter().collect(), "");
        // A HEAD that is merely on another branch is no correction.
        if !measuring.is_empty() && (descends || !self.repo.is_on_a_branch(&base).await?) {
            return Ok(Some(format!("HEAD changed the frozen {}", list(&measuring))));
        }
        let (commits, branch) = (text::count(new_commits.len(), "new commit"), branch_name(&self.run));
        let caution = if measuring.is_empty() {
            String::new()
        } else {
            format!(", and another {} than the run measures with", list(&measuring))
        };
        self.warn(format!(
            "HEAD has {commits} that {branch} lacks{caution}. To replay the keeps there: maze run --onto HEAD"
        ));
        Ok(None)
    }

    /// Applies the commits that end in `tip` on top of `onto`, and returns the new tip. The branch is not moved.
    pub(super) async fn replay(&self, tip: &str, onto: &str) -> Result<String> {
        let (base, tip, onto) = (cid(&self.segment().start.head), &cid(tip), &cid(onto));
        let mut replayed = onto.to_owned();
        let keeps = self.repo.commits_between(&[&base, onto], tip).await?;
        for commit in &keeps[self.already_squashed(&keeps, onto).await?..] {
            let message = self.repo.message(commit).await?;
            let Some(tree) = self.repo.cherry_pick(commit, &replayed).await? else {
                let (subject, branch) = (message.lines().next().unwrap_or_default(), branch_name(&self.run));
                refuse!(
                    "the kept change {} ({subject}) conflicts with {}, so nothing was moved.\n\
                     Rebase {branch} yourself and switch away from it, or start afresh with --run NAME",
                    commit.short(),
                    onto.short()
                );
            };
            if tree != self.repo.tree_of(&replayed).await? {
                replayed = self.repo.commit(&tree, &replayed, &message).await?;
            }
        }
        Ok(replayed.to_string())
    }

    /// How many of the first `keeps` are in `onto` as one change. One by one, they could conflict with their own sum.
    async fn already_squashed(&self, keeps: &[super::CommitId], onto: &super::CommitId) -> Result<usize> {
        // The user may have edited the same lines since, so the whole run is also looked for in their earlier commits.
        let theirs = self.repo.commits_between(&[&cid(&self.champion().commit)], onto).await?;
        for (last, keep) in keeps.iter().enumerate().rev() {
            let sum = self.repo.commit_files_of(keep, &cid(&format!("{}^", keeps[0])), "squashed").await?;
            let earlier = theirs.iter().take(if last + 1 == keeps.len() { MOST_SEARCHED } else { 0 });
            for commit in std::iter::once(onto).chain(earlier) {
                if self.repo.cherry_pick(&sum, commit).await? == Some(self.repo.tree_of(commit).await?) {
                    return Ok(last + 1);
                }
            }
        }
        Ok(0)
    }
}
