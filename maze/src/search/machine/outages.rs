//! Tells a broken machine from a broken idea. An idea is blamed only when the champion passes the same test.

use std::collections::BTreeMap;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use super::jobs::{Job, Test};
use crate::model::event::{Event, Outage};
use crate::model::experiment::{ExperimentId, Millis, SCRATCH_ID, Verdict, in_seconds};
use crate::model::measurement::Purpose;
use crate::model::scale::Value;
use crate::search::decision::Decision;
use crate::search::protocol::Hook;
use crate::search::record::Record;
use crate::search::settings::SlotKind;
use crate::text;

const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_factor(1.5)
    .with_max_delay(Duration::from_secs(120))
    .without_max_times();
/// How long an outage is waited out.
const PATIENCE: Millis = 4 * 3_600_000;
/// A score can pass for that of a dead scorer only if it is further from the champion's than this share of that, and
/// than this many standard deviations.
const FAR_SHARE: f64 = 0.5;
const FAR_SDS: f64 = 6.0;

#[derive(Default)]
pub struct Outages {
    /// By the first of the slots that share a fate: all of them, unless each has hardware of its own.
    down: BTreeMap<usize, Wait>,
    /// When the champion last failed. A run that was under way then proves nothing by failing.
    champion_failed_at: Option<Millis>,
    /// Candidates that have been forgiven one failure.
    forgiven: Vec<ExperimentId>,
    /// The latest score that was far from the champion's, and whose code got it.
    last_far_score: Option<(Value, ExperimentId)>,
    /// What the benchmark gives for any code, while its scorer is down.
    dead_score: Option<Value>,
    outage: Option<Outage>,
}

struct Wait {
    /// The test that the champion fails.
    purpose: Purpose,
    tries: usize,
    next_try: Millis,
}

impl Outages {
    pub fn is_down(&self, record: &Record, slot: usize) -> bool {
        self.down.contains_key(&first_with_same_fate(record, slot))
    }

    pub fn is_all_down(&self, record: &Record) -> bool {
        !self.down.is_empty() && (0..record.slots()).all(|slot| self.is_down(record, slot))
    }

    /// Present once the champion has failed twice in a row, and no slot is left to measure in.
    pub fn outage(&self) -> Option<&Outage> {
        self.outage.as_ref()
    }

    pub fn wakes_at(&self, now: Millis) -> Option<Millis> {
        self.down.values().map(|wait| wait.next_try).filter(|&at| at > now).min()
    }

    pub fn test_of_recovery(&self, record: &Record, slot: usize) -> Option<Job> {
        let wait = self.down.get(&slot).filter(|wait| record.now >= wait.next_try)?;
        Some(Job::new(SCRATCH_ID, Test::Recovery(wait.purpose)))
    }

    pub fn has_champion_failed_since(&self, time: Millis) -> bool {
        self.champion_failed_at.is_some_and(|at| at >= time)
    }

    /// Whether a candidate gets another try at the run that it failed after `seconds`, although the champion has passed.
    /// A blip too short for the champion to meet must not cost a winner, nor a proposal that cost more than a repeat.
    pub fn forgives(&mut self, record: &Record, id: ExperimentId, seconds: f64) -> bool {
        let Some(candidate) = record.candidate(id) else { return true };
        let proposal_seconds = record.run().pace.proposal_seconds(&candidate.launch.proposer);
        let is_forgiven = (candidate.screen.is_some() || seconds < proposal_seconds) && !self.forgiven.contains(&id);
        // A repair is a new change, with a clean record.
        self.forgiven.retain(|&other| other != id && record.candidate(other).is_some());
        self.forgiven.extend(is_forgiven.then_some(id));
        is_forgiven
    }

    /// A scorer that counts failed calls as wrong answers gives all code the same score, which is far from the usual one.
    /// That is mostly zero, and otherwise shows when the code of two experiments gets it.
    pub fn looks_dead(&mut self, record: &Record, id: ExperimentId, score: Value) -> bool {
        let champion = record.champion().sample.value;
        let distance = (score.0 - champion.0).abs();
        let is_far =
            distance > FAR_SHARE * champion.0.abs() && distance > FAR_SDS * record.segment().run_sd_at(champion);
        // A timing may truly change that much with the machine.
        if !is_far || record.segment().scale.by_ratio {
            return false;
        }
        let last = self.last_far_score.replace((score, id));
        score.0 == 0.0 || last.is_some_and(|(last_score, other)| last_score == score && other != id)
    }

