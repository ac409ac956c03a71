//! The slots that measurements run in, and the runs that each job takes.

use std::time::Duration;

use fastrand::Rng;

use super::jobs::{Job, Manner, Test};
use crate::model::experiment::{ExperimentId, Millis, SCRATCH_ID};
use crate::model::ids::CommitId;
use crate::model::measurement::{Place, Purpose};
use crate::model::metric::WALL_SECONDS;
use crate::search::decision::Decision;
use crate::search::protocol::{Effect, RunOrder};
use crate::search::record::Record;

/// A run of `wall_s` can no longer win once it has taken this many times as long as the baseline's slowest, and this many
/// seconds more. Another timing may be only a part of its command, and gets longer.
const HOPELESS_FOR_WALL_TIME: (f64, f64) = (3.0, 5.0);
const HOPELESS_FOR_OTHER_TIMINGS: (f64, f64) = (10.0, 30.0);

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
        [run(job.id, purpose, commit)]
            .into_iter()
            .chain(parent.map(|parent| run(job.id, Purpose::Reference, parent)))
            .collect()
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
            let place: &Place = &record.segment().start.place;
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
    let (times, more) =
        if segment.metric().name == WALL_SECONDS { HOPELESS_FOR_WALL_TIME } else { HOPELESS_FOR_OTHER_TIMINGS };
    let slowest = segment.start.longest_seconds * if manner == Manner::Shared { 2.0 } else { 1.0 };
    Duration::try_from_secs_f64(times * slowest + more).ok().filter(|_| segment.scale.by_ratio && slowest > 0.0)
}
