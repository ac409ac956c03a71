//! Takes each change from its commit to its verdict. [`stage`] has the way of one candidate, and this has whose turn it is.

mod bounds;
mod checks;
mod figures;
mod guards;
mod probes;
mod queue;
mod review;
mod second_chances;
mod stage;
mod submission;
mod verdicts;
mod winner;

use std::collections::BTreeMap;

pub use probes::{Probes, probes_for};
pub use second_chances::{Moment, SecondChances};
pub use submission::Submission;

use super::decision::Decision;
use super::machine::{Job, Machine, Outcome, Test};
use super::protocol::{Combination, Ending, Review};
use super::record::Record;
use crate::gate::Step;
use crate::model::event::Outage;
use crate::model::experiment::{ExperimentId, Millis, Phase, Usage};
use crate::model::ids::CommitId;
use queue::Queue;
use stage::{News, Stage};

#[derive(Default)]
pub struct Candidates {
    submitted: Vec<Submission>,
    /// A candidate that is with its worker has no stage.
    stages: BTreeMap<ExperimentId, Stage>,
    queue: Queue,
}

impl Candidates {
    /// Takes up the candidates that a crash left.
    pub fn resume(record: &Record) -> (Self, Vec<Decision>) {
        let mut candidates = Self::default();
        let mut decisions = Vec::new();
        for candidate in record.candidates() {
            let id = candidate.id();
            if let Some(setback) = &candidate.setback {
                decisions.extend(stage::return_or_conclude(record, candidate, setback.clone().into()));
            } else if candidate.screen.is_some() {
                candidates.stages.insert(id, Stage::Waiting);
            } else {
                candidates.stages.insert(id, Stage::Screening);
                decisions.push(Decision::Enter(id, Phase::Measuring));
            }
        }
        (candidates, decisions)
    }

    pub fn submit(&mut self, submission: Submission) {
        self.submitted.push(submission);
    }

    /// Whether nothing is awaited from git or the reviewer, and nothing waits to be committed.
    pub fn is_idle(&self) -> bool {
        self.submitted.is_empty() && !self.stages.values().any(Stage::awaits_answer)
    }

    /// Whether the champion may be about to change: a winner is landing, or a few pairs should settle a contender.
    pub fn is_keep_near(&self) -> bool {
        self.winner().is_some() || self.queue.has_urgent_contender()
    }

    pub fn committed(&mut self, record: &Record, id: ExperimentId, commit: CommitId) -> Vec<Decision> {
        self.tell(record, id, News::Committed(commit))
    }

    pub fn measured(&mut self, record: &Record, id: ExperimentId, outcome: Outcome) -> Vec<Decision> {
        self.tell(record, id, News::Measured(outcome))
    }

    pub fn stacked(&mut self, record: &Record, id: ExperimentId, found: Combination) -> Vec<Decision> {
        self.tell(record, id, News::Stacked(found))
    }

    pub fn reviewed(&mut self, record: &Record, id: ExperimentId, review: Review, usage: Usage) -> Vec<Decision> {
        Decision::pay(id, usage).into_iter().chain(self.tell(record, id, News::Reviewed(review))).collect()
    }

    /// Present while the reviewer gives no verdict.
    pub fn review_outage(&self) -> Option<&Outage> {
        self.stages.values().find_map(Stage::reviewing)?.outage.as_ref()
    }

    /// When the reviewer is next asked again.
    pub fn wakes_at(&self, now: Millis) -> Option<Millis> {
        self.stages.values().find_map(Stage::reviewing)?.next_try.filter(|&at| at > now)
    }

    /// If the data has changed under the run, it must stop. Which job did it, if any, cannot be known.
    pub fn data_checked(
        &mut self,
        record: &Record,
        fingerprint: u64,
        brings_back: Option<ExperimentId>,
    ) -> Result<Vec<Decision>, Ending> {
        if fingerprint != record.segment().start.conditions.data {
            let why = "files under `share` or `hidden` changed during the run, so new results cannot be compared with \
                earlier ones, and none was kept.\nCheck the files: without the sandbox, a candidate can rewrite them. \
                Running again measures a new baseline";
            return Err(Ending::Failed(why.into()));
        }
        Ok(self.winner().map(|id| self.tell(record, id, News::DataUnchanged { brings_back })).unwrap_or_default())
    }

    pub fn commit_submissions(&mut self, record: &Record) -> Vec<Decision> {
        let mut decisions = Vec::new();
        for submission in std::mem::take(&mut self.submitted) {
            let Some(candidate) = record.candidate(submission.id) else { continue };
            let (draft, commit) = submission.into_draft(record, candidate);
            self.stages.insert(candidate.id(), Stage::Committing(Box::new(draft)));
            decisions.extend([Decision::Enter(candidate.id(), Phase::Measuring), commit.into()]);
        }
        decisions
    }