    pub fn is_dead_score(&self, score: Value) -> bool {
        self.dead_score == Some(score)
    }

    /// The champion has got the same dead score as a candidate.
    pub fn champion_scored_dead(&mut self, record: &Record, slot: usize, dead_score: Value) {
        self.dead_score = Some(dead_score);
        self.champion_failed(record, slot, Purpose::Reference);
    }

    pub fn champion_failed(&mut self, record: &Record, slot: usize, purpose: Purpose) {
        self.champion_failed_at = Some(record.now);
        let first = Wait { purpose, tries: 0, next_try: record.now + pause(0) };
        self.down.entry(first_with_same_fate(record, slot)).or_insert(first);
    }

    /// Takes the result of a test of recovery.
    pub fn tried_again(
        &mut self,
        record: &Record,
        slot: usize,
        purpose: Purpose,
        result: Result<Value, Verdict>,
    ) -> Vec<Decision> {
        let why = match result {
            Ok(score) if purpose == Purpose::Reference && self.is_dead_score(score) => {
                format!(
                    "the benchmark gives {score} for any code, and gave {} for the champion",
                    record.champion().sample.value
                )
            }
            Ok(_) => return self.recover(record, slot),
            Err(failure) => fit_for_workers(SCRATCH_ID, purpose, failure).why,
        };
        self.champion_failed_at = Some(record.now);
        let Some(wait) = self.down.get_mut(&slot) else { return Vec::new() };
        wait.tries += 1;
        wait.next_try = record.now + pause(wait.tries);
        let is_first_try = wait.tries == 1;
        if self.outage.is_none() && self.is_all_down(record) {
            self.announce(record, why)
        } else if self.outage.is_none() && is_first_try {
            vec![Decision::warn(format!(
                "slot {slot} is left out until the champion works there again: {}",
                text::gist(&why)
            ))]
        } else {
            Vec::new()
        }
    }

    fn announce(&mut self, record: &Record, why: String) -> Vec<Decision> {
        let message = format!(
            "the champion fails too, so the machine is at fault and no idea is blamed. \
             No worker starts until it works again, for up to {}. Cause: {}",
            text::duration(in_seconds(PATIENCE)),
            text::gist(&why)
        );
        let (outage, decisions) = begin_outage(record, why, message);
        self.outage = Some(outage);
        decisions
    }

    fn recover(&mut self, record: &Record, slot: usize) -> Vec<Decision> {
        self.down.remove(&slot);
        self.dead_score.take_if(|_| self.down.is_empty());
        let Some(outage) = self.outage.take() else { return Vec::new() };
        self.down.values_mut().for_each(|wait| wait.next_try = record.now);
        let length = text::duration(in_seconds(record.now - outage.since));
        let message = format!("The champion works again after {length}, and the search goes on");
        let note = Decision::note(&message);
        vec![Event::OutageEnded { at: record.now }.into(), note, Decision::hook(Hook::Wait, record.champion(), message)]
    }
}

/// An outage that begins now, with the decisions that record it and give the user `message`.
pub fn begin_outage(record: &Record, why: String, message: String) -> (Outage, Vec<Decision>) {
    let outage = Outage { why, since: record.now, gives_up_at: record.now + PATIENCE };
    let hook = Decision::hook(Hook::Wait, record.champion(), format!("Waiting: {message}"));
    let decisions = vec![Event::OutageBegan(outage.clone()).into(), Decision::warn(message), hook];
    (outage, decisions)
}

/// How long to wait after this many tries have failed.
pub fn pause(tries: usize) -> Millis {
    PAUSES.build().nth(tries).unwrap_or_default().as_millis() as Millis
}

fn first_with_same_fate(record: &Record, slot: usize) -> usize {
    if record.settings.slot_kind == SlotKind::Distinct { slot } else { 0 }
}

/// A candidate can print anything to the holdout's output, and verdicts and outages are shown to workers.
pub fn fit_for_workers(id: ExperimentId, purpose: Purpose, failure: Verdict) -> Verdict {
    if purpose != Purpose::Holdout {
        return failure;
    }
    let command = if id == SCRATCH_ID { "maze verify".into() } else { format!("maze verify {id}") };
    Verdict::new(failure.reason, format!("the holdout gave no result. Its output is withheld; `{command}` shows it"))
}
