//! Finds a benchmark that measures the user's checkout instead of the worktree that it runs in.

use super::ledger::Ledger;
use super::slots::{Job, Role, Slots};
use crate::guards::{self, BLIND};
use crate::model::experiment::SCRATCH_ID;
use crate::model::measurement::{Purpose, Sample};

/// With only ties so far, a blind benchmark gets a warning after this many, and stops the run after that many.
const TIES_BEFORE_WARNING: usize = 3;
const TIES_BEFORE_STOPPING: usize = 12;

#[derive(Default)]
pub struct Blindness {
    /// Whether the benchmark ignores the editable files. Checked only after several identical scores.
    is_blind: Option<bool>,
}

impl Blindness {
    pub fn next_job(&self, ledger: &Ledger, slots: &Slots) -> Option<Job> {
        let is_due = self.is_blind.is_none() && unbroken_ties(ledger) >= TIES_BEFORE_WARNING;
        let job = || Job { role: Role::Garbled, ..Job::new(SCRATCH_ID, Purpose::Screen, &ledger.champion().commit) };
        (is_due && !slots.running().any(|job| matches!(job.role, Role::Garbled))).then(job)
    }

    /// `sample` is what the benchmark gave with every editable file broken.
    pub fn measured(&mut self, ledger: &mut Ledger, sample: Option<&Sample>) {
        let value = ledger.champion().sample.value;
        let is_blind = guards::is_blind(value, ledger.segment().run_sd_at(value), sample);
        self.is_blind = Some(is_blind);
        if is_blind {
            ledger.warn(format!("every candidate scored exactly as the baseline did, and {BLIND}"));
        }
    }

    /// Why the night would be wasted, if it went on.
    pub fn breakdown(&self, ledger: &Ledger) -> Option<String> {
        let ties = unbroken_ties(ledger);
        (self.is_blind == Some(true) && ties >= TIES_BEFORE_STOPPING).then(|| {
            format!("{ties} candidates scored exactly as the baseline did, and {BLIND}. Check with `maze doctor`")
        })
    }
}

/// How many candidates scored exactly as the baseline did, provided that all of them have.
fn unbroken_ties(ledger: &Ledger) -> usize {
    let segment = ledger.segment();
    if segment.screened_as_baseline == segment.screened { segment.screened } else { 0 }
}
