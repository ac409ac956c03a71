//! Tells a broken machine from a broken idea. An idea is blamed only when the champion passes the same test.

use std::collections::BTreeMap;

use super::ledger::Ledger;
use super::protocol::Hook;
use super::settings::SlotKind;
use super::slots::{Job, Role, Suspect};
use crate::model::event::{Event, Outage};
use crate::model::experiment::{ExperimentId, Millis, SCRATCH_ID, Verdict, in_seconds};
use crate::model::measurement::Purpose;
use crate::text;

const FIRST_PAUSE: Millis = 500;
const LONGEST_PAUSE: Millis = 120_000;
const PATIENCE: Millis = 4 * 3_600_000;

#[derive(Default)]
pub struct Faults {
    /// By the first of the slots that share a fate: all of them, unless each has hardware of its own.
    down: BTreeMap<usize, Wait>,
    /// When the champion last failed. A run that was under way then proves nothing by failing.
    champion_failed_at: Option<Millis>,
    /// Candidates that have been forgiven one failure.
    forgiven: Vec<ExperimentId>,
    outage: Option<Outage>,
}

struct Wait {
    /// The test that the champion fails.
    purpose: Purpose,
    next_try: Millis,
    pause: Millis,
}

impl Faults {
    pub fn is_down(&self, ledger: &Ledger, slot: usize) -> bool {
        self.down.contains_key(&first_with_same_fate(ledger, slot))
    }

    pub fn is_all_down(&self, ledger: &Ledger) -> bool {
        !self.down.is_empty() && (0..ledger.slots()).all(|slot| self.is_down(ledger, slot))
    }

    /// Present once the champion has failed twice in a row, and no slot is left to measure in.
    pub fn outage(&self) -> Option<&Outage> {
        self.outage.as_ref()
    }

    pub fn wakes_at(&self, now: Millis) -> Option<Millis> {
        self.down.values().map(|wait| wait.next_try).filter(|&at| at > now).min()
    }

    /// Another try of the champion in a slot that is down, if one is due.
    pub fn next_job(&self, ledger: &Ledger, slot: usize) -> Option<Job> {
        let wait = self.down.get(&slot).filter(|wait| ledger.now >= wait.next_try)?;
        Some(control(ledger, wait.purpose, None))
    }

    /// Takes a run that failed. Returns the champion's run of the same test, if that is needed to place the blame.
    pub fn run_failed(&mut self, ledger: &mut Ledger, slot: usize, job: Job, failure: Verdict) -> Option<Job> {
        // A candidate can print anything to the holdout's output, and verdicts and outages are shown to workers.
        let verdict = if job.purpose == Purpose::Holdout { withheld(job.id, &failure) } else { failure };
        let is_of_champion =
            matches!(job.role, Role::Control(_)) || matches!(job.purpose, Purpose::Champion | Purpose::Reference);
        if is_of_champion {
            self.champion_failed(ledger, slot, &job, &verdict.why);
            return None;
        }
        let seconds = in_seconds(ledger.now - job.started_at);
        let suspect = Suspect { id: job.id, purpose: job.purpose, verdict, started_at: job.started_at, seconds };
        let needs_control = ledger.candidate(job.id).is_some() && !self.is_down(ledger, slot);
        needs_control.then(|| control(ledger, job.purpose, Some(suspect)))
    }

    /// Takes a control that passed. Returns its suspect, if that is now to blame. Otherwise its run is simply taken again.
    pub fn control_passed(&mut self, ledger: &mut Ledger, slot: usize, suspect: Option<Suspect>) -> Option<Suspect> {
        let Some(suspect) = suspect else {
            self.recover(ledger, slot);
            return None;
        };
        let candidate = ledger.candidate(suspect.id)?;
        if self.champion_failed_at.is_some_and(|at| at >= suspect.started_at) {
            return None;
        }
        // A blip too short for the champion to meet must not cost a winner, nor a proposal that cost more than a repeat.
        let proposal_seconds = ledger.run().pace.proposal_seconds(&candidate.launch.proposer);
        let is_worth_a_repeat = candidate.screen.is_some() || suspect.seconds < proposal_seconds;
        self.forgiven.retain(|&id| ledger.candidate(id).is_some());
        if is_worth_a_repeat && !self.forgiven.contains(&suspect.id) {
            self.forgiven.push(suspect.id);
            return None;
        }
        // A repair is a new change, with a clean record.
        self.forgiven.retain(|&id| id != suspect.id);
        Some(suspect)
    }

    fn champion_failed(&mut self, ledger: &mut Ledger, slot: usize, job: &Job, why: &str) {
        self.champion_failed_at = Some(ledger.now);
        let first = Wait { purpose: job.purpose, next_try: ledger.now + FIRST_PAUSE, pause: FIRST_PAUSE };
        let wait = self.down.entry(first_with_same_fate(ledger, slot)).or_insert(first);
        if !matches!(job.role, Role::Control(None)) {
            return;
        }
        let is_second_failure = wait.pause == FIRST_PAUSE;
        wait.pause = (wait.pause * 3 / 2).min(LONGEST_PAUSE);
        wait.next_try = ledger.now + wait.pause;
        if self.outage.is_none() && self.is_all_down(ledger) {
            self.announce(ledger, why);
        } else if is_second_failure && self.outage.is_none() {
            ledger.warn(format!("slot {slot} is left out until the champion works there again: {}", text::gist(why)));
        }
    }

    fn announce(&mut self, ledger: &mut Ledger, why: &str) {
        let outage = Outage { why: why.into(), since: ledger.now, gives_up_at: ledger.now + PATIENCE };
        let message = format!(
            "the champion fails too, so the machine is at fault and no idea is blamed. \
             No worker starts until it works again, for up to {}. Cause: {}",
            text::duration(in_seconds(PATIENCE)),
            text::gist(why)
        );
        ledger.record(Event::OutageBegan(outage.clone()));
        ledger.warn(&message);
        ledger.call_hook(Hook::Wait, format!("Waiting: {message}"));
        self.outage = Some(outage);
    }

    fn recover(&mut self, ledger: &mut Ledger, slot: usize) {
        self.down.remove(&slot);
        if let Some(outage) = self.outage.take() {
            let length = text::duration(in_seconds(ledger.now - outage.since));
            let message = format!("The champion works again after {length}, and the search goes on");
            ledger.record(Event::OutageEnded { at: ledger.now });
            ledger.note(&message);
            ledger.call_hook(Hook::Wait, message);
            self.down.values_mut().for_each(|wait| wait.next_try = ledger.now);
        }
    }
}

fn first_with_same_fate(ledger: &Ledger, slot: usize) -> usize {
    if ledger.settings.slot_kind == SlotKind::Distinct { slot } else { 0 }
}

fn control(ledger: &Ledger, failed: Purpose, suspect: Option<Suspect>) -> Job {
    let purpose = if matches!(failed, Purpose::Checks | Purpose::Holdout) { failed } else { Purpose::Reference };
    let id = suspect.as_ref().map_or(SCRATCH_ID, |suspect| suspect.id);
    Job { role: Role::Control(suspect), ..Job::new(id, purpose, &ledger.champion().commit) }
}

fn withheld(id: ExperimentId, failure: &Verdict) -> Verdict {
    let command = if id == SCRATCH_ID { "maze verify".into() } else { format!("maze verify {id}") };
    Verdict::new(failure.reason, format!("the holdout gave no result. Its output is withheld; `{command}` shows it"))
}
