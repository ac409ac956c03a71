//! Runs the tests that the rest of the search asks for, and answers only with what the machine is not to blame for.

mod baseline;
mod blind_benchmark;
mod guarded_metrics;
mod interference;
mod jobs;
mod outages;
mod results;
mod screening;
mod sharing;
mod slots;
mod verifying;

pub use baseline::Baseline;
pub use guarded_metrics::check_guarded_metrics;
pub use jobs::{Checked, Job, Outcome, Probed, Reading, Test};
pub use outages::{begin_outage, pause};
pub use results::unsteady_output;
pub use sharing::{Alone, SharingTrial};
pub use verifying::Verifying;

use super::decision::Decision;
use super::record::Record;
use super::settings::SlotKind;
use crate::model::event::Outage;
use crate::model::experiment::{ExperimentId, Millis, Phase, SCRATCH_ID};
use blind_benchmark::BlindBenchmark;
use outages::Outages;
use screening::Screening;
use slots::Slots;

pub struct Machine {
    slots: Slots,
    screening: Screening,
    outages: Outages,
    blind_benchmark: BlindBenchmark,
}

impl Machine {
    pub fn new(record: &Record, has_fresh_baseline: bool) -> Self {
        let mut screening = Screening::default();
        if has_fresh_baseline {
            screening.note_champion_run(&record.segment().start.place);
        }
        Self {
            slots: Slots::new(record),
            screening,
            outages: Outages::default(),
            blind_benchmark: BlindBenchmark::default(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.slots.running().next().is_none()
    }

    pub fn can_measure(&self, record: &Record) -> bool {
        !self.outages.is_all_down(record)
    }

    pub fn is_down(&self, record: &Record, slot: usize) -> bool {
        self.outages.is_down(record, slot)
    }

    pub fn outage(&self) -> Option<&Outage> {
        self.outages.outage()
    }

    pub fn wakes_at(&self, now: Millis) -> Option<Millis> {
        self.outages.wakes_at(now)
    }

    /// Why measuring further would be a waste.
    pub fn breakdown(&self, record: &Record) -> Option<String> {
        self.blind_benchmark.breakdown(record)
    }

    /// The first slot comes last, to leave it for pairs.
    pub fn free_slots(&self) -> Vec<usize> {
        self.slots.free().rev().collect()
    }

    /// Where slots differ, all that decides a keep runs in one of them, so that the values on the branch compare.
    pub fn may_decide(&self, record: &Record, slot: usize) -> bool {
        record.settings.slot_kind == SlotKind::Alike || (0..slot).all(|earlier| self.is_down(record, earlier))
    }

    pub fn is_measuring(&self, id: ExperimentId) -> bool {
        self.screening.holds(id) || self.slots.running().any(|job| job.id == id)
    }

    pub fn is_profiling(&self) -> bool {
        self.slots.running().any(|job| matches!(job.test, Test::Profile))
    }

    /// `None` while a failure of the candidate is being looked into.
    pub fn pairs_under_way(&self, id: ExperimentId) -> Option<usize> {
        let own = || self.slots.running().filter(move |job| job.id == id);
        own().all(|job| matches!(job.test, Test::Pair { .. })).then(|| own().count())
    }

    /// Another try of the champion in a slot that is down, if one is due.
    pub fn test_of_recovery(&self, record: &Record, slot: usize) -> Option<Job> {
        self.outages.test_of_recovery(record, slot)
    }

    /// A run that a screening run waits to be compared with, if `slot` can take it.
    pub fn next_reference_run(&self, record: &Record, slot: usize) -> Option<Job> {
        self.screening.next_reference_run(record, &self.slots, slot)
    }

    pub fn test_of_blindness(&self, record: &Record) -> Option<Job> {
        let is_under_way = self.slots.running().any(|job| matches!(job.test, Test::Garbled));
        (self.blind_benchmark.is_test_due(record) && !is_under_way).then(|| Job::new(SCRATCH_ID, Test::Garbled))
    }

    pub fn compare_screening_runs(&mut self, record: &Record) -> Vec<Decision> {
        self.screening.compare(record)
    }

    pub fn start(&mut self, record: &Record, slot: usize, job: Job) -> Vec<Decision> {
        let phase = matches!(job.test, Test::Pair { .. }).then_some(Decision::Enter(job.id, Phase::Confirming));
        phase.into_iter().chain([self.slots.start(record, slot, job)]).collect()
    }
}
