//! Finds out whether runs of the benchmark disturb each other, through a file, a port or a lock.
//!
//! The baseline runs beside a copy of itself, which shows a clash that makes one fail. It then runs beside a garbled
//! copy, whose score is different, which shows runs that print each other's score.

use super::ledger::Ledger;
use super::settings::SlotKind;
use super::slots::{Job, Role, Slots};
use crate::guards;
use crate::model::experiment::{SCRATCH_ID, Verdict};
use crate::model::ids::CommitId;
use crate::model::measurement::{Purpose, Sample};
use crate::model::scale::Value;

/// Taking turns is slow, so a value counts as disturbed only this many standard deviations from the usual one.
const DISTURBED_SDS: f64 = 12.0;
/// Nor does less than this share of the value count. A count of instructions moves a little with the worktree's path.
const DISTURBED_SHARE: f64 = 1e-4;

#[derive(Default)]
pub struct Crowding {
    next: Round,
    /// The garbled copy gave the baseline's own score. That is a disturbance only if it does not do so alone.
    is_suspicious: bool,
    /// What was seen, if runs do disturb each other.
    pub disturbance: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Round {
    #[default]
    BesideItself,
    BesideGarbled,
    GarbledAlone,
    Done,
}

impl Crowding {
    /// Starts the next round, once the slots are idle. Returns whether there was one.
    pub fn start_round(&mut self, ledger: &mut Ledger, slots: &mut Slots, commit: &CommitId, is_timing: bool) -> bool {
        // Timings always disturb each other, so there the runs that decide are taken alone anyway.
        let applies = slots.count() > 1 && ledger.settings.slot_kind != SlotKind::Cluster && !is_timing;
        let (roles, next) = match self.next {
            _ if !applies || self.disturbance.is_some() => return false,
            Round::BesideItself => (vec![Role::Plain, Role::Plain], Round::BesideGarbled),
            Round::BesideGarbled => (vec![Role::Plain, Role::Garbled], Round::GarbledAlone),
            Round::GarbledAlone if self.is_suspicious => (vec![Role::Garbled], Round::Done),
            Round::GarbledAlone | Round::Done => return false,
        };
        self.next = next;
        for (slot, role) in roles.into_iter().enumerate() {
            slots.start(ledger, slot, Job { role, ..Job::new(SCRATCH_ID, Purpose::Screen, commit) });
        }
        true
    }

    /// Alone, the baseline gives `usual` in the first slot, give or take `run_sd`. Another slot may have other hardware.
    pub fn measured(&mut self, slot: usize, job: &Job, result: Result<Sample, Verdict>, usual: Value, run_sd: f64) {
        let is_garbled = matches!(job.role, Role::Garbled);
        let is_as_usual = guards::is_blind(usual, run_sd, result.as_ref().ok());
        let seen = match result {
            _ if is_garbled && self.next == Round::Done => {
                (!is_as_usual).then(|| "a broken copy printed the baseline's score".into())
            }
            _ if is_garbled => {
                self.is_suspicious = is_as_usual;
                None
            }
            Err(failure) => Some(failure.gist()),
            Ok(sample) => {
                let tolerance = (DISTURBED_SDS * run_sd).max(DISTURBED_SHARE * usual.0.abs());
                let is_off = slot == 0 && (sample.value.0 - usual.0).abs() > tolerance;
                is_off.then(|| format!("the baseline gave {}, and {usual} alone", sample.value))
            }
        };
        self.disturbance = self.disturbance.take().or(seen);
    }
}
