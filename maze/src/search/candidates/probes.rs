//! Measures a worker's unfinished work for it. A probe makes no row, and is no evidence for a keep.

use std::collections::{BTreeMap, VecDeque};

use crate::guards;
use crate::model::experiment::ExperimentId;
use crate::model::measurement::Sample;
use crate::search::decision::Decision;
use crate::search::machine::{Job, Probed, Test};
use crate::search::protocol::{Effect, ProbeAnswer, ProbeRequest};
use crate::search::record::Record;
use crate::text;

/// Unless the user has said, a worker gets this many probes, provided that a run is quick.
const DEFAULT_PROBES: usize = 2;

#[derive(Default)]
pub struct Probes {
    waiting: VecDeque<Job>,
    used: BTreeMap<ExperimentId, usize>,
}

/// How many a worker has for each experiment.
pub fn probes_for(record: &Record, worker: usize) -> usize {
    let is_quick = record.segment().start.is_quick();
    let stated = record.settings.workers.get(worker).and_then(|worker| worker.probes);
    stated.unwrap_or(if is_quick { DEFAULT_PROBES } else { 0 })
}

impl Probes {
    /// Returns the answer, if it is a refusal.
    pub fn request(&mut self, record: &Record, ProbeRequest { id, commit, files }: ProbeRequest) -> Option<Decision> {
        self.used.retain(|&id, _| record.candidate(id).is_some());
        let why = if self.left(record, id) == 0 {
            let used = text::count(self.used.get(&id).copied().unwrap_or(0), "probe");
            format!("this experiment has had its {used}. Finish with your best version")
        } else if let Some(verdict) = guards::scope_violation(&files, &record.settings.edit) {
            format!("the change would be refused: {}", verdict.why)
        } else {
            *self.used.entry(id).or_default() += 1;
            self.waiting.push_back(Job::first_look(record, id, Test::Probe(commit)));
            return None;
        };
        Some(self.answer(record, id, Probed::failed(why)))
    }

    pub fn next_job(&mut self) -> Option<Job> {
        self.waiting.pop_front()
    }

    /// Lets the waiting workers go on, when no slot will be free for them soon.
    pub fn refuse_waiting(&mut self, record: &Record) -> Vec<Decision> {
        let waiting = std::mem::take(&mut self.waiting);
        let refusal = || Probed::failed("nothing can be measured just now. Finish without a probe".into());
        waiting.into_iter().map(|job| self.answer(record, job.id, refusal())).collect()
    }

    pub fn answer(&self, record: &Record, id: ExperimentId, probed: Probed) -> Decision {
        let Probed { result, parent: beside, is_shared, notes } = probed;
        let segment = record.segment();
        // The worker's files lack the keeps made since it began, so the present champion would make a gain look a loss.
        let parent = record.candidate(id).and_then(|candidate| segment.kept(candidate.launch.parent));
        let rival = beside.as_ref().unwrap_or(&parent.unwrap_or(record.champion()).sample);
        let champion = rival.value;
        let blank = ProbeAnswer {
            metric: segment.metric().clone(),
            champion,
            noise: segment.scale.sd_in_units(champion, segment.noise_of_pairs(is_shared).run_sd()),
            probes_left: self.left(record, id),
            ..ProbeAnswer::default()
        };
        let answer = match result {
            Ok(Sample { value, metrics, .. }) => {
                let moved = segment.moved(&[[&rival.metrics, &metrics]], is_shared);
                ProbeAnswer { value: Some(value), metrics, moved, notes, ..blank }
            }
            Err(why) => ProbeAnswer { error: Some(why), ..blank },
        };
        Effect::AnswerProbe { id, answer }.into()
    }

    fn left(&self, record: &Record, id: ExperimentId) -> usize {
        let author = record.candidate(id).and_then(|candidate| candidate.launch.origin.author());
        let allowed = author.map_or(0, |worker| probes_for(record, worker));
        allowed.saturating_sub(self.used.get(&id).copied().unwrap_or(0))
    }
}
