//! What a free worker works on: a stranded winner, a side line or the champion, and there a category, an idea or the
//! tuner's next values.

use std::collections::{BTreeMap, HashMap};

use super::candidate::NearMiss;
use super::judging;
use super::ledger::Ledger;
use super::lines::{self, Line};
use super::protocol::{Effect, Work};
use super::tuning::TRIES_PER_ROUND;
use crate::knowledge::advice::Advisor;
use crate::model::event::{Event, Idea, Launch};
use crate::model::experiment::ExperimentId;
use crate::model::ids::CommitId;
use crate::model::scale::Gain;
use crate::tune::{self, Space};

/// Steps that are written on the same tip cannot build on each other, so only this many are under way at once.
const STEPS_AT_ONCE: usize = 3;
/// Beside agents, a tuner has a round and the test of its best on each champion, and a few more tries for each of their
/// proposals. It would otherwise keep the machine busy all night with values that have long since settled.
const FIRST_TUNINGS: u64 = TRIES_PER_ROUND as u64 + 1;
const TUNINGS_PER_PROPOSAL: u64 = 2;

#[derive(Default)]
pub struct Assigning {
    /// Each with the category that it belongs to, if it has one.
    backlog: Vec<(Idea, Option<String>)>,
    /// Those of the champion, and of the current side line's tip.
    knobs: HashMap<CommitId, Knobs>,
}

enum Knobs {
    Reading,
    Ready(Space),
    /// There are none, or every configuration has been tried.
    UsedUp,
}

impl Assigning {
    pub fn set_backlog(&mut self, ledger: &Ledger, ideas: Vec<Idea>) {
        let known = std::mem::take(&mut self.backlog);
        let with_category = |idea: Idea| match known.iter().find(|(earlier, _)| *earlier == idea) {
            Some(entry) => entry.clone(),
            None => (idea.clone(), category_of(ledger, &idea)),
        };
        self.backlog = ideas.into_iter().map(with_category).collect();
    }

    /// Asks for the knobs that a tuner needs. Returns whether any have yet to arrive.
    pub fn awaits_knobs(&mut self, ledger: &mut Ledger) -> bool {
        if ledger.settings.workers.iter().any(|worker| worker.is_tuner) {
            let tip = ledger.segment().lines.current().map(|line| line.tip().commit.clone());
            let needed = Vec::from_iter(tip.into_iter().chain([ledger.champion().commit.clone()]));
            self.knobs.retain(|commit, knobs| needed.contains(commit) || matches!(knobs, Knobs::Reading));
            for commit in needed {
                self.knobs.entry(commit.clone()).or_insert_with(|| {
                    ledger.request(Effect::ReadKnobs { commit });
                    Knobs::Reading
                });
            }
        }
        self.is_reading_knobs()
    }

    pub fn is_reading_knobs(&self) -> bool {
        self.knobs.values().any(|knobs| matches!(knobs, Knobs::Reading))
    }

    pub fn set_knobs(&mut self, commit: CommitId, space: Option<Space>) {
        self.knobs.insert(commit, space.filter(|space| !space.is_empty()).map_or(Knobs::UsedUp, Knobs::Ready));
    }

    /// Launches an experiment for a free worker. `None` for a tuner that has nothing left to try.
    pub fn launch(&mut self, ledger: &mut Ledger, worker: usize) -> Option<(ExperimentId, Work)> {
        let (settings, parent) = (ledger.settings.workers[worker].clone(), ledger.champion().id);
        let on_champion = Launch { parent, worker: Some(worker), proposer: settings.name, ..Launch::default() };
        let line = ledger.segment().lines.current().filter(|line| steps_under_way(ledger, line) < STEPS_AT_ONCE);
        let on_line = line.map(|line| Launch { parent: line.base, line: Some(line.id), ..on_champion.clone() });
        if settings.is_tuner {
            // A line is tuned first, and at once: that costs no model, and it cannot be judged fairly before.
            let tuned_line = on_line.and_then(|launch| self.launch_tuner(ledger, launch));
            let should_rest = ledger.settings.has_agents()
                && ledger.run().tunings_since_keep >= FIRST_TUNINGS + TUNINGS_PER_PROPOSAL * ledger.proposals_in_vain();
            return if tuned_line.is_some() || should_rest {
                tuned_line
            } else {
                self.launch_tuner(ledger, on_champion)
            };
        }
        if let Some(winner) = worth_redoing(ledger) {
            let category = least_taken(ledger, worker, self.ranking(ledger), |name| *name == winner.category)?;
            return Some((ledger.launch(Launch { redoes: Some(winner.id), category, ..on_champion }), Work::Invent));
        }
        let share = lines::share_of_proposals(ledger.proposals_in_vain());
        let launch = match on_line.filter(|_| ledger.chance() < share) {
            Some(launch) => {
                Launch { category: least_taken(ledger, worker, self.ranking(ledger), |_| false)?, ..launch }
            }
            None => {
                let has_idea =
                    |name: &String| self.waiting(ledger).any(|(_, category)| category.as_ref() == Some(name));
                let category = least_taken(ledger, worker, self.ranking(ledger), has_idea)?;
                Launch { idea: self.idea_for(ledger, worker, &category), category, ..on_champion }
            }
        };
        Some((ledger.launch(launch), Work::Invent))
    }

