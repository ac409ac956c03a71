//! One run: what it has spent, what it still owes, and its latest segment.

use std::collections::BTreeMap;

use super::candidate::Candidate;
use super::conversation::Conversation;
use super::line_steps;
use super::pace::Pace;
use super::segment::{Champion, Segment};
use crate::gate::MeanOfCases;
use crate::model::event::{Category, Finish, Launch, Proposal, Retry};
use crate::model::experiment::{Dropped, ExperimentId, Reason, Status, Usage};
use crate::model::ids::CommitId;
use crate::model::measurement::{CaseResult, Measurement, Purpose};
use crate::model::moved::Moved;
use crate::model::origin::Origin;
use crate::model::scale::Gain;

#[derive(Default)]
pub struct Run {
    pub proposals: Proposals,
    pub proposals_since_keep: Proposals,
    pub usage: Usage,
    /// The planner's part of that.
    pub planner_usage: Usage,
    /// What of the planner's part no experiment's record holds yet.
    pub unrecorded_planner_usage: Option<Usage>,
    /// The agents' proposals at the planner's last answer.
    pub planned_after: Option<u64>,
    pub keeps_since_plan: usize,
    /// The latest that the planner has named.
    pub categories: Vec<Category>,
    /// By the worker's number.
    pub conversations: BTreeMap<usize, Conversation>,
    /// How many experiments a model was paid for.
    pub paid_experiments: u64,
    pub pace: Pace,
    /// What the user has asked to have judged again, and finished proposals that a stop kept from being judged.
    pub retries: Vec<Retry>,
    /// Keeps whose hook is still to be called, oldest first.
    pub unannounced: Vec<Champion>,
    /// What each keep of any segment gained, and what else it moved.
    pub effects_of_keeps: BTreeMap<ExperimentId, (Gain, Vec<Moved>)>,
    pub dropped: Vec<Dropped>,
    pub segment: Segment,
}

#[derive(Clone, Copy, Default)]
pub struct Proposals {
    pub of_agents: u64,
    pub of_tuner: u64,
}

impl Proposals {
    pub fn total(self) -> u64 {
        self.of_agents + self.of_tuner
    }

    fn add(&mut self, origin: &Origin, count: i64) {
        match origin {
            Origin::Agent { .. } => self.of_agents = self.of_agents.saturating_add_signed(count),
            Origin::Tuner { .. } => self.of_tuner = self.of_tuner.saturating_add_signed(count),
            Origin::Bundle { .. } | Origin::Retry { .. } | Origin::Own => {}
        }
    }
}

impl Run {
    pub(super) fn launch(&mut self, launch: &Launch) -> Candidate {
        self.count_proposal(launch, 1);
        self.retries.retain(|retry| !matches!(launch.origin, Origin::Retry { of, .. } if of == retry.id));
        let turn = match launch.origin {
            Origin::Agent { worker } => {
                Some(self.conversations.entry(worker).or_default().take_turn(launch, &self.segment))
            }
            _ => None,
        };
        Candidate {
            turn,
            launch: launch.clone(),
            parent_commit: self.segment.kept(launch.parent).map(|parent| parent.commit.clone()).unwrap_or_default(),
            line: launch.line.and_then(|id| self.segment.lines.get(id)).map(|(line, _)| line.clone()),
            ..Candidate::default()
        }
    }

    /// A crash can leave an experiment that has been waived open, and it is then waived again.
    pub(super) fn waive(&mut self, candidate: &mut Candidate) {
        if !std::mem::replace(&mut candidate.is_waived, true) {
            self.count_proposal(&candidate.launch, -1);
            if let Some((conversation, turn)) = self.conversation_about(candidate).zip(candidate.turn.as_ref()) {
                conversation.take_back(turn);
            }
        }
    }

    /// The conversation that the candidate's author is in now.
    fn conversation_about(&mut self, candidate: &Candidate) -> Option<&mut Conversation> {
        self.conversations.get_mut(&candidate.launch.origin.author()?)
    }

    fn count_proposal(&mut self, launch: &Launch, count: i64) {
        self.proposals.add(&launch.origin, count);
        self.proposals_since_keep.add(&launch.origin, count);
        if let Some((line, _)) = launch.line.and_then(|id| self.segment.lines.get_mut(id)) {
            line.count_tries(&launch.origin, count);
        }
    }

    pub(super) fn queue(&mut self, retry: Retry) {
        if self.retries.iter().all(|queued| queued.id != retry.id) {
            self.retries.push(retry);
        }
    }

    pub(super) fn pay(&mut self, candidate: &mut Candidate, usage: Usage) {
        self.paid_experiments += u64::from(candidate.usage == Usage::default());
        candidate.usage += usage;
        self.usage += usage;
    }

