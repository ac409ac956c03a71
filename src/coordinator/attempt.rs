//! One experiment, from the brief to its first measurement.

use std::ops::ControlFlow::{self, Break, Continue};

use anyhow::Result;
use futures_util::future::OptionFuture;
use maze_core::formats::journal::{Event, Purpose};
use maze_core::gate::Screening;
use maze_core::model::experiment::{Phase, Reason, Verdict};
use maze_core::progress::Champion;
use maze_core::text;

use super::Coordinator;
use super::baseline::list;
use super::cid;
use super::draft::Draft;
use super::launch::{Assignment, Worker};
use crate::error;
use crate::git::{Snapshot, Worktree};

impl Coordinator {
    /// Returns the draft of a clear winner, which still has to be confirmed. Anything else has its verdict.
    pub(super) async fn attempt(&self, worker: &mut Worker, mut assignment: Assignment) -> Result<Option<Draft>> {
        let mut next = self.propose(worker, &mut assignment).await?;
        if let Break(crash @ Verdict { reason: Reason::Failed | Reason::NoMetric, .. }) = &next
            && worker.settings.repairs()
            && let Some(after_repair) = self.repair(worker, &mut assignment, crash).await?
        {
            next = after_repair;
        }
        self.after_screening(assignment.draft, next).await
    }

    pub(super) async fn after_screening(&self, mut draft: Draft, next: ControlFlow<Verdict>) -> Result<Option<Draft>> {
        match next {
            Break(verdict) => self.conclude(draft, verdict).await.map(|()| None),
            Continue(()) => self.enter(&mut draft, Phase::Waiting).map(|()| Some(draft)),
        }
    }

    /// Runs the worker and commits what it left, whatever the outcome.
    async fn propose(&self, worker: &mut Worker, assignment: &mut Assignment) -> Result<ControlFlow<Verdict>> {
        // Chores run beside the experiment, unless they could disturb a timing.
        let may_overlap = !self.project.settings.metric().is_timing();
        let chores = OptionFuture::from(may_overlap.then(|| self.bench.tidy()));
        let proposal = async {
            let failure = self.ask_for_proposal(worker, assignment).await?;
            assignment.turn = None;
            anyhow::Ok((failure, worker.tree.snapshot(&self.project.settings.edit).await))
        };
        let (mut failure, snapshot) = tokio::join!(proposal, chores).0?;
        let Assignment { draft, parent, .. } = assignment;
        let snapshot = match snapshot {
            Err(error) if !error::is_fatal(&error) => {
                failure.get_or_insert(Verdict::new(
                    Reason::WorkerFailed,
                    format!("the worker wrecked its worktree: {error:#}"),
                ));
                Snapshot { tree: self.repo.tree_of(&cid(&parent.commit)).await?, ..Snapshot::default() }
            }
            snapshot => snapshot?,
        };
        self.breaker.borrow_mut().observe(failure.as_ref().map(|verdict| &verdict.why));
        let tree = Some(&mut worker.tree).filter(|_| may_overlap && failure.is_none());
        self.judge(draft, parent, &snapshot, failure, tree).await
    }

    /// Gives a crashed change back to its worker, once. `None` when that changed nothing, so the crash stands.
    async fn repair(
        &self,
        worker: &mut Worker,
        assignment: &mut Assignment,
        crash: &Verdict,
    ) -> Result<Option<ControlFlow<Verdict>>> {
        if !self.ask_for_repair(worker, assignment, crash).await? {
            return Ok(None);
        }
        let Assignment { draft, parent, .. } = assignment;
        let snapshot = match worker.tree.snapshot(&self.project.settings.edit).await {
            Ok(snapshot) if !snapshot.changed.is_empty() => snapshot,
            Err(error) if error::is_fatal(&error) => return Err(error),
            _ => return Ok(None),
        };
        self.repo.pin(&self.run, draft.experiment.id, "-crashed", &cid(&draft.experiment.commit)).await?;
        draft.detail.notes.push(format!("repaired once, after {}", crash.gist()));
        self.judge(draft, parent, &snapshot, None, None).await.map(Some)
    }

