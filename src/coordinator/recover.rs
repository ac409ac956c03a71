//! Closes the books on experiments that a stop or a crash cut short, or takes them up again.

use std::rc::Rc;

use anyhow::Result;
use maze_core::formats::journal::Launch;
use maze_core::model::experiment::{Id, Reason, Verdict};
use maze_core::progress::{Open, Proposal};
use tokio::task::JoinSet;

use super::Coordinator;
use super::cid;
use super::draft::Draft;

impl Coordinator {
    /// Gives each unfinished experiment, of any run, its commit and an `interrupted` row.
    pub(super) async fn close_unfinished(&self) -> Result<()> {
        self.close_all_but(&[]).await
    }

    /// The same, but for those of this run whose screening run is still on the cluster.
    pub(super) async fn close_unless_reattachable(&self) -> Result<()> {
        let is_there = |open: &&Open| {
            open.launch.run == self.run
                && open
                    .proposal
                    .as_ref()
                    .is_some_and(|proposal| self.bench.can_reattach(open.launch.id, &cid(&proposal.commit)))
        };
        let spared: Vec<Id> = self.unfinished().iter().filter(is_there).map(|open| open.launch.id).collect();
        self.close_all_but(&spared).await
    }

    /// Collects the screening runs that were spared, and carries on from there.
    pub(super) async fn reattach(self: &Rc<Self>) -> Result<()> {
        let mut tasks = JoinSet::new();
        for open in self.unfinished() {
            self.note(format!("Reattaching to the job of #{}", open.launch.id));
            let this = self.clone();
            tasks.spawn_local(async move {
                let (mut draft, parent) = (this.draft_of(&open), this.segment().kept(open.launch.parent));
                let next = this.screen(&mut draft, &parent).await?;
                this.after_screening(draft, next).await
            });
        }
        if tasks.is_empty() {
            Ok(())
        } else {
            self.promote(self.join(tasks).await?.into_iter().flatten().collect()).await
        }
    }

    fn unfinished(&self) -> Vec<Open> {
        self.ledger.borrow().progress.open.values().cloned().collect()
    }

    fn draft_of(&self, Open { launch, proposal, usage, .. }: &Open) -> Draft {
        let mut draft = Draft::launched(
            launch,
            self.ledger.borrow().progress.runs[&launch.run].segment.start.conditions.metric.clone(),
        );
        draft.detail.usage = *usage;
        if let Some(Proposal { commit, description, .. }) = proposal.clone() {
            (draft.experiment.commit, draft.experiment.description) = (commit, description);
        }
        draft
    }

    async fn close_all_but(&self, spared: &[Id]) -> Result<()> {
        self.repo.clear_stale_locks(&self.run);
        self.bench.cancel_orphans(spared).await;
        self.publish()?;
        for open in self.unfinished().iter().filter(|open| !spared.contains(&open.launch.id)) {
            let (launch, mut draft) = (&open.launch, self.draft_of(open));
            if open.proposal.is_some() {
                self.repo.pin(&launch.run, launch.id, "", &cid(&draft.experiment.commit)).await?;
            } else {
                let parent = self.ledger.borrow().progress.runs[&launch.run].segment.kept(launch.parent).commit;
                draft.experiment.description = "interrupted before the worker finished".into();
                let tree = self.half_done_edit(launch).await.unwrap_or(self.repo.tree_of(&cid(&parent)).await?);
                self.commit_draft(&mut draft, &tree, &parent).await?;
            }
            self.conclude(draft, Verdict::new(Reason::Interrupted, "maze stopped before the verdict")).await?;
        }
        self.publish()
    }

    async fn half_done_edit(&self, launch: &Launch) -> Option<maze_core::model::ids::TreeId> {
        // The brief is written once the worktree is reset. Until then the tree holds the experiment before.
        let slot = launch.worker.filter(|_| self.brief_path(launch.id).exists())?;
        Some(self.worker_tree(slot, launch.spare).snapshot(&self.project.settings.edit).await.ok()?.tree)
    }
}
