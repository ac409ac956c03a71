//! The runs of the baseline that `maze doctor` or `maze init` has just taken, which then need not be taken again.

use std::path::PathBuf;

use maze_core::files::{self, Durability};
use maze_core::formats::output::{Scanner, Stream, Transcript};
use maze_core::guards::RunReport;
use maze_core::model::experiment::{Millis, SCRATCH_ID};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::{Measurement, Purpose};
use maze_core::model::outputs::Outputs;
use maze_core::search::RunOrder;
use serde::{Deserialize, Serialize};

use crate::folders::Folders;

/// After this long, packages or the machine's load may have changed.
const FRESH_FOR: Millis = 15 * 60 * 1000;

#[derive(Default, Serialize, Deserialize)]
pub struct RecentRuns {
    /// A hash of all that a run depends on, but for the commit.
    circumstances: u64,
    runs: Vec<SavedRun>,
}

#[derive(Serialize, Deserialize)]
struct SavedRun {
    record: Measurement,
    transcript: Transcript,
    rewritten: Vec<PathBuf>,
    outputs: Outputs,
}

/// Workers cannot read this folder, so the holdout's output is safe there.
fn path(folders: &Folders) -> PathBuf {
    folders.durable.join("doctor.json")
}

impl RecentRuns {
    pub fn new(circumstances: u64) -> Self {
        Self { circumstances, runs: Vec::new() }
    }

    /// A run whose output was too long to keep could not be read again.
    pub fn add(&mut self, report: &RunReport) {
        if report.failure.is_none() && !report.reading.transcript.is_cut {
            let (record, transcript) = (report.record.clone(), report.reading.transcript.clone());
            self.runs.push(SavedRun {
                record,
                transcript,
                rewritten: report.rewritten.clone(),
                outputs: report.outputs.clone(),
            });
        }
    }

    pub fn save(&self, folders: &Folders) -> anyhow::Result<()> {
        Ok(files::replace(&path(folders), &serde_json::to_vec(self)?, Durability::Cached)?)
    }

    /// Removes them from the disk, so that no run counts twice.
    pub fn claim(folders: &Folders, circumstances: u64) -> Self {
        Self::read(folders, circumstances).filter(|_| std::fs::remove_file(path(folders)).is_ok()).unwrap_or_default()
    }

    /// There are none if anything has changed since they were taken.
    pub fn read(folders: &Folders, circumstances: u64) -> Option<Self> {
        let saved: Self = serde_json::from_slice(&std::fs::read(path(folders)).ok()?).ok()?;
        let ended_at = |run: &SavedRun| run.record.at + (run.record.slot_seconds * 1e3) as Millis;
        let is_fresh = ended_at(saved.runs.last()?).abs_diff(crate::now()) < FRESH_FOR.unsigned_abs();
        (is_fresh && saved.circumstances == circumstances).then_some(saved)
    }

    pub fn are_of(&self, commit: &CommitId) -> bool {
        self.runs.first().is_some_and(|run| run.record.commit == *commit)
    }

    /// The next saved run that answers the order, read by a scanner from `scanner`.
    pub fn answer(&mut self, order: &RunOrder, scanner: impl FnOnce() -> Scanner) -> Option<RunReport> {
        // Once the search has begun, each run must be taken in its turn.
        if !matches!(order.purpose, Purpose::Baseline | Purpose::Checks | Purpose::SameOutput | Purpose::Holdout) {
            self.runs.clear();
        }
        let fits = |run: &SavedRun| {
            let Measurement { purpose, commit, is_shared, .. } = &run.record;
            (purpose, commit, is_shared) == (&order.purpose, &order.commit, &order.is_shared)
        };
        let position = self.runs.iter().position(fits).filter(|_| order.id != SCRATCH_ID)?;
        let (SavedRun { record, transcript, rewritten, outputs }, mut scanner) =
            (self.runs.remove(position), scanner());
        [Stream::Stdout, Stream::Stderr].into_iter().for_each(|stream| scanner.lines(transcript.raw(stream), stream));
        let record = Measurement { id: order.id, ..record };
        Some(RunReport { record, reading: scanner.finish(), rewritten, outputs, ..RunReport::default() })
    }
}
