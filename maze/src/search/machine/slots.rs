//! The slots that measurements run in, and the runs that each job takes.

use std::time::Duration;

use fastrand::Rng;

use super::jobs::{Job, Manner, Test};
use crate::model::experiment::{ExperimentId, Millis, SCRATCH_ID};
use crate::model::ids::CommitId;
use crate::model::measurement::Purpose;
use crate::model::metric::WALL_SECONDS;
use crate::search::decision::Decision;
use crate::search::protocol::{Effect, RunOrder};
use crate::search::record::Record;

/// A run can no longer win once it has taken `factor` times as long as the baseline's slowest, and `extra_seconds` more.
struct Cutoff {
    factor: f64,
    extra_seconds: f64,
}

const CUTOFF_FOR_WALL_TIME: Cutoff = Cutoff { factor: 3.0, extra_seconds: 5.0 };
/// Any other timing may be only a part of its command, and gets longer.
const CUTOFF_FOR_OTHER_TIMINGS: Cutoff = Cutoff { factor: 10.0, extra_seconds: 30.0 };

pub struct Slots {
    /// Each with the time at which it started.
    jobs: Vec<Option<(Job, Millis)>>,
    rng: Rng,
}

impl Slots {
    pub fn new(record: &Record) -> Self {
        Self { jobs: (0..record.slots()).map(|_| None).collect(), rng: record.rng("slots") }
    }

    pub fn free(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.jobs.len()).filter(|&slot| self.jobs[slot].is_none())
    }

    pub fn running(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().flatten().map(|(job, _)| job)
    }

    pub fn start(&mut self, record: &Record, slot: usize, job: Job) -> Decision {
        let blank =
            RunOrder { slot, warms_up: record.segment().start.warms_up, ..RunOrder::on_new_seed(&mut self.rng) };
        let runs = runs_of(record, &job, blank);
        self.jobs[slot] = Some((job, record.now));
        Effect::Measure(runs).into()
    }

    /// Frees a slot, and returns the job that it was on.
    pub fn finish(&mut self, slot: usize) -> Option<(Job, Millis)> {
        self.jobs.get_mut(slot)?.take()
    }
}

fn runs_of(record: &Record, job: &Job, blank: RunOrder) -> Vec<RunOrder> {
    let is_confirmed = record.settings.promotion.confirm;
    let champion = &record.champion().commit;
    let run = |id: ExperimentId, purpose, commit: &CommitId| {
        let decides = matches!(
            purpose,
            Purpose::Confirm | Purpose::Champion | Purpose::Checks | Purpose::SameOutput | Purpose::Holdout
        );
        let watches = purpose == Purpose::Confirm || (purpose == Purpose::Screen && !is_confirmed);
        let is_fresh = decides && record.rebuilds_for(job.id);
        let is_of_candidate = matches!(purpose, Purpose::Screen | Purpose::Confirm | Purpose::Probe);
        RunOrder {
            id,
            purpose,
            commit: commit.clone(),
            watches,
            is_fresh,
            is_shared: job.manner == Manner::Shared,
            reports_load: record.segment().start.sharing.is_some(),
            hopeless_after: hopeless_after(record, job.manner).filter(|_| is_of_candidate),
            ..blank.clone()
        }
    };
    let first_look = |purpose, commit| {
        let parent =
            record.candidate(job.id).map(|candidate| &candidate.parent_commit).filter(|_| job.manner != Manner::Alone);
        let mut runs = vec![run(job.id, purpose, commit)];
        runs.extend(parent.map(|parent| run(job.id, Purpose::Reference, parent)));
        runs
    };
    // The champion's checks and holdout would read as the candidate's own, if they were recorded under its id.
    let of_champion = |failed| match failed {
        Purpose::Checks | Purpose::SameOutput | Purpose::Holdout => run(SCRATCH_ID, failed, champion),
        _ => run(job.id, Purpose::Reference, champion),
    };
    match &job.test {
        Test::Screen(commit) => first_look(Purpose::Screen, commit),
        Test::Checks(commit) => vec![run(job.id, Purpose::Checks, commit)],
        Test::Holdout(commit) => vec![run(job.id, Purpose::Holdout, commit)],
        Test::Probe(commit) => first_look(Purpose::Probe, commit),
        Test::SameOutput(commit) => {
            vec![
                of_champion(Purpose::SameOutput),
                run(job.id, Purpose::SameOutput, commit),
                of_champion(Purpose::SameOutput),
            ]
        }
        Test::Profile => vec![run(job.id, Purpose::Profile, champion)],
        Test::Garbled => vec![RunOrder { garbled: true, ..run(SCRATCH_ID, Purpose::Screen, champion) }],
        Test::Reference { commit, place } => vec![run(job.id, Purpose::Reference, commit).at(place)],
        Test::ChampionChecks => vec![of_champion(Purpose::Checks)],
        Test::Control(suspect) => vec![of_champion(suspect.purpose)],
        Test::Recovery(failed) => vec![of_champion(*failed)],
        Test::Pair { commit, rival, goes_first, is_whole } => {
            // On a cluster it goes to the baseline's node, so that the values on the branch compare.
            let place = &record.segment().start.place;
            let rival = record.segment().kept(*rival).filter(|_| is_confirmed);
            let mut runs = vec![run(job.id, Purpose::Confirm, commit).at(place)];
            runs.extend(rival.map(|rival| run(job.id, Purpose::Champion, &rival.commit).at(place)));
            runs.iter_mut().for_each(|run| run.is_whole = *is_whole);
            if !goes_first {
                runs.reverse();
            }
            runs
        }
    }
}

fn hopeless_after(record: &Record, manner: Manner) -> Option<Duration> {
    let segment = record.segment();
    let cutoff = if segment.metric().name == WALL_SECONDS { CUTOFF_FOR_WALL_TIME } else { CUTOFF_FOR_OTHER_TIMINGS };
    let slowest = segment.start.longest_seconds * if manner == Manner::Shared { 2.0 } else { 1.0 };
    let seconds = cutoff.factor * slowest + cutoff.extra_seconds;
    Duration::try_from_secs_f64(seconds).ok().filter(|_| segment.scale.by_ratio && slowest > 0.0)
}
