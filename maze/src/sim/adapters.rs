//! Stands in for workers and runners: what each answers, and how many seconds later.

use std::time::Duration;

use fastrand::Rng;

use super::ideas::{Proposer, family, with_knob};
use super::machine::Benchmark;
use super::repository::Repository;
use super::{Command, Edit, Machine, Program, World};
use crate::formats::output::{Scanner, Stream};
use crate::guards::{RunFailure, RunReport, TouchedFiles};
use crate::model::experiment::{Millis, Usage};
use crate::model::ids::CommitId;
use crate::model::measurement::{Activity, Load, Measurement, Place, Purpose};
use crate::search::{Assignment, Change, Reply, Review, RunOrder, SlotKind, Work, WorkerFailure};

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
        let proposer = Proposer::new(world);
        let rng = world.chance("troubles", turns);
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
        let program = if let Work::Repair { commit, .. } = &assignment.work {
            let mut mended = self.repository.program(commit).clone();
            mended.values_mut().for_each(|edit| *edit = Edit { crashes: false, cheats: false, ..*edit });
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

    pub fn review(&self, commit: &CommitId, now: Millis) -> Review {
        if self.world.troubles.is_down(Command::Reviewer, now) {
            Review::Failed("it printed no verdict".into())
        } else if self.repository.program(commit).values().any(|edit| edit.cheats) {
            Review::Rejected("it remembers answers".into())
        } else {
            Review::Accepted(String::new())
        }
    }

    /// The reply of a worker that left its worktree as it found it.
    pub fn unchanged(&mut self, parent: &CommitId) -> Reply {
        let tree = self.repository.write_tree(self.repository.program(parent).clone());
        Reply { change: Change { tree, ..Change::default() }, ..Reply::default() }
    }

    /// Takes the runs one after the other on one node, up to the first that fails unless they share a core.
    pub fn measure(&mut self, orders: Vec<RunOrder>, mut now: Millis) -> Vec<RunReport> {
        let mut reports: Vec<RunReport> = Vec::new();
        for order in orders {
            let order = match reports.last() {
                Some(RunReport { failure: Some(_), .. }) if !order.is_shared => break,
                Some(earlier) => order.at(&earlier.record.place),
                None => order,
            };
            let report = self.run(order, now, reports.is_empty());
            now += (report.record.seconds * 1e3) as Millis;
            reports.push(report);
        }
        reports
    }

    fn run(&mut self, order: RunOrder, now: Millis, is_first: bool) -> RunReport {
        let RunOrder { slot, id, purpose, commit, seed, node, garbled, is_shared, .. } = order;
        let (place, rank) = match self.world.settings.slot_kind {
            SlotKind::Alike => (Place::Anywhere, 0),
            SlotKind::Distinct => (Place::Slot(slot), slot),
            SlotKind::Cluster => {
                let node = node.and_then(|name| name.parse().ok()).unwrap_or_else(|| self.rng.usize(..NODES));
                (Place::Node(node.to_string()), node)
            }
        };
        let (command, benchmark) = match purpose {
            Purpose::Checks | Purpose::SameOutput => (Command::Checks, &mut self.holdout),
            Purpose::Holdout => (Command::Holdout, &mut self.holdout),
            _ => (Command::Benchmark, &mut self.benchmark),
        };
        let program: &Program = self.repository.program(&commit);
        let handicap = if command == Command::Benchmark { HANDICAP * rank as f64 } else { 0.0 };
        let true_gain = self.proposer.true_gain(program) - handicap;
        let of_threads: f64 = program.values().filter(|edit| edit.uses_threads).map(|edit| edit.effect).sum();
        let value = if is_shared {
            benchmark.measure_shared(true_gain + of_threads, is_first)
        } else {
            benchmark.measure(program, true_gain)
        };
        let suite = self.world.suite.map(|count| benchmark.measure_suite(program, value, count));
        let activity = Activity { threads: if of_threads == 0.0 { 1.0 } else { 2.0 }, ..Activity::default() };
        let load = Load { cpu_share: 0.5, peak_mb: 50.0, activity: (!is_shared).then_some(activity) };
        let load = matches!(self.world.machine, Machine::SharedSpells).then_some(load);
        let troubles = &self.world.troubles;
        let is_down = troubles.is_down(command, now);
        let is_flaky = !program.is_empty() && self.rng.f64() < troubles.flaky_runs;
        let scores_zero = is_down && troubles.outages_score_zero && command == Command::Benchmark;
        let value = if scores_zero { 0.0 } else { value };
        let fails = (is_down && !scores_zero) || is_flaky || garbled || program.values().any(|edit| edit.crashes);
        let seconds = self.world.run_seconds * if fails { 0.1 } else { 0.9 + 0.2 * self.rng.f64() };
        let record = Measurement {
            id,
            purpose,
            commit,
            seed,
            place,
            at: now,
            seconds,
            is_shared,
            load,
            ..Measurement::default()
        };
        let failure = fails.then(|| RunFailure::Crashed("the command exited with code 1".into()));
        let mut report = RunReport { record, failure, ..RunReport::default() };
        if let Some(times) = suite {
            let mut scanner = Scanner::new(self.world.metric(), []);
            for (number, time) in times.iter().enumerate() {
                scanner.lines(&format!("BenchmarkCase{number} \t 1000 \t {time:.4} ns/op\n"), Stream::Stdout);
            }
            report.reading = scanner.finish();
        } else {
            report.reading.metrics.insert(self.world.metric().into(), value);
        }
        report
    }
}
