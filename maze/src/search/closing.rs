//! Gives a row to each experiment that a stop or a crash cut short.

use super::candidates::{Candidates, Submission};
use super::decision::Decision;
use super::protocol::{Effect, Reply};
use super::record::{Conclusion, Consequence, Record};
use crate::model::event::Event;
use crate::model::experiment::{ExperimentId, Reason, Verdict};
use crate::model::ids::CommitId;
use crate::model::origin::Origin;

const WHY: &str = "maze stopped before the verdict";

#[derive(Default)]
pub struct Closing {
    /// Experiments whose half-done edits are being committed.
    salvaging: Vec<ExperimentId>,
    candidates: Candidates,
}

impl Closing {
    /// Closes every candidate, of any run, but those that are `going_on`.
    pub fn begin(record: &Record, going_on: &[ExperimentId]) -> (Self, Vec<Decision>) {
        let mut closing = Self::default();
        let mut decisions = Vec::new();
        for candidate in record.candidates().filter(|candidate| !going_on.contains(&candidate.id())) {
            let id = candidate.id();
            let origin = &candidate.launch.origin;
            // A bundle is made again from its members, and the user's own change is still in their files.
            let would_be_lost = !matches!(origin, Origin::Bundle { .. } | Origin::Own);
            if candidate.admitted().is_some() && would_be_lost {
                let why = format!("{WHY}. The run judges the change when it resumes");
                let verdict = Verdict::new(Reason::Interrupted, why);
                let conclusion = Conclusion { consequence: Consequence::Retried, ..verdict.into() };
                decisions.push(Decision::conclude(id, conclusion));
            } else if candidate.proposal.is_some() {
                decisions.push(Decision::conclude(id, Verdict::new(Reason::Interrupted, WHY)));
            } else {
                let salvage = Effect::Salvage { id, worker: origin.worker(), parent: candidate.parent_commit.clone() };
                decisions.extend([Event::Waived { id }.into(), salvage.into()]);
                closing.salvaging.push(id);
            }
        }
        (closing, decisions)
    }

    pub fn salvaged(&mut self, id: ExperimentId, reply: Reply) {
        let reply = Reply { description: Some("interrupted before the worker finished".into()), ..reply };
        self.candidates.submit(Submission::lost(id, reply, Verdict::new(Reason::Interrupted, WHY)));
    }

    pub fn decide(&mut self, record: &Record) -> Vec<Decision> {
        self.candidates.commit_submissions(record)
    }

    pub fn committed(&mut self, record: &Record, id: ExperimentId, commit: CommitId) -> Vec<Decision> {
        self.candidates.committed(record, id, commit)
    }

    pub fn is_done(&self, record: &Record) -> bool {
        self.salvaging.iter().all(|&id| record.candidate(id).is_none())
    }
}
