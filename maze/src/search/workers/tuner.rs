//! The tuner as a worker: which values it tries next, on the champion or on a side line, and when it rests.

use std::collections::HashMap;

use super::assigning::{self, advisor, least_taken, line_with_room};
use crate::model::event::{Event, Launch};
use crate::model::experiment::ExperimentId;
use crate::model::ids::CommitId;
use crate::model::origin::{Origin, TUNER};
use crate::model::scale::Gain;
use crate::search::decision::Decision;
use crate::search::protocol::{Effect, Work};
use crate::search::record::{Line, Record, TRIES_PER_ROUND};
use crate::tune::{self, Space};

/// Beside agents, a tuner has a round and the test of its best on each champion, and a few more tries for each of their
/// proposals. It would otherwise keep the machine busy all night with values that have long since settled.
const FIRST_TRIES: u64 = TRIES_PER_ROUND as u64 + 1;
const TRIES_PER_PROPOSAL: u64 = 2;

#[derive(Default)]
pub struct Tuner {
    /// Those of the champion, and of the current side line's tip.
    knobs: HashMap<CommitId, Knobs>,
    /// The experiment that it has just launched, and its files.
    launched: Option<(ExperimentId, Work)>,
    /// The experiments whose files are being written.
    writing: Vec<ExperimentId>,
}

enum Knobs {
    Reading,
    Ready(Space),
    /// There are none, or every configuration has been tried.
    UsedUp,
}

impl Tuner {
    pub fn is_idle(&self) -> bool {
        self.writing.is_empty() && !self.is_reading_knobs()
    }

    pub fn is_reading_knobs(&self) -> bool {
        self.knobs.values().any(|knobs| matches!(knobs, Knobs::Reading))
    }

    /// Whether the champion has values that are left to try.
    pub fn has_knobs(&self, record: &Record) -> bool {
        matches!(self.knobs.get(&record.champion().commit), Some(Knobs::Ready(_)))
    }

    /// Asks for the knobs that it needs and does not have.
    pub fn read_knobs(&mut self, record: &Record) -> Vec<Decision> {
        if !record.settings.workers.iter().any(|worker| worker.is_tuner) {
            return Vec::new();
        }
        let tip = record.segment().lines.current().map(|line| line.tip().commit.clone());
        let mut needed = Vec::from_iter(tip.into_iter().chain([record.champion().commit.clone()]));
        self.knobs.retain(|commit, knobs| needed.contains(commit) || matches!(knobs, Knobs::Reading));
        needed.retain(|commit| !self.knobs.contains_key(commit));
        self.knobs.extend(needed.iter().map(|commit| (commit.clone(), Knobs::Reading)));
        needed.into_iter().map(|commit| Effect::ReadKnobs { commit }.into()).collect()
    }

    pub fn set_knobs(&mut self, commit: CommitId, space: Option<Space>) {
        self.knobs.insert(commit, space.filter(|space| !space.is_empty()).map_or(Knobs::UsedUp, Knobs::Ready));
    }

    /// `None` if it is busy, rests, or has nothing left to try.
    pub fn launch(&mut self, record: &Record, worker: usize) -> Option<Vec<Decision>> {
        // It does better for knowing the result of its last try.
        if record.candidates().any(|other| other.launch.origin.worker() == Some(worker) && other.is_arriving()) {
            return None;
        }
        // A line is tuned first, and at once: that costs no model, and it cannot be judged fairly before. After a keep
        // it waits until an agent takes it up again, since the champion may have left it behind.
        let line = line_with_room(record).filter(|line| line.followed_under == record.champion().id);
        if let Some(decisions) = line.and_then(|line| self.try_values(record, worker, Some(line))) {
            return Some(decisions);
        }
        let since_keep = record.run().proposals_since_keep;
        let allowance = FIRST_TRIES + TRIES_PER_PROPOSAL * since_keep.of_agents;
        let rests = record.settings.has_agents() && since_keep.of_tuner >= allowance;
        if rests { None } else { self.try_values(record, worker, None) }
    }

    fn try_values(&mut self, record: &Record, worker: usize, line: Option<&Line>) -> Option<Vec<Decision>> {
        let segment = record.segment();
        let (parent, commit, tuning) = match line.and_then(|line| segment.lines.get(line.id)) {
            Some((line, tuning)) => (line.base, &line.tip().commit, tuning),
            None => (record.champion().id, &record.champion().commit, &segment.tuning),
        };
        let knobs = self.knobs.get_mut(commit)?;
        let Knobs::Ready(space) = knobs else { return None };
        // A tuner has only the categories of its knobs, and cannot make the shift that convergence calls for.
        let ranking = advisor(record, &record.settings.categories).rank(space.categories());
        let category = least_taken(record, worker, ranking, |_| false)?;
        let history = &tuning.observations;
        let noise = segment.noise().run_sd();
        let seed = record.rng("tuner").u64(..);
        let provable = record.provable_gain(record.effort(TUNER, false).for_last_hearing());
        let ends_round = line.is_none() && record.tunes_in_rounds() && tuning.has_finished_round();
        let best = ends_round.then(|| tune::recommend(space, history, noise, seed)).flatten();
        let (best, promise) = best.map(|(best, gain)| (best, Gain(gain))).filter(|(_, gain)| *gain >= provable).unzip();
        let Some(tune::Proposal { config, category }) =
            best.or_else(|| tune::propose(space, &category, history, noise, seed))
        else {
            *knobs = Knobs::UsedUp;
            return None;
        };
        let id = record.next_id();
        self.launched = Some((id, Work::Write { files: space.apply(&config), description: space.describe(&config) }));
        let launch = Launch {
            parent,
            category,
            origin: Origin::Tuner { worker, promise },
            proposer: TUNER.into(),
            line: line.map(|line| line.id),
            ..Launch::default()
        };
        Some(vec![Decision::Launch(launch), Event::Tuned { id, from: space.current(), to: config }.into()])
    }

    pub fn start_turn(&mut self, record: &Record) -> Option<Decision> {
        let (id, work) = self.launched.take()?;
        let candidate = record.candidate(id)?;
        self.writing.push(id);
        Some(assigning::assignment(record, candidate, candidate.launch.origin.worker()?, work, None))
    }

    /// Returns whether the experiment is the tuner's.
    pub fn finish_turn(&mut self, id: ExperimentId) -> bool {
        let is_its_own = self.writing.contains(&id);
        self.writing.retain(|&other| other != id);
        is_its_own
    }
}
