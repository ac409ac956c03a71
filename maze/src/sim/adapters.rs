//! Stands in for workers and runners: what each answers, and how many seconds later.

use std::time::Duration;

use fastrand::Rng;

use super::ideas::{Proposer, family};
use super::machine::Benchmark;
use super::repository::Repository;
use super::{Command, Machine, Program, World};
use crate::guards::{RunFailure, RunReport, TouchedFiles};
use crate::model::experiment::{Millis, Usage};
use crate::model::ids::CommitId;
use crate::model::measurement::{Measurement, Place, Purpose};
use crate::search::{Assignment, Change, Reply, RunOrder, SlotKind, Work, WorkerFailure};

pub(super) const COST_OF_A_PROPOSAL: Usage = Usage { tokens: 1000, usd: Some(1.0) };
const NODES: usize = 3;
/// Where slots or nodes differ, each scores this much worse than the one before.
const HANDICAP: f64 = 7.0;

pub(super) struct Adapters<'a> {
    world: &'a World,
    pub proposer: Proposer<'a>,
    pub repository: Repository,
    /// How many ideas have been handed out.
    pub turns: u64,
    benchmark: Benchmark,
    holdout: Benchmark,
    rng: Rng,
}

impl<'a> Adapters<'a> {
    pub fn new(world: &'a World, repository: Repository, turns: u64) -> Self {
        let benchmark = Benchmark::new(world, world.machine, "benchmark");
        let holdout = Benchmark::new(world, Machine::Exact, "holdout");
        let (proposer, rng) = (Proposer::new(world), world.chance("troubles", turns));
        Self { world, proposer, repository, turns, benchmark, holdout, rng }
    }

    pub fn propose(&mut self, assignment: &Assignment) -> Reply {
        let (troubles, luck) = (&self.world.troubles, self.rng.f64());
        let seconds = self.world.seconds_to_propose(self.turns, assignment.worker);
        if luck < troubles.limited_workers + troubles.failing_workers {
            let failure = if luck < troubles.limited_workers {
                WorkerFailure::Limited {
                    why: "429".into(),
                    retry_after: self.rng.bool().then_some(Duration::from_secs(90)),
                }
            } else {
                WorkerFailure::Failed("the worker exited with code 1".into())
            };
            return Reply { failure: Some(failure), seconds: seconds / 10.0, ..self.unchanged(assignment.start()) };
        }
        let program = if let Work::Repair { crashed, .. } = &assignment.work {
            let mut mended = self.repository.program(crashed).clone();
            mended.values_mut().for_each(|edit| edit.crashes = false);
            mended
        } else if let Some(winner) = &assignment.redoes {
            // It takes the place of a fresh idea.
            self.turns += 1;
            self.repository.redo(&winner.commit, assignment.start(), &self.proposer)
        } else {
            self.turns += 1;
            self.proposer.propose(self.repository.program(assignment.start()), self.turns - 1)
        };
        let is_new_design = family(&program) != family(self.repository.program(assignment.start()));
        let follow_up =
            (is_new_design || luck > 1.0 - troubles.empty_promises).then(|| "try the switches again".into());
        let files = TouchedFiles { changed: vec!["program".into()], ..TouchedFiles::default() };
        let change = Change { tree: self.repository.write_tree(program), files, ..Change::default() };
        let description = Some(format!("try idea {}", self.turns));
        Reply { description, follow_up, usage: COST_OF_A_PROPOSAL, seconds, change, ..Reply::default() }
    }

    /// The reply of a worker that left its worktree as it found it.
    pub fn unchanged(&mut self, parent: &CommitId) -> Reply {
        let tree = self.repository.write_tree(self.repository.program(parent).clone());
        Reply { change: Change { tree, ..Change::default() }, ..Reply::default() }
    }

    pub fn measure(&mut self, order: RunOrder, now: Millis) -> RunReport {
        let RunOrder { slot, id, purpose, commit, seed, node, garbled, .. } = order;
        let (place, rank) = match self.world.settings.slot_kind {
            SlotKind::Alike => (Place::Anywhere, 0),
            SlotKind::Distinct => (Place::Slot(slot), slot),
            SlotKind::Cluster => {
                let node = node.and_then(|name| name.parse().ok()).unwrap_or_else(|| self.rng.usize(..NODES));
                (Place::Node(node.to_string()), node)
            }
        };
        let (command, benchmark) = match purpose {
            Purpose::Checks => (Command::Checks, &mut self.holdout),
            Purpose::Holdout => (Command::Holdout, &mut self.holdout),
            _ => (Command::Benchmark, &mut self.benchmark),
        };
        let program: &Program = self.repository.program(&commit);
        let handicap = if command == Command::Benchmark { HANDICAP * rank as f64 } else { 0.0 };
        let value = benchmark.measure(program, self.proposer.true_gain(program) - handicap);
        let troubles = &self.world.troubles;
        let is_down = troubles.outages.iter().any(|(down, during)| *down == command && during.contains(&now));
        let is_flaky = !program.is_empty() && self.rng.f64() < troubles.flaky_runs;
        let fails = is_down || is_flaky || garbled || program.values().any(|edit| edit.crashes);
        let seconds = self.world.run_seconds * if fails { 0.1 } else { 0.9 + 0.2 * self.rng.f64() };
        let record = Measurement { id, purpose, commit, seed, place, at: now, seconds, ..Measurement::default() };
        let failure = fails.then(|| RunFailure::Crashed("the command exited with code 1".into()));
        let mut report = RunReport { record, failure, ..RunReport::default() };
        report.reading.metrics.insert(self.world.machine.metric().into(), value);
        report
    }
}
