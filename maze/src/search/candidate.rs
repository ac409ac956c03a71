//! An experiment that has been launched and has no verdict yet.

use std::collections::{BTreeSet, HashMap};

use super::lines::Line;
use crate::gate::CaseCosts;
use crate::model::event::{Launch, Pair, Proposal, Screen};
use crate::model::experiment::{ExperimentId, Millis, Phase, Usage};
use crate::model::ids::CommitId;
use crate::model::scale::Gain;

#[derive(Clone, Debug, Default)]
pub struct Candidate {
    pub launch: Launch,
    pub parent_commit: CommitId,
    pub phases: Vec<(Phase, Millis)>,
    pub usage: Usage,
    pub proposal: Option<Proposal>,
    pub screen: Option<Screen>,
    pub pairs: Vec<Pair>,
    /// The cases of the runs in its pairs, by the commit that ran.
    pub cases: HashMap<CommitId, CaseCosts>,
    /// The cases that its latest run failed, and those that it passed although the champion fails them.
    pub failing: BTreeSet<String>,
    pub cases_won: Vec<String>,
    /// The side line that it continues, as that was at its launch.
    pub line: Option<Line>,
    /// The stranded winner that it writes again.
    pub redoes: Option<NearMiss>,
    /// Whether it is judged without the keeps that came after its parent.
    pub is_unstacked: bool,
    /// Its place among the tuner's observations.
    pub observation: Option<usize>,
}

/// A candidate that has finished without landing, and may get a second chance.
#[derive(Clone, Debug)]
pub struct NearMiss {
    pub id: ExperimentId,
    pub commit: CommitId,
    pub promise: Gain,
    /// Whether it is one of the tuner's tries. Those are alternatives to each other, so their gains do not add up.
    pub is_tuned: bool,
    pub category: String,
    pub description: String,
}

impl Candidate {
    pub fn id(&self) -> ExperimentId {
        self.launch.id
    }

    pub fn phase(&self) -> Phase {
        self.phases.last().map_or(Phase::Proposing, |(phase, _)| *phase)
    }

    /// Its change, if that may be measured.
    pub fn admitted(&self) -> Option<&Proposal> {
        self.proposal.as_ref().filter(|proposal| proposal.admitted)
    }

    /// All that its commit holds, which on a side line is every step.
    pub fn whole_description(&self) -> String {
        let steps = self.line.iter().flat_map(|line| &line.steps).map(|step| step.description.as_str());
        Vec::from_iter(steps.chain(self.proposal.iter().map(|proposal| proposal.description.as_str()))).join("; ")
    }

    pub fn category(&self) -> &str {
        self.proposal.as_ref().and_then(|proposal| proposal.category.as_deref()).unwrap_or(&self.launch.category)
    }

    /// Whether it is on its way to its screening run. One whose worker is waiting out a limit is not, for now.
    pub fn is_arriving(&self) -> bool {
        self.screen.is_none() && self.phase() != Phase::Paused
    }

    /// Whether the tuner chose its values, on the main line.
    pub fn tunes_champion(&self) -> bool {
        self.observation.is_some() && self.launch.line.is_none()
    }

    /// Whether an agent has just written all of it, so that the tuner chose none of its values.
    pub fn is_agents_own(&self) -> bool {
        self.launch.worker.is_some() && self.observation.is_none() && self.line.is_none()
    }

    /// Whether a worker wrote its change, for this experiment or for the one that it retries.
    pub fn was_paid_for(&self) -> bool {
        self.launch.worker.is_some() || self.launch.retry_of.is_some()
    }

    pub fn pairs_against(&self, champion: ExperimentId) -> impl Iterator<Item = &Pair> {
        self.pairs.iter().filter(move |pair| pair.champion_id == champion)
    }
}
