//! What the runs of a job mean: an outcome for whoever asked, another job in the same slot, or a fault of the machine.

use super::jobs::{Checked, Job, Manner, Outcome, Probed, Reading, Suspect, Suspicion, Test};
use super::{Machine, outages};
use crate::gate::sharing;
use crate::guards::{self, RunReport};
use crate::model::event::{Event, Screen};
use crate::model::experiment::{ExperimentId, Millis, SCRATCH_ID, Verdict, in_seconds};
use crate::model::measurement::{Place, Purpose, Sample};
use crate::model::scale::Value;
use crate::search::decision::Decision;
use crate::search::record::{Record, is_timed};

enum Next {
    /// If the test is still needed, it is asked for again.
    Nothing,
    Answer(Outcome),
    Job(Job),
}

/// A job that has ended, and the decisions that follow from it.
struct Ended<'a> {
    record: &'a Record,
    id: ExperimentId,
    manner: Manner,
    slot: usize,
    started_at: Millis,
    decisions: Vec<Decision>,
}

/// A run that gave no result.
struct Failure {
    purpose: Purpose,
    is_of_champion: bool,
    verdict: Verdict,
}

impl Machine {
    /// Also returns the outcome for the experiment that asked, if there is one yet.
    pub fn measured(
        &mut self,
        record: &Record,
        slot: usize,
        reports: Vec<RunReport>,
    ) -> (Vec<Decision>, Option<(ExperimentId, Outcome)>) {
        let Some((Job { id, test, manner }, started_at)) = self.slots.finish(slot) else { return (Vec::new(), None) };
        let mut measurements = Vec::new();
        let mut runs = Vec::new();
        let mut failure = None;
        for mut report in reports {
            let result = report.read(&record.segment().metric().name, &mut record.segment().start.usual.clone());
            let purpose = report.record.purpose;
            let is_anonymous = report.record.id == SCRATCH_ID;
            measurements.extend((!is_anonymous).then(|| report.record.clone()));
            match result {
                Ok(sample) => runs.push(Reading { sample, report }),
                Err(verdict) => {
                    let is_of_champion = is_anonymous || matches!(purpose, Purpose::Champion | Purpose::Reference);
                    failure.get_or_insert(Failure { purpose, is_of_champion, verdict });
                }
            }
        }
        let mut ended = Ended { record, id, manner, slot, started_at, decisions: Vec::new() };
        let next = match failure {
            Some(failure) => self.failed(&mut ended, test, failure),
            None => self.succeeded(&mut ended, test, runs).unwrap_or(Next::Nothing),
        };
        // A dead score is no result, and must not pass for what the champion scores.
        for measurement in &mut measurements {
            measurement.value.take_if(|score| self.outages.is_dead_score(*score));
        }
        let mut decisions: Vec<Decision> = measurements.into_iter().map(|run| Event::Measured(run).into()).collect();
        decisions.append(&mut ended.decisions);
        if self.is_down(record, slot) {
            self.screening.forget(&Place::Slot(slot));
        }
        match next {
            Next::Answer(outcome) => {
                decisions.extend(self.note_screening_run(id, &outcome));
                return (decisions, Some((id, outcome)));
            }
            Next::Job(job) => {
                // Nobody asks for a probe twice, so it goes on even in a slot that is down.
                let can_go_on = matches!(job.test, Test::Probe(_)) || !self.is_down(record, slot);
                if record.candidate(id).is_some() && can_go_on {
                    decisions.push(self.slots.start(record, slot, job));
                }
            }
            Next::Nothing => {}
        }
        (decisions, None)
    }

    fn note_screening_run(&mut self, id: ExperimentId, outcome: &Outcome) -> Option<Decision> {
        let Outcome::Screened { own, parent } = outcome else { return None };
        let sample = own.sample.clone();
        let Some(parent) = parent else {
            self.screening.note_screening_run(id, sample, own.report.record.place.clone());
            return None;
        };
        let screen = Screen { id, sample, parent_value: parent.value, parent_metrics: parent.metrics.clone() };
        Some(Event::Screened(screen).into())
    }

