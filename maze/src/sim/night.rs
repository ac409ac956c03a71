//! Stands in for the engine: it passes inputs to a search in the order of their times, and keeps the journal.

use std::collections::BTreeMap;

use super::adapters::{Adapters, COST_OF_A_PROPOSAL};
use super::ideas::knob_file;
use super::repository::Repository;
use super::{Intervention, Program, Score, World};
use crate::knowledge::digest::Digest;
use crate::model::event::{Conditions, Event, Retry};
use crate::model::experiment::{Experiment, ExperimentId, Millis, Reason, Status, Usage};
use crate::model::ids::CommitId;
use crate::model::measurement::Purpose;
use crate::model::metric::{Direction, Metric};
use crate::search::{
    BranchOutcome, Effect, Ending, Input, Opening, PlanReply, ProbeRequest, Recovery, Reply, Start, Turn,
};
use crate::tune::Space;

/// A search that has taken this many inputs is going round in circles.
const MOST_INPUTS: usize = 1_000_000;

/// One run of a search, from its start to its end.
pub struct Night<'a> {
    pub journal: Vec<Event>,
    /// Each move of the branch, with the length that the journal had then.
    pub moves: Vec<(usize, CommitId)>,
    /// What each worker was told, in order.
    pub turns: Vec<(ExperimentId, Turn)>,
    /// `None` if the search stalled with nothing running and no timer set, or never stopped.
    pub ending: Option<Ending>,
    pub now: Millis,
    /// Runs of the benchmark, without those of the checks and the holdout.
    pub runs: usize,
    world: &'a World,
    adapters: Adapters<'a>,
    baseline: CommitId,
    /// By their time, and then by the order in which they were asked for.
    due: BTreeMap<(Millis, usize), Input>,
    requests: usize,
    interventions: Vec<(Millis, Intervention)>,
    /// Whether the user has committed to the branch since maze last moved it.
    has_diverged: bool,
    /// The workers that wait for a probe, each with its reply and how many more it will ask for.
    probing: BTreeMap<ExperimentId, (Box<Reply>, usize)>,
}

impl World {
    pub fn night(&self) -> Night<'_> {
        let (repository, baseline) = Repository::with_baseline();
        let night = Night::new(self, Adapters::new(self, repository, 0), baseline);
        Night { interventions: self.interventions.clone(), ..night }.play()
    }
}

impl<'a> Night<'a> {
    /// The night as it would have gone if maze had been killed after this many events, and started again.
    pub fn resumed_after(&self, events: usize) -> Self {
        let adapters = Adapters::new(self.world, self.adapters.repository.clone(), self.adapters.turns);
        let moves = self.moves.iter().filter(|(journal_length, _)| *journal_length < events).cloned().collect();
        let fresh = Self::new(self.world, adapters, self.baseline.clone());
        // A baseline that meets an outage ends the run, so a night that has none starts its clock again.
        let has_baseline = self.journal[..events].iter().any(|event| matches!(event, Event::Finished(_)));
        let now = if has_baseline { self.now } else { 0 };
        Self { journal: self.journal[..events].to_vec(), moves, now, ..fresh }.play()
    }

    /// In the order of their verdicts.
    pub fn experiments(&self) -> impl Iterator<Item = &Experiment> {
        self.journal.iter().filter_map(|event| match event {
            Event::Finished(finish) => Some(&finish.experiment),
            _ => None,
        })
    }

    pub fn keeps(&self) -> impl Iterator<Item = &Experiment> {
        self.experiments().filter(|experiment| experiment.reason == Some(Reason::Improved))
    }

    /// What is on the branch in the morning.
    pub fn program(&self) -> &Program {
        self.adapters.repository.program(self.moves.last().map_or(&self.baseline, |(_, commit)| commit))
    }

