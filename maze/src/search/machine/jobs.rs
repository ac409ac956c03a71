//! What can be asked of the machine, and what it answers.

use crate::guards::RunReport;
use crate::model::experiment::{ExperimentId, Millis, Verdict};
use crate::model::ids::CommitId;
use crate::model::measurement::{Place, Purpose, Sample};
use crate::model::scale::Value;

/// What one slot does at a time.
pub struct Job {
    /// The experiment that waits for it.
    pub id: ExperimentId,
    pub test: Test,
}

impl Job {
    pub fn new(id: ExperimentId, test: Test) -> Self {
        Self { id, test }
    }
}

pub enum Test {
    Screen(CommitId),
    /// A run of the commit and one of the champion `rival`, on one seed.
    Pair {
        commit: CommitId,
        rival: ExperimentId,
        goes_first: bool,
    },
    Checks(CommitId),
    /// The champion takes the checks that a winner has failed.
    ChampionChecks,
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
    Screened(Box<Reading>),
    Paired {
        own: Box<Reading>,
        rival: ExperimentId,
        rival_sample: Sample,
    },
    Checked(Checked),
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
    pub notes: Vec<String>,
}

impl Probed {
    pub(super) fn of(result: Result<Reading, Verdict>) -> Self {
        match result {
            Ok(Reading { sample, report }) => Self { result: Ok(sample), notes: report.record.notes },
            Err(failure) => Self { result: Err(failure.why), notes: Vec::new() },
        }
    }
}
