//! A candidate's verdict with its figures, and the record that is made of them.

use super::candidate::Candidate;
use super::segment::Segment;
use crate::model::event::Finish;
use crate::model::experiment::{Detail, Experiment, Millis, Verdict};
use crate::model::ids::CommitId;
use crate::model::measurement::Sample;
use crate::model::scale::Gain;
use crate::stats::Estimate;

/// A verdict, and the figures that go with it.
pub struct Conclusion {
    pub verdict: Verdict,
    /// By default, that of the screening run.
    pub sample: Option<Sample>,
    /// In the metric's units.
    pub gain: Option<Estimate>,
    pub provable: Option<f64>,
    pub notes: Vec<String>,
    pub holdout: Vec<f64>,
    pub sequel: Sequel,
}

/// What becomes of a change after its verdict.
pub enum Sequel {
    Nothing,
    /// It is the new champion, as this commit.
    Champion {
        commit: CommitId,
        gain: Gain,
    },
    NearMiss {
        promise: Gain,
    },
    /// It gained this much on its parent, but conflicts with the champion. A worker may write it again.
    Stranded {
        gain: Gain,
    },
    /// It is judged when the run resumes.
    Resumes,
}

impl From<Verdict> for Conclusion {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            sample: None,
            gain: None,
            provable: None,
            notes: Vec::new(),
            holdout: Vec::new(),
            sequel: Sequel::Nothing,
        }
    }
}

pub fn write_up(candidate: &Candidate, segment: &Segment, conclusion: Conclusion, now: Millis) -> Finish {
    let Conclusion { verdict, sample, gain, provable, notes, holdout, sequel } = conclusion;
    let (launch, proposal) = (candidate.launch.clone(), candidate.proposal.clone().unwrap_or_default());
    let screened = candidate.screen.as_ref().map(|screen| &screen.sample);
    let sample = sample.or_else(|| screened.cloned());
    let written_on = candidate.line.as_ref().map_or(launch.parent, |line| line.tip().id);
    let is_kept = matches!(sequel, Sequel::Champion { .. });
    let has_repeats = !candidate.pairs.is_empty();
    let detail = Detail {
        why: verdict.why,
        worker: launch.worker,
        proposer: launch.proposer,
        is_described: proposal.is_described,
        proposed_on: Some(written_on),
        members: launch.members,
        retry_of: launch.retry_of,
        gain,
        noise: sample.as_ref().filter(|_| has_repeats).map(|sample| segment.run_sd_at(sample.value)),
        provable,
        notes: [proposal.notes, notes].concat(),
        started_at: launch.at,
        phases: candidate.phases.clone(),
        finished_at: now,
        usage: candidate.usage,
        insights: proposal.lessons,
        ..Detail::default()
    };
    let (commit, parent) = match &sequel {
        Sequel::Champion { commit, .. } => (commit, segment.golden_path.last().map(|champion| champion.id)),
        _ => (&proposal.commit, Some(written_on)),
    };
    let experiment = Experiment {
        id: launch.id,
        run: launch.run,
        parent,
        commit: commit.to_string(),
        category: candidate.category().into(),
        description: if is_kept { candidate.whole_description() } else { proposal.description },
        metric: segment.metric().clone(),
        value: sample.as_ref().map(|sample| sample.value.0),
        metrics: sample.map(|sample| sample.metrics).unwrap_or_default(),
        status: verdict.reason.status(),
        reason: Some(verdict.reason),
        detail: Some(Box::new(detail)),
        ..Experiment::default()
    };
    Finish {
        experiment,
        screened: screened.map(|sample| sample.value),
        gain: match sequel {
            Sequel::Champion { gain, .. } | Sequel::NearMiss { promise: gain } | Sequel::Stranded { gain } => {
                Some(gain)
            }
            Sequel::Nothing | Sequel::Resumes => None,
        },
        near_miss: matches!(sequel, Sequel::NearMiss { .. }),
        is_stranded: matches!(sequel, Sequel::Stranded { .. }),
        resumes: matches!(sequel, Sequel::Resumes),
        awaits_hook: is_kept,
        holdout,
        opens: None,
    }
}
