//! What can be asked of the machine, and what it answers.

use crate::guards::RunReport;
use crate::model::experiment::{ExperimentId, Millis, Verdict};
use crate::model::ids::CommitId;
use crate::model::measurement::{Place, Purpose, Sample};
use crate::model::scale::Value;
use crate::search::record::Record;

/// What one slot does at a time.
pub struct Job {
    /// The experiment that waits for it.
    pub id: ExperimentId,
    pub test: Test,
    pub manner: Manner,
}

/// How a commit is set beside its rival.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// It runs by itself. For a timing that only shows how it uses the machine, and a pair follows.
    Alone,
    InTurns,
    Shared,
}

impl Job {
    pub fn new(id: ExperimentId, test: Test) -> Self {
        Self { id, test, manner: Manner::Alone }
    }

    /// A screening run or a probe. Where pairs share a core, a run alone first shows whether this one can.
    pub fn first_look(record: &Record, id: ExperimentId, test: Test) -> Self {
        let takes_turns = record.screens_in_pairs() && !record.segment().shares();
        Self { id, test, manner: if takes_turns { Manner::InTurns } else { Manner::Alone } }
    }

    pub fn pair(id: ExperimentId, test: Test, is_shared: bool) -> Self {
        Self { id, test, manner: if is_shared { Manner::Shared } else { Manner::InTurns } }
    }
}

pub enum Test {
    Screen(CommitId),
    /// A run of the commit and one of the champion `rival`, on one seed.
    Pair {
        commit: CommitId,
        rival: ExperimentId,
        goes_first: bool,
        /// Whether it is about all the benchmarks, and not only the goal.
        is_whole: bool,
    },
    Checks(CommitId),
    /// The champion takes the checks that a winner has failed.
    ChampionChecks,
    /// The champion, the commit and the champion again print their answers for one seed.
    SameOutput(CommitId),
    Holdout(CommitId),
    Probe(CommitId),
    Profile,
    /// The champion with garbage in every editable file, to see whether the benchmark notices.
    Garbled,
    /// A run of a champion, past or present, for a screening run to be compared with.
    Reference {
        commit: CommitId,
        place: Place,
    },
    /// The champion takes the test that a candidate has just failed, to show which of them is at fault.
    Control(Box<Suspect>),
    /// The champion takes the test that it has been failing.
    Recovery(Purpose),
}

/// A run of a candidate that may be the machine's fault.
pub struct Suspect {
    pub purpose: Purpose,
    pub suspicion: Suspicion,
    pub started_at: Millis,
    pub seconds: f64,
}

pub enum Suspicion {
    Failed(Verdict),
    /// It gave the kind of score that a scorer prints while its service is down. Otherwise the outcome stands.
    DeadScore(Value, Outcome),
}

/// A run that gave a result.
pub struct Reading {
    pub sample: Sample,
    pub report: RunReport,
}

pub enum Outcome {
    /// A timing comes with the run of its parent.
    Screened {
        own: Box<Reading>,
        parent: Option<Sample>,
    },
    Paired {
        own: Box<Reading>,
        rival: ExperimentId,
        rival_sample: Sample,
    },
    Checked(Checked),
    /// Where the output differs from the champion's, if it does.
    OutputCompared(Option<String>),
    /// The champion does not print what it printed itself, so nothing can be compared with it.
    UnsteadyOutput(String),
    HeldOut(Value),
    Probed(Probed),
    /// The candidate failed a run that the champion passes.
    Failed(Verdict),
}

pub enum Checked {
    Passed,
    Failed(Verdict),
    ChampionPassed,
    ChampionFailed,
}

pub struct Probed {
    pub result: Result<Sample, String>,
    /// For a timing, the run of its parent in the same pair.
    pub parent: Option<Sample>,
    pub is_shared: bool,
    pub notes: Vec<String>,
}

impl Probed {
    pub fn failed(why: String) -> Self {
        Self { result: Err(why), parent: None, is_shared: false, notes: Vec::new() }
    }
}
