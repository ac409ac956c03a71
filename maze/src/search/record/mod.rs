//! What the journal says about every run, as a fold over its events. Resuming after a crash is the same fold.

mod candidate;
mod conclusion;
mod conversation;
mod line_steps;
mod pace;
mod rebuilding;
mod run;
mod secondary;
mod segment;
mod side_lines;
mod standards;
mod tuning;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use candidate::{Candidate, NearMiss};
pub use conclusion::{Conclusion, Consequence};
pub use line_steps::gap_in_units;
pub use run::Run;
pub use secondary::{Prices, is_timed, scale_of};
pub use segment::{Champion, Segment, is_timing};
pub use side_lines::{Line, share_of_proposals};
pub use tuning::TRIES_PER_ROUND;

use super::protocol::Categories;
use super::settings::Settings;
use crate::gate::MeanOfCases;
use crate::knowledge::categories::CategorySet;
use crate::knowledge::digest::Digest;
use crate::model::event::{Event, Finish, Idea, Launch};
use crate::model::experiment::{ExperimentId, Millis};
use crate::model::measurement::Purpose;
use crate::summary::{Summary, Timeline, Timelines};

pub struct Record {
    pub settings: Settings,
    /// The time of the input that is being handled.
    pub now: Millis,
    next_id: ExperimentId,
    runs: BTreeMap<String, Run>,
    /// Those of all runs.
    candidates: BTreeMap<ExperimentId, Candidate>,
    /// Ideas that a worker has had, or has now.
    claimed_ideas: Vec<(ExperimentId, Idea)>,
    /// What the latest run of a baseline showed. Its segment opens after it.
    mean_of_cases: Option<MeanOfCases>,
    timelines: Timelines,
    digest: Arc<Digest>,
}

impl Record {
    pub fn new(settings: Settings) -> Self {
        Self {
            runs: [(settings.run.clone(), Run::default())].into(),
            settings,
            now: 0,
            next_id: ExperimentId::default(),
            candidates: BTreeMap::new(),
            claimed_ideas: Vec::new(),
            mean_of_cases: None,
            timelines: Timelines::default(),
            digest: Arc::default(),
        }
    }

    pub fn next_id(&self) -> ExperimentId {
        self.next_id
    }

    pub fn run(&self) -> &Run {
        &self.runs[&self.settings.run]
    }

    pub fn segment(&self) -> &Segment {
        &self.run().segment
    }

    pub fn champion(&self) -> &Champion {
        self.segment().golden_path.last().expect("a search asks for its champion only once it has a baseline")
    }

    pub fn baseline(&self) -> &Champion {
        self.segment().golden_path.first().expect("a search asks for its baseline only once it has one")
    }

    pub fn candidate(&self, id: ExperimentId) -> Option<&Candidate> {
        self.candidates.get(&id)
    }

