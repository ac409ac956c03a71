//! What a part of the search may decide, and the one place where decisions take effect.

use super::protocol::{Effect, Hook, HookCall, Notice, Reaction};
use super::record::{Champion, Conclusion, Record};
use crate::knowledge::digest::Digest;
use crate::model::event::{Event, Finish, Launch};
use crate::model::experiment::{ExperimentId, Millis, Phase, Usage};

#[allow(clippy::large_enum_variant, reason = "decisions are carried out at once")]
pub enum Decision {
    Record(Event),
    Do(Effect),
    /// Opens an experiment, under [`Record::next_id`]. Its run and time are filled in.
    Launch(Launch),
    Enter(ExperimentId, Phase),
    /// Gives a candidate its verdict, unless it has one already.
    Conclude(ExperimentId, Conclusion),
}

impl Decision {
    pub fn conclude(id: ExperimentId, conclusion: impl Into<Conclusion>) -> Self {
        Self::Conclude(id, conclusion.into())
    }

    /// Records what a model was paid for an experiment, if anything.
    pub fn pay(id: ExperimentId, usage: Usage) -> Option<Self> {
        (usage != Usage::default()).then(|| Event::Spent { id, usage }.into())
    }

    pub fn note(message: impl Into<String>) -> Self {
        Effect::Tell(Notice::Note(message.into())).into()
    }

    pub fn warn(message: impl Into<String>) -> Self {
        Effect::Tell(Notice::Warning(message.into())).into()
    }

    pub fn hook(hook: Hook, about: &Champion, message: String) -> Self {
        let Champion { id, commit, sample, description, .. } = about.clone();
        Effect::RunHook(HookCall { hook, message, id, value: sample.value, commit, description }).into()
    }
}

impl From<Event> for Decision {
    fn from(event: Event) -> Self {
        Self::Record(event)
    }
}

impl From<Effect> for Decision {
    fn from(effect: Effect) -> Self {
        Self::Do(effect)
    }
}

/// Owns the record, and collects the answer to the input that is being handled.
pub struct Recorder {
    record: Record,
    reaction: Reaction,
}

impl Recorder {
    pub fn new(record: Record) -> Self {
        Self { record, reaction: Reaction::default() }
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn set_time(&mut self, now: Millis) {
        self.record.now = now;
    }

    pub fn resume(&mut self, logged: Digest, next_id: ExperimentId) {
        self.record.resume(logged, next_id);
    }

    pub fn take_reaction(&mut self) -> Reaction {
        std::mem::take(&mut self.reaction)
    }

    pub fn carry_out(&mut self, decisions: impl IntoIterator<Item = Decision>) {
        for decision in decisions {
            match decision {
                Decision::Record(Event::Finished(finish)) => self.finish(*finish),
                Decision::Record(event) => self.append(event),
                Decision::Do(effect) => self.reaction.effects.push(effect),
                Decision::Launch(launch) => self.launch(launch),
                Decision::Enter(id, phase) => self.enter(id, phase),
                Decision::Conclude(id, conclusion) => {
                    if let Some(finish) = self.record.write_up(id, conclusion) {
                        self.finish(finish);
                    }
                }
            }
        }
    }

    fn launch(&mut self, launch: Launch) {
        let id = self.record.next_id();
        let run = self.record.settings.run.clone();
        self.append(Event::Launched(Launch { id, run, at: self.record.now, ..launch }));
        self.enter(id, Phase::Proposing);
    }

    fn enter(&mut self, id: ExperimentId, phase: Phase) {
        let candidate = self.record.candidate(id);
        if candidate.is_some_and(|candidate| candidate.phases.is_empty() || candidate.phase() != phase) {
            self.append(Event::Entered { id, phase, at: self.record.now });
        }
    }

    fn finish(&mut self, mut finish: Finish) {
        self.record.add_to_digest(&mut finish);
        self.append(Event::Finished(Box::new(finish)));
    }

    fn append(&mut self, event: Event) {
        self.record.apply(&event);
        self.reaction.events.push(event);
    }
}
