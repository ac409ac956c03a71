//! Closes the books on experiments that a stop or a crash cut short.

use anyhow::Result;
use maze_core::experiment::{Reason, Verdict};
use maze_core::progress::{Open, Proposal};

use super::Coordinator;
use super::draft::Draft;

impl Coordinator {
    /// Gives each unfinished experiment, of any run, its commit and an `interrupted` row.
    pub(super) async fn close_unfinished(&self) -> Result<()> {
        self.repo.clear_stale_locks(&self.run);
        self.publish()?;
        let unfinished: Vec<Open> = self.ledger.borrow().progress.open.values().cloned().collect();
        for Open { launch, proposal, usage, .. } in unfinished {
            let (metric, parent) = {
                let ledger = self.ledger.borrow();
                let segment = &ledger.progress.runs[&launch.run].segment;
                (segment.start.conditions.metric.clone(), segment.kept(launch.parent).commit)
            };
            let mut draft = Draft::launched(&launch, metric);
            draft.detail.usage = usage;
            if let Some(Proposal { commit, description, .. }) = proposal {
                self.repo.pin(&launch.run, launch.id, "", &commit).await?;
                (draft.experiment.commit, draft.experiment.description) = (commit, description);
            } else {
                draft.experiment.description = "interrupted before the worker finished".into();
                let tree = self.half_done_edit(&draft).await.unwrap_or_else(|| format!("{parent}^{{tree}}"));
                self.commit_draft(&mut draft, &tree, &parent).await?;
            }
            self.conclude(draft, Verdict::new(Reason::Interrupted, "maze stopped before the verdict")).await?;
        }
        self.publish()
    }

    async fn half_done_edit(&self, draft: &Draft) -> Option<String> {
        // The brief is written once the worktree is reset. Until then the tree holds the experiment before.
        let slot = draft.detail.worker.filter(|_| self.brief_path(draft.experiment.id).exists())?;
        Some(self.worker_tree(slot).snapshot(&self.project.settings.edit).await.ok()?.tree)
    }
}
