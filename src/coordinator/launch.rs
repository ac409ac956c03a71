//! Gives a free worker an id and a category of its own.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use maze_core::formats::journal::{Event, Launch};
use maze_core::knowledge::advice::{Advisor, Suggestion};
use maze_core::knowledge::insights::briefing::Briefing;
use maze_core::progress::Champion;
use maze_core::store::Idea;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::Coordinator;
use super::cid;
use super::draft::Draft;
use crate::git::Worktree;
use crate::settings::{Schedule, WorkerSettings};
use crate::workers::brief::choose_insights;
use crate::workers::{Edit, Tuner};

/// A worker in one of its worktrees. In a stream it has two, so that it can write one change while the last is measured.
pub struct Worker {
    pub slot: usize,
    spare: bool,
    /// Shared by both worktrees, so that the worker is only ever at work in one.
    pub seat: Arc<Mutex<()>>,
    pub settings: WorkerSettings,
    pub tree: Worktree,
}

pub struct Assignment {
    pub draft: Draft,
    pub parent: Champion,
    pub suggestion: Suggestion,
    pub edit: Option<Edit>,
    pub idea: Option<Idea>,
    pub insights: Briefing,
    /// The worker's seat, until it has proposed.
    pub turn: Option<OwnedMutexGuard<()>>,
}

impl Coordinator {
    pub(super) fn hire(&self) -> Vec<Worker> {
        let workers = &self.project.settings.workers;
        let hire = |(slot, settings): (usize, WorkerSettings)| {
            // A tuner takes no time to propose, and does better for knowing its last result.
            let (seat, trees) =
                (Arc::default(), if workers.schedule == Schedule::Stream && !settings.is_tuner() { 2 } else { 1 });
            [false, true].into_iter().take(trees).map(move |spare| Worker {
                slot,
                spare,
                seat: Arc::clone(&seat),
                settings: settings.clone(),
                tree: self.worker_tree(slot, spare),
            })
        };
        workers.roster().into_iter().enumerate().flat_map(hire).collect()
    }

    pub(super) fn worker_tree(&self, slot: usize, spare: bool) -> Worktree {
        self.pool.worktree(&format!("worker-{slot}{}", if spare { "b" } else { "" }))
    }

    /// The knobs at `commit`, if any worker is a tuner.
    pub(super) async fn tuner_for(&self, commit: &str) -> Result<Option<Rc<Tuner>>> {
        let known = self.tuner.borrow().clone().filter(|tuner| tuner.commit.as_str() == commit);
        if known.is_some() || !self.project.settings.workers.roster().iter().any(WorkerSettings::is_tuner) {
            return Ok(known);
        }
        let categories = self.ledger.borrow().categories();
        let tuner = Some(Rc::new(self.project.tuner(&cid(commit), categories.tuning()).await?));
        self.tuner.replace(tuner.clone());
        Ok(tuner)
    }

    /// `None` when the budget is spent, or the worker is a tuner with nothing left to try.
    pub(super) async fn assign(&self, worker: &Worker) -> Result<Option<Assignment>> {
        let parent = self.champion();
        let tuner = if worker.settings.is_tuner() { self.tuner_for(&parent.commit).await? } else { None };

        let Some(mut suggestion) =
            self.free_category(worker.slot, tuner.as_deref()).filter(|_| self.spent_budget().is_none())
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
        let mut draft = self.launch(&parent, &suggestion.category, Some(worker), worker.settings.name())?;
        if let Some(Edit { from, to, .. }) = &edit {
            self.record(Event::Tuned { id: draft.experiment.id, from: from.clone(), to: to.clone() })?;
        }
        let idea = if edit.is_none() { self.claim_idea(worker.slot, &suggestion.category)? } else { None };
        let ledger = self.ledger.borrow();
        let choose = || {
            choose_insights(&ledger.store, &ledger.categories(), &suggestion, idea.as_ref(), Some(draft.experiment.id))
        };
        let insights = if edit.is_none() { choose()? } else { Briefing::default() };
        draft.detail.insights = insights.lessons();
        Ok(Some(Assignment { draft, parent, suggestion, edit, idea, insights, turn: None }))
    }

    /// The oldest waiting idea in the worker's category. The first worker takes any, so that every idea gets its turn.
    fn claim_idea(&self, slot: usize, category: &str) -> Result<Option<Idea>> {
        let (ledger, mut claimed) = (self.ledger.borrow(), self.claimed_ideas.borrow_mut());
        let mut waiting = ledger.store.backlog()?;
        waiting.retain(|idea| !claimed.contains(&idea.id));
        let is_first =
            || self.project.settings.workers.roster().iter().position(|worker| !worker.is_tuner()) == Some(slot);
        let fitting = waiting.iter().find(|idea| ledger.categories().label(&idea.text).category == category);
        let idea = fitting.or_else(|| waiting.first().filter(|_| is_first())).cloned();
        claimed.extend(idea.iter().map(|idea| idea.id));
        Ok(idea)
    }

    pub(super) fn launch(
        &self,
        parent: &Champion,
        category: &str,
        worker: Option<&Worker>,
        proposer: String,
    ) -> Result<Draft> {
        let (id, run) = (self.ledger.borrow().next_id(), self.run.clone());
        let (spare, worker) = (worker.is_some_and(|worker| worker.spare), worker.map(|worker| worker.slot));
        let launch =
            Launch { id, run, parent: parent.id, category: category.into(), worker, spare, proposer, at: crate::now() };
        let draft = Draft::launched(&launch, self.project.settings.metric());
        self.record(Event::Launched(launch))?;
        Ok(draft)
    }

    /// The most promising of the categories that the fewest other workers have, and then the fewest experiments.
    fn free_category(&self, slot: usize, tuner: Option<&Tuner>) -> Option<Suggestion> {
        let ledger = self.ledger.borrow();
        let open = || ledger.progress.open.values().map(|open| (open.launch.worker, &open.launch.category));
        let latest: BTreeMap<_, _> = open().filter(|(worker, _)| worker.is_some_and(|other| other != slot)).collect();
        let running = |name: &String| {
            (latest.values().filter(|&&held| held == name).count(), open().filter(|&(_, held)| held == name).count())
        };
        let categories = ledger.categories();
        let advisor = Advisor::new(&ledger.digest.segment, &categories, &self.project.settings.detectors);
        // A tuner has only the categories of its knobs, and cannot make the shift that convergence calls for.
        let ranking = tuner.map_or_else(|| advisor.ranking(), |tuner| advisor.rank(tuner.categories()));
        Some(advisor.suggestion(&ranking.into_iter().min_by_key(running)?))
    }
}
