//! The agents: who is at work, who waits out a limit, and who may start.

use std::collections::BTreeMap;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use super::assigning;
use super::budget::Budget;
use super::health::Health;
use crate::model::event::Event;
use crate::model::experiment::{ExperimentId, Millis, Phase, Reason, Verdict};
use crate::search::candidates::Submission;
use crate::search::decision::Decision;
use crate::search::protocol::{Reply, Work, WorkerFailure};
use crate::search::record::{Candidate, Record};
use crate::search::settings::{Schedule, Settings};
use crate::text;

/// The pauses for a limit that names no time.
const GUESSED_PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(5))
    .with_max_delay(Duration::from_secs(15 * 60))
    .without_max_times();
/// A limit is tried again within these times, however soon or late it says that it ends.
const SHORTEST_STATED_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_STATED_PAUSE: Duration = Duration::from_secs(3600);
/// Processes that share a login can trip over each other when they renew it. So an agent that has worked may fail to
/// sign in this often in a row.
const REFUSALS_FORGIVEN: usize = 3;

/// In a stream, an agent waits for its verdict for at most this share of the time that its last turn took.
const PATIENCE_FOR_A_VERDICT: f64 = 1.0 / 9.0;
/// While anyone's change is about to land, it waits up to this share instead. A turn on the code that the change replaces
/// often ends in a conflict.
const PATIENCE_FOR_A_KEEP: f64 = 1.0;

pub struct Agents {
    /// By the worker's number.
    seats: BTreeMap<usize, Seat>,
    /// By the worker's kind.
    health: BTreeMap<usize, Health>,
}

/// One agent, from one experiment to the next.
#[derive(Default)]
struct Seat {
    activity: Activity,
    /// How many times in a row it has met a limit.
    limits_met: usize,
    last_turn: Option<LastTurn>,
}

#[derive(Clone, Copy)]
struct LastTurn {
    id: ExperimentId,
    ended_at: Millis,
    seconds: f64,
}

#[derive(Default)]
enum Activity {
    #[default]
    Idle,
    Working(ExperimentId),
    /// It keeps what it left, for the record, in case the run ends before the limit does.
    Paused {
        id: ExperimentId,
        until: Millis,
        reply: Box<Reply>,
    },
}

impl Agents {
    pub fn new(settings: &Settings) -> Self {
        let agents = || settings.workers.iter().enumerate().filter(|(_, worker)| !worker.is_tuner);
        let of_kind = |kind| agents().filter(|(_, worker)| worker.kind == kind).count();
        Self {
            seats: agents().map(|(number, _)| (number, Seat::default())).collect(),
            health: agents().map(|(_, worker)| (worker.kind, Health::new(of_kind(worker.kind)))).collect(),
        }
    }

    /// Why no agent is left to work.
    pub fn breakdown(&self) -> Option<String> {
        let reasons: Vec<&str> = self.health.values().map(Health::why_left_out).collect::<Option<_>>()?;
        reasons.last().map(|&why| why.into())
    }

    pub fn are_at_work(&self) -> bool {
        self.seats.values().any(|seat| matches!(seat.activity, Activity::Working(_)))
    }

    /// When the next pause ends: that of an agent at a limit, or of a kind that keeps failing.
    pub fn wakes_at(&self, now: Millis) -> Option<Millis> {
        let limits = self.seats.values().filter_map(|seat| match seat.activity {
            Activity::Paused { until, .. } => Some(until),
            Activity::Idle | Activity::Working(_) => None,
        });
        limits.chain(self.health.values().map(Health::paused_until)).filter(|&until| until > now).min()
    }

