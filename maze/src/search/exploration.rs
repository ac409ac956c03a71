//! The search proper, between a baseline and the end. It passes work between the workers, the candidates and the machine.

use super::candidates::{Candidates, Moment, Probes, SecondChances, Submission};
use super::decision::Decision;
use super::machine::{Job, Machine, Outcome, Test};
use super::protocol::{Effect, Ending, Input, Reply};
use super::record::Record;
use super::settings::{Mode, Schedule};
use super::workers::{Budget, Workers};
use crate::model::event::{Event, Launch, Retry};
use crate::model::experiment::{ExperimentId, Millis, in_seconds};
use crate::model::origin::{OWN_CHANGE, Origin};
use crate::text;

const NOTHING_LEFT: &str = "the tuner has tried every configuration";

pub struct Exploration {
    workers: Workers,
    candidates: Candidates,
    second_chances: SecondChances,
    probes: Probes,
    machine: Machine,
    timer: Option<Millis>,
}

/// What an exploration needs of the search around it.
pub enum Course {
    /// Carry these out, and ask again.
    Decided(Vec<Decision>),
    Wait,
    /// Nothing is under way, and nothing more will start.
    End(Ending),
    /// What is under way must be cancelled.
    Abort(Ending),
}

impl Exploration {
    pub fn new(record: &Record) -> Self {
        Self {
            workers: Workers::new(record),
            candidates: Candidates::default(),
            second_chances: SecondChances::default(),
            probes: Probes::default(),
            machine: Machine::new(record, false),
            timer: None,
        }
    }

    /// Takes up the candidates that a crash left, and starts on what the user asked for.
    pub fn begin(&mut self, record: &Record, has_fresh_baseline: bool) -> Vec<Decision> {
        self.machine = Machine::new(record, has_fresh_baseline);
        self.workers.forget_closed_experiments(record);
        self.second_chances = SecondChances::default();
        let (candidates, mut decisions) = Candidates::resume(record);
        self.candidates = candidates;
        match &record.settings.mode {
            Mode::Run | Mode::Baseline => {}
            Mode::Retry(retry) => decisions.push(self.second_chances.retry(record, retry.clone())),
            Mode::Try { description, category } => {
                decisions.extend(take_own_change(record, description, category.clone()))
            }
        }
        decisions
    }

    /// Passes an input to the part that waits for it. The error is how the run must end at once.
    pub fn take(&mut self, record: &Record, budget: &mut Budget, input: Input) -> Result<Vec<Decision>, Ending> {
        let mut decisions = Vec::new();
        match input {
            Input::Proposed { id, reply } => decisions = self.take_reply(record, budget, id, *reply),
            Input::Committed { id, commit } => decisions = self.candidates.committed(record, id, commit),
            Input::Measured { slot, reports } => {
                let (of_machine, outcome) = self.machine.measured(record, slot, reports);
                decisions = of_machine;
                decisions.extend(match outcome {
                    Some((id, Outcome::Probed(result))) => vec![self.probes.answer(record, id, result)],
                    Some((_, Outcome::UnsteadyOutput(why))) => return Err(Ending::Failed(why)),
                    Some((id, outcome)) => self.candidates.measured(record, id, outcome),
                    None => Vec::new(),
                });
            }
            Input::Combined(found) => match found.contender {
                Some(id) => decisions = self.candidates.stacked(record, id, found),
                None => {
                    if let Some((launch, submission)) = self.second_chances.combined(record, found) {
                        decisions.push(Decision::Launch(launch));
                        self.candidates.submit(submission);
                    }
                }
            },
            Input::Reviewed { id, review, usage } => decisions = self.candidates.reviewed(record, id, review, usage),
            Input::DataChecked { fingerprint, brings_back } => {
                decisions = self.candidates.data_checked(record, fingerprint, brings_back)?;
            }
            Input::KnobsRead { commit, space } => self.workers.tuner.set_knobs(commit, space),
            Input::BacklogRead(ideas) => self.workers.backlog.set(record, ideas),
            Input::ProbeRequested(request) => decisions.extend(self.probes.request(record, request)),
            Input::Planned(reply) => decisions = self.workers.planner.answered(record, reply),
            Input::RetryRequested(retry) => decisions = queue_retry(record, retry),
            Input::TimerFired => self.timer = None,
            Input::Started(_)
            | Input::BranchTouched
            | Input::BranchMoved(_)
            | Input::StopRequested
            | Input::Aborted(_)
            | Input::Halted => {}
        }
        Ok(decisions)
    }

