//! Gives a free worker an id and a category of its own.

use std::rc::Rc;

use anyhow::Result;
use maze_core::advice::{Advisor, Suggestion};
use maze_core::journal::{Event, Launch};
use maze_core::progress::Champion;

use super::Coordinator;
use super::draft::Draft;
use crate::repo::Worktree;
use crate::workers::{Edit, Proposer, Tuner};

pub struct Worker {
    pub slot: usize,
    pub proposer: Proposer,
    pub tree: Worktree,
}

pub struct Assignment {
    pub draft: Draft,
    pub parent: Champion,
    pub suggestion: Suggestion,
    pub edit: Option<Edit>,
}

impl Coordinator {
    pub(super) fn hire(&self) -> Vec<Worker> {
        let roster = Proposer::roster(&self.project.settings).into_iter().enumerate();
        roster.map(|(slot, proposer)| Worker { slot, proposer, tree: self.worker_tree(slot) }).collect()
    }

    pub(super) fn worker_tree(&self, slot: usize) -> Worktree {
        self.pool.worktree(&format!("worker-{slot}"))
    }

    /// The knobs at `commit`, if any worker is a tuner.
    pub(super) async fn tuner_for(&self, commit: &str) -> Result<Option<Rc<Tuner>>> {
        let known = self.tuner.borrow().clone().filter(|tuner| tuner.commit == commit);
        if known.is_some()
            || !Proposer::roster(&self.project.settings).iter().any(|proposer| matches!(proposer, Proposer::Tune))
        {
            return Ok(known);
        }
        let categories = self.ledger.borrow().categories();
        let tuner = Some(Rc::new(Tuner::load(&self.project, commit, categories.tuning()).await?));
        self.tuner.replace(tuner.clone());
        Ok(tuner)
    }

    /// `None` when the budget is spent, or the worker is a tuner with nothing left to try.
    pub(super) async fn assign(&self, worker: &Worker) -> Result<Option<Assignment>> {
        let parent = self.champion();
        let tuner =
            if matches!(worker.proposer, Proposer::Tune) { self.tuner_for(&parent.commit).await? } else { None };

        let Some(mut suggestion) = self.free_category(tuner.as_deref()).filter(|_| self.spent_budget().is_none())
        else {
            return Ok(None);
        };
        let edit = match tuner.map(|tuner| tuner.plan(&suggestion.category, &self.segment().observations)) {
            Some(None) => return Ok(None),
            planned => planned.flatten(),
        };
        if let Some(edit) = &edit {
            suggestion.category.clone_from(&edit.category);
        }
        let draft = self.launch(&parent, &suggestion.category, Some(worker.slot), worker.proposer.name())?;
        if let Some(Edit { from, to, .. }) = &edit {
            self.record(Event::Tuned { id: draft.experiment.id, from: from.clone(), to: to.clone() })?;
        }
        Ok(Some(Assignment { draft, parent, suggestion, edit }))
    }

    pub(super) fn launch(
        &self,
        parent: &Champion,
        category: &str,
        worker: Option<usize>,
        proposer: String,
    ) -> Result<Draft> {
        let (id, run) = (self.ledger.borrow().next_id(), self.run.clone());
        let launch =
            Launch { id, run, parent: parent.id, category: category.into(), worker, proposer, at: crate::now() };
        let draft = Draft::launched(&launch, self.project.settings.metric());
        self.record(Event::Launched(launch))?;
        Ok(draft)
    }

    /// The most promising of the categories that the fewest running experiments have.
    fn free_category(&self, tuner: Option<&Tuner>) -> Option<Suggestion> {
        let ledger = self.ledger.borrow();
        let running =
            |name: &String| ledger.progress.open.values().filter(|open| open.launch.category == *name).count();
        let categories = ledger.categories();
        let advisor = Advisor::new(&ledger.digest.segment, &categories, &self.project.settings.detectors);
        // A tuner has only the categories of its knobs, and cannot make the shift that convergence calls for.
        let ranking = tuner.map_or_else(|| advisor.ranking(), |tuner| advisor.rank(tuner.categories()));
        Some(advisor.suggestion(&ranking.into_iter().min_by_key(running)?))
    }
}
