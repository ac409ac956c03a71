//! Where every run stands, as a fold over the journal. Resuming after a crash is the same fold.

use std::collections::BTreeMap;

use super::branching;
use super::candidate::Candidate;
use super::lines::WEIGHT_OF_A_TUNERS_TRY;
use super::pace::Pace;
use super::protocol::Retry;
use super::segment::{Champion, Segment};
use crate::gate::MeanOfCases;
use crate::model::event::{Event, Finish, Idea, Launch, Proposal};
use crate::model::experiment::{ExperimentId, Status, Usage};
use crate::model::ids::CommitId;
use crate::model::measurement::{CaseResult, Measurement, Purpose};

#[derive(Default)]
pub struct Progress {
    pub next_id: ExperimentId,
    pub runs: BTreeMap<String, Run>,
    /// The candidates of all runs.
    pub open: BTreeMap<ExperimentId, Candidate>,
    /// Ideas that a worker has had, or has now.
    pub claimed_ideas: Vec<(ExperimentId, Idea)>,
    /// What the latest run of a baseline showed. Its segment opens after it.
    mean_of_cases: Option<MeanOfCases>,
}

#[derive(Default)]
pub struct Run {
    pub proposals: u64,
    /// Those of all workers but tuners.
    pub agent_proposals: u64,
    pub proposals_since_keep: u64,
    /// The tuner's part of those.
    pub tunings_since_keep: u64,
    pub usage: Usage,
    /// The planner's part of that, and what of it no experiment's record holds yet.
    pub planner_usage: Usage,
    pub unrecorded_planner_usage: Option<Usage>,
    /// `agent_proposals` at the planner's last answer.
    pub planned_after: Option<u64>,
    /// How many experiments `usage` was spent on.
    pub paid_experiments: u64,
    pub pace: Pace,
    /// Finished proposals that a stop kept from being judged.
    pub unjudged: Vec<Retry>,
    /// Keeps whose hook is still to be called, oldest first.
    pub unannounced: Vec<Champion>,
    pub segment: Segment,
}

impl Progress {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Launched(launch) => self.launch(launch),
            Event::Finished(finish) => self.finish(finish),
            Event::Entered { id, phase, at } => self.update(*id, |candidate, _| candidate.phases.push((*phase, *at))),
            Event::Tuned { id, from, to } => self.update(*id, |candidate, run| {
                candidate.observation = run.segment.observe(candidate, from, to);
                run.agent_proposals = run.agent_proposals.saturating_sub(1);
                run.tunings_since_keep += 1;
                run.count_try(candidate.launch.line, WEIGHT_OF_A_TUNERS_TRY - 1.0);
            }),
            Event::Spent { id, usage } => self.update(*id, |candidate, run| {
                run.paid_experiments += u64::from(candidate.usage == Usage::default());
                candidate.usage += *usage;
                run.usage += *usage;
            }),
            Event::Waived { id } => self.update(*id, |candidate, run| {
                run.count_try(candidate.launch.line, -1.0);
                run.agent_proposals = run.agent_proposals.saturating_sub(1);
                run.proposals = run.proposals.saturating_sub(1);
                run.proposals_since_keep = run.proposals_since_keep.saturating_sub(1);
            }),
            Event::Proposed(proposal) => self.update(proposal.id, |candidate, run| run.propose(candidate, proposal)),
            Event::Unstacked { id } => {
                self.update(*id, |candidate, _| (candidate.is_unstacked, candidate.pairs) = (true, Vec::new()))
            }
            Event::Planned { run, usage, .. } => {
                let run = self.runs.entry(run.clone()).or_default();
                run.planned_after = Some(run.agent_proposals);
                for total in
                    [&mut run.usage, &mut run.planner_usage, run.unrecorded_planner_usage.get_or_insert_default()]
                {
                    *total += *usage;
                }
            }
            Event::Measured(profile) if profile.purpose == Purpose::Profile => {
                let segments = self.runs.values_mut().map(|run| &mut run.segment);
                segments
                    .filter(|segment| segment.kept(profile.id).is_some())
                    .for_each(|segment| segment.profiled = Some(profile.id));
            }
            Event::Measured(run) if run.purpose == Purpose::Baseline => self.mean_of_cases = MeanOfCases::of(run),
            Event::Measured(measurement) => {
                self.update(measurement.id, |candidate, run| run.measure(candidate, measurement))
            }
            Event::Screened(screen) => self.update(screen.id, |candidate, _| candidate.screen = Some(screen.clone())),
            Event::Paired(pair) => self.update(pair.id, |candidate, _| candidate.pairs.push(pair.clone())),
            Event::Announced { id } => {
                self.runs.values_mut().for_each(|run| run.unannounced.retain(|keep| keep.id != *id))
            }
            Event::Began { .. } | Event::Ended { .. } | Event::Verified { .. } => {}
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
            run.agent_proposals += 1;
            run.proposals_since_keep += 1;
        }
        run.unjudged.retain(|retry| Some(retry.id) != launch.retry_of);
        let parent_commit = run.segment.kept(launch.parent).map(|parent| parent.commit.clone()).unwrap_or_default();
        run.count_try(launch.line, 1.0);
        let redoes = run.segment.stranded.extract_if(.., |winner| Some(winner.id) == launch.redoes).next();
        let line = launch.line.and_then(|id| run.segment.lines.get(id)).map(|(line, _)| line.clone());
        self.open.insert(
            launch.id,
            Candidate { launch: launch.clone(), parent_commit, line, redoes, ..Candidate::default() },
        );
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
            (run.proposals_since_keep, run.tunings_since_keep) = (0, 0);
        }
        if let Some(start) = &finish.opens {
            run.segment = Segment::open(start);
            run.segment.mean_of_cases = self.mean_of_cases;
        }
        if let Some(line) =
            candidate.as_ref().and_then(|candidate| branching::line_after(&run.segment, candidate, experiment))
        {
            // A step that ends after its line has landed does not open it again.
            if line.id == experiment.id || run.segment.lines.get(line.id).is_some() {
                run.segment.lines.update(line);
            }
        }
        run.unrecorded_planner_usage
            .take_if(|_| experiment.detail.as_ref().is_some_and(|detail| detail.planner_usage.is_some()));
        run.segment.finish(finish, candidate.as_ref());
        if finish.awaits_hook {
            run.unannounced.extend(run.segment.kept(experiment.id).cloned());
        }
    }
}

impl Run {
    fn count_try(&mut self, line: Option<ExperimentId>, weight: f64) {
        if let Some((line, _)) = line.and_then(|id| self.segment.lines.get_mut(id)) {
            line.tries += weight;
        }
    }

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
            let direction = segment.mean_of_cases.unwrap_or(MeanOfCases::Rises).direction(segment.metric().direction);
            candidate.cases.entry(measurement.commit.clone()).or_default().add(&measurement.cases, direction);
        }
        if matches!(measurement.purpose, Purpose::Screen | Purpose::Confirm) {
            let passes = |name: &&String| measurement.cases.get(*name) == Some(&CaseResult::Passed(true));
            (candidate.failing, candidate.cases_won) =
                (measurement.failing(), segment.failing.iter().filter(passes).cloned().collect());
        }
        let is_of_champion = matches!(measurement.purpose, Purpose::Champion | Purpose::Reference)
            && segment.golden_path.last().is_some_and(|champion| champion.commit == measurement.commit);
        if is_of_champion {
            segment.champion_runs.add(&measurement.place, segment.scale.cost(value));
        }
    }
}
