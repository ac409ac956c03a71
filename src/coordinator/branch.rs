//! Keeps the run's branch at the champion.

use anyhow::{Context, Result};
use maze_core::text;

use super::Coordinator;
use super::cid;
use crate::error::refuse;
use crate::git::branch_name;

impl Coordinator {
    /// Finds the branch as the last run left it. Returns its tip if someone else has since moved it off the golden path.
    pub(super) async fn find_branch(&self) -> Result<Option<String>> {
        let branch = branch_name(&self.run);
        if let Some(checkout) = self.repo.checkout_of(&self.run).await? {
            refuse!(
                "{branch} is checked out in {}, and maze never moves a branch under a checkout.\n\
                 Switch away from it there (git switch -), or start another run with --run NAME",
                checkout.display()
            );
        }
        let tip = self.repo.branch_tip(&self.run).await?.map(|tip| tip.to_string());
        if tip.is_none() && self.repo.resolve("refs/heads/maze").await?.is_some() {
            refuse!(
                "git cannot create {branch} beside your branch named maze. Rename yours: git branch -m maze NEW_NAME"
            );
        }
        self.branch_tip.replace(tip.clone());
        let (path, branch_before) = (self.segment().golden_path.clone(), self.segment().start.branch_before.clone());
        // A baseline that was cut short leaves one pin.
        if path.is_empty() && (tip.is_some() || self.repo.pin_count(&self.run).await? > 1) {
            refuse!(
                "this repository already has {branch} or its experiments, but this project has no record of them. They may \
                 belong to a project in another folder or worktree.\nGive this run a name of its own: --run NAME"
            );
        }
        let (Some(tip), Some(champion)) = (tip, path.last()) else { return Ok(None) };
        if branch_before.as_ref() == Some(&tip) || champion.commit == tip {
            return Ok(None);
        } else if path.iter().any(|kept| kept.commit == tip) {
            // A crash leaves the same, so this cannot be taken for a wish.
            self.note(format!(
                "{branch} is behind #{}, and catches up. To drop a keep, `git revert` it on that branch",
                champion.id
            ));
            return Ok(None);
        }
        if let lacking @ [first, ..] = &self.repo.commits_lacking(&cid(&tip), &cid(&champion.commit)).await?[..] {
            self.warn(format!(
                "{branch} was moved, and lacks {} of the run. To bring them back: git cherry-pick {}^..{}",
                text::count(lacking.len(), "commit"),
                first.short(),
                text::short_commit(&champion.commit)
            ));
        }
        Ok(Some(tip))
    }

    pub(super) async fn advance_branch(&self) -> Result<()> {
        let (branch, champion, tip) = (branch_name(&self.run), self.champion(), self.branch_tip.borrow().clone());
        if tip.as_ref() == Some(&champion.commit) {
            return Ok(());
        }
        if let Some(checkout) = self.repo.checkout_of(&self.run).await? {
            let place = checkout.display();
            self.warn(format!(
                "{branch} is checked out in {place}, so it stays behind #{}. It catches up once you switch away",
                champion.id
            ));
            return Ok(());
        }
        let moved = self.repo.move_branch(&self.run, tip.as_deref().map(cid).as_ref(), &cid(&champion.commit)).await;
        moved.with_context(|| {
            format!("cannot move {branch} to #{}. Nothing is lost: `maze run` carries on from here", champion.id)
        })?;
        self.branch_tip.replace(Some(champion.commit));
        Ok(())
    }
}
