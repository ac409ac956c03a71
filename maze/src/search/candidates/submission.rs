//! Turns whatever was proposed into a commit. Even an experiment that is already lost gets one, so that what was tried
//! can always be seen.

use super::guards;
use crate::formats::commit_message;
use crate::model::event::Proposal;
use crate::model::experiment::{ExperimentId, Lessons, Reason, Verdict};
use crate::model::ids::CommitId;
use crate::search::protocol::{Change, CommitRole, Effect, NewCommit, Reply, WorkerFailure};
use crate::search::record::{Candidate, Record};
use crate::text;

pub struct Submission {
    pub id: ExperimentId,
    reply: Reply,
    /// The verdict, if it is already known.
    failure: Option<Verdict>,
}

/// A submission while git makes its commit.
pub struct Draft {
    proposal: Proposal,
    change: Change,
    failure: Option<Verdict>,
}

impl Submission {
    /// What a worker had written when its time ran out is judged as any other change is.
    pub fn new(id: ExperimentId, reply: Reply) -> Self {
        let failure = match &reply.failure {
            Some(WorkerFailure::OutOfTime(_)) if !reply.change.files.changed.is_empty() => None,
            failure => failure.as_ref().map(|failure| Verdict::new(Reason::WorkerFailed, failure.why())),
        };
        Self { id, reply, failure }
    }

    pub fn lost(id: ExperimentId, reply: Reply, verdict: Verdict) -> Self {
        Self { id, reply, failure: Some(verdict) }
    }

    /// Why its worker's turn came to nothing, if it did.
    pub fn complaint(&self) -> Option<String> {
        let files = &self.reply.change.files;
        let words = self.reply.last_words.as_deref().unwrap_or("nothing");
        let did_nothing = files.changed.is_empty() && files.oversized.is_empty();
        let idleness =
            || did_nothing.then(|| format!("the worker changed no file that `edit` matches, and said: {words}"));
        self.failure.as_ref().map(|failure| failure.why.clone()).or_else(idleness)
    }

    pub fn into_draft(self, record: &Record, candidate: &Candidate) -> (Draft, Effect) {
        let proposal = describe(record, candidate, &self.reply);
        let category = proposal.category.as_ref().unwrap_or(&candidate.launch.category);
        let commit = NewCommit {
            id: self.id,
            run: candidate.launch.run.clone(),
            tree: proposal.tree.clone(),
            parent: candidate.parent_commit.clone(),
            message: commit_message::write(self.id, category, &proposal.description, ""),
            role: match &candidate.proposal {
                Some(earlier) => CommitRole::Repair { crashed: earlier.commit.clone() },
                None => CommitRole::Proposal,
            },
        };
        (Draft { proposal, change: self.reply.change, failure: self.failure }, Effect::Commit(commit))
    }
}

impl Draft {
    /// The proposal, and its verdict if it is not to be measured.
    pub fn committed(self, record: &Record, candidate: &Candidate, commit: CommitId) -> (Proposal, Option<Verdict>) {
        let refusal = self.failure.or_else(|| guards::on_change(record, candidate, &self.change));
        let may_tie = record.settings.promotion.keep_simpler && candidate.line.is_none();
        let tie_wins = may_tie && !self.proposal.repaired && self.change.patch.only_deletes_code();
        (Proposal { commit, admitted: refusal.is_none(), tie_wins, ..self.proposal }, refusal)
    }
}

/// The proposal, but for its commit and what the guards say. A repair carries on from the proposal that it mends.
fn describe(record: &Record, candidate: &Candidate, reply: &Reply) -> Proposal {
    let earlier = candidate.proposal.clone().unwrap_or_default();
    let files = &reply.change.files;
    let (description, is_described) = match &reply.description {
        Some(description) => (description.clone(), !reply.quotes_output),
        None if candidate.setback.is_some() => (earlier.description, earlier.is_described),
        None if files.changed.is_empty() => ("no description".into(), false),
        None => (format!("edit {}", text::paths(&files.changed)), false),
    };
    let mut notes = earlier.notes;
    notes.extend(candidate.setback.iter().map(|setback| format!("repaired once, after {}", setback.gist())));
    if let Some(WorkerFailure::OutOfTime(_)) = reply.failure {
        notes.push("its worker ran out of time, and this is what it had written".into());
    }
    if !files.dropped.is_empty() {
        let dropped = text::paths(&files.dropped);
        notes.push(format!("new files outside `edit`, or repositories of their own, were dropped: {dropped}"));
    }
    let lessons = reply.lessons.clone();
    Proposal {
        id: candidate.id(),
        tree: reply.change.tree.clone(),
        description,
        is_described,
        category: reply.category.as_ref().and_then(|name| record.categories().set.named(name)).or(earlier.category),
        follow_up: reply.follow_up.clone().or(earlier.follow_up),
        handover: reply.handover.clone(),
        ends_conversation: reply.ends_conversation,
        lines_changed: reply.change.patch.lines_changed(),
        repaired: candidate.setback.is_some(),
        seconds: earlier.seconds + reply.seconds,
        notes,
        lessons: Lessons {
            used: [earlier.lessons.used, lessons.used].concat(),
            observed: [earlier.lessons.observed, lessons.observed].concat(),
            ..lessons
        },
        ..Proposal::default()
    }
}
