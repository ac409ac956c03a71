//! One experiment, from the brief to its first measurement.

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::PathBuf;

use anyhow::{Context, Result};
use maze_core::experiment::{Id, Phase, Reason, Verdict};
use maze_core::gate::Screening;
use maze_core::journal::{Event, Purpose};
use maze_core::progress::Champion;
use maze_core::text;

use super::Coordinator;
use super::baseline::list;
use super::draft::Draft;
use super::launch::{Assignment, Worker};
use crate::error;
use crate::repo::Snapshot;
use crate::workers::{Reply, Task, brief};

impl Coordinator {
    /// Returns the draft of a clear winner, which still has to be confirmed. Anything else has its verdict.
    pub(super) async fn attempt(&self, worker: &mut Worker, mut assignment: Assignment) -> Result<Option<Draft>> {
        let mut next = self.propose(worker, &mut assignment).await?;
        let Assignment { mut draft, parent, .. } = assignment;
        if next.is_continue() {
            next = self.screen(&mut draft, &parent).await?;
        }
        match next {
            Break(verdict) => self.conclude(draft, verdict).await.map(|()| None),
            Continue(()) => self.enter(&mut draft, Phase::Waiting).map(|()| Some(draft)),
        }
    }

    pub(super) fn brief_path(&self, id: Id) -> PathBuf {
        self.project.experiment_folder(id).join("brief.md")
    }

    /// Runs the worker and commits what it left, whatever the outcome.
    async fn propose(&self, worker: &mut Worker, assignment: &mut Assignment) -> Result<ControlFlow<Verdict>> {
        self.enter(&mut assignment.draft, Phase::Proposing)?;
        worker.tree.prepare(&assignment.parent.commit).await?;
        let mut reply = worker.proposer.propose(&self.task(worker, assignment)?).await?;
        let Assignment { draft, parent, .. } = assignment;
        let snapshot = match worker.tree.snapshot(&self.project.settings.edit).await {
            Err(error) if !error::is_fatal(&error) => {
                reply.failure.get_or_insert(format!("the worker wrecked its worktree: {error:#}"));
                Snapshot { tree: format!("{}^{{tree}}", parent.commit), ..Snapshot::default() }
            }
            snapshot => snapshot?,
        };
        self.breaker.borrow_mut().observe(reply.failure.as_ref());
        describe(draft, &reply, &snapshot);
        self.commit_draft(draft, &snapshot.tree, &parent.commit).await?;
        Ok(match reply.failure {
            Some(failure) => Break(Verdict::new(Reason::WorkerFailed, failure)),
            None => self.inspect_change(draft, parent, &snapshot).await?,
        })
    }

    fn task<'a>(&'a self, worker: &'a Worker, assignment: &'a Assignment) -> Result<Task<'a>> {
        let id = assignment.draft.experiment.id;
        let (folder, path) = (self.project.experiment_folder(id), self.brief_path(id));
        let text = brief::render(
            &self.project,
            &brief::program(&self.project)?,
            &self.ledger.borrow().digest,
            &assignment.suggestion,
        )?;
        let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Task {
            id,
            slot: worker.slot,
            category: &assignment.suggestion.category,
            tree: &worker.tree,
            brief: path,
            log: folder.join("worker.log"),
            timeout: self.project.settings.worker_timeout(),
            cancel: &self.cancel,
            edit: assignment.edit.as_ref(),
        })
    }

    /// Makes the experiment's commit and pins it.
    pub(super) async fn commit_draft(&self, draft: &mut Draft, tree: &str, parent: &str) -> Result<()> {
        let commit = self.repo.commit(tree, parent, &draft.commit_message("")).await?;
        let (id, description) = (draft.experiment.id, draft.experiment.description.clone());
        self.record(Event::Proposed { id, commit: commit.clone(), tree: tree.into(), description })?;
        self.repo.pin(&draft.experiment.run, id, "", &commit).await?;
        draft.experiment.commit = commit;
        Ok(())
    }

    async fn screen(&self, draft: &mut Draft, parent: &Champion) -> Result<ControlFlow<Verdict>> {
        self.enter(draft, Phase::Measuring)?;
        let sample = match self.measure_candidate(draft, &draft.experiment.commit.clone(), Purpose::Screen).await? {
            Ok(sample) => sample,
            Err(verdict) => return Ok(Break(verdict)),
        };
        let segment = self.segment();
        let parent_cost =
            if parent.id == segment.champion().id { segment.gate.reference() } else { self.cost(parent.value) };
        let (screening, gain) = segment.gate.screen(&self.policy(), parent_cost, self.cost(sample.value));
        (draft.screened, draft.detail.gain) = (Some(sample.value), Some(gain));
        draft.set_sample(sample.clone());
        let stalls = self.unfiltered_stalls(draft, parent, &sample);
        let comparison = format!(
            "{} against {} for #{}",
            text::number(sample.value),
            text::number(self.cost(parent_cost)),
            parent.id
        );
        Ok(match screening {
            // One noisy run is too little to call a cheat on, so there the confirmation decides.
            Screening::Clear => stalls.filter(|_| segment.gate.sd() == 0.0).map_or(Continue(()), Break),
            _ if draft.tie_wins && gain.value >= -segment.gate.sd() => Continue(()),
            Screening::Worse => Break(Verdict::new(Reason::Worse, format!("no better: {comparison}"))),
            Screening::NearMiss | Screening::Unproven => {
                draft.near_miss = screening == Screening::NearMiss && stalls.is_none();
                let shortfall = if gain.value > gain.margin && gain.value < self.policy().min_gain {
                    "under promotion.min_gain"
                } else {
                    "too little to tell from noise"
                };
                Break(Verdict::new(Reason::Unproven, format!("{comparison}: a gain of {gain} is {shortfall}")))
            }
        })
    }
}

fn describe(draft: &mut Draft, reply: &Reply, snapshot: &Snapshot) {
    draft.detail.usage += reply.usage;
    draft.experiment.description = match &reply.description {
        said if !said.is_empty() => said.clone(),
        _ if snapshot.changed.is_empty() => "no description".into(),
        _ => format!("edit {}", list(&snapshot.changed)),
    };
    if !snapshot.dropped.is_empty() {
        draft.detail.notes.push(format!("new files outside `edit` were dropped: {}", list(&snapshot.dropped)));
    }
}
