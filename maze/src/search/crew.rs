//! The workers: who is busy, who waits out a limit, who has a crash to repair, and who may start.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::assigning::Assigning;
use super::branching;
use super::budget::Budget;
use super::health::{Health, Remedy};
use super::intake::Submission;
use super::ledger::Ledger;
use super::probing;
use super::protocol::{Assignment, Colleague, Effect, LineBriefing, Reply, Work, WorkerFailure};
use super::settings::Schedule;
use crate::model::event::Event;
use crate::model::experiment::{ExperimentId, Millis, Phase, Reason, Usage, Verdict, in_seconds};
use crate::model::metric::share;
use crate::text;

/// Pauses for a limit that names no time start here and double.
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_GUESSED_PAUSE: Duration = Duration::from_secs(15 * 60);
/// A limit is tried again within these times, however soon or late it says that it ends.
const STATED_PAUSE: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3600)];

/// How often in a row a kind of worker that has worked may fail to sign in.
const REFUSALS_FORGIVEN: u32 = 3;

#[derive(Default)]
pub struct Crew {
    seats: Vec<Seat>,
    /// By kind of worker.
    health: BTreeMap<String, Health>,
    /// Why the run must end, once what is under way has finished.
    breakdown: Option<String>,
}

#[derive(Default)]
struct Seat {
    activity: Activity,
    /// Its changes that crashed, each with the verdict that stands unless it is repaired.
    to_repair: VecDeque<(ExperimentId, Verdict)>,
    /// How many times in a row it has met a limit.
    limits_met: u32,
}

#[derive(Default)]
enum Activity {
    #[default]
    Idle,
    Proposing(ExperimentId),
    Repairing(ExperimentId, Verdict),
    /// It keeps what it left, for the record, in case the run ends before the limit does.
    Paused {
        id: ExperimentId,
        until: Millis,
        reply: Box<Reply>,
    },
}

impl Crew {
    pub fn new(workers: usize) -> Self {
        Self { seats: (0..workers).map(|_| Seat::default()).collect(), ..Self::default() }
    }

    pub fn breakdown(&self) -> Option<&str> {
        self.breakdown.as_deref()
    }

    pub fn is_working(&self) -> bool {
        self.seats.iter().any(|seat| matches!(seat.activity, Activity::Proposing(_) | Activity::Repairing(..)))
    }

    /// When a pause next ends.
    pub fn wakes_at(&self, now: Millis) -> Option<Millis> {
        let limits = self.seats.iter().filter_map(|seat| match seat.activity {
            Activity::Paused { until, .. } => Some(until),
            _ => None,
        });
        limits.chain(self.health.values().map(Health::paused_until)).filter(|&until| until > now).min()
    }

    /// Gives a crashed change back to its worker, once. Otherwise the crash is its verdict.
    pub fn repair_or_conclude(&mut self, ledger: &mut Ledger, id: ExperimentId, crash: Verdict) {
        let Some(candidate) = ledger.candidate(id) else { return };
        let is_first_crash = candidate.proposal.as_ref().is_some_and(|proposal| !proposal.repaired);
        let can_be_mended = is_first_crash && matches!(crash.reason, Reason::Failed | Reason::NoMetric);
        // After a restart with other settings, the seat may be gone or belong to another kind of worker.
        let repairs = |&worker: &usize| {
            ledger.settings.workers.get(worker).is_some_and(|now| now.repairs && now.name == candidate.launch.proposer)
        };
        match candidate.launch.worker.filter(repairs).filter(|_| can_be_mended) {
            Some(worker) => {
                ledger.enter(id, Phase::Repairing);
                self.seats[worker].to_repair.push_back((id, crash));
            }
            None => ledger.conclude(id, crash),
        }
    }

    /// Starts the repairs that are due and ends the pauses that are over. Returns the experiments that can wait no longer.
    pub fn go_on(&mut self, ledger: &mut Ledger, budget: &Budget) -> Vec<Submission> {
        let is_due = |seat: &Seat| !seat.to_repair.is_empty() || matches!(seat.activity, Activity::Paused { .. });
        if !self.seats.iter().any(is_due) {
            return Vec::new();
        }
        let may_spend =
            self.breakdown.is_none() && budget.why_no_spending(ledger).is_none() && !budget.has_had_enough(ledger);
        let mut abandoned = Vec::new();
        for (worker, seat) in self.seats.iter_mut().enumerate() {
            if !may_spend {
                seat.to_repair.drain(..).for_each(|(id, crash)| ledger.conclude(id, crash));
            }
            seat.activity = match std::mem::take(&mut seat.activity) {
                Activity::Paused { id, reply, .. } if !may_spend => {
                    abandoned.push(never_started(ledger, id, *reply, "the run ended while waiting out a limit"));
                    Activity::Idle
                }
                Activity::Paused { id, until, .. } if ledger.now >= until => {
                    ledger.enter(id, Phase::Proposing);
                    assign(ledger, id, worker, Work::Invent);
                    Activity::Proposing(id)
                }
                Activity::Idle => seat.start_repair(ledger, worker),
                unchanged => unchanged,
            };
        }
        abandoned
    }

