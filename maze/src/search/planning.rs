//! What a free worker works on: a category of its own, an idea from the backlog, or the tuner's next values.

use std::collections::BTreeMap;

use super::ledger::Ledger;
use super::protocol::{Effect, Work};
use crate::knowledge::advice::Advisor;
use crate::model::event::{Event, Idea, Launch};
use crate::model::experiment::ExperimentId;
use crate::model::ids::CommitId;
use crate::tune::{self, Space};

#[derive(Default)]
pub struct Planning {
    backlog: Vec<Idea>,
    /// The champion whose knobs were last asked for, and what came of it.
    knobs_of: Option<CommitId>,
    knobs: Knobs,
}

#[derive(Default)]
enum Knobs {
    Reading,
    Ready(Space),
    /// There are none, or every configuration has been tried.
    #[default]
    UsedUp,
}

impl Planning {
    pub fn set_backlog(&mut self, ideas: Vec<Idea>) {
        self.backlog = ideas;
    }

    /// Asks for the champion's knobs, if a tuner needs them. Returns whether they have yet to arrive.
    pub fn awaits_knobs(&mut self, ledger: &mut Ledger) -> bool {
        let commit = &ledger.champion().commit;
        if self.knobs_of.as_ref() != Some(commit) && ledger.settings.workers.iter().any(|worker| worker.is_tuner) {
            let commit = commit.clone();
            (self.knobs_of, self.knobs) = (Some(commit.clone()), Knobs::Reading);
            ledger.request(Effect::ReadKnobs { commit });
        }
        self.is_reading_knobs()
    }

    pub fn is_reading_knobs(&self) -> bool {
        matches!(self.knobs, Knobs::Reading)
    }

    pub fn set_knobs(&mut self, commit: &CommitId, space: Option<Space>) {
        if self.knobs_of.as_ref() == Some(commit) {
            self.knobs = space.filter(|space| !space.is_empty()).map_or(Knobs::UsedUp, Knobs::Ready);
        }
    }

    /// Launches an experiment for a free worker. `None` for a tuner that has nothing left to try.
    pub fn launch(&mut self, ledger: &mut Ledger, worker: usize) -> Option<(ExperimentId, Work)> {
        let launch = Launch {
            parent: ledger.champion().id,
            worker: Some(worker),
            proposer: ledger.settings.workers[worker].name.clone(),
            ..Launch::default()
        };
        if ledger.settings.workers[worker].is_tuner {
            return self.launch_tuner(ledger, launch, worker);
        }
        let category = least_taken(ledger, worker, advisor(ledger).ranking())?;
        let idea = self.idea_for(ledger, worker, &category);
        Some((ledger.launch(Launch { category, idea, ..launch }), Work::Invent))
    }

    fn launch_tuner(&mut self, ledger: &mut Ledger, launch: Launch, worker: usize) -> Option<(ExperimentId, Work)> {
        let Knobs::Ready(space) = &self.knobs else { return None };
        // A tuner has only the categories of its knobs, and cannot make the shift that convergence calls for.
        let category = least_taken(ledger, worker, advisor(ledger).rank(space.categories()))?;
        let seed = ledger.new_seed().into();
        let Some(tune::Proposal { config, category }) =
            tune::propose(space, &category, &ledger.segment().observations, seed)
        else {
            self.knobs = Knobs::UsedUp;
            return None;
        };
        let work = Work::Write { files: space.apply(&config), description: space.describe(&config) };
        let id = ledger.launch(Launch { category, ..launch });
        ledger.record(Event::Tuned { id, from: space.current(), to: config });
        Some((id, work))
    }

    /// The oldest waiting idea in the worker's category. The first worker takes any, so that every idea gets its turn.
    fn idea_for(&self, ledger: &Ledger, worker: usize, category: &str) -> Option<Idea> {
        let is_claimed = |idea: &Idea| ledger.progress().claimed_ideas.iter().any(|(_, claimed)| claimed == idea);
        let mut waiting = self.backlog.iter().filter(|idea| !is_claimed(idea));
        let fitting = waiting.clone().find(|idea| ledger.settings.categories.label(&idea.text).category == category);
        let is_first = ledger.settings.workers.iter().position(|other| !other.is_tuner) == Some(worker);
        fitting.or_else(|| waiting.next().filter(|_| is_first)).cloned()
    }
}

fn advisor(ledger: &Ledger) -> Advisor<'_> {
    Advisor::new(&ledger.digest().segment, &ledger.settings.categories, &ledger.settings.detectors)
}

/// The first in `ranking` of the categories that the fewest other workers have now, and then the fewest candidates.
fn least_taken(ledger: &Ledger, worker: usize, ranking: Vec<String>) -> Option<String> {
    let launches = || ledger.candidates().map(|candidate| &candidate.launch);
    let others =
        launches().filter_map(|launch| Some((launch.worker.filter(|&other| other != worker)?, &launch.category)));
    let latest_of_each: BTreeMap<usize, &String> = others.collect();
    ranking.into_iter().min_by_key(|name| {
        let workers = latest_of_each.values().filter(|&&held| held == name).count();
        (workers, launches().filter(|launch| launch.category == *name).count())
    })
}