    /// The idle agents of a stream that wait for a verdict before their next experiment, each with when it stops waiting.
    pub fn waiting_for_verdicts(&self, record: &Record, is_keep_near: bool) -> BTreeMap<usize, Millis> {
        if record.settings.schedule != Schedule::Stream {
            return BTreeMap::new();
        }
        let waits_until = |seat: &Seat| {
            let turn = seat.last_turn.filter(|_| seat.is_idle())?;
            let patience = if is_keep_near {
                PATIENCE_FOR_A_KEEP
            } else if record.candidate(turn.id).is_some() {
                PATIENCE_FOR_A_VERDICT
            } else {
                return None;
            };
            let until = turn.ended_at + (patience * turn.seconds * 1e3) as Millis;
            (record.now < until).then_some(until)
        };
        self.seats.iter().filter_map(|(&worker, seat)| Some((worker, waits_until(seat)?))).collect()
    }

    pub fn forget_closed_experiments(&mut self, record: &Record) {
        for seat in self.seats.values_mut() {
            if matches!(seat.activity, Activity::Paused { id, .. } if record.candidate(id).is_none()) {
                seat.activity = Activity::Idle;
            }
        }
    }

    pub fn is_free(&self, record: &Record, budget: &Budget, worker: usize) -> bool {
        let workers = &record.settings.workers;
        if !self.seats[&worker].is_idle() || !self.health[&workers[worker].kind].may_work(record.now) {
            return false;
        }
        // An agent writes its next change while its last is measured.
        let unscreened =
            record.candidates().filter(|other| other.launch.origin.worker() == Some(worker) && other.is_arriving());
        let paid_at_work = self.seats.iter().filter(|(other, seat)| workers[**other].is_paid && !seat.is_idle());
        let is_covered = !workers[worker].is_paid || budget.covers_another(record, paid_at_work.count() as u64);
        unscreened.count() <= 1 && is_covered
    }

    /// Each agent that is free takes the oldest experiment that waits for it: to be written, or to be mended.
    pub fn start_turns(&mut self, record: &Record, budget: &Budget) -> (Vec<Decision>, Vec<Submission>) {
        let mut decisions = Vec::new();
        let mut abandoned = Vec::new();
        for candidate in record.candidates().filter(|candidate| candidate.waits_for_author()) {
            let Some(worker) = candidate.launch.origin.author() else { continue };
            let Some(seat) = self.seats.get_mut(&worker) else { continue };
            let id = candidate.id();
            let is_left_out = self.health[&record.settings.workers[worker].kind].why_left_out().is_some();
            let may_spend = !is_left_out && budget.why_no_spending(record).is_none() && !budget.has_had_enough(record);
            seat.activity = match (std::mem::take(&mut seat.activity), &candidate.setback) {
                (Activity::Working(own), _) if own == id => Activity::Working(own),
                (Activity::Paused { id: own, reply, .. }, _) if own == id && !may_spend => {
                    let (decision, submission) =
                        give_up_turn(candidate, *reply, "the run ended while waiting out a limit");
                    decisions.push(decision);
                    abandoned.extend(submission);
                    Activity::Idle
                }
                (activity, Some(setback)) if !may_spend => {
                    decisions.push(Decision::conclude(id, setback.clone()));
                    activity
                }
                (Activity::Paused { id: own, until, reply }, _) if own != id || record.now < until => {
                    Activity::Paused { id: own, until, reply }
                }
                (Activity::Working(other), _) => Activity::Working(other),
                (Activity::Idle | Activity::Paused { .. }, _) => {
                    decisions.extend(take_turn(record, budget, candidate, worker));
                    Activity::Working(id)
                }
            };
        }
        (decisions, abandoned)
    }