    fn failed(&mut self, ended: &mut Ended, test: Test, Failure { purpose, is_of_champion, verdict }: Failure) -> Next {
        let record = ended.record;
        let slot = ended.slot;
        match test {
            // Either side may have broken the other, through a port, a lock or the memory.
            Test::Screen(_) | Test::Probe(_) if ended.manner == Manner::Shared => return ended.in_turns(test),
            Test::Pair { .. } if ended.manner == Manner::Shared => {
                ended.decisions.push(Event::Unshared { id: ended.id }.into())
            }
            Test::Probe(_) => return Next::Answer(Outcome::Probed(Probed::failed(verdict.why))),
            Test::Profile => {
                let warning = format!("benchmark.profile gave no profile of #{}: {}", ended.id, verdict.gist());
                ended.decisions.push(Decision::warn(warning));
            }
            Test::Garbled => ended.decisions.extend(self.blind_benchmark.measured(record, None)),
            Test::Recovery(purpose) => {
                ended.decisions.extend(self.outages.tried_again(record, slot, purpose, Err(verdict)))
            }
            Test::ChampionChecks => {
                self.outages.champion_failed(record, slot, purpose);
                return Next::Answer(Outcome::Checked(Checked::ChampionFailed));
            }
            _ if is_of_champion => self.outages.champion_failed(record, slot, purpose),
            // The winner's own stage asks for the champion's checks.
            Test::Checks(_) if self.outages.has_champion_failed_since(ended.started_at) => {}
            Test::Checks(_) => return Next::Answer(Outcome::Checked(Checked::Failed(verdict))),
            _ => {
                return ended.control(purpose, Suspicion::Failed(outages::fit_for_workers(ended.id, purpose, verdict)));
            }
        }
        Next::Nothing
    }

    fn succeeded(&mut self, ended: &mut Ended, test: Test, mut runs: Vec<Reading>) -> Option<Next> {
        let record = ended.record;
        let last = runs.pop()?;
        match test {
            Test::Checks(_) => return Some(Next::Answer(Outcome::Checked(Checked::Passed))),
            Test::ChampionChecks => return Some(Next::Answer(Outcome::Checked(Checked::ChampionPassed))),
            Test::Holdout(_) => return Some(Next::Answer(Outcome::HeldOut(last.sample.value))),
            Test::SameOutput(_) => return Some(Next::Answer(compare_output([runs.first()?, runs.last()?, &last]))),
            Test::Control(suspect) => return Some(self.control_passed(ended, *suspect, &last)),
            Test::Screen(_) | Test::Probe(_) => return self.first_look(ended, test, last, runs.pop()),
            Test::Pair { rival, .. } => return self.paired(ended, rival, last, runs.pop()),
            Test::Profile => {}
            Test::Garbled => ended.decisions.extend(self.blind_benchmark.measured(record, Some(last.sample))),
            Test::Recovery(purpose) => {
                ended.decisions.extend(self.outages.tried_again(record, ended.slot, purpose, Ok(last.sample.value)));
            }
            Test::Reference { commit, .. }
                if commit == record.champion().commit
                    && self.outages.looks_dead(record, record.champion().id, last.sample.value) =>
            {
                self.outages.champion_scored_dead(record, ended.slot, last.sample.value);
            }
            Test::Reference { place, .. } => self.screening.note_reference_run(&place, &last.report.record.place),
        }
        None
    }

    fn first_look(&mut self, ended: &mut Ended, test: Test, last: Reading, first: Option<Reading>) -> Option<Next> {
        let record = ended.record;
        let segment = record.segment();
        let (own, parent) = match first {
            Some(first) => match ended.as_pair(record.candidate(ended.id)?.launch.parent, first, last) {
                Some((own, parent)) => (own, Some(parent)),
                None => return Some(Next::Job(Job { id: ended.id, test, manner: ended.manner })),
            },
            None if record.screens_in_pairs() => {
                let activities = last.sample.load.and_then(|load| load.activity).zip(segment.activity);
                let sharing = segment.start.sharing.as_ref().filter(|_| segment.shares());
                let is_alike = activities
                    .zip(sharing)
                    .is_some_and(|((own, champion), sharing)| sharing::is_alike(own, champion, sharing));
                return Some(if is_alike { Next::Job(Job::pair(ended.id, test, true)) } else { ended.in_turns(test) });
            }
            None => (last, None),
        };
        if matches!(test, Test::Probe(_)) {
            let is_shared = ended.manner == Manner::Shared;
            let probed = Probed { result: Ok(own.sample), parent, is_shared, notes: own.report.record.notes };
            return Some(Next::Answer(Outcome::Probed(probed)));
        }
        let score = own.sample.value;
        let outcome = Outcome::Screened { own: Box::new(own), parent };
        Some(if self.outages.looks_dead(record, ended.id, score) {
            ended.check_scorer(score, outcome)
        } else {
            Next::Answer(outcome)
        })
    }

