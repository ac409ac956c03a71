//! Puts a change that was written on an earlier champion on top of the present one.

use super::candidate::Candidate;
use super::ledger::Ledger;
use super::protocol::{Combination, CombineOrder, Effect};
use crate::gate::Evidence;
use crate::model::experiment::ExperimentId;
use crate::model::ids::{CommitId, TreeId};
use crate::model::scale::Gain;

/// A contender's change as a child of the champion.
#[derive(Clone)]
pub struct Stacked {
    pub commit: CommitId,
    pub tree: TreeId,
    /// The keeps whose edits to the same lines it replaces.
    pub replaces: Vec<ExperimentId>,
}

/// Each state but the last three waits for git.
pub enum Stacking {
    Applying,
    /// It conflicts. In a stream the first winner to arrive need not be the best, so it may yet deserve its way.
    FindingRivals,
    Overriding {
        rivals: Vec<ExperimentId>,
    },
    Done(Stacked),
    Conflicts,
    /// The champion already holds the same change.
    AddsNothing,
}

impl Stacking {
    pub fn begin(ledger: &mut Ledger, id: ExperimentId) -> Self {
        let Some((candidate, proposal)) = ledger.candidate(id).and_then(|found| Some((found, found.admitted()?)))
        else {
            return Self::AddsNothing;
        };
        if candidate.launch.parent == ledger.champion().id || candidate.is_unstacked {
            let (commit, tree) = (proposal.commit.clone(), proposal.tree.clone());
            let replaces = ledger.segment().keeps_since(candidate.launch.parent).iter().map(|keep| keep.id).collect();
            return Self::Done(Stacked { commit, tree, replaces });
        }
        ledger.request(Effect::Combine(onto_champion(ledger, candidate, false)));
        Self::Applying
    }

    pub fn is_waiting(&self) -> bool {
        !matches!(self, Self::Done(_) | Self::Conflicts | Self::AddsNothing)
    }

    /// `estimate` is the contender's gain over its own parent.
    pub fn next(self, ledger: &mut Ledger, id: ExperimentId, estimate: &Evidence, found: Combination) -> Self {
        let Some(candidate) = ledger.candidate(id) else { return self };
        let keeps = ledger.segment().keeps_since(candidate.launch.parent);
        let done = |replaces| Self::Done(Stacked { commit: found.commit, tree: found.tree, replaces });
        match self {
            Self::Applying if !found.conflicting.is_empty() => {
                let changes = keeps.iter().map(|keep| (keep.id, keep.commit.clone())).collect();
                let order =
                    CombineOrder { contender: Some(id), onto: own_commit(candidate), changes, overrides: false };
                ledger.request(Effect::Combine(order));
                Self::FindingRivals
            }
            Self::FindingRivals => {
                let rivals = keeps.iter().filter(|keep| found.conflicting.contains(&keep.id));
                let their_gain: Gain = rivals.map(|keep| keep.gain).sum();
                if found.conflicting.is_empty() || estimate.gain.0 - estimate.margin() <= their_gain.0 {
                    return Self::Conflicts;
                }
                ledger.request(Effect::Combine(onto_champion(ledger, candidate, true)));
                Self::Overriding { rivals: found.conflicting }
            }
            _ if found.applied.is_empty() => Self::AddsNothing,
            Self::Overriding { rivals } => done(rivals),
            _ => done(Vec::new()),
        }
    }
}

fn onto_champion(ledger: &Ledger, candidate: &Candidate, overrides: bool) -> CombineOrder {
    let (onto, changes) = (ledger.champion().commit.clone(), vec![(candidate.id(), own_commit(candidate))]);
    CombineOrder { contender: Some(candidate.id()), onto, changes, overrides }
}

fn own_commit(candidate: &Candidate) -> CommitId {
    candidate.admitted().map(|proposal| proposal.commit.clone()).unwrap_or_default()
}
