//! Turns whatever was proposed into a commit, and applies the guards that need no measurement.

use std::collections::BTreeMap;

use super::candidate::Candidate;
use super::ledger::Ledger;
use super::protocol::{Change, CommitRole, Effect, NewCommit, Reply};
use crate::formats::commit_message;
use crate::model::event::{Event, Proposal};
use crate::model::experiment::{ExperimentId, Lessons, Phase, Reason, Verdict};
use crate::model::ids::CommitId;
use crate::{guards, text};

/// Every experiment gets a commit, even one that is already lost, so that what was tried can always be seen.
pub struct Submission {
    pub id: ExperimentId,
    pub reply: Reply,
    /// The verdict, if it is already known.
    pub failure: Option<Verdict>,
    /// The crash that this change is meant to mend.
    pub repairs: Option<Verdict>,
}

impl Submission {
    pub fn new(id: ExperimentId, reply: Reply) -> Self {
        Self { id, reply, failure: None, repairs: None }
    }
}

/// Holds submissions while git makes their commits.
#[derive(Default)]
pub struct Intake {
    committing: BTreeMap<ExperimentId, (Proposal, Submission)>,
}

impl Intake {
    pub fn is_idle(&self) -> bool {
        self.committing.is_empty()
    }

    pub fn submit(&mut self, ledger: &mut Ledger, mut submission: Submission) {
        let Some(candidate) = ledger.candidate(submission.id) else { return };
        let proposal = draft(ledger, candidate, &mut submission);
        let role = match &candidate.proposal {
            Some(crashed) => CommitRole::Repair { crashed: crashed.commit.clone() },
            None => CommitRole::Proposal,
        };
        ledger.request(Effect::Commit(NewCommit {
            id: proposal.id,
            run: candidate.launch.run.clone(),
            tree: proposal.tree.clone(),
            parent: candidate.parent_commit.clone(),
            message: commit_message::write(
                proposal.id,
                proposal.category.as_ref().unwrap_or(&candidate.launch.category),
                &proposal.description,
                "",
            ),
            role,
        }));
        self.committing.insert(proposal.id, (proposal, submission));
    }

    pub fn is_committing(&self, id: ExperimentId) -> bool {
        self.committing.contains_key(&id)
    }

    pub fn committed(&mut self, ledger: &mut Ledger, id: ExperimentId, commit: CommitId) {
        let Some(((proposal, submission), candidate)) = self.committing.remove(&id).zip(ledger.candidate(id)) else {
            return;
        };
        let change = &submission.reply.change;
        let refusal = submission.failure.or_else(|| refusal(ledger, candidate, change));
        let tie_wins =
            ledger.settings.promotion.keep_simpler && candidate.line.is_none() && change.patch.only_deletes_code();
        ledger.record(Event::Proposed(Proposal { commit, admitted: refusal.is_none(), tie_wins, ..proposal }));
        match refusal {
            Some(verdict) => ledger.conclude(id, verdict),
            None => ledger.enter(id, Phase::Measuring),
        }
    }
}

/// The proposal, but for its commit and what the guards say. A repair carries on from the proposal that crashed.
fn draft(ledger: &Ledger, candidate: &Candidate, submission: &mut Submission) -> Proposal {
    let (earlier, reply) = (candidate.proposal.clone().unwrap_or_default(), &mut submission.reply);
    let files = &reply.change.files;
    let keeps_description = reply.description.is_none() && submission.repairs.is_some();
    let describes = reply.description.is_some() && !reply.quotes_output;
    let is_described = if keeps_description { earlier.is_described } else { describes };
    let description = match reply.description.take() {
        Some(description) => description,
        None if keeps_description => earlier.description,
        None if files.changed.is_empty() => "no description".into(),
        None => format!("edit {}", text::paths(&files.changed)),
    };
    let mut notes = earlier.notes;
    notes.extend(submission.repairs.iter().map(|crash| format!("repaired once, after {}", crash.gist())));
    if !files.dropped.is_empty() {
        let dropped = text::paths(&files.dropped);
        notes.push(format!("new files outside `edit`, or repositories of their own, were dropped: {dropped}"));
    }
    let lessons = std::mem::take(&mut reply.lessons);
    Proposal {
        id: submission.id,
        tree: reply.change.tree.clone(),
        description,
        is_described,
        category: reply.category.take().and_then(|name| ledger.settings.categories.named(&name)).or(earlier.category),
        follow_up: reply.follow_up.take().or(earlier.follow_up),
        lines_changed: reply.change.patch.lines_changed(),
        repaired: submission.repairs.is_some(),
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

fn refusal(ledger: &Ledger, candidate: &Candidate, change: &Change) -> Option<Verdict> {
    if let Some(verdict) = guards::scope_violation(&change.files, &ledger.settings.edit) {
        return Some(verdict);
    }
    if candidate.launch.promise.is_some() || candidate.launch.retry_of.is_some() {
        // It repeats earlier changes on purpose.
        return None;
    }
    let earlier = ledger.segment().first_with(candidate.launch.parent, &change.tree).filter(|&id| id != candidate.id());
    if change.files.changed.is_empty() {
        let why = "the worker changed no file that `edit` matches. New files that git ignores or in a cache do not count, nor do those that the benchmark writes, unless `edit` names them";
        Some(Verdict::new(Reason::NoChange, why))
    } else if let Some(id) = earlier {
        Some(Verdict::new(Reason::Duplicate, format!("#{id} was the same patch on the same parent")))
    } else {
        guards::only_reseeds(&change.patch)
    }
}