    /// Gives the hopeless their verdict, and moves the leader on. A winner starts to land only if `may_land`.
    pub fn decide(&mut self, record: &Record, machine: &Machine, may_land: bool, in_a_hurry: bool) -> Vec<Decision> {
        if !self.submitted.is_empty() {
            return self.commit_submissions(record);
        }
        self.stages.retain(|&id, _| record.candidate(id).is_some());
        for (id, stage) in &mut self.stages {
            let is_screened = matches!(stage, Stage::Screening)
                && record.candidate(*id).is_some_and(|candidate| candidate.screen.is_some());
            // After a keep it must be stacked again, or it would be compared without the gain that its rival has.
            let is_outdated = matches!(stage, Stage::Pairing(stacked) if stacked.onto != record.champion().id);
            if is_screened || is_outdated {
                *stage = Stage::Waiting;
            }
        }
        let contenders = self.stages.iter().filter(|(_, stage)| stage.is_contender()).map(|(&id, _)| id);
        self.queue.update(record, contenders, in_a_hurry);

        let is_at_rest = |id| !machine.is_measuring(id) && !self.stages[&id].awaits_answer();
        let hopeless = self.queue.hopeless().find(|(id, _)| is_at_rest(*id));
        if let Some((id, contender)) = hopeless {
            return self.tell(record, id, News::Hopeless(contender));
        }
        let mut decisions = Vec::new();
        for candidate in record.candidates() {
            let is_newly_screened = candidate.screen.is_some() && candidate.phase() == Phase::Measuring;
            if is_newly_screened && self.stages.get(&candidate.id()).is_some_and(Stage::is_contender) {
                decisions.push(Decision::Enter(candidate.id(), Phase::Waiting));
            }
        }
        if let Some(id) = self.winner() {
            decisions.extend(self.tell(record, id, News::ItsTurn));
        } else if let Some((id, contender)) = self.queue.leader(record).filter(|_| may_land) {
            decisions.extend(self.tell(record, id, News::ItsTurn));
            if matches!(contender.outlook.step, Step::Keep | Step::KeepAsSimpler) {
                decisions.extend(self.tell(record, id, News::Proven(contender.outlook)));
            }
        }
        decisions
    }

    pub fn next_screening(&self, record: &Record, machine: &Machine) -> Option<Job> {
        let mut unscreened = self.stages.iter().filter(|(_, stage)| matches!(stage, Stage::Screening));
        let (&id, _) = unscreened.find(|(id, _)| !machine.is_measuring(**id))?;
        Some(Job::first_look(record, id, Test::Screen(record.candidate(id)?.admitted()?.commit.clone())))
    }

    /// The next test of the winner, or else another pair for the leader.
    pub fn next_deciding_job(&self, record: &Record, machine: &Machine, only_if_urgent: bool) -> Option<Job> {
        if let Some(id) = self.winner() {
            return self.stages[&id].job_of_winner(record, id).filter(|_| !machine.is_measuring(id));
        }
        let (id, contender) = self.queue.leader(record).filter(|(_, leader)| !only_if_urgent || leader.is_urgent())?;
        let Stage::Pairing(stacked) = &self.stages[&id] else { return None };
        let under_way = machine.pairs_under_way(id)?;
        let candidate = record.candidate(id)?;
        let taken = candidate.pairs.len() + under_way;
        let needs_more =
            under_way < contender.pairs_wanted() && (under_way == 0 || taken < contender.effort.most_pairs);
        // The sides take turns at going first, so that a drifting machine favours neither.
        let test = Test::Pair {
            commit: stacked.commit.clone(),
            rival: stacked.onto,
            goes_first: taken.is_multiple_of(2),
            is_whole: false,
        };
        needs_more.then(|| Job::pair(id, test, record.shares(candidate)))
    }

    /// One winner lands at a time, and the champion stays the same meanwhile.
    fn winner(&self) -> Option<ExperimentId> {
        self.stages.iter().find(|(_, stage)| stage.winner().is_some()).map(|(&id, _)| id)
    }

    fn tell(&mut self, record: &Record, id: ExperimentId, news: News) -> Vec<Decision> {
        let Some((stage, candidate)) = self.stages.remove(&id).zip(record.candidate(id)) else { return Vec::new() };
        let (next, decisions) = stage.after(news, record, candidate);
        self.stages.extend(next.map(|stage| (id, stage)));
        decisions
    }
}
