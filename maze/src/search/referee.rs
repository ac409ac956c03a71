//! Takes admitted changes to their verdicts. It hands out the slots, and passes each result to the part that asked for it.

use super::blindness::Blindness;
use super::conclusion::Conclusion;
use super::confirming::{self, Confirming};
use super::fairness;
use super::faults::Faults;
use super::judging;
use super::landing::Landing;
use super::ledger::Ledger;
use super::probing::Probing;
use super::protocol::Combination;
use super::screening::Screening;
use super::settings::{Schedule, SlotKind};
use super::slots::{Job, Role, Slots, Suspect};
use crate::guards::RunReport;
use crate::model::event::{Event, Outage};
use crate::model::experiment::{ExperimentId, Millis, SCRATCH_ID, Verdict};
use crate::model::ids::CommitId;
use crate::model::measurement::{Place, Purpose, Sample};

pub struct Referee {
    slots: Slots,
    screening: Screening,
    confirming: Confirming,
    landing: Option<Landing>,
    faults: Faults,
    blindness: Blindness,
    pub probing: Probing,
    /// Whether workers are yet to be briefed, and so the champion is worth profiling.
    pub has_briefs_to_come: bool,
}

impl Referee {
    pub fn new(slots: usize) -> Self {
        Self {
            slots: Slots::new(slots),
            screening: Screening::default(),
            confirming: Confirming::default(),
            landing: None,
            faults: Faults::default(),
            blindness: Blindness::default(),
            probing: Probing::default(),
            has_briefs_to_come: false,
        }
    }

    /// The baseline has just been measured in `place`, so screening runs there need no further run of it.
    pub fn note_baseline(&mut self, place: &Place) {
        self.screening.note_champion_run(place, place);
    }

    /// Whether no answer is awaited.
    pub fn is_idle(&self) -> bool {
        self.slots.are_idle() && !self.confirming.is_stacking() && self.landing.is_none()
    }

    pub fn can_measure(&self, ledger: &Ledger) -> bool {
        !self.faults.is_all_down(ledger)
    }

    pub fn outage(&self) -> Option<&Outage> {
        self.faults.outage()
    }

    pub fn wakes_at(&self, now: Millis) -> Option<Millis> {
        self.faults.wakes_at(now)
    }

    /// How many contenders are about to be decided, and so may change the champion.
    pub fn urgent_contenders(&self) -> usize {
        self.confirming.urgent_contenders()
    }

    /// Whether the next briefs would lack a profile that is coming. A stream waits only for its first.
    pub fn awaits_profile(&self, ledger: &Ledger) -> bool {
        let may_wait = ledger.settings.schedule == Schedule::Batch || ledger.segment().profiled.is_none();
        may_wait && needs_profile(ledger)
    }

    /// A champion that is about to be replaced is not profiled.
    fn next_profile(&self, ledger: &Ledger) -> Option<Job> {
        let is_under_way = self.slots.running().any(|job| job.purpose == Purpose::Profile);
        let is_due = self.has_briefs_to_come && needs_profile(ledger) && self.urgent_contenders() == 0 && !is_under_way;
        is_due.then(|| Job::new(ledger.champion().id, Purpose::Profile, &ledger.champion().commit))
    }

    /// Why measuring further would be a waste.
    pub fn breakdown(&self, ledger: &Ledger) -> Option<String> {
        self.blindness.breakdown(ledger)
    }

    /// Gives every verdict that is due. A winner starts to land only if `may_land`.
    pub fn decide(&mut self, ledger: &mut Ledger, may_land: bool, in_a_hurry: bool) {
        self.landing.take_if(|landing| ledger.candidate(landing.id()).is_none());
        self.screening.compare(ledger);
        self.confirming.review(ledger, &self.slots, self.landing.as_ref().map(Landing::id), in_a_hurry);
        if self.landing.is_none() && may_land {
            self.landing = self.confirming.next_winner(ledger, in_a_hurry).map(|winner| Landing::begin(ledger, winner));
        }
    }

    pub fn fill_slots(&mut self, ledger: &mut Ledger) {
        if self.outage().is_some() {
            self.probing.refuse_waiting(ledger);
        }
        // Where slots differ, all that decides a keep runs in one of them, so that the values on the branch compare.
        let home = (0..self.slots.count()).find(|&slot| !self.faults.is_down(ledger, slot));
        let are_alike = ledger.settings.slot_kind == SlotKind::Alike;
        // The first slot is filled last, to leave it for pairs.
        for slot in (0..self.slots.count()).rev() {
            if self.slots.is_free(slot)
                && let Some(job) = self.next_job(ledger, slot, are_alike || Some(slot) == home)
            {
                self.slots.start(ledger, slot, job);
            }
        }
    }

    /// What is nearest to a verdict goes first.
    fn next_job(&mut self, ledger: &mut Ledger, slot: usize, may_decide: bool) -> Option<Job> {
        if self.faults.is_down(ledger, slot) {
            return self.faults.next_job(ledger, slot);
        }
        // A worker that is paid by the minute waits for it.
        if let Some(probe) = self.probing.next_job() {
            return Some(probe);
        }
        let may_pair = may_decide && self.landing.is_none();
        let next_pair = |ledger: &mut Ledger, only_if_urgent| {
            if may_pair { self.confirming.next_pair(ledger, &self.slots, only_if_urgent) } else { None }
        };
        (self.landing.as_ref().filter(|_| may_decide).and_then(|landing| landing.next_job(ledger, &self.slots)))
            .or_else(|| self.screening.next_reference(ledger, &self.slots, slot))
            .or_else(|| next_pair(ledger, true))
            .or_else(|| self.next_profile(ledger))
            .or_else(|| self.blindness.next_job(ledger, &self.slots))
            .or_else(|| self.screening.next_screen(ledger, &self.slots))
            .or_else(|| next_pair(ledger, false))
    }

