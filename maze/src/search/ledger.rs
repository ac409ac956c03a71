//! The one way for the parts of a search to change anything: record an event, or ask for an effect.

use std::sync::Arc;

use super::branching;
use super::candidate::Candidate;
use super::conclusion::{Conclusion, write_up};
use super::progress::{Progress, Run};
use super::protocol::{Effect, Hook, HookCall, Notice, Reaction};
use super::segment::{Champion, Segment};
use super::settings::Settings;
use crate::knowledge::digest::Digest;
use crate::model::event::{Event, Finish, Launch};
use crate::model::experiment::{ExperimentId, Millis, Phase};
use crate::summary::{Summary, Timeline, Timelines};

pub struct Ledger {
    pub settings: Settings,
    /// The time of the input that is being handled.
    pub now: Millis,
    progress: Progress,
    timelines: Timelines,
    digest: Arc<Digest>,
    reaction: Reaction,
    rng: fastrand::Rng,
}

impl Ledger {
    pub fn new(settings: Settings) -> Self {
        let mut progress = Progress::default();
        progress.runs.insert(settings.run.clone(), Run::default());
        let rng = fastrand::Rng::with_seed(settings.seed);
        let (timelines, digest, reaction) = Default::default();
        Self { settings, now: 0, progress, timelines, digest, reaction, rng }
    }

    pub fn apply(&mut self, event: &Event) {
        self.progress.apply(event);
        self.timelines.apply(event);
    }

    /// Takes in the log as it is at the start of a run.
    pub fn resume(&mut self, logged: Digest, next_id: ExperimentId) {
        self.digest = Arc::new(logged);
        self.progress.next_id = self.progress.next_id.max(next_id);
        self.progress.runs.values_mut().for_each(|run| run.segment.allow_appeals());
    }

    pub fn take_reaction(&mut self) -> Reaction {
        std::mem::take(&mut self.reaction)
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    pub fn run(&self) -> &Run {
        &self.progress.runs[&self.settings.run]
    }

    pub fn segment(&self) -> &Segment {
        &self.run().segment
    }

    /// How many runs may be under way at once.
    pub fn slots(&self) -> usize {
        if self.segment().start.takes_turns { 1 } else { self.settings.slots }
    }

    /// How long the search has stalled, in proposals. A tuner beside agents tries far more than they do, and is not counted.
    pub fn proposals_in_vain(&self) -> u64 {
        let tunings = if self.settings.has_agents() { self.run().tunings_since_keep } else { 0 };
        self.run().proposals_since_keep.saturating_sub(tunings)
    }

    pub fn champion(&self) -> &Champion {
        self.segment().golden_path.last().expect("a search asks for its champion only once it has a baseline")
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

    pub fn candidate(&self, id: ExperimentId) -> Option<&Candidate> {
        self.progress.open.get(&id)
    }

    pub fn is_in_batch(&self, candidate: &Candidate) -> bool {
        self.settings.works_in_batches(candidate.launch.worker)
    }

    /// Oldest first.
    pub fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        self.progress.open.values()
    }

    /// Many libraries take only seeds that fit a signed 32-bit integer.
    pub fn new_seed(&mut self) -> u32 {
        self.rng.u32(1..1 << 31)
    }

    /// From zero to one.
    pub fn chance(&mut self) -> f64 {
        self.rng.f64()
    }

    pub fn record(&mut self, event: Event) {
        self.apply(&event);
        self.reaction.events.push(event);
    }

    pub fn request(&mut self, effect: Effect) {
        self.reaction.effects.push(effect);
    }

    pub fn note(&mut self, message: impl Into<String>) {
        self.request(Effect::Tell(Notice::Note(message.into())));
    }

    pub fn warn(&mut self, message: impl Into<String>) {
        self.request(Effect::Tell(Notice::Warning(message.into())));
    }

    pub fn call_hook(&mut self, hook: Hook, message: String) {
        self.call_hook_about(self.champion().clone(), hook, message);
    }

    /// Calls the hook of each keep that is owed one. Whoever runs it records [`Event::Announced`] afterwards, so a search
    /// that was killed before then asks again when it resumes.
    pub fn announce_keeps(&mut self) {
        let Some(run) = self.progress.runs.get_mut(&self.settings.run) else { return };
        for keep in std::mem::take(&mut run.unannounced) {
            let message = format!("Kept #{}: {}. {}", keep.id, keep.description, self.summary().sentence());
            self.call_hook_about(keep, Hook::Keep, message);
        }
    }

    fn call_hook_about(&mut self, keep: Champion, hook: Hook, message: String) {
        let Champion { id, commit, sample, description, .. } = keep;
        self.request(Effect::RunHook(HookCall { hook, message, id, value: sample.value, commit, description }));
    }

    /// Opens an experiment. Its id, run and time are filled in here.
    pub fn launch(&mut self, launch: Launch) -> ExperimentId {
        let id = self.progress.next_id;
        self.record(Event::Launched(Launch { id, run: self.settings.run.clone(), at: self.now, ..launch }));
        self.enter(id, Phase::Proposing);
        id
    }

    pub fn enter(&mut self, id: ExperimentId, phase: Phase) {
        if self.candidate(id).is_some_and(|candidate| candidate.phases.is_empty() || candidate.phase() != phase) {
            self.record(Event::Entered { id, phase, at: self.now });
        }
    }

    /// Gives a candidate its verdict, unless it has one already.
    pub fn conclude(&mut self, id: ExperimentId, conclusion: impl Into<Conclusion>) {
        if let Some(candidate) = self.candidate(id) {
            let run = &self.progress.runs[&candidate.launch.run];
            let mut finish = write_up(candidate, &run.segment, conclusion.into(), self.now);
            let line = branching::status_after(&run.segment, candidate, &finish.experiment);
            if let Some(detail) = &mut finish.experiment.detail {
                (detail.line, detail.planner_usage) = (line, run.unrecorded_planner_usage);
                detail.tuned_beside_agents = candidate.observation.is_some() && self.settings.has_agents();
            }
            self.finish(finish);
        }
    }

    pub fn finish(&mut self, mut finish: Finish) {
        if finish.experiment.run == self.settings.run {
            let digest = Arc::make_mut(&mut self.digest);
            digest.place(&mut finish.experiment, finish.opens.is_some(), true, &self.settings.categories);
            digest.add(&finish.experiment, None);
        }
        self.record(Event::Finished(Box::new(finish)));
    }
}
