//! Keeps the run's branch at the champion.

use super::ledger::Ledger;
use super::protocol::{BranchOutcome, Effect, Opening};
use crate::model::experiment::branch_name;
use crate::model::ids::CommitId;

#[derive(Default)]
pub struct Branch {
    /// Where maze last saw or put it.
    tip: Option<CommitId>,
    /// The champion that it was last sent to, whether or not it got there.
    sent_to: Option<CommitId>,
    is_moving: bool,
}

impl Branch {
    pub fn at(tip: Option<CommitId>) -> Self {
        Self { sent_to: tip.clone(), tip, ..Self::default() }
    }

    pub fn tip(&self) -> Option<&CommitId> {
        self.tip.as_ref()
    }

    pub fn is_moving(&self) -> bool {
        self.is_moving
    }

    /// Makes the next [`Self::follow`] look at the branch even if there is no new champion: the user may have deleted it.
    pub fn doubt(&mut self) {
        self.sent_to = None;
    }

    pub fn follow(&mut self, ledger: &mut Ledger) {
        let Some(champion) = ledger.segment().golden_path.last() else { return };
        if self.is_moving {
            return;
        }
        if self.sent_to.as_ref() != Some(&champion.commit) {
            let to = champion.commit.clone();
            (self.sent_to, self.is_moving) = (Some(to.clone()), true);
            ledger.request(Effect::MoveBranch { from: self.tip.clone(), to });
        } else if self.tip == self.sent_to {
            // A keep's hook waits until the branch holds the keep, so that it can push it.
            ledger.announce_keeps();
        }
    }

    /// Returns where the run must go on from, if someone has committed to the branch.
    pub fn moved(&mut self, ledger: &mut Ledger, outcome: BranchOutcome) -> Option<Opening> {
        self.is_moving = false;
        let (name, champion) = (branch_name(&ledger.settings.run), ledger.champion().clone());
        match outcome {
            BranchOutcome::Moved => self.tip.clone_from(&self.sent_to),
            BranchOutcome::CheckedOut(place) => ledger.warn(format!(
                "{name} is checked out in {}, so it stays behind #{}. It catches up once you switch away",
                place.display(),
                champion.id
            )),
            BranchOutcome::Diverged { tip, merged } => {
                self.tip = Some(tip);
                let start = &ledger.segment().start;
                let (head, conditions) = (start.head.clone(), start.conditions.clone());
                return Some(Opening { commit: merged, head, conditions, cause: Some(format!("{name} was moved")) });
            }
        }
        None
    }

    /// Takes up the branch after a baseline, which may be at the commit that it was last sent to.
    pub fn reopen(&mut self) {
        self.sent_to.clone_from(&self.tip);
    }
}