    fn paired(&mut self, ended: &Ended, rival: ExperimentId, last: Reading, first: Option<Reading>) -> Option<Next> {
        let record = ended.record;
        let (own, rival_sample) = match first {
            // Without confirmation, the rival's recorded value stands in.
            None => (last, record.segment().kept(rival)?.sample.clone()),
            Some(first) if first.report.record.purpose == Purpose::Confirm => ended.as_pair(rival, first, last)?,
            Some(first) => ended.as_pair(rival, last, first)?,
        };
        self.screening.note_champion_run(&own.report.record.place);
        if rival == record.champion().id && self.outages.looks_dead(record, rival, rival_sample.value) {
            self.outages.champion_scored_dead(record, ended.slot, rival_sample.value);
            return None;
        }
        let score = own.sample.value;
        let screen = record.candidate(ended.id)?.screen.as_ref();
        let is_suspect = screen.is_some_and(|screen| screen.sample.value != score)
            && self.outages.looks_dead(record, ended.id, score);
        let outcome = Outcome::Paired { own: Box::new(own), rival, rival_sample };
        Some(if is_suspect { ended.check_scorer(score, outcome) } else { Next::Answer(outcome) })
    }

    fn control_passed(&mut self, ended: &Ended, suspect: Suspect, control: &Reading) -> Next {
        if control.report.record.purpose == Purpose::Reference {
            self.screening.note_champion_run(&control.report.record.place);
        }
        match suspect.suspicion {
            Suspicion::DeadScore(score, _) if score == control.sample.value => {
                self.outages.champion_scored_dead(ended.record, ended.slot, score);
                Next::Nothing
            }
            _ if self.outages.has_champion_failed_since(suspect.started_at) => Next::Nothing,
            Suspicion::DeadScore(_, outcome) => Next::Answer(outcome),
            Suspicion::Failed(_) if self.outages.forgives(ended.record, ended.id, suspect.seconds) => Next::Nothing,
            Suspicion::Failed(failure) => Next::Answer(Outcome::Failed(failure)),
        }
    }
}

impl Ended<'_> {
    /// The candidate's run, and its rival's sample. `None` if a cluster split the two between nodes.
    fn as_pair(&self, rival: ExperimentId, mut own: Reading, of_rival: Reading) -> Option<(Reading, Sample)> {
        let segment = self.record.segment();
        if own.report.record.place != of_rival.report.record.place {
            return None;
        }
        if self.manner != Manner::Shared {
            return Some((own, of_rival.sample));
        }
        let alone = &segment.kept(rival)?.sample;
        let [of_rival, scaled] =
            sharing::on_scale_of(alone, [of_rival.sample, own.sample], |name| is_timed(&segment.start, name));
        own.sample = scaled;
        Some((own, of_rival))
    }

    /// Takes a first look as a pair in turns. That binds later pairs too, unless it is a probe: its worker may hand in
    /// something else.
    fn in_turns(&mut self, test: Test) -> Next {
        self.decisions.extend(matches!(test, Test::Screen(_)).then_some(Event::Unshared { id: self.id }.into()));
        Next::Job(Job::pair(self.id, test, false))
    }

    /// The outcome stands only if the champion does not get the same score.
    fn check_scorer(&self, score: Value, outcome: Outcome) -> Next {
        self.control(Purpose::Screen, Suspicion::DeadScore(score, outcome))
    }

    /// The champion takes the same test, in the same slot.
    fn control(&self, purpose: Purpose, suspicion: Suspicion) -> Next {
        let seconds = in_seconds(self.record.now - self.started_at);
        let suspect = Suspect { purpose, suspicion, started_at: self.started_at, seconds };
        Next::Job(Job::new(self.id, Test::Control(Box::new(suspect))))
    }
}

fn compare_output([champion, own, again]: [&Reading; 3]) -> Outcome {
    let [champion, own, again] = [champion, own, again].map(|run| &run.report.reading);
    match guards::first_difference([("first run", champion), ("second run", again)]) {
        Some(difference) => Outcome::UnsteadyOutput(unsteady_output(&difference)),
        None => Outcome::OutputCompared(guards::first_difference([("the champion", champion), ("this change", own)])),
    }
}

pub fn unsteady_output(difference: &str) -> String {
    format!(
        "the same code printed two outputs for one seed: {difference}\n\nMake benchmark.same_output depend only on the code \
         and on MAZE_SEED: leave out times, addresses and the order of unordered things"
    )
}