    /// Commits a change, and unless its worker failed, takes it through the guards to its first measurement.
    pub(super) async fn judge(
        &self,
        draft: &mut Draft,
        parent: &Champion,
        snapshot: &Snapshot,
        failure: Option<Verdict>,
        finished_with: Option<&mut Worktree>,
    ) -> Result<ControlFlow<Verdict>> {
        if draft.experiment.description.is_empty() {
            let unchanged = snapshot.changed.is_empty();
            draft.experiment.description =
                if unchanged { "no description".into() } else { format!("edit {}", list(&snapshot.changed)) };
        }
        if !snapshot.dropped.is_empty() {
            draft.detail.notes.push(format!(
                "new files outside `edit`, or repositories of their own, were dropped: {}",
                list(&snapshot.dropped)
            ));
        }
        let parent_commit = cid(&parent.commit);
        let (committed, patch) = tokio::join!(
            self.commit_unpinned(draft, &snapshot.tree, &parent.commit),
            self.repo.changed_lines(&parent_commit, &snapshot.tree)
        );
        let (commit, id) = (committed?, draft.experiment.id);
        let judged = async {
            if let Some(verdict) = failure {
                return Ok(Break(verdict));
            }
            match self.inspect_change(draft, parent, snapshot, &patch?) {
                Continue(()) => self.screen(draft, parent).await,
                refusal => Ok(refusal),
            }
        };
        let (judged, pinned, _) = tokio::join!(
            judged,
            self.repo.pin(&self.run, id, "", &commit),
            OptionFuture::from(finished_with.map(Worktree::rewind))
        );
        pinned.and(judged)
    }

    /// Makes the experiment's commit and pins it.
    pub(super) async fn commit_draft(
        &self,
        draft: &mut Draft,
        tree: &maze_core::model::ids::TreeId,
        parent: &str,
    ) -> Result<()> {
        let commit = self.commit_unpinned(draft, tree, parent).await?;
        self.repo.pin(&draft.experiment.run, draft.experiment.id, "", &commit).await
    }

    /// The journal names the commit, so a restart pins it if need be.
    async fn commit_unpinned(
        &self,
        draft: &mut Draft,
        tree: &maze_core::model::ids::TreeId,
        parent: &str,
    ) -> Result<super::CommitId> {
        let commit = self.repo.commit(tree, &cid(parent), &draft.commit_message("")).await?;
        let (id, description) = (draft.experiment.id, draft.experiment.description.clone());
        self.record(Event::Proposed { id, commit: commit.to_string(), tree: tree.to_string(), description })?;
        draft.experiment.commit = commit.to_string();
        Ok(commit)
    }

    pub(super) async fn screen(&self, draft: &mut Draft, parent: &Champion) -> Result<ControlFlow<Verdict>> {
        self.enter(draft, Phase::Measuring)?;
        let (sample, place) =
            match self.measure_candidate(draft, &draft.experiment.commit.clone(), Purpose::Screen).await? {
                Ok(measured) => measured,
                Err(verdict) => return Ok(Break(verdict)),
            };
        let handicap = self.handicap(draft.experiment.id, place).await?;
        let segment = self.segment();
        let parent_cost =
            if parent.id == segment.champion().id { segment.gate.reference() } else { self.cost(parent.value) };
        let at_home = sample.value / handicap;
        let (screening, gain) = segment.gate.screen(&self.policy(), parent_cost, self.cost(at_home));
        (draft.screened, draft.detail.gain) = (Some(at_home), Some(gain));
        draft.set_sample(sample.clone());
        let stalls = self.unfiltered_stalls(draft, parent, &sample);
        let comparison = format!(
            "{} against {} for #{}",
            text::number(sample.value),
            text::number(self.cost(parent_cost) * handicap),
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
