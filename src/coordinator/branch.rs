//! Keeps the run's branch at the champion.

use anyhow::{Context, Result};

use super::Coordinator;
use crate::error::refuse;
use crate::repo::branch_name;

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
        let tip = self.repo.branch_tip(&self.run).await?;
        if tip.is_none() && self.repo.resolve("refs/heads/maze").await?.is_some() {
            refuse!(
                "git cannot create {branch} beside your branch named maze. Rename yours: git branch -m maze NEW_NAME"
            );
        }
        self.branch_tip.replace(tip.clone());
        let ledger = self.ledger.borrow();
        let run = ledger.run();
        if tip.is_some() && run.segment.golden_path.is_empty() {
            refuse!(
                "{branch} exists, but this project has no record of it. Start another run with --run NAME, or delete the branch"
            );
        }
        let is_ours = |tip: &String| {
            run.segment.start.branch_before.as_ref() == Some(tip)
                || run.segment.golden_path.iter().any(|kept| kept.commit == *tip)
        };
        Ok(tip.filter(|tip| !is_ours(tip)))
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
        let moved = self.repo.move_branch(&self.run, tip.as_deref(), &champion.commit).await;
        moved.with_context(|| {
            format!("cannot move {branch} to #{}. Nothing is lost: `maze run` carries on from here", champion.id)
        })?;
        self.branch_tip.replace(Some(champion.commit));
        Ok(())
    }
}
