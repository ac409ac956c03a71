//! A candidate's verdict with its figures, and the record that is made of them.

use super::candidate::Candidate;
use super::segment::Segment;
use crate::model::event::Finish;
use crate::model::experiment::{Detail, Experiment, Millis, Verdict};
use crate::model::ids::CommitId;
use crate::model::measurement::Sample;
use crate::model::moved::Moved;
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
    pub margin_on_rows: Option<f64>,
    pub moved: Vec<Moved>,
    pub review: Option<String>,
    pub notes: Vec<String>,
    pub holdout: Vec<f64>,
    pub consequence: Consequence,
}

/// What becomes of a change after its verdict.
pub enum Consequence {
    Nothing,
    /// It is the new champion, as this commit.
    Champion {
        commit: CommitId,
        gain: Gain,
    },
    NearMiss {
        promise: Gain,
    },
    /// It is judged as a retry when the run resumes.
    Retried,
}

impl From<Verdict> for Conclusion {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            sample: None,
            gain: None,
            provable: None,
            margin_on_rows: None,
            moved: Vec::new(),
            review: None,
            notes: Vec::new(),
            holdout: Vec::new(),
            consequence: Consequence::Nothing,
        }
    }
}

impl Conclusion {
    pub(super) fn write_up(self, candidate: &Candidate, segment: &Segment, now: Millis) -> Finish {
        let Self { verdict, sample, gain, provable, margin_on_rows, moved, review, notes, holdout, consequence } = self;
        let launch = candidate.launch.clone();
        let proposal = candidate.proposal.clone().unwrap_or_default();
        let screened = candidate.screen.as_ref().map(|screen| &screen.sample);
        let sample = sample.or_else(|| screened.cloned());
        let written_on = candidate.line.as_ref().map_or(launch.parent, |line| line.tip().id);
        let is_kept = matches!(consequence, Consequence::Champion { .. });
        let (members, retry_of) = match launch.origin.repeats() {
            [only] => (Vec::new(), Some(*only)),
            members => (members.into(), None),
        };
        let was_paired = !candidate.pairs.is_empty();
        let noise = sample.as_ref().filter(|_| was_paired).map(|sample| segment.run_sd_at(sample.value));
        let detail = Detail {
            why: verdict.why,
            worker: launch.origin.worker(),
            proposer: launch.proposer,
            is_described: proposal.is_described,
            proposed_on: Some(written_on),
            members,
            retry_of,
            gain,
            noise,
            provable,
            margin_on_rows,
            moved,
            review,
            notes: [proposal.notes, notes].concat(),
            started_at: launch.at,
            phases: candidate.phases.clone(),
            finished_at: now,
            usage: candidate.usage,
            insights: proposal.lessons,
            ..Detail::default()
        };
        let (commit, parent) = match &consequence {
            Consequence::Champion { commit, .. } => (commit, segment.golden_path.last().map(|champion| champion.id)),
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
            gain: match consequence {
                Consequence::Champion { gain, .. } | Consequence::NearMiss { promise: gain } => Some(gain),
                Consequence::Nothing | Consequence::Retried => None,
            },
            near_miss: matches!(consequence, Consequence::NearMiss { .. }),
            resumes: matches!(consequence, Consequence::Retried),
            awaits_hook: is_kept,
            holdout,
            opens: None,
        }
    }
}
