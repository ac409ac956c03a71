//! Where every run stands, as a fold over the journal. Resuming after a crash is the same fold.

use std::collections::BTreeMap;

use super::candidate::Candidate;
use super::pace::Pace;
use super::protocol::Retry;
use super::segment::Segment;
use crate::model::event::{Event, Finish, Idea, Launch, Proposal};
use crate::model::experiment::{ExperimentId, Status, Usage};
use crate::model::ids::CommitId;
use crate::model::measurement::{Measurement, Purpose};

#[derive(Default)]
pub struct Progress {
    pub next_id: ExperimentId,
    pub runs: BTreeMap<String, Run>,
    /// The candidates of all runs.
    pub open: BTreeMap<ExperimentId, Candidate>,
    /// Ideas that a worker has had, or has now.
    pub claimed_ideas: Vec<(ExperimentId, Idea)>,
}

#[derive(Default)]
pub struct Run {
    pub proposals: u64,
    pub proposals_since_keep: u64,
    pub usage: Usage,
    /// How many experiments `usage` was spent on.
    pub paid_experiments: u64,
    pub pace: Pace,
    /// Finished proposals that a stop kept from being judged.
    pub unjudged: Vec<Retry>,
    pub segment: Segment,
}

impl Progress {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Launched(launch) => self.launch(launch),
            Event::Finished(finish) => self.finish(finish),
            Event::Entered { id, phase, at } => self.update(*id, |candidate, _| candidate.phases.push((*phase, *at))),
            Event::Tuned { id, from, to } => self.update(*id, |candidate, run| {
                candidate.observation = Some(run.segment.observe(from, to, candidate.launch.parent));
            }),
            Event::Spent { id, usage } => self.update(*id, |candidate, run| {
                run.paid_experiments += u64::from(candidate.usage == Usage::default());
                candidate.usage += *usage;
                run.usage += *usage;
            }),
            Event::Waived { id } => self.update(*id, |_, run| {
                run.proposals = run.proposals.saturating_sub(1);
                run.proposals_since_keep = run.proposals_since_keep.saturating_sub(1);
            }),
            Event::Proposed(proposal) => self.update(proposal.id, |candidate, run| run.propose(candidate, proposal)),
            Event::Measured(measurement) => {
                self.update(measurement.id, |candidate, run| run.measure(candidate, measurement))
            }
            Event::Screened(screen) => self.update(screen.id, |candidate, _| candidate.screen = Some(screen.clone())),
            Event::Paired(pair) => self.update(pair.id, |candidate, _| candidate.pairs.push(pair.clone())),
            Event::Format { .. } | Event::OutageBegan(_) | Event::OutageEnded { .. } | Event::Rechecked {} => {}
        }
    }

    /// Events about an experiment that is not open, such as the runs of `maze verify`, change nothing.
    fn update(&mut self, id: ExperimentId, change: impl FnOnce(&mut Candidate, &mut Run)) {
        if let Some(candidate) = self.open.get_mut(&id)
            && let Some(run) = self.runs.get_mut(&candidate.launch.run)
        {
            change(candidate, run);
        }
    }

    fn launch(&mut self, launch: &Launch) {
        self.next_id = self.next_id.max(launch.id.next());
        self.claimed_ideas.extend(launch.idea.clone().map(|idea| (launch.id, idea)));
        let run = self.runs.entry(launch.run.clone()).or_default();
        if launch.worker.is_some() {
            run.proposals += 1;
            run.proposals_since_keep += 1;
        }
        run.unjudged.retain(|retry| Some(retry.id) != launch.retry_of);
        let parent_commit = run.segment.kept(launch.parent).map(|parent| parent.commit.clone()).unwrap_or_default();
        self.open.insert(launch.id, Candidate { launch: launch.clone(), parent_commit, ..Candidate::default() });
    }

    fn finish(&mut self, finish: &Finish) {
        let experiment = &finish.experiment;
        self.next_id = self.next_id.max(experiment.id.next());
        let candidate = self.open.remove(&experiment.id);
        if !experiment.is_informative() && !finish.resumes {
            self.claimed_ideas.retain(|(claimant, _)| *claimant != experiment.id);
        }
        let run = self.runs.entry(experiment.run.clone()).or_default();
        if finish.resumes {
            let (category, description) = (experiment.category.clone(), experiment.description.clone());
            run.unjudged.push(Retry {
                id: experiment.id,
                commit: CommitId::new(&experiment.commit),
                category,
                description,
            });
        }
        if experiment.status == Status::Keep {
            run.proposals_since_keep = 0;
        }
        if let Some(start) = &finish.opens {
            run.segment = Segment::open(start);
        }
        run.segment.finish(finish, candidate.as_ref());
    }
}

impl Run {
    fn propose(&mut self, candidate: &mut Candidate, proposal: &Proposal) {
        self.segment.note_patch(proposal.id, candidate.launch.parent, &proposal.tree);
        if proposal.admitted && candidate.launch.worker.is_some() {
            self.pace.note_proposal(&candidate.launch.proposer, proposal.seconds);
        }
        candidate.proposal = Some(proposal.clone());
    }

    fn measure(&mut self, candidate: &mut Candidate, measurement: &Measurement) {
        let Some(value) = measurement.value.filter(|_| measurement.purpose != Purpose::Holdout) else { return };
        if measurement.is_cold {
            self.pace.fresh_build_seconds = Some(measurement.slot_seconds - measurement.seconds);
        } else {
            self.pace.note_run(measurement.slot_seconds.max(measurement.seconds));
        }
        let segment = &mut self.segment;
        if matches!(measurement.purpose, Purpose::Confirm | Purpose::Champion) && !measurement.cases.is_empty() {
            candidate
                .cases
                .entry(measurement.commit.clone())
                .or_default()
                .add(&measurement.cases, segment.metric().direction);
        }
        let is_of_champion = matches!(measurement.purpose, Purpose::Champion | Purpose::Reference)
            && segment.golden_path.last().is_some_and(|champion| champion.commit == measurement.commit);
        if is_of_champion {
            segment.champion_runs.add(&measurement.place, segment.scale.cost(value));
        }
    }
}
