//! An experiment that has been launched and has no verdict yet.

use std::collections::{BTreeSet, HashMap};

use super::side_lines::Line;
use crate::gate::{CaseCosts, CaseTest};
use crate::model::event::{Launch, Pair, Proposal, Screen};
use crate::model::experiment::{ExperimentId, Millis, Phase, Usage, Verdict};
use crate::model::ids::CommitId;
use crate::model::measurement::Activity;
use crate::model::origin::Origin;
use crate::model::scale::Gain;
use crate::search::protocol::Turn;

#[derive(Clone, Debug, Default)]
pub struct Candidate {
    pub launch: Launch,
    pub parent_commit: CommitId,
    /// What its agent is told at its launch.
    pub turn: Option<Turn>,
    pub phases: Vec<(Phase, Millis)>,
    pub usage: Usage,
    pub proposal: Option<Proposal>,
    pub screen: Option<Screen>,
    pub pairs: Vec<Pair>,
    /// How it uses the machine alone.
    pub activity: Option<Activity>,
    /// Whether its pairs must take turns where others share a core.
    pub is_unshared: bool,
    /// The cases of the runs in its pairs, by the commit that ran.
    pub cases: HashMap<CommitId, CaseCosts>,
    /// What ran on its side of the latest pair: its own commit, or that stacked on a later champion.
    pub paired_commit: CommitId,
    /// The cases that its latest run failed.
    pub failing: BTreeSet<String>,
    /// Those that it passed although the champion fails them.
    pub cases_won: Vec<String>,
    /// The side line that it continues, as that was at its launch.
    pub line: Option<Line>,
    /// What its author has been asked to mend. It is the verdict, unless a new change takes the place of this one.
    pub setback: Option<Verdict>,
    /// Whether it spends none of the budget.
    pub is_waived: bool,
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
    /// For one that does not stack, but is ahead by itself: its parent. It would take the place of the keeps since then.
    pub replaces_since: Option<ExperimentId>,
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

    pub fn waits_for_author(&self) -> bool {
        matches!(self.phase(), Phase::Proposing | Phase::Paused | Phase::Repairing) && self.is_written_by_agent_now()
    }

    /// A retry has an author too, but only for mending it.
    fn is_written_by_agent_now(&self) -> bool {
        self.setback.is_some() || matches!(self.launch.origin, Origin::Agent { .. })
    }

    /// Whether it is on its way to its screening run. One whose worker is waiting out a limit is not, for now.
    pub fn is_arriving(&self) -> bool {
        self.screen.is_none() && self.phase() != Phase::Paused
    }

    /// Whether the tuner chose its values, on the main line.
    pub fn tunes_champion(&self) -> bool {
        self.launch.origin.is_tuner() && self.launch.line.is_none()
    }

    /// Nothing that was measured of an earlier change holds for this one.
    pub(super) fn replace_change(&mut self, proposal: Proposal) {
        self.proposal = Some(proposal);
        self.setback = None;
        self.screen = None;
        self.is_unshared = false;
        self.pairs.clear();
        self.cases.clear();
    }

    pub fn pairs_against(&self, champion: ExperimentId) -> impl Iterator<Item = &Pair> {
        self.pairs.iter().filter(move |pair| pair.champion_id == champion && !(pair.is_shared && self.is_unshared))
    }

    pub fn case_test(&self, champion: &CommitId, own: &CommitId) -> Option<CaseTest> {
        CaseTest::of(self.cases.get(champion)?, self.cases.get(own)?)
    }

    pub fn skips_review(&self) -> bool {
        matches!(self.launch.origin, Origin::Retry { skips_review: true, .. })
    }
}
