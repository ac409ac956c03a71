//! What git is asked to do, and what it finds.

use std::path::PathBuf;

use crate::model::experiment::{Dropped, ExperimentId, Verdict};
use crate::model::ids::{CommitId, TreeId};

pub struct NewCommit {
    pub id: ExperimentId,
    pub run: String,
    pub tree: TreeId,
    pub parent: CommitId,
    pub message: String,
    pub role: CommitRole,
}

/// One experiment can have several commits, and each is pinned under a name of its own.
pub enum CommitRole {
    Proposal,
    Repair { crashed: CommitId },
    Keep,
}

/// Apply these changes to `onto`, in order, leaving out those that conflict.
#[derive(Clone)]
pub struct CombineOrder {
    /// The contender that it is for. `None` for a bundle or a retry, which has no id yet.
    pub contender: Option<ExperimentId>,
    pub onto: CommitId,
    pub changes: Vec<(ExperimentId, CommitId)>,
}

/// A change that is in none of the lists was there already.
pub struct Combination {
    pub contender: Option<ExperimentId>,
    pub commit: CommitId,
    pub tree: TreeId,
    pub applied: Vec<ExperimentId>,
    pub conflicting: Vec<ExperimentId>,
    /// The changes of a bundle or a retry that the present settings do not allow.
    pub refused: Vec<(ExperimentId, Verdict)>,
}

pub enum BranchOutcome {
    Moved,
    /// It stays behind, since maze never moves a branch under a checkout.
    CheckedOut(PathBuf),
    /// Someone has committed to it. `merged` is their `tip` with the keeps that it lacks.
    Diverged {
        tip: CommitId,
        merged: CommitId,
        reverts: Reverts,
    },
}

/// What the user has taken off the branch.
#[derive(Clone, Debug, Default)]
pub struct Reverts {
    pub dropped: Vec<Dropped>,
    /// Whether the commits are measured just as before.
    pub has_same_scorer: bool,
}