    /// Sets every worker to work that may start now. `urgent_contenders` are about to change the champion.
    pub fn launch(
        &mut self,
        ledger: &mut Ledger,
        assigning: &mut Assigning,
        budget: &Budget,
        urgent_contenders: usize,
    ) {
        if self.breakdown.is_some() || assigning.awaits_knobs(ledger) {
            return;
        }
        let batch_is_open =
            urgent_contenders > 0 || ledger.candidates().any(|it| it.is_arriving() && ledger.is_in_batch(it));
        for worker in 0..self.seats.len() {
            // In a stream, workers wait only rather than pay for changes to a champion that will be replaced several times.
            let is_held_up = if ledger.settings.works_in_batches(Some(worker)) {
                batch_is_open
            } else {
                urgent_contenders > self.seats.len()
            };
            // A tuner that runs free leaves the slots to whatever else needs them.
            let gives_way = ledger.settings.schedule == Schedule::Batch && urgent_contenders > 0;
            if !is_held_up
                && !gives_way
                && self.is_free(ledger, budget, worker)
                && budget.why_spent(ledger).is_none()
                && let Some((id, work)) = assigning.launch(ledger, worker)
            {
                assign(ledger, id, worker, work);
                self.seats[worker].activity = Activity::Proposing(id);
            }
        }
    }

    fn is_free(&self, ledger: &Ledger, budget: &Budget, worker: usize) -> bool {
        let workers = &ledger.settings.workers;
        let is_idle = |seat: &Seat| matches!(seat.activity, Activity::Idle);
        if !is_idle(&self.seats[worker]) {
            return false;
        }
        let is_resting =
            self.health.get(&workers[worker].name).is_some_and(|health| health.paused_until() > ledger.now);
        let unscreened = ledger.candidates().filter(|other| other.launch.worker == Some(worker) && other.is_arriving());
        // An agent writes its next change while its last is measured. A tuner does better for knowing the result.
        let may_be_ahead_by = usize::from(!workers[worker].is_tuner);
        let paid_at_work = workers.iter().zip(&self.seats).filter(|(other, seat)| other.is_paid && !is_idle(seat));
        let is_covered = !workers[worker].is_paid || budget.covers_another(ledger, paid_at_work.count() as u64);
        !is_resting && unscreened.count() <= may_be_ahead_by && is_covered
    }

    pub fn seat_of(&self, id: ExperimentId) -> Option<usize> {
        let works_on_it =
            |seat: &Seat| matches!(seat.activity, Activity::Proposing(own) | Activity::Repairing(own, _) if own == id);
        self.seats.iter().position(works_on_it)
    }

    /// Frees the seat, and returns what there is to commit.
    pub fn take_reply(
        &mut self,
        ledger: &mut Ledger,
        worker: usize,
        id: ExperimentId,
        reply: Reply,
    ) -> Option<Submission> {
        if reply.usage != Usage::default() {
            ledger.record(Event::Spent { id, usage: reply.usage });
        }
        if let Activity::Repairing(_, crash) = std::mem::take(&mut self.seats[worker].activity) {
            if reply.failure.is_none() && !reply.change.files.changed.is_empty() {
                return Some(Submission { repairs: Some(crash), ..Submission::new(id, reply) });
            }
            ledger.conclude(id, crash);
            return None;
        }
        let has_worked = self.health.get(&ledger.settings.workers[worker].name).is_some_and(Health::has_worked);
        match reply.failure.clone() {
            Some(WorkerFailure::Limited { why, retry_after }) => {
                self.seats[worker].pause(ledger, id, reply, &why, retry_after);
                None
            }
            // Processes that share a login can trip over each other when they renew it.
            Some(WorkerFailure::Unauthorized(why))
                if has_worked && self.seats[worker].limits_met < REFUSALS_FORGIVEN =>
            {
                self.seats[worker].pause(ledger, id, reply, &why, None);
                None
            }
            Some(WorkerFailure::Unauthorized(why)) => {
                let name = &ledger.settings.workers[worker].name;
                self.breakdown =
                    Some(format!("{name} cannot sign in: {why}\n\nCheck its key or login, then run again to resume"));
                Some(never_started(ledger, id, reply, "the worker cannot sign in"))
            }
            Some(WorkerFailure::Failed(why)) => {
                self.note_outcome(ledger, worker, Some(&why));
                Some(Submission {
                    failure: Some(Verdict::new(Reason::WorkerFailed, why)),
                    ..Submission::new(id, reply)
                })
            }
            None => {
                let words = reply.last_words.as_deref().unwrap_or("nothing");
                let files = &reply.change.files;
                let did_nothing = files.changed.is_empty() && files.oversized.is_empty();
                let complaint =
                    did_nothing.then(|| format!("the worker changed no file that `edit` matches, and said: {words}"));
                self.note_outcome(ledger, worker, complaint.as_deref());
                Some(Submission::new(id, reply))
            }
        }
    }