    /// Oldest first.
    pub fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.values()
    }

    pub fn digest(&self) -> &Arc<Digest> {
        &self.digest
    }

    pub fn timeline(&self) -> Timeline {
        self.timelines.of(&self.settings.run)
    }

    pub fn summary(&self) -> Summary<'_> {
        Summary::of(&self.digest, self.timeline(), false)
    }

    pub fn is_claimed(&self, idea: &Idea) -> bool {
        self.claimed_ideas.iter().any(|(_, claimed)| claimed == idea)
    }

    /// Whether the cases are a sample of rows, so that a gain must hold on others.
    pub fn is_sampled(&self) -> bool {
        self.settings.is_sampled.unwrap_or(self.segment().mean_of_cases.is_some())
    }

    /// How many runs may be under way at once.
    pub fn slots(&self) -> usize {
        if self.segment().start.takes_turns { 1 } else { self.settings.slots }
    }

    /// How long the search has stalled, in proposals. A tuner beside agents tries far more than they do, and is not counted.
    pub fn proposals_in_vain(&self) -> u64 {
        let since_keep = self.run().proposals_since_keep;
        if self.settings.has_agents() { since_keep.of_agents } else { since_keep.of_tuner }
    }

    pub fn is_in_batch(&self, candidate: &Candidate) -> bool {
        self.settings.works_in_batches(candidate.launch.origin.is_tuner())
    }

    /// The planner's, if it has named any and the user has not.
    pub fn categories(&self) -> Categories {
        let own = if self.settings.are_categories_fixed { Vec::new() } else { self.run().categories.clone() };
        let names: Vec<String> = own.iter().map(|category| category.name.clone()).collect();
        let set = if own.is_empty() { self.settings.categories.clone() } else { CategorySet::Custom(names) };
        Categories { set, own }
    }

    /// Whether the candidate's pairs against the champion share a core.
    pub fn shares(&self, candidate: &Candidate) -> bool {
        self.segment().shares() && !candidate.is_unshared
    }

    /// Whether even a screening run or a probe has a run of its parent beside it. A timing is only compared within a pair.
    pub fn screens_in_pairs(&self) -> bool {
        self.segment().scale.by_ratio && self.settings.promotion.confirm
    }

    /// A program that is only timed, and has no checks, must print what it always has. Doing nothing is fastest of all.
    pub fn compares_output(&self) -> bool {
        self.settings.has_same_output || (self.segment().start.answer.is_some() && !self.settings.has_checks)
    }

    pub fn needs_profile(&self) -> bool {
        self.settings.has_profiler && self.segment().profiled != Some(self.champion().id)
    }

    /// Random numbers for one part of the search. They change with the time and the next id, and are the same in every replay.
    pub fn rng(&self, part: &str) -> fastrand::Rng {
        let key = format!("{part} {} {}", self.next_id, self.now);
        fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64_with_seed(key.as_bytes(), self.settings.seed))
    }

    /// The record of a verdict on a candidate. `None` if it has had one.
    pub fn write_up(&self, id: ExperimentId, conclusion: Conclusion) -> Option<Finish> {
        let candidate = self.candidate(id)?;
        let run = &self.runs[&candidate.launch.run];
        let mut finish = conclusion.write_up(candidate, &run.segment, self.now);
        let line = line_steps::status_after(&run.segment, candidate, &finish.experiment);
        let detail = finish.experiment.detail.as_mut()?;
        detail.line = line;
        detail.planner_usage = run.unrecorded_planner_usage;
        detail.tuned_beside_agents = candidate.launch.origin.is_tuner() && self.settings.has_agents();
        Some(finish)
    }

    /// Takes in the log as it is at the start of a run.
    pub fn resume(&mut self, logged: Digest, next_id: ExperimentId) {
        self.digest = Arc::new(logged);
        self.next_id = self.next_id.max(next_id);
        self.runs.values_mut().for_each(|run| run.segment.forget_mendable_patches());
    }

    /// Adds a verdict of this run to the digest, and fills in what follows from the experiment's place in the run.
    pub fn add_to_digest(&mut self, finish: &mut Finish) {
        if finish.experiment.run == self.settings.run {
            let digest = Arc::make_mut(&mut self.digest);
            digest.place(&mut finish.experiment, finish.opens.is_some(), true, &self.settings.categories);
            digest.add(&finish.experiment, None);
        }
    }

    pub fn apply(&mut self, event: &Event) {
        self.timelines.apply(event);
        match event {
            Event::Launched(launch) => self.launch(launch),
            Event::Finished(finish) => self.finish(finish),
            Event::Entered { id, phase, at } => self.update(*id, |candidate, _| candidate.phases.push((*phase, *at))),
            Event::Tuned { id, from, to } => {
                self.update(*id, |candidate, run| candidate.observation = run.segment.observe(candidate, from, to));
            }
            Event::Spent { id, usage } => self.update(*id, |candidate, run| run.pay(candidate, *usage)),
            Event::Waived { id } => self.update(*id, |candidate, run| run.waive(candidate)),
            Event::Proposed(proposal) => self.update(proposal.id, |candidate, run| run.propose(candidate, proposal)),
            Event::Unshared { id } => self.update(*id, |candidate, _| candidate.is_unshared = true),
            Event::Returned { id, verdict } => {
                self.update(*id, |candidate, _| candidate.setback = Some(verdict.clone()))
            }
            Event::RetryQueued { run, retry } => self.runs.entry(run.clone()).or_default().queue(retry.clone()),
            Event::Planned { run, usage, categories, .. } => {
                self.runs.entry(run.clone()).or_default().plan(*usage, categories)
            }
            Event::Measured(profile) if profile.purpose == Purpose::Profile => {
                for run in self.runs.values_mut().filter(|run| run.segment.kept(profile.id).is_some()) {
                    run.segment.profiled = Some(profile.id);
                }
            }
            Event::Measured(run) if run.purpose == Purpose::Baseline => self.mean_of_cases = MeanOfCases::of(run),
            Event::Measured(measured) => self.update(measured.id, |candidate, run| run.measure(candidate, measured)),
            Event::Screened(screen) => self.update(screen.id, |candidate, _| candidate.screen = Some(screen.clone())),
            Event::Paired(pair) => self.update(pair.id, |candidate, _| candidate.pairs.push(pair.clone())),
            Event::Announced { id } => {
                self.runs.values_mut().for_each(|run| run.unannounced.retain(|keep| keep.id != *id));
            }
            Event::Began { .. } | Event::Ended { .. } | Event::Verified { .. } => {}
            Event::Format { .. } | Event::OutageBegan(_) | Event::OutageEnded { .. } => {}
        }
    }

    /// Events about an experiment that is not open, such as the runs of `maze verify`, change nothing.
    fn update(&mut self, id: ExperimentId, change: impl FnOnce(&mut Candidate, &mut Run)) {
        if let Some(candidate) = self.candidates.get_mut(&id)
            && let Some(run) = self.runs.get_mut(&candidate.launch.run)
        {
            change(candidate, run);
        }
    }

    fn launch(&mut self, launch: &Launch) {
        self.next_id = self.next_id.max(launch.id.next());
        self.claimed_ideas.extend(launch.idea.clone().map(|idea| (launch.id, idea)));
        let candidate = self.runs.entry(launch.run.clone()).or_default().launch(launch);
        self.candidates.insert(launch.id, candidate);
    }

    fn finish(&mut self, finish: &Finish) {
        let experiment = &finish.experiment;
        self.next_id = self.next_id.max(experiment.id.next());
        let candidate = self.candidates.remove(&experiment.id);
        if !experiment.is_informative() && !finish.resumes {
            self.claimed_ideas.retain(|(claimant, _)| *claimant != experiment.id);
        }
        let run = self.runs.entry(experiment.run.clone()).or_default();
        if let Some(start) = &finish.opens {
            run.segment = Segment::open(experiment.id, start, self.mean_of_cases);
        }
        run.finish(finish, candidate.as_ref());
    }
}