    fn take_reply(&mut self, record: &Record, budget: &mut Budget, id: ExperimentId, reply: Reply) -> Vec<Decision> {
        if let Mode::Try { description, .. } = &record.settings.mode {
            self.candidates.submit(Submission::new(id, Reply { description: Some(description.clone()), ..reply }));
            return Vec::new();
        }
        let (decisions, submission) = self.workers.take_reply(record, budget, id, reply);
        if let Some(submission) = submission {
            self.candidates.submit(submission);
        }
        decisions
    }

    /// For when nothing more will be started.
    pub fn drain(&mut self, record: &Record) -> Vec<Decision> {
        let mut decisions = self.probes.refuse_waiting(record);
        decisions.extend(self.candidates.commit_submissions(record));
        decisions
    }

    /// Whether no answer is awaited.
    pub fn is_idle(&self) -> bool {
        self.workers.is_idle() && self.candidates.is_idle() && self.second_chances.is_idle() && self.machine.is_idle()
    }

    /// Asks each part in turn, and returns the first decisions. The others are asked once the record shows those.
    pub fn decide(&mut self, record: &Record, budget: &Budget, may_land: bool) -> Course {
        if let Some(ending) = self.why_not_wait(record, budget) {
            return Course::Abort(ending);
        }
        let in_a_hurry = budget.why_in_a_hurry(record).is_some();
        let why_spent = budget.why_spent(record);
        let machines_breakdown = || self.machine.breakdown(record).filter(|_| why_spent.is_none());
        let breakdown = self.workers.breakdown().or_else(machines_breakdown);
        let explores = matches!(record.settings.mode, Mode::Run) && breakdown.is_none();
        let has_more_to_launch = explores && why_spent.is_none();
        let can_launch =
            self.machine.can_measure(record) && self.candidates.review_outage().is_none() && !awaits_profile(record);
        // A pause, an outage or a profile ends by itself, and then more may be launched.
        let may_launch_later = has_more_to_launch && (self.workers_wake_at(record).is_some() || !can_launch);
        let is_drained = record.candidates().next().is_none() && !may_launch_later && self.workers.is_idle();

        let mut decisions = self.machine.compare_screening_runs(record);
        if decisions.is_empty() {
            decisions = self.candidates.decide(record, &self.machine, may_land, in_a_hurry);
        }
        if decisions.is_empty() {
            let (of_workers, abandoned) = self.workers.start_turns(record, budget);
            abandoned.into_iter().for_each(|submission| self.candidates.submit(submission));
            decisions = of_workers;
        }
        if decisions.is_empty() && has_more_to_launch && can_launch {
            decisions = self.workers.launch(record, budget, self.candidates.is_keep_near());
        }
        if decisions.is_empty() && explores && !budget.has_had_enough(record) {
            let moment = if is_drained { Moment::LastChance } else { Moment::MidRun };
            decisions.extend(self.second_chances.decide(record, moment));
        }
        if decisions.is_empty() {
            decisions = self.fill_slots(record, has_more_to_launch);
        }
        if decisions.is_empty() && is_drained && self.is_idle() {
            let stopped = || Ending::Stopped(why_spent.unwrap_or(NOTHING_LEFT.into()));
            return Course::End(breakdown.map_or_else(stopped, Ending::Failed));
        }
        if decisions.is_empty() {
            decisions.extend(self.set_timer(record, budget));
        }
        if decisions.is_empty() { Course::Wait } else { Course::Decided(decisions) }
    }

    fn fill_slots(&mut self, record: &Record, has_more_to_launch: bool) -> Vec<Decision> {
        let mut decisions = Vec::new();
        if self.machine.outage().is_some() {
            decisions = self.probes.refuse_waiting(record);
        }
        for slot in self.machine.free_slots() {
            if let Some(job) = self.next_job(record, slot, has_more_to_launch) {
                decisions.extend(self.machine.start(record, slot, job));
            }
        }
        decisions
    }