    fn note_outcome(&mut self, ledger: &mut Ledger, worker: usize, failure: Option<&str>) {
        self.seats[worker].limits_met = 0;
        let name = &ledger.settings.workers[worker].name;
        let alike = ledger.settings.workers.iter().filter(|other| other.name == *name).count();
        let health = self.health.entry(name.clone()).or_default();
        match failure.map(|why| health.note_failure(why, alike, ledger.now)) {
            None => health.note_success(),
            Some(Remedy::Nothing) => {}
            Some(Remedy::Pause(millis)) => {
                let pause = text::duration(in_seconds(millis));
                ledger.warn(format!("workers keep failing or changing nothing; waiting {pause} before the next try"));
            }
            Some(Remedy::GiveUp(why)) => self.breakdown = Some(why),
        }
    }
}

impl Seat {
    fn start_repair(&mut self, ledger: &mut Ledger, worker: usize) -> Activity {
        let Some((id, crash)) = self.to_repair.pop_front() else { return Activity::Idle };
        let Some(proposal) = ledger.candidate(id).and_then(|candidate| candidate.proposal.clone()) else {
            return Activity::Idle;
        };
        let work =
            Work::Repair { crashed: proposal.commit, description: proposal.description, error: crash.why.clone() };
        assign(ledger, id, worker, work);
        Activity::Repairing(id, crash)
    }

    fn pause(&mut self, ledger: &mut Ledger, id: ExperimentId, reply: Reply, why: &str, stated: Option<Duration>) {
        let guessed = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.limits_met)).min(LONGEST_GUESSED_PAUSE);
        let pause = stated.map_or(guessed, |stated| stated.clamp(STATED_PAUSE[0], STATED_PAUSE[1]));
        let (length, cause) = (text::duration(pause.as_secs_f64()), text::gist(why));
        ledger.note(format!("#{id} is paused for {length} by a rate or usage limit: {cause}"));
        ledger.enter(id, Phase::Paused);
        self.limits_met += 1;
        self.activity =
            Activity::Paused { id, until: ledger.now + pause.as_millis() as Millis, reply: Box::new(reply) };
    }
}

fn assign(ledger: &mut Ledger, id: ExperimentId, worker: usize, work: Work) {
    let Some(candidate) = ledger.candidate(id) else { return };
    let colleagues = ledger.candidates().filter(|other| other.id() != id).map(|other| Colleague {
        category: other.launch.category.clone(),
        description: other.proposal.as_ref().map(|proposal| proposal.description.clone()),
    });
    let assignment = Assignment {
        id,
        worker,
        parent: candidate.parent_commit.clone(),
        category: candidate.launch.category.clone(),
        idea: candidate.launch.idea.clone(),
        colleagues: colleagues.collect(),
        digest: ledger.digest().clone(),
        work,
        line: candidate.line.as_ref().map(|line| {
            let champion = ledger.champion().sample.value;
            let gap = share(branching::gap_in_units(ledger.segment(), line, champion), champion.0);
            LineBriefing { plan: line.plan.clone(), steps: line.steps.clone(), gap }
        }),
        redoes: candidate.redoes.clone(),
        probes: probing::allowance(ledger, worker),
        outputs: ledger.segment().start.outputs.clone(),
    };
    ledger.request(Effect::Propose(Box::new(assignment)));
}

/// The worker never got to try, so the experiment spends none of the budget.
fn never_started(ledger: &mut Ledger, id: ExperimentId, reply: Reply, what_happened: &str) -> Submission {
    ledger.record(Event::Waived { id });
    let cause = reply.failure.as_ref().map_or("", WorkerFailure::why);
    let failure = Some(Verdict::new(Reason::Interrupted, format!("{what_happened}: {cause}")));
    Submission {
        failure,
        ..Submission::new(id, Reply { description: Some(format!("never started: {what_happened}")), ..reply })
    }
}
