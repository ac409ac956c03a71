//! Runs the tests that the rest of the search asks for, and answers only with what the machine is not to blame for.

mod baseline;
mod blind_benchmark;
mod interference;
mod jobs;
mod outages;
mod screening;
mod slots;
mod verifying;

pub use baseline::{Baseline, check_guarded_metrics};
pub use jobs::{Checked, Job, Outcome, Probed, Reading, Test};
pub use verifying::Verifying;

use super::decision::Decision;
use super::record::Record;
use super::settings::SlotKind;
use crate::guards::RunReport;
use crate::model::event::{Event, Outage};
use crate::model::experiment::{ExperimentId, Millis, Phase, SCRATCH_ID, Verdict, in_seconds};
use crate::model::measurement::{Place, Purpose};
use crate::model::scale::Value;
use blind_benchmark::BlindBenchmark;
use jobs::{Suspect, Suspicion};
use outages::Outages;
use screening::Screening;
use slots::Slots;

pub struct Machine {
    slots: Slots,
    screening: Screening,
    outages: Outages,
    blind_benchmark: BlindBenchmark,
}

/// What follows from a job.
enum Next {
    Nothing,
    Answer(Outcome),
    /// The champion takes the same test, in the same slot.
    Control(Box<Suspect>),
}

impl Machine {
    pub fn new(record: &Record, has_fresh_baseline: bool) -> Self {
        let mut screening = Screening::default();
        if has_fresh_baseline {
            let place = &record.segment().start.place;
            screening.note_champion_run(place, place);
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

    /// Also returns the outcome for the experiment that asked, unless its test has to be taken again.
    pub fn measured(
        &mut self,
        record: &Record,
        slot: usize,
        reports: Vec<RunReport>,
    ) -> (Vec<Decision>, Option<(ExperimentId, Outcome)>) {
        let Some((job, started_at)) = self.slots.finish(slot) else { return (Vec::new(), None) };
        let mut decisions = Vec::new();
        let mut measurements = Vec::new();
        let mut results = Vec::new();
        for mut report in reports {
            let segment = record.segment();
            let result = report.read(&segment.metric().name, &mut segment.start.usual.clone());
            measurements.extend((report.record.id != SCRATCH_ID).then(|| report.record.clone()));
            results.push(match result {
                Ok(sample) => Ok(Reading { sample, report }),
                Err(verdict) => Err((report.record.purpose, verdict)),
            });
        }
        let id = job.id;
        let ended = Ended { record, slot, started_at };
        let outcome = match self.interpret(&ended, job, results, &mut decisions) {
            Next::Nothing => None,
            Next::Answer(outcome) => Some((id, outcome)),
            Next::Control(suspect) => {
                if record.candidate(id).is_some() && !self.is_down(record, slot) {
                    decisions.push(self.slots.start(record, slot, Job::new(id, Test::Control(suspect))));
                }
                None
            }
        };
        if let Some((_, Outcome::Screened(run))) = &outcome {
            self.screening.note_screening_run(id, run.sample.clone(), run.report.record.place.clone());
        }
        if self.is_down(record, slot) {
            self.screening.forget(&Place::Slot(slot));
        }
        // A dead score is no result, and must not pass for what the champion scores.
        for measurement in &mut measurements {
            measurement.value.take_if(|score| self.outages.is_dead_score(*score));
        }
        decisions.splice(0..0, measurements.into_iter().map(|measurement| Event::Measured(measurement).into()));
        (decisions, outcome)
    }

    fn interpret(
        &mut self,
        ended: &Ended,
        job: Job,
        mut results: Vec<RunResult>,
        decisions: &mut Vec<Decision>,
    ) -> Next {
        let &Ended { record, slot, .. } = ended;
        // The runs of a job stop at the first that fails.
        let Some(last) = results.pop() else { return Next::Nothing };
        match (job.test, last) {
            (Test::Probe(_), result) => {
                return Next::Answer(Outcome::Probed(Probed::of(result.map_err(|(_, why)| why))));
            }
            (Test::Profile, Ok(_)) => {}
            (Test::Profile, Err((_, failure))) => {
                decisions.push(Decision::warn(format!(
                    "benchmark.profile gave no profile of #{}: {}",
                    job.id,
                    failure.gist()
                )));
            }
            (Test::Garbled, result) => {
                decisions.extend(self.blind_benchmark.measured(record, result.ok().map(|run| run.sample)))
            }

            (Test::Recovery(purpose), result) => {
                let result = result.map(|run| run.sample.value).map_err(|(_, failure)| failure);
                decisions.extend(self.outages.tried_again(record, slot, purpose, result));
            }
            (Test::ChampionChecks, Ok(_)) => return Next::Answer(Outcome::Checked(Checked::ChampionPassed)),
            (Test::ChampionChecks, Err(_)) => {
                self.outages.champion_failed(record, slot, Purpose::Checks);
                return Next::Answer(Outcome::Checked(Checked::ChampionFailed));
            }
            (Test::Control(_) | Test::Reference { .. }, Err((purpose, _)))
            | (_, Err((purpose @ Purpose::Champion, _))) => {
                self.outages.champion_failed(record, slot, purpose);
            }
            (Test::Control(suspect), Ok(control)) => return self.control_passed(ended, job.id, *suspect, &control),
            (Test::Reference { commit, .. }, Ok(run))
                if commit == record.champion().commit && self.outages.looks_dead(record, run.sample.value) =>
            {
                self.outages.champion_scored(record, slot, run.sample.value);
            }
            (Test::Reference { place, .. }, Ok(run)) => {
                self.screening.note_champion_run(&place, &run.report.record.place)
            }

            // The winner's own stage asks for the champion's checks.
            (Test::Checks(_), Ok(_)) => return Next::Answer(Outcome::Checked(Checked::Passed)),
            (Test::Checks(_), Err(_)) if self.outages.has_champion_failed_since(ended.started_at) => {}
            (Test::Checks(_), Err((_, failure))) => return Next::Answer(Outcome::Checked(Checked::Failed(failure))),
            (_, Err((purpose, failure))) => {
                let failure = outages::fit_for_workers(job.id, purpose, failure);
                return Next::Control(Box::new(ended.suspect(purpose, Suspicion::Failed(failure))));
            }
            (Test::Holdout(_), Ok(run)) => return Next::Answer(Outcome::HeldOut(run.sample.value)),
            (Test::Screen(_), Ok(run)) => {
                let score = run.sample.value;
                let outcome = Outcome::Screened(Box::new(run));
                let is_suspect = self.outages.looks_dead(record, score);
                return if is_suspect { ended.doubt(score, outcome) } else { Next::Answer(outcome) };
            }
            (Test::Pair { rival, .. }, Ok(last)) => {
                return self.paired(ended, job.id, rival, last, results.pop().and_then(Result::ok));
            }
        }
        Next::Nothing
    }

    fn paired(
        &mut self,
        ended: &Ended,
        id: ExperimentId,
        rival: ExperimentId,
        last: Reading,
        first: Option<Reading>,
    ) -> Next {
        let record = ended.record;
        let (own, of_rival) = match first {
            // Without confirmation, the rival's recorded value stands in.
            None => (last, record.segment().kept(rival).map(|champion| champion.sample.clone())),
            // A pair that a cluster split between two nodes says nothing, and is taken again.
            Some(first) if first.report.record.place != last.report.record.place => return Next::Nothing,
            Some(first) if first.report.record.purpose == Purpose::Confirm => (first, Some(last.sample)),
            Some(first) => (last, Some(first.sample)),
        };
        let Some(rival_sample) = of_rival else { return Next::Nothing };
        let place = &own.report.record.place;
        self.screening.note_champion_run(place, place);
        if rival == record.champion().id && self.outages.looks_dead(record, rival_sample.value) {
            self.outages.champion_scored(record, ended.slot, rival_sample.value);
            return Next::Nothing;
        }
        let score = own.sample.value;
        let screen = record.candidate(id).and_then(|candidate| candidate.screen.as_ref());
        let is_suspect =
            screen.is_some_and(|screen| screen.sample.value != score) && self.outages.looks_dead(record, score);
        let outcome = Outcome::Paired { own: Box::new(own), rival, rival_sample };
        if is_suspect { ended.doubt(score, outcome) } else { Next::Answer(outcome) }
    }

    fn control_passed(&mut self, ended: &Ended, id: ExperimentId, suspect: Suspect, control: &Reading) -> Next {
        if control.report.record.purpose == Purpose::Reference {
            let place = &control.report.record.place;
            self.screening.note_champion_run(place, place);
        }
        match suspect.suspicion {
            Suspicion::DeadScore(score, _) if score == control.sample.value => {
                self.outages.champion_scored(ended.record, ended.slot, score);
                Next::Nothing
            }
            _ if self.outages.has_champion_failed_since(suspect.started_at) => Next::Nothing,
            Suspicion::DeadScore(_, outcome) => Next::Answer(outcome),
            Suspicion::Failed(_) if self.outages.forgives(ended.record, id, suspect.seconds) => Next::Nothing,
            Suspicion::Failed(failure) => Next::Answer(Outcome::Failed(failure)),
        }
    }
}

type RunResult = Result<Reading, (Purpose, Verdict)>;

/// Where and when a job was taken.
struct Ended<'a> {
    record: &'a Record,
    slot: usize,
    started_at: Millis,
}

impl Ended<'_> {
    fn doubt(&self, score: Value, outcome: Outcome) -> Next {
        Next::Control(Box::new(self.suspect(Purpose::Screen, Suspicion::DeadScore(score, outcome))))
    }

    fn suspect(&self, purpose: Purpose, suspicion: Suspicion) -> Suspect {
        let seconds = in_seconds(self.record.now - self.started_at);
        Suspect { purpose, suspicion, started_at: self.started_at, seconds }
    }
}
