//! An agent's conversation: the experiments that it has had, and what it has yet to hear.

use super::segment::Segment;
use crate::bounded::keep_latest;
use crate::model::event::{Launch, Proposal};
use crate::model::experiment::{Experiment, ExperimentId, Status};
use crate::search::protocol::Turn;

/// After this many of its own changes in a row were not kept, an agent starts afresh. CORAL changes course after five.
const MISSES_IN_A_STALL: usize = 4;
/// An agent is told at most this many of its own verdicts, and as many of the others' keeps.
const MOST_NEWS: usize = 12;

#[derive(Clone, Default)]
pub struct Conversation {
    /// Its first experiment.
    pub id: ExperimentId,
    proposer: String,
    /// The baseline of the segment that it began in.
    baseline: ExperimentId,
    experiments: usize,
    misses_in_a_row: usize,
    is_too_large: bool,
    /// The champion at its last turn.
    champion: ExperimentId,
    unheard: Vec<Experiment>,
    handover: Option<String>,
}

impl Conversation {
    /// Whether the agent `proposer` may have another experiment in it.
    pub fn goes_on(&self, proposer: &str, most_experiments: usize, segment: &Segment) -> bool {
        self.proposer == proposer
            && segment.kept(self.baseline).is_some()
            && self.experiments < most_experiments
            && self.misses_in_a_row < MISSES_IN_A_STALL
            && !self.is_too_large
    }

    /// Goes on with the launch, or makes way for the conversation that it begins. Returns what the agent is told.
    pub fn take_turn(&mut self, launch: &Launch, segment: &Segment) -> Turn {
        let id = launch.conversation.unwrap_or(launch.id);
        let is_continued = id != launch.id && id == self.id;
        let verdicts = std::mem::take(&mut self.unheard);
        let is_of_others = |id: ExperimentId| verdicts.iter().all(|own| own.id != id);
        let keeps = segment.keeps_since(self.champion).iter().filter(|keep| is_continued && is_of_others(keep.id));
        let mut keeps: Vec<_> = keeps.map(|keep| (keep.id, keep.description.clone())).collect();
        keep_latest(&mut keeps, MOST_NEWS);
        let handover = self.handover.clone().filter(|_| !is_continued);
        if !is_continued {
            let baseline = segment.golden_path.first().map(|baseline| baseline.id).unwrap_or_default();
            *self = Self { id, proposer: launch.proposer.clone(), baseline, ..Self::default() };
        }
        self.experiments += 1;
        self.champion = segment.golden_path.last().map(|champion| champion.id).unwrap_or_default();
        Turn { conversation: id, is_continued, verdicts, pending: Vec::new(), keeps, handover }
    }

    /// A turn that the agent never got to take has told it nothing.
    pub fn take_back(&mut self, turn: &Turn) {
        if turn.conversation == self.id {
            self.experiments = self.experiments.saturating_sub(1);
            self.unheard.splice(0..0, turn.verdicts.iter().cloned());
            self.handover = self.handover.take().or(turn.handover.clone());
        }
    }

    pub fn note_proposal(&mut self, proposal: &Proposal) {
        self.handover = proposal.handover.clone().or(self.handover.take());
        self.is_too_large |= proposal.ends_conversation;
    }

    pub fn note_verdict(&mut self, experiment: &Experiment) {
        self.misses_in_a_row = if experiment.status == Status::Keep { 0 } else { self.misses_in_a_row + 1 };
        self.unheard.push(experiment.clone());
        keep_latest(&mut self.unheard, MOST_NEWS);
    }
}