    /// Returns a candidate that crashed in its screening run through its own fault. Its worker may be able to mend that.
    pub fn measured(
        &mut self,
        ledger: &mut Ledger,
        slot: usize,
        mut report: RunReport,
    ) -> Option<(ExperimentId, Verdict)> {
        let job = self.slots.finish(slot)?;
        let segment = ledger.segment();
        let result = report.read(&segment.metric().name, &mut segment.start.usual.clone());
        let of_candidate = result.as_ref().ok().filter(|_| matches!(job.purpose, Purpose::Screen | Purpose::Confirm));
        let refusal = of_candidate.and_then(|sample| fairness::refusal_of_run(ledger, &report, sample));
        let place = report.record.place.clone();
        match (job.purpose, &result) {
            (Purpose::Probe, _) => self.probing.measured(ledger, &report, result.clone()),
            (Purpose::Profile, Err(failure)) => {
                ledger.warn(format!("benchmark.profile gave no profile of #{}: {}", job.id, failure.gist()))
            }
            _ => {}
        }
        if report.record.id != SCRATCH_ID {
            ledger.record(Event::Measured(report.record));
        }
        if result.is_ok() && matches!(job.purpose, Purpose::Champion | Purpose::Reference) {
            self.screening.note_champion_run(&job.place, &place);
        }
        if let Some(landing) = self.landing.as_mut().filter(|_| job.purpose == Purpose::Checks) {
            match (&job.role, &result) {
                (Role::Control(_) | Role::Witness, _) => landing.champion_checked(ledger, result.is_ok()),
                (_, Err(failure)) => landing.checks_failed(failure.clone()),
                (_, Ok(_)) => {}
            }
        }
        let follow_up = match (result, job.role) {
            (_, Role::Witness) => None,
            _ if matches!(job.purpose, Purpose::Probe | Purpose::Profile) => None,
            (result, Role::Garbled) => {
                self.blindness.measured(ledger, result.as_ref().ok());
                None
            }
            (Err(failure), role) => {
                let control = self.faults.run_failed(ledger, slot, Job { role, ..job }, failure);
                if self.faults.is_down(ledger, slot) {
                    self.screening.forget(&Place::Slot(slot));
                }
                control
            }
            (Ok(_), Role::Control(suspect)) => {
                let culprit = self.faults.control_passed(ledger, slot, suspect)?;
                return self.blame(ledger, culprit);
            }
            (Ok(sample), role) => match refusal {
                Some(verdict) => {
                    ledger.conclude(job.id, Conclusion { sample: Some(sample), ..verdict.into() });
                    None
                }
                None => self.accept(ledger, Job { role, ..job }, sample, place),
            },
        };
        if let Some(job) = follow_up {
            self.slots.start(ledger, slot, job);
        }
        None
    }

    /// Returns the job that must follow in the same slot, if one must.
    fn accept(&mut self, ledger: &mut Ledger, job: Job, sample: Sample, place: Place) -> Option<Job> {
        let landing = self.landing.as_mut().filter(|landing| landing.id() == job.id);
        match (job.purpose, landing) {
            (Purpose::Screen, _) => self.screening.note_screen(job.id, sample, place),
            // The test has stopped for a winner, so pairs that were still under way do not count.
            (Purpose::Confirm | Purpose::Champion, None) => {
                return confirming::continue_pair(ledger, job, sample, place);
            }
            (Purpose::Checks, Some(landing)) => landing.checks_passed(ledger),
            (Purpose::Holdout, Some(landing)) => landing.holdout_measured(ledger, &sample),
            _ => {}
        }
        None
    }

    fn blame(&mut self, ledger: &mut Ledger, culprit: Suspect) -> Option<(ExperimentId, Verdict)> {
        let Suspect { id, purpose, verdict, .. } = culprit;
        match self.landing.as_ref().filter(|landing| landing.id() == id) {
            Some(landing) => landing.refuse(ledger, verdict),
            None if purpose == Purpose::Screen => return Some((id, verdict)),
            None => judging::fail_in_pair(ledger, id, verdict),
        }
        None
    }

    pub fn combined(&mut self, ledger: &mut Ledger, contender: ExperimentId, found: Combination) {
        self.confirming.combined(ledger, contender, found);
    }

    pub fn data_checked(&mut self, ledger: &mut Ledger, fingerprint: u64) -> Result<(), String> {
        self.landing.as_mut().map_or(Ok(()), |landing| landing.data_checked(ledger, fingerprint))
    }

    pub fn committed(&mut self, ledger: &mut Ledger, id: ExperimentId, commit: CommitId) {
        let landing = self.landing.take_if(|landing| landing.id() == id).filter(|_| ledger.candidate(id).is_some());
        if let Some(landing) = landing {
            landing.committed(ledger, commit);
        }
    }
}

fn needs_profile(ledger: &Ledger) -> bool {
    ledger.settings.has_profiler && ledger.segment().profiled != Some(ledger.champion().id)
}
