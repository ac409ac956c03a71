//! What passes between a search and the world: effects go out, and inputs come back.

mod consulting;
mod git;
mod measuring;
mod proposing;

pub use consulting::*;
pub use git::*;
pub use measuring::*;
pub use proposing::*;

use crate::guards::RunReport;
use crate::knowledge::digest::Digest;
use crate::model::event::{Conditions, Event, Idea, Retry};
use crate::model::experiment::{ExperimentId, Millis, Usage, Verdict};
use crate::model::ids::CommitId;
use crate::model::outputs::Outputs;
use crate::model::scale::Value;
use crate::tune::Space;

/// The events go to the journal before any of the effects begins.
#[derive(Default)]
pub struct Reaction {
    pub events: Vec<Event>,
    pub effects: Vec<Effect>,
}

/// One thing that happened.
#[allow(clippy::large_enum_variant, reason = "inputs are handled one at a time")]
pub enum Input {
    Started(Start),
    /// Answers [`Effect::Propose`], [`Effect::TakeOwnChange`] and [`Effect::Salvage`].
    Proposed {
        id: ExperimentId,
        reply: Box<Reply>,
    },
    Committed {
        id: ExperimentId,
        commit: CommitId,
    },
    /// One report for each run that was taken.
    Measured {
        slot: usize,
        reports: Vec<RunReport>,
    },
    Combined(Combination),
    /// `None` when the marks at that commit cannot be read.
    KnobsRead {
        commit: CommitId,
        space: Option<Space>,
    },
    DataChecked {
        fingerprint: u64,
        /// A dropped keep whose change the winner holds.
        brings_back: Option<ExperimentId>,
    },
    /// `maze drop` has committed to the branch.
    BranchTouched,
    BranchMoved(BranchOutcome),
    ProbeRequested(ProbeRequest),
    Planned(PlanReply),
    Reviewed {
        id: ExperimentId,
        review: Review,
        usage: Usage,
    },
    TimerFired,
    BacklogRead(Vec<Idea>),
    RetryRequested(Retry),
    /// `maze stop`: launch nothing more, and finish what is under way.
    StopRequested,
    /// End now: Ctrl-C, or an effect that could not be carried out.
    Aborted(Ending),
    /// Answers [`Effect::Halt`], once no other effect is under way.
    Halted,
}

/// One thing to do.
pub enum Effect {
    /// Have a worker edit a clean worktree.
    Propose(Box<Assignment>),
    /// Read the user's own files as a change to `parent`.
    TakeOwnChange {
        id: ExperimentId,
        parent: CommitId,
        outputs: Outputs,
    },
    /// Read what a worker that was cut short left in its worktree.
    Salvage {
        id: ExperimentId,
        worker: Option<usize>,
        parent: CommitId,
    },
    /// Make a commit, and pin it so that `git gc` leaves it.
    Commit(NewCommit),
    /// Pin a baseline. It has no answer.
    Pin {
        id: ExperimentId,
        commit: CommitId,
    },
    /// Take these runs in one slot and on one node: at once if they are shared, and otherwise in order, up to the first
    /// whose command fails.
    Measure(Vec<RunOrder>),
    Combine(CombineOrder),
    /// It has no answer.
    AnswerProbe {
        id: ExperimentId,
        answer: ProbeAnswer,
    },
    /// Ask the planner, and add its ideas to the backlog.
    Plan(PlanOrder),
    /// Have the reviewer read a winner.
    Review(ReviewOrder),
    ReadKnobs {
        commit: CommitId,
    },
    /// The journal has the request now. It has no answer.
    ForgetRetryRequest {
        id: ExperimentId,
    },
    /// Take the fingerprint of the shared and hidden files, and look for the `dropped` changes in the winner.
    CheckData {
        champion: CommitId,
        winner: CommitId,
        dropped: Vec<(ExperimentId, CommitId)>,
    },
    /// `from` is where the search last saw or put the branch.
    MoveBranch {
        from: Option<CommitId>,
        to: CommitId,
    },
    /// Replaces any earlier timer.
    SetTimer {
        at: Millis,
    },
    RunHook(HookCall),
    Tell(Notice),
    /// Cancel every worker and run.
    Halt,
    Finish(Ending),
}

/// What a search is told of the project when it starts or resumes.
#[derive(Default)]
pub struct Start {
    /// Present when the run needs a baseline.
    pub opening: Option<Opening>,
    pub branch_tip: Option<CommitId>,
    /// The run as the log has it, with rows that others wrote.
    pub logged: Digest,
    /// The first id that none of those rows has.
    pub next_id: ExperimentId,
    /// The waiting changes that the present settings no longer allow.
    pub refused: Vec<(ExperimentId, Verdict)>,
}

/// A change that was admitted before a restart, and still waits for its verdict.
pub struct WaitingChange {
    pub id: ExperimentId,
    pub parent: CommitId,
    pub commit: CommitId,
}

/// Where a new segment begins.
#[derive(Clone, Debug)]
pub struct Opening {
    pub commit: CommitId,
    /// The user's own commit, which the run's keeps are on top of.
    pub head: CommitId,
    pub conditions: Conditions,
    /// Why the last segment's numbers are not comparable. `None` for a new run.
    pub cause: Option<String>,
    pub reverts: Reverts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Hook {
    Keep,
    Wait,
    End,
}

/// The id, value, commit and description are the champion's, or those of the keep that it announces.
pub struct HookCall {
    pub hook: Hook,
    pub message: String,
    pub id: ExperimentId,
    pub value: Value,
    pub commit: CommitId,
    pub description: String,
}

/// For the person watching.
#[derive(Clone, Debug)]
pub enum Notice {
    Note(String),
    Warning(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// As planned, for this reason.
    Stopped(String),
    Failed(String),
    /// Why, and where the whole output is.
    BaselineFailed {
        why: String,
        log: String,
    },
    Interrupted,
}