    fn launch_tuner(&mut self, ledger: &mut Ledger, launch: Launch) -> Option<(ExperimentId, Work)> {
        let seed = ledger.new_seed().into();
        let (commit, tuning) = match launch.line.and_then(|id| ledger.segment().lines.get(id)) {
            Some((line, tuning)) => (&line.tip().commit, tuning),
            None => (&ledger.champion().commit, &ledger.segment().tuning),
        };
        let knobs = self.knobs.get_mut(commit)?;
        let Knobs::Ready(space) = knobs else { return None };
        // A tuner has only the categories of its knobs, and cannot make the shift that convergence calls for.
        let category = least_taken(ledger, launch.worker?, advisor(ledger).rank(space.categories()), |_| false)?;
        let (history, noise) = (&tuning.observations, ledger.segment().noise().run_sd());
        let provable =
            judging::provable_gain(ledger, judging::effort(ledger, &launch.proposer, false).for_last_hearing());
        let ends_round = launch.line.is_none() && judging::tunes_in_rounds(ledger) && tuning.has_finished_round();
        let best = ends_round.then(|| tune::recommend(space, history, noise, seed)).flatten();
        let (best, promise) = best.map(|(best, gain)| (best, Gain(gain))).filter(|(_, gain)| *gain >= provable).unzip();
        let Some(tune::Proposal { config, category }) =
            best.or_else(|| tune::propose(space, &category, history, noise, seed))
        else {
            *knobs = Knobs::UsedUp;
            return None;
        };
        let work = Work::Write { files: space.apply(&config), description: space.describe(&config) };
        let id = ledger.launch(Launch { category, promise, ..launch });
        ledger.record(Event::Tuned { id, from: space.current(), to: config });
        Some((id, work))
    }

    /// The categories for an agent, best first. Numbers are left to the tuner, if it has any to try.
    fn ranking(&self, ledger: &Ledger) -> Vec<String> {
        let advisor = advisor(ledger);
        let mut ranking = advisor.rank(advisor.categories());
        if matches!(self.knobs.get(&ledger.champion().commit), Some(Knobs::Ready(_))) && ranking.len() > 1 {
            ranking.retain(|category| category != ledger.settings.categories.tuning());
        }
        ranking
    }

    fn waiting<'a>(&'a self, ledger: &'a Ledger) -> impl Iterator<Item = &'a (Idea, Option<String>)> {
        self.backlog
            .iter()
            .filter(|(idea, _)| !ledger.progress().claimed_ideas.iter().any(|(_, claimed)| claimed == idea))
    }

    /// The oldest waiting idea in the worker's category. The first worker also takes those that have none.
    fn idea_for(&self, ledger: &Ledger, worker: usize, category: &str) -> Option<Idea> {
        let is_first = ledger.settings.workers.iter().position(|other| !other.is_tuner) == Some(worker);
        let fits = |its: &Option<String>| its.as_ref().map_or(is_first, |its| its == category);
        self.waiting(ledger).find(|(_, its)| fits(its)).map(|(idea, _)| idea.clone())
    }
}

/// The category that an idea names, as in `ensemble: blend two models`, or else that its words suggest.
fn category_of(ledger: &Ledger, idea: &Idea) -> Option<String> {
    let categories = &ledger.settings.categories;
    let named = idea.text.split_once(':').and_then(|(name, _)| categories.named(name));
    named.or_else(|| categories.named(&categories.label(&idea.text).category))
}

/// The best stranded winner, if it promises more than a fresh idea does. That is taken to be the latest keep's gain, shared
/// among the proposals since, the one that made it, and the next.
fn worth_redoing(ledger: &Ledger) -> Option<&NearMiss> {
    let of_a_fresh_idea = ledger.champion().gain.0 / (ledger.proposals_in_vain() + 2) as f64;
    let best = ledger.segment().stranded.iter().max_by(|a, b| a.promise.0.total_cmp(&b.promise.0));
    best.filter(|winner| winner.promise.0 >= of_a_fresh_idea)
}

fn steps_under_way(ledger: &Ledger, line: &Line) -> usize {
    ledger.candidates().filter(|candidate| candidate.launch.line == Some(line.id)).count()
}

fn advisor(ledger: &Ledger) -> Advisor<'_> {
    let settings = &ledger.settings;
    Advisor::new(&ledger.digest().segment, &settings.categories, &settings.detectors)
}

/// The first in `ranking` of the categories that the fewest other workers have now. Among those, one with an idea waiting
/// goes first, and then the one with the fewest candidates.
fn least_taken(
    ledger: &Ledger,
    worker: usize,
    mut ranking: Vec<String>,
    has_idea: impl Fn(&String) -> bool,
) -> Option<String> {
    // An idea gets its turn even in a category that the advice would leave out.
    ranking.extend(ledger.settings.categories.names().into_iter().filter(&has_idea));
    let launches = || ledger.candidates().map(|candidate| &candidate.launch);
    let others =
        launches().filter_map(|launch| Some((launch.worker.filter(|&other| other != worker)?, &launch.category)));
    let latest_of_each: BTreeMap<usize, &String> = others.collect();
    ranking.into_iter().min_by_key(|name| {
        let workers = latest_of_each.values().filter(|&&held| held == name).count();
        (workers, !has_idea(name), launches().filter(|launch| launch.category == *name).count())
    })
}
