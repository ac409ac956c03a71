//! `maze try`: the user's own working tree goes through the same guards and statistics as a worker's change.

use std::ops::ControlFlow::{Break, Continue};

use anyhow::{Context, Result};
use maze_core::model::experiment::{Experiment, Id, Status};
use maze_core::progress::Champion;

use super::baseline::list;
use super::cid;
use super::{Coordinator, Request};
use crate::git::{WorkingTree, branch_name};
use crate::project::Project;

const PROPOSER: &str = "try";

pub struct OwnChange {
    pub description: String,
    pub category: Option<String>,
    /// Whether to put the champion's files back if the change is not kept.
    pub restore: bool,
}

pub struct Tried {
    pub experiment: Experiment,
    pub restored: bool,
}

pub async fn try_change(project: Project, request: Request, change: OwnChange) -> Result<Tried> {
    let coordinator = Coordinator::start(project, request, super::Driver::User).await?;
    let outcome = coordinator.judge_working_tree(&change).await;
    let closed = coordinator.close_unfinished().await.and_then(|()| coordinator.write_notes());
    outcome.and_then(|tried| closed.map(|()| tried))
}

impl Coordinator {
    async fn judge_working_tree(&self, change: &OwnChange) -> Result<Tried> {
        let (champion, settings) = (self.champion(), &self.project.settings);
        let files = WorkingTree::against(&self.repo, &cid(&champion.commit)).await?;
        let spared = [&settings.share[..], &settings.cache[..]].concat();
        let mut snapshot = files.snapshot(&settings.edit, &spared, &|path| self.project.is_bookkeeping(path)).await?;
        // A user's checkout is full of untracked files that have nothing to do with the change.
        snapshot.dropped.clear();
        self.warn_if_behind(&champion).await?;
        let category = change
            .category
            .clone()
            .unwrap_or_else(|| self.ledger.borrow().categories().label(&change.description).category);
        let mut draft = self.launch(&champion, &category, None, PROPOSER.into())?;
        let id = draft.experiment.id;
        draft.experiment.description.clone_from(&change.description);
        match self.judge(&mut draft, &champion, &snapshot, None, None).await? {
            Break(verdict) => self.conclude(draft, verdict).await?,
            Continue(()) => self.contest(draft).await?,
        }
        self.recheck_if_slowed().await?;
        let experiment = self.finished(id)?;
        if !snapshot.out_of_scope.is_empty() {
            self.note("If you meant to change a frozen file, pass --onto HEAD once it is committed on its own: that measures a new baseline");
        }
        let restored = change.restore && experiment.status != Status::Keep;
        if restored {
            files
                .restore(&snapshot, &cid(&champion.commit))
                .await
                .context("the verdict is logged, but the files were not restored")?;
        }
        if restored && !snapshot.oversized.is_empty() {
            self.warn(format!(
                "{} is too large to pin, so it was left in place. Move or ignore it",
                list(&snapshot.oversized)
            ));
        }
        Ok(Tried { experiment, restored })
    }

    /// Gains that workers made are not in the user's files, and a try without them would be measured as undoing them.
    async fn warn_if_behind(&self, champion: &Champion) -> Result<()> {
        let by_worker = self
            .finished(champion.id)?
            .detail
            .is_some_and(|detail| !["", PROPOSER].contains(&detail.proposer.as_str()));
        if by_worker
            && !self.repo.commits_between(&[&self.repo.head().await?], &cid(&champion.commit)).await?.is_empty()
        {
            let (id, branch) = (champion.id, branch_name(&self.run));
            self.warn(format!(
                "your files are judged against #{id}, which a worker made. If they lack its gains: git merge {branch}"
            ));
        }
        Ok(())
    }

    fn finished(&self, id: Id) -> Result<Experiment> {
        self.ledger.borrow().store.experiment(id)?.context("the experiment is missing from maze.db. Run `maze sync`")
    }
}