    pub fn take_reply(
        &mut self,
        record: &Record,
        budget: &mut Budget,
        id: ExperimentId,
        reply: Reply,
    ) -> (Vec<Decision>, Option<Submission>) {
        let works_on_it = |seat: &Seat| matches!(seat.activity, Activity::Working(own) if own == id);
        let Some((&worker, seat)) = self.seats.iter_mut().find(|(_, seat)| works_on_it(seat)) else {
            return (Vec::new(), None);
        };
        seat.activity = Activity::Idle;
        let settings = &record.settings.workers[worker];
        let health = self.health.entry(settings.kind).or_insert_with(|| Health::new(1));
        let mut decisions = Vec::from_iter(Decision::pay(id, reply.usage));
        if reply.failure.is_none() {
            decisions.extend(budget.note_reply(record, settings, reply.usage));
        }
        let Some(candidate) = record.candidate(id) else { return (decisions, None) };
        let submission = match reply.failure.clone() {
            Some(WorkerFailure::Limited { why, retry_after }) => {
                decisions.extend(seat.pause(record.now, id, reply, &why, retry_after));
                None
            }
            Some(WorkerFailure::Unauthorized(why)) if health.has_worked() && seat.limits_met < REFUSALS_FORGIVEN => {
                decisions.extend(seat.pause(record.now, id, reply, &why, None));
                None
            }
            Some(WorkerFailure::Unauthorized(why)) => {
                let advice = "Check its key or login, then run again to resume";
                let why = format!("{} cannot sign in: {why}\n\n{advice}", settings.name);
                decisions.extend(health.leave_out(worker, why));
                let (decision, submission) = give_up_turn(candidate, reply, "the worker cannot sign in");
                decisions.push(decision);
                submission
            }
            None | Some(WorkerFailure::Failed(_) | WorkerFailure::OutOfTime(_)) => {
                seat.limits_met = 0;
                seat.last_turn = Some(LastTurn { id, ended_at: record.now, seconds: reply.seconds });
                let submission = Submission::new(id, reply);
                match (&candidate.setback, submission.complaint()) {
                    (Some(setback), Some(_)) => {
                        decisions.push(Decision::conclude(id, setback.clone()));
                        return (decisions, None);
                    }
                    (None, Some(why)) => decisions.extend(health.note_failure(worker, &why, record.now)),
                    (_, None) => health.note_success(),
                }
                Some(submission)
            }
        };
        (decisions, submission)
    }
}

impl Seat {
    fn is_idle(&self) -> bool {
        matches!(self.activity, Activity::Idle)
    }

    fn pause(
        &mut self,
        now: Millis,
        id: ExperimentId,
        reply: Reply,
        why: &str,
        stated: Option<Duration>,
    ) -> [Decision; 2] {
        let stated = stated.map(|stated| stated.clamp(SHORTEST_STATED_PAUSE, LONGEST_STATED_PAUSE));
        let pause = stated.or_else(|| GUESSED_PAUSES.build().nth(self.limits_met)).unwrap_or_default();
        self.limits_met += 1;
        self.activity = Activity::Paused { id, until: now + pause.as_millis() as Millis, reply: Box::new(reply) };
        let length = text::duration(pause.as_secs_f64());
        let note = format!("#{id} is paused for {length} by a rate or usage limit: {}", text::gist(why));
        [Decision::note(note), Decision::Enter(id, Phase::Paused)]
    }
}

fn take_turn(record: &Record, budget: &Budget, candidate: &Candidate, worker: usize) -> [Decision; 2] {
    let (phase, work) = match candidate.setback.clone().zip(candidate.proposal.clone()) {
        Some((setback, proposal)) => {
            let work = Work::Repair { commit: proposal.commit, description: proposal.description, setback };
            (Phase::Repairing, work)
        }
        None => (Phase::Proposing, Work::Invent),
    };
    let assignment = assigning::assignment(record, candidate, worker, work, budget.time_left(record));
    [Decision::Enter(candidate.id(), phase), assignment]
}

/// For a turn that the agent never got to take. A change that it was to mend keeps its verdict, and a new experiment
/// spends none of the budget.
fn give_up_turn(candidate: &Candidate, reply: Reply, what_happened: &str) -> (Decision, Option<Submission>) {
    let id = candidate.id();
    if let Some(setback) = &candidate.setback {
        return (Decision::conclude(id, setback.clone()), None);
    }
    let cause = reply.failure.as_ref().map_or("", WorkerFailure::why);
    let verdict = Verdict::new(Reason::Interrupted, format!("{what_happened}: {cause}"));
    let reply = Reply { description: Some(format!("never started: {what_happened}")), ..reply };
    (Event::Waived { id }.into(), Some(Submission::lost(id, reply, verdict)))
}