    pub fn score(&self) -> Score {
        let Adapters { proposer, repository, .. } = &self.adapters;
        let kept = self.keeps().map(|keep| proposer.true_gain(repository.program(&CommitId::new(&keep.commit))));
        let gains: Vec<f64> = [0.0].into_iter().chain(kept).collect();
        let false_keeps = gains.array_windows().filter(|[before, after]| after <= before).count();
        Score { gain: proposer.true_gain(self.program()), false_keeps }
    }

    fn new(world: &'a World, adapters: Adapters<'a>, baseline: CommitId) -> Self {
        Self {
            journal: Vec::new(),
            moves: Vec::new(),
            turns: Vec::new(),
            ending: None,
            now: 0,
            runs: 0,
            world,
            adapters,
            baseline,
            due: BTreeMap::new(),
            requests: 0,
            interventions: Vec::new(),
            has_diverged: false,
            probing: BTreeMap::new(),
        }
    }

    fn play(mut self) -> Self {
        let mut recovery = Recovery::new(self.world.settings.clone());
        self.journal.iter().for_each(|event| recovery.apply(event));
        let mut search = recovery.into_search();
        let start = self.start(search.segment().golden_path.is_empty());
        self.answer(0.0, Input::Started(start));
        while self.ending.is_none()
            && self.requests < MOST_INPUTS
            && let Some((at, input)) = self.next_input()
        {
            self.now = at;
            let reaction = search.handle(at, input);
            self.journal.extend(reaction.events);
            reaction.effects.into_iter().for_each(|effect| self.carry_out(effect));
        }
        self
    }

    fn next_input(&mut self) -> Option<(Millis, Input)> {
        let (&(next, _), _) = self.due.first_key_value()?;
        let Some(position) = self.interventions.iter().position(|(at, _)| *at < next) else {
            return self.due.pop_first().map(|((at, _), input)| (at, input));
        };
        let (at, intervention) = self.interventions.remove(position);
        let input = match intervention {
            Intervention::Stop => Some(Input::StopRequested),
            Intervention::CtrlC => Some(Input::Aborted(Ending::Interrupted)),
            Intervention::Retry => self.latest_discard().map(Input::RetryRequested),
            Intervention::CommitToBranch => {
                self.has_diverged = true;
                None
            }
        };
        input.map(|input| (at.max(self.now), input)).or_else(|| self.next_input())
    }

    fn latest_discard(&self) -> Option<Retry> {
        let discards =
            self.experiments().filter(|experiment| experiment.status == Status::Discard && experiment.value.is_some());
        let Experiment { id, commit, category, description, .. } = discards.last()?.clone();
        Some(Retry { id, commit: CommitId::new(commit), category, description, author: None, skips_review: false })
    }

    /// The worker asks for its next probe, or else hands in its change.
    fn probe_or_reply(&mut self, id: ExperimentId, reply: Box<Reply>, probes_left: usize) -> Input {
        if probes_left == 0 || reply.failure.is_some() {
            return Input::Proposed { id, reply };
        }
        let commit = self.adapters.repository.commit(&reply.change.tree, &self.baseline);
        let request = ProbeRequest { id, commit, files: reply.change.files.clone() };
        self.probing.insert(id, (reply, probes_left - 1));
        Input::ProbeRequested(request)
    }

    fn start(&self, needs_baseline: bool) -> Start {
        let metric = Metric { name: self.world.metric().into(), direction: Direction::Lower };
        let holdout = self.world.has_holdout.then(|| "holdout".into());
        let conditions = Conditions { metric, holdout, ..Conditions::default() };
        let opening = Opening {
            commit: self.baseline.clone(),
            head: self.baseline.clone(),
            conditions,
            cause: None,
            reverts: Default::default(),
        };
        let mut logged = Digest::default();
        self.experiments().for_each(|experiment| logged.add(experiment, None));
        let branch_tip = self.moves.last().map(|(_, commit)| commit.clone());
        Start { opening: needs_baseline.then_some(opening), branch_tip, logged, ..Start::default() }
    }

