//! Measures a worker's unfinished work for it. A probe makes no row, and is no evidence for a keep.

use std::collections::{BTreeMap, VecDeque};

use super::ledger::Ledger;
use super::protocol::{Effect, ProbeAnswer, ProbeRequest};
use super::slots::Job;
use crate::guards::{self, RunReport};
use crate::model::experiment::{ExperimentId, Verdict};
use crate::model::measurement::{Purpose, Sample};
use crate::text;

/// Unless the user has said, a worker gets this many probes, provided that a run takes no longer than this.
const DEFAULT_PROBES: usize = 2;
const LONGEST_PROBED_SECONDS: f64 = 60.0;

#[derive(Default)]
pub struct Probing {
    waiting: VecDeque<Job>,
    used: BTreeMap<ExperimentId, usize>,
}

pub fn allowance(ledger: &Ledger, worker: usize) -> usize {
    let is_quick = ledger.segment().start.run_seconds <= LONGEST_PROBED_SECONDS;
    let stated = ledger.settings.workers.get(worker).and_then(|worker| worker.probes);
    stated.unwrap_or(if is_quick { DEFAULT_PROBES } else { 0 })
}

impl Probing {
    pub fn request(&mut self, ledger: &mut Ledger, ProbeRequest { id, commit, files }: ProbeRequest) {
        self.used.retain(|&id, _| ledger.candidate(id).is_some());
        if self.left(ledger, id) == 0 {
            let used = text::count(self.used.get(&id).copied().unwrap_or(0), "probe");
            self.refuse(ledger, id, format!("this experiment has had its {used}. Finish with your best version"));
        } else if let Some(verdict) = guards::scope_violation(&files, &ledger.settings.edit) {
            self.refuse(ledger, id, format!("the change would be refused: {}", verdict.why));
        } else {
            *self.used.entry(id).or_default() += 1;
            self.waiting.push_back(Job::new(id, Purpose::Probe, &commit));
        }
    }

    pub fn next_job(&mut self) -> Option<Job> {
        self.waiting.pop_front()
    }

    /// Lets the waiting workers go on, when no slot will be free for them soon.
    pub fn refuse_waiting(&mut self, ledger: &mut Ledger) {
        for job in std::mem::take(&mut self.waiting) {
            self.refuse(ledger, job.id, "nothing can be measured just now. Finish without a probe".into());
        }
    }

    pub fn measured(&self, ledger: &mut Ledger, report: &RunReport, result: Result<Sample, Verdict>) {
        let (id, notes) = (report.record.id, report.record.notes.clone());
        let answer = match result {
            Ok(Sample { value, metrics }) => {
                ProbeAnswer { value: Some(value), metrics, notes, ..self.blank(ledger, id) }
            }
            Err(failure) => ProbeAnswer { error: Some(failure.why), ..self.blank(ledger, id) },
        };
        ledger.request(Effect::AnswerProbe { id, answer });
    }

    fn refuse(&self, ledger: &mut Ledger, id: ExperimentId, why: String) {
        let answer = ProbeAnswer { error: Some(why), ..self.blank(ledger, id) };
        ledger.request(Effect::AnswerProbe { id, answer });
    }

    fn blank(&self, ledger: &Ledger, id: ExperimentId) -> ProbeAnswer {
        // The worker's files lack the keeps made since it began, so the present champion would make a gain look a loss.
        let parent = ledger.candidate(id).and_then(|candidate| ledger.segment().kept(candidate.launch.parent));
        let (metric, champion) = (ledger.segment().metric().clone(), parent.unwrap_or(ledger.champion()).sample.value);
        let (noise, probes_left) = (ledger.segment().run_sd_at(champion), self.left(ledger, id));
        ProbeAnswer { metric, champion, noise, probes_left, ..ProbeAnswer::default() }
    }

    fn left(&self, ledger: &Ledger, id: ExperimentId) -> usize {
        let allowed = ledger
            .candidate(id)
            .and_then(|candidate| candidate.launch.worker)
            .map_or(0, |worker| allowance(ledger, worker));
        allowed.saturating_sub(self.used.get(&id).copied().unwrap_or(0))
    }
}
