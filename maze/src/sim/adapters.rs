//! Stands in for workers and runners: what each answers, and how many seconds later.

use std::time::Duration;

use fastrand::Rng;

use super::ideas::{Proposer, family, with_knob};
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
        if let Work::Write { files, description } = &assignment.work {
            let program = with_knob(self.repository.program(assignment.start()), &files[0].1);
            return Reply {
                description: Some(description.clone()),
                change: self.change_to(program),
                ..Reply::default()
            };
        }
        let troubles = &self.world.troubles;
        let luck = self.rng.f64();
        let seconds = self.world.seconds_to_propose(self.turns, assignment.worker);
        let is_broken = troubles.broken_kind == Some(self.world.settings.workers[assignment.worker].kind);
        if is_broken || luck < troubles.limited_workers + troubles.failing_workers {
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
        } else {
            self.turns += 1;
            self.proposer.propose(self.repository.program(assignment.start()), self.turns - 1)
        };
        let is_new_design = family(&program) != family(self.repository.program(assignment.start()));
        let follow_up =
            (is_new_design || luck > 1.0 - troubles.empty_promises).then(|| "try the switches again".into());
        let overruns = troubles.overrunning_workers > 0.0 && self.rng.f64() < troubles.overrunning_workers;
        Reply {
            description: Some(format!("try idea {}", self.turns)),
            follow_up,
            usage: COST_OF_A_PROPOSAL,
            seconds,
            failure: overruns.then(|| WorkerFailure::OutOfTime("the worker was stopped at its time limit".into())),
            change: self.change_to(program),
            ..Reply::default()
        }
    }

    fn change_to(&mut self, program: Program) -> Change {
        let files = TouchedFiles { changed: vec!["program".into()], ..TouchedFiles::default() };
        Change { tree: self.repository.write_tree(program), files, ..Change::default() }
    }

    /// The reply of a worker that left its worktree as it found it.
    pub fn unchanged(&mut self, parent: &CommitId) -> Reply {
        let tree = self.repository.write_tree(self.repository.program(parent).clone());
        Reply { change: Change { tree, ..Change::default() }, ..Reply::default() }
    }

    /// Takes the runs one after the other on one node, up to the first that fails.
    pub fn measure(&mut self, orders: Vec<RunOrder>, mut now: Millis) -> Vec<RunReport> {
        let mut reports: Vec<RunReport> = Vec::new();
        for order in orders {
            let order = match reports.last() {
                Some(RunReport { failure: Some(_), .. }) => break,
                Some(earlier) => order.at(&earlier.record.place),
                None => order,
            };
            let report = self.run(order, now);
            now += (report.record.seconds * 1e3) as Millis;
            reports.push(report);
        }
        reports
    }

    fn run(&mut self, order: RunOrder, now: Millis) -> RunReport {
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
        let scores_zero = is_down && troubles.outages_score_zero && command == Command::Benchmark;
        let value = if scores_zero { 0.0 } else { value };
        let fails = (is_down && !scores_zero) || is_flaky || garbled || program.values().any(|edit| edit.crashes);
        let seconds = self.world.run_seconds * if fails { 0.1 } else { 0.9 + 0.2 * self.rng.f64() };
        let record = Measurement { id, purpose, commit, seed, place, at: now, seconds, ..Measurement::default() };
        let failure = fails.then(|| RunFailure::Crashed("the command exited with code 1".into()));
        let mut report = RunReport { record, failure, ..RunReport::default() };
        report.reading.metrics.insert(self.world.machine.metric().into(), value);
        report
    }
}