    fn answer(&mut self, seconds: f64, input: Input) {
        self.requests += 1;
        self.due.insert((self.now + (seconds * 1e3).round() as Millis, self.requests), input);
    }

    fn carry_out(&mut self, effect: Effect) {
        // Git takes from 1 to 16 ms, so that its answers overtake each other.
        let moment = self.world.chance("git", self.requests as u64).u8(1..=16) as f64 / 1e3;
        let Adapters { repository, proposer, .. } = &mut self.adapters;
        let (seconds, input) = match effect {
            Effect::Propose(assignment) => {
                self.turns.push((assignment.id, assignment.turn.clone()));
                let reply = Box::new(self.adapters.propose(&assignment));
                (reply.seconds + moment, self.probe_or_reply(assignment.id, reply, self.world.probes))
            }
            Effect::TakeOwnChange { id, parent, .. } | Effect::Salvage { id, parent, .. } => {
                (moment, Input::Proposed { id, reply: Box::new(self.adapters.unchanged(&parent)) })
            }
            Effect::AnswerProbe { id, .. } => {
                let Some((reply, probes_left)) = self.probing.remove(&id) else { return };
                (moment, self.probe_or_reply(id, reply, probes_left))
            }
            Effect::Measure(orders) => {
                let slot = orders[0].slot;
                let reports = self.adapters.measure(orders, self.now);
                let records = || reports.iter().map(|report| &report.record);
                let other_commands = [Purpose::Checks, Purpose::SameOutput, Purpose::Holdout];
                self.runs += records().filter(|run| !other_commands.contains(&run.purpose)).count();
                (records().map(|run| run.seconds).sum(), Input::Measured { slot, reports })
            }
            Effect::Commit(new) => {
                (moment, Input::Committed { id: new.id, commit: repository.commit(&new.tree, &new.parent) })
            }
            Effect::Combine(order) => (moment, Input::Combined(repository.combine(&order, proposer))),
            Effect::ReadKnobs { commit } => {
                let space = Space::parse(&[knob_file(repository.program(&commit))]).ok();
                (moment, Input::KnobsRead { commit, space })
            }
            Effect::CheckData { .. } => (moment, Input::DataChecked { fingerprint: 0, brings_back: None }),
            Effect::MoveBranch { from: Some(from), to } if self.has_diverged => {
                self.has_diverged = false;
                let [tip, merged] = [from, to].map(|commit| {
                    let tree = repository.write_tree(repository.program(&commit).clone());
                    repository.commit(&tree, &commit)
                });
                self.moves.push((self.journal.len(), tip.clone()));
                (moment, Input::BranchMoved(BranchOutcome::Diverged { tip, merged, reverts: Default::default() }))
            }
            Effect::MoveBranch { to, .. } => {
                self.moves.push((self.journal.len(), to));
                (moment, Input::BranchMoved(BranchOutcome::Moved))
            }
            Effect::SetTimer { at } => {
                self.due.retain(|_, input| !matches!(input, Input::TimerFired));
                ((at - self.now) as f64 / 1e3, Input::TimerFired)
            }
            Effect::Halt => {
                self.due.clear();
                (moment, Input::Halted)
            }
            Effect::Finish(ending) => {
                self.ending = Some(ending);
                return;
            }
            Effect::Review(order) => {
                let review = self.adapters.review(&order.commit, self.now);
                (self.world.proposal_seconds / 5.0, Input::Reviewed { id: order.id, review, usage: Usage::default() })
            }
            Effect::Plan(_) => {
                let usage = COST_OF_A_PROPOSAL;
                (self.world.proposal_seconds, Input::Planned(PlanReply { usage, ..PlanReply::default() }))
            }
            Effect::ForgetRetryRequest { .. } | Effect::Pin { .. } | Effect::RunHook(_) | Effect::Tell(_) => return,
        };
        self.answer(seconds, input);
    }
}