    pub(super) fn plan(&mut self, usage: Usage, categories: &[Category]) {
        if !categories.is_empty() {
            self.categories = categories.into();
        }
        self.keeps_since_plan = 0;
        self.planned_after = Some(self.proposals.of_agents);
        self.usage += usage;
        self.planner_usage += usage;
        *self.unrecorded_planner_usage.get_or_insert_default() += usage;
    }

    pub(super) fn propose(&mut self, candidate: &mut Candidate, proposal: &Proposal) {
        self.segment.note_patch(proposal.id, candidate.launch.parent, &proposal.tree);
        if proposal.admitted && candidate.launch.origin.worker().is_some() {
            self.pace.note_proposal(&candidate.launch.proposer, proposal.seconds);
        }
        if let Some(conversation) = self.conversation_about(candidate) {
            conversation.note_proposal(proposal);
        }
        candidate.replace_change(proposal.clone());
    }

    pub(super) fn measure(&mut self, candidate: &mut Candidate, measurement: &Measurement) {
        let Some(value) = measurement.value.filter(|_| measurement.purpose != Purpose::Holdout) else { return };
        if measurement.is_cold {
            self.pace.fresh_build_seconds = Some(measurement.slot_seconds - measurement.seconds);
        } else {
            let runs_at_once = if measurement.is_shared { 2.0 } else { 1.0 };
            self.pace.note_run(measurement.slot_seconds.max(measurement.seconds) / runs_at_once);
        }
        let segment = &mut self.segment;
        if matches!(measurement.purpose, Purpose::Confirm | Purpose::Champion) && !measurement.cases.is_empty() {
            let direction = segment.mean_of_cases.unwrap_or(MeanOfCases::Rises).direction(segment.metric().direction);
            candidate.cases.entry(measurement.commit.clone()).or_default().add(&measurement.cases, direction);
            if measurement.purpose == Purpose::Confirm {
                candidate.paired_commit = measurement.commit.clone();
            } else if segment.golden_path.first().is_some_and(|baseline| baseline.commit == measurement.commit) {
                segment.baseline_cases.add(&measurement.cases, direction);
            }
        }
        if matches!(measurement.purpose, Purpose::Screen | Purpose::Confirm) {
            let passes = |name: &&String| measurement.cases.get(*name) == Some(&CaseResult::Passed(true));
            candidate.failing = measurement.failing();
            candidate.cases_won = segment.failing.iter().filter(passes).cloned().collect();
        }
        if measurement.purpose == Purpose::Screen
            && let Some(activity) = measurement.load.and_then(|load| load.activity)
        {
            candidate.activity = Some(activity);
        }
        if matches!(measurement.purpose, Purpose::Champion | Purpose::Reference)
            && !measurement.is_shared
            && let Some(champion) = segment.golden_path.iter().rfind(|champion| champion.commit == measurement.commit)
        {
            segment.champion_runs.add(champion.id, &measurement.place, segment.scale.cost(value));
        }
    }

    /// `candidate` is absent for a baseline.
    pub(super) fn finish(&mut self, finish: &Finish, candidate: Option<&Candidate>) {
        let experiment = &finish.experiment;
        if finish.resumes {
            self.queue(Retry {
                id: experiment.id,
                commit: CommitId::new(&experiment.commit),
                category: experiment.category.clone(),
                description: experiment.description.clone(),
                author: candidate.and_then(|candidate| candidate.launch.origin.author()),
                skips_review: candidate.is_some_and(Candidate::skips_review),
            });
        }
        if experiment.status == Status::Keep {
            self.proposals_since_keep = Proposals::default();
            self.keeps_since_plan += usize::from(finish.opens.is_none());
            if let Some(detail) = &experiment.detail {
                self.effects_of_keeps.insert(experiment.id, (finish.gain.unwrap_or_default(), detail.moved.clone()));
                self.dropped.extend(detail.dropped.iter().cloned());
            }
        }
        if let Some(start) = &finish.opens {
            self.pace.note_run(start.run_seconds);
        }
        if experiment.reason != Some(Reason::Interrupted)
            && let Some(conversation) = candidate.and_then(|candidate| self.conversation_about(candidate))
        {
            conversation.note_verdict(experiment);
        }
        // A step that ends after its line has landed does not open it again.
        if let Some(line) = candidate.and_then(|candidate| line_steps::line_after(&self.segment, candidate, experiment))
            && (line.id == experiment.id || self.segment.lines.get(line.id).is_some())
        {
            self.segment.lines.update(line);
        }
        if experiment.detail.as_ref().is_some_and(|detail| detail.planner_usage.is_some()) {
            self.unrecorded_planner_usage = None;
        }
        self.segment.finish(finish, candidate);
        if finish.awaits_hook {
            self.unannounced.extend(self.segment.kept(experiment.id).cloned());
        }
    }
}