    /// What someone waits for goes first, and then what is nearest to a verdict.
    fn next_job(&mut self, record: &Record, slot: usize, has_more_to_launch: bool) -> Option<Job> {
        let machine = &self.machine;
        if machine.is_down(record, slot) {
            return machine.test_of_recovery(record, slot);
        }
        let may_decide = machine.may_decide(record, slot);
        let towards_verdict = |only_if_urgent| {
            may_decide.then(|| self.candidates.next_deciding_job(record, machine, only_if_urgent)).flatten()
        };
        // A champion that is about to be replaced is not profiled.
        let profile = || {
            let is_due = has_more_to_launch && record.needs_profile() && !self.candidates.is_keep_near();
            (is_due && !machine.is_profiling()).then(|| Job::new(record.champion().id, Test::Profile))
        };
        self.probes
            .next_job()
            .or_else(|| machine.next_reference_run(record, slot))
            .or_else(|| towards_verdict(true))
            .or_else(profile)
            .or_else(|| machine.test_of_blindness(record))
            .or_else(|| self.candidates.next_screening(record, machine))
            .or_else(|| towards_verdict(false))
    }

    /// How the run ends, if it is waiting out an outage and can wait no longer.
    fn why_not_wait(&self, record: &Record, budget: &Budget) -> Option<Ending> {
        let of_machine = self.machine.outage().map(|outage| ("the champion could not be measured", outage));
        let of_reviewer = self.candidates.review_outage().map(|outage| ("the reviewer gave no verdict", outage));
        let (what, outage) = of_machine.or(of_reviewer)?;
        if budget.has_had_enough(record) {
            return budget.why_spent(record).map(Ending::Stopped);
        }
        let length = text::duration(in_seconds(record.now - outage.since));
        // Each further question to the reviewer is paid for.
        let cannot_pay = of_machine.is_none() && budget.why_no_spending(record).is_some();
        (budget.why_in_a_hurry(record).is_some() || cannot_pay || record.now >= outage.gives_up_at).then(|| {
            Ending::Failed(format!(
                "{what} for {length}: {}\n\nSomething outside the repository is at fault. \
                 Fix it, then run again: the finished proposals are kept, and are judged then",
                outage.why
            ))
        })
    }

    fn workers_wake_at(&self, record: &Record) -> Option<Millis> {
        self.workers.wakes_at(record, self.candidates.is_keep_near())
    }

    fn set_timer(&mut self, record: &Record, budget: &Budget) -> Option<Decision> {
        let now = record.now;
        let deadline = budget.deadline(record).filter(|&at| at > now);
        let wakes = [self.workers_wake_at(record), self.machine.wakes_at(now), self.candidates.wakes_at(now), deadline];
        let at = wakes.into_iter().flatten().min().filter(|&at| self.timer != Some(at))?;
        self.timer = Some(at);
        Some(Effect::SetTimer { at }.into())
    }
}

/// Launches the user's own files as a change to the champion.
fn take_own_change(record: &Record, description: &str, category: Option<String>) -> [Decision; 2] {
    let champion = record.champion();
    let launch = Launch {
        parent: champion.id,
        category: category.unwrap_or_else(|| record.settings.categories.label(description).category),
        origin: Origin::Own,
        proposer: OWN_CHANGE.into(),
        ..Launch::default()
    };
    let outputs = record.segment().start.outputs.clone();
    let read_files = Effect::TakeOwnChange { id: record.next_id(), parent: champion.commit.clone(), outputs };
    [Decision::Launch(launch), read_files.into()]
}

/// Whether the next briefs would lack a profile that is coming. A stream waits only for its first.
fn awaits_profile(record: &Record) -> bool {
    let may_wait = record.settings.schedule == Schedule::Batch || record.segment().profiled.is_none();
    may_wait && record.needs_profile()
}

fn queue_retry(record: &Record, retry: Retry) -> Vec<Decision> {
    let taken = Effect::ForgetRetryRequest { id: retry.id };
    vec![Event::RetryQueued { run: record.settings.run.clone(), retry }.into(), taken.into()]
}
