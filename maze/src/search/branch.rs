//! Keeps the run's branch at the champion.

use super::decision::Decision;
use super::protocol::{BranchOutcome, Effect, Hook, Opening};
use super::record::{Champion, Record};
use crate::model::experiment::{ExperimentId, branch_name};
use crate::model::ids::CommitId;

#[derive(Default)]
pub struct Branch {
    /// Where maze last saw or put it.
    tip: Option<CommitId>,
    /// The champion that it was last sent to, whether or not it got there.
    sent_to: Option<CommitId>,
    is_moving: bool,
    /// The latest keep whose hook has been asked for since maze started.
    announced: Option<ExperimentId>,
}

impl Branch {
    pub fn at(tip: Option<CommitId>) -> Self {
        Self { sent_to: tip.clone(), tip, ..Self::default() }
    }

    /// For after a halt, since a move that failed is never answered.
    pub fn forget_move(&mut self) {
        self.is_moving = false;
    }

    pub fn tip(&self) -> Option<&CommitId> {
        self.tip.as_ref()
    }

    pub fn is_moving(&self) -> bool {
        self.is_moving
    }

    /// Makes the next [`Self::follow`] look at the branch even if there is no new champion: the user may have deleted it.
    pub fn look_again(&mut self) {
        self.sent_to = None;
    }

    /// Sends the branch to the champion, or else asks for the hooks of the keeps that it holds.
    pub fn follow(&mut self, record: &Record) -> Vec<Decision> {
        let Some(champion) = record.segment().golden_path.last().filter(|_| !self.is_moving) else { return Vec::new() };
        if self.sent_to.as_ref() != Some(&champion.commit) {
            self.sent_to = Some(champion.commit.clone());
            self.is_moving = true;
            return vec![Effect::MoveBranch { from: self.tip.clone(), to: champion.commit.clone() }.into()];
        }
        // A keep's hook waits until the branch holds the keep, so that it can push it.
        if self.tip == self.sent_to { self.announce_keeps(record) } else { Vec::new() }
    }

    /// Whoever runs a hook records [`crate::model::event::Event::Announced`] afterwards, so a search that was killed
    /// before then asks again when it resumes.
    fn announce_keeps(&mut self, record: &Record) -> Vec<Decision> {
        let owed = &record.run().unannounced;
        let last_asked = owed.iter().rposition(|keep| Some(keep.id) == self.announced);
        let unasked = &owed[last_asked.map_or(0, |position| position + 1)..];
        self.announced = owed.last().map(|keep| keep.id);
        let announce = |keep: &Champion| {
            let message = format!("Kept #{}: {}. {}", keep.id, keep.description, record.summary().sentence());
            Decision::hook(Hook::Keep, keep, message)
        };
        unasked.iter().map(announce).collect()
    }

    /// Also returns where the run must go on from, if someone has committed to the branch.
    pub fn moved(&mut self, record: &Record, outcome: BranchOutcome) -> (Vec<Decision>, Option<Opening>) {
        self.is_moving = false;
        let name = branch_name(&record.settings.run);
        match outcome {
            BranchOutcome::Moved => {
                self.tip.clone_from(&self.sent_to);
                (Vec::new(), None)
            }
            BranchOutcome::CheckedOut(place) => {
                let warning = format!(
                    "{name} is checked out in {}, so it stays behind #{}. It catches up once you switch away",
                    place.display(),
                    record.champion().id
                );
                (vec![Decision::warn(warning)], None)
            }
            BranchOutcome::Diverged { tip, merged, reverts } => {
                self.tip = Some(tip);
                let start = &record.segment().start;
                let opening = Opening {
                    commit: merged,
                    head: start.head.clone(),
                    conditions: start.conditions.clone(),
                    cause: Some(format!("{name} was moved")),
                    reverts,
                };
                (Vec::new(), Some(opening))
            }
        }
    }

    /// Takes up the branch after a baseline, which may be at the commit that it was last sent to.
    pub fn reopen(&mut self) {
        self.sent_to.clone_from(&self.tip);
    }
}
