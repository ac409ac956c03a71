//! The slots that measurements run in, and the job that each is on.

use super::freshness;
use super::ledger::Ledger;
use super::protocol::{Effect, RunOrder};
use super::settings::Rebuild;
use crate::model::experiment::{ExperimentId, Millis, SCRATCH_ID, Verdict};
use crate::model::ids::CommitId;
use crate::model::measurement::{Place, Purpose, Sample};

pub struct Slots {
    jobs: Vec<Option<Job>>,
}

/// One run, and what the search will make of it.
pub struct Job {
    /// The candidate that waits for it.
    pub id: ExperimentId,
    pub purpose: Purpose,
    pub commit: CommitId,
    pub role: Role,
    /// By default, a new one.
    pub seed: Option<u32>,
    /// Where it should run, if that is up to a cluster.
    pub place: Place,
    pub started_at: Millis,
}

pub enum Role {
    /// Its purpose says it all.
    Plain,
    /// The first run of a pair, after which `other` runs in the same slot.
    FirstOfPair {
        champion_id: ExperimentId,
        other: CommitId,
    },
    SecondOfPair {
        champion_id: ExperimentId,
        first: Sample,
    },
    /// The champion takes a test that has just failed, to show whether the machine or the suspect is at fault.
    Control(Option<Suspect>),
    /// The champion takes the checks that a winner has both failed and passed.
    Witness,
    /// Every editable file is replaced with garbage, to see whether the benchmark notices.
    Garbled,
}

/// A run of a candidate that failed.
pub struct Suspect {
    pub id: ExperimentId,
    pub purpose: Purpose,
    pub verdict: Verdict,
    pub started_at: Millis,
    pub seconds: f64,
}

impl Job {
    pub fn new(id: ExperimentId, purpose: Purpose, commit: &CommitId) -> Self {
        let (commit, place) = (commit.clone(), Place::Anywhere);
        Self { id, purpose, commit, role: Role::Plain, seed: None, place, started_at: 0 }
    }
}

impl Slots {
    pub fn new(count: usize) -> Self {
        Self { jobs: (0..count).map(|_| None).collect() }
    }

    pub fn count(&self) -> usize {
        self.jobs.len()
    }

    pub fn is_free(&self, slot: usize) -> bool {
        self.jobs[slot].is_none()
    }

    pub fn are_idle(&self) -> bool {
        self.running().next().is_none()
    }

    pub fn running(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().flatten()
    }

    pub fn running_for(&self, id: ExperimentId) -> impl Iterator<Item = &Job> {
        self.running().filter(move |job| job.id == id)
    }

    pub fn is_measuring(&self, id: ExperimentId) -> bool {
        self.running_for(id).next().is_some()
    }

    pub fn start(&mut self, ledger: &mut Ledger, slot: usize, job: Job) {
        let seed = job.seed.unwrap_or_else(|| ledger.new_seed());
        let is_unconfirmed = job.purpose == Purpose::Screen && !ledger.settings.promotion.confirm;
        // The champion's checks and holdout would read as the candidate's own, if they were recorded under its id.
        let is_anonymous = matches!(job.role, Role::Control(_) | Role::Witness) && job.purpose != Purpose::Reference;
        let garbled = matches!(job.role, Role::Garbled);
        // A baseline takes its id only once all its runs have succeeded.
        let is_calibrating = job.id == ledger.progress().next_id;
        ledger.request(Effect::Measure(RunOrder {
            slot,
            id: if is_anonymous || garbled { SCRATCH_ID } else { job.id },
            purpose: job.purpose,
            commit: job.commit.clone(),
            seed,
            node: if let Place::Node(node) = &job.place { Some(node.clone()) } else { None },
            watches: is_unconfirmed || matches!(job.purpose, Purpose::Baseline | Purpose::Confirm),
            lists_outputs: is_calibrating,
            garbled,
            is_fresh: match job.purpose {
                Purpose::Confirm | Purpose::Champion | Purpose::Checks | Purpose::Holdout => {
                    freshness::rebuilds_for(ledger, job.id)
                }
                Purpose::Verify => ledger.settings.promotion.rebuild != Rebuild::Never,
                _ => false,
            },
            warms_up: job.purpose != Purpose::Baseline && ledger.segment().start.warms_up,
        }));
        self.jobs[slot] = Some(Job { seed: Some(seed), started_at: ledger.now, ..job });
    }

    /// Frees a slot, and returns the job that it was on.
    pub fn finish(&mut self, slot: usize) -> Option<Job> {
        self.jobs.get_mut(slot)?.take()
    }
}
