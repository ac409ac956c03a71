//! Gives a row to each experiment that a stop or a crash cut short.

use super::candidate::Candidate;
use super::conclusion::{Conclusion, Sequel};
use super::intake::{Intake, Submission};
use super::ledger::Ledger;
use super::protocol::{Effect, Reply, WorkerTree};
use crate::model::experiment::{ExperimentId, Reason, Verdict};
use crate::model::ids::CommitId;

const WHY: &str = "maze stopped before the verdict";

pub struct Closing {
    /// Experiments whose half-done edits are being committed.
    salvaging: Vec<ExperimentId>,
    intake: Intake,
}

impl Closing {
    /// Closes every candidate, of any run, but those that `goes_on`.
    pub fn begin(ledger: &mut Ledger, goes_on: impl Fn(&Candidate) -> bool) -> Self {
        let cut_short: Vec<Candidate> = ledger.candidates().filter(|candidate| !goes_on(candidate)).cloned().collect();
        let mut salvaging = Vec::new();
        for candidate in cut_short {
            let id = candidate.id();
            if candidate.admitted().is_some() && candidate.was_paid_for() {
                let verdict =
                    Verdict::new(Reason::Interrupted, format!("{WHY}. The run judges the change when it resumes"));
                ledger.conclude(id, Conclusion { sequel: Sequel::Resumes, ..verdict.into() });
            } else if candidate.proposal.is_some() {
                ledger.conclude(id, Verdict::new(Reason::Interrupted, WHY));
            } else {
                let worktree =
                    candidate.launch.worker.map(|worker| WorkerTree { worker, spare: candidate.launch.spare });
                ledger.request(Effect::Salvage { id, worktree, parent: candidate.parent_commit });
                salvaging.push(id);
            }
        }
        Self { salvaging, intake: Intake::default() }
    }

    pub fn salvaged(&mut self, ledger: &mut Ledger, id: ExperimentId, reply: Reply) {
        let reply = Reply { description: Some("interrupted before the worker finished".into()), ..reply };
        let failure = Some(Verdict::new(Reason::Interrupted, WHY));
        self.intake.submit(ledger, Submission { failure, ..Submission::new(id, reply) });
    }

    pub fn committed(&mut self, ledger: &mut Ledger, id: ExperimentId, commit: CommitId) {
        self.intake.committed(ledger, id, commit);
    }

    pub fn is_done(&self, ledger: &Ledger) -> bool {
        self.salvaging.iter().all(|&id| ledger.candidate(id).is_none())
    }
}
