//! Finds a benchmark that measures the user's checkout instead of the worktree that it runs in.

use crate::guards::{self, BLIND};
use crate::model::measurement::Sample;
use crate::search::decision::Decision;
use crate::search::record::Record;

/// With only ties so far, a blind benchmark gets a warning after this many, and stops the run after that many.
const TIES_BEFORE_WARNING: usize = 3;
const TIES_BEFORE_STOPPING: usize = 12;

#[derive(Default)]
pub struct BlindBenchmark {
    /// Whether the benchmark ignores the editable files. Checked only after several identical scores.
    is_blind: Option<bool>,
}

impl BlindBenchmark {
    pub fn is_test_due(&self, record: &Record) -> bool {
        self.is_blind.is_none() && unbroken_ties(record) >= TIES_BEFORE_WARNING
    }

    /// `sample` is what the benchmark gave with every editable file broken.
    pub fn measured(&mut self, record: &Record, sample: Option<Sample>) -> Option<Decision> {
        let value = record.champion().sample.value;
        let is_blind = guards::is_blind(value, record.segment().run_sd_at(value), sample.as_ref());
        self.is_blind = Some(is_blind);
        is_blind.then(|| Decision::warn(format!("every candidate scored exactly as the baseline did, and {BLIND}")))
    }

    /// Why the night would be wasted, if it went on.
    pub fn breakdown(&self, record: &Record) -> Option<String> {
        let ties = unbroken_ties(record);
        (self.is_blind == Some(true) && ties >= TIES_BEFORE_STOPPING).then(|| {
            format!("{ties} candidates scored exactly as the baseline did, and {BLIND}. Check with `maze doctor`")
        })
    }
}

/// How many candidates scored exactly as the baseline did, provided that all of them have.
fn unbroken_ties(record: &Record) -> usize {
    let segment = record.segment();
    if segment.screened_as_baseline == segment.screened { segment.screened } else { 0 }
}
