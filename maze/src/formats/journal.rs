//! The append-only record of everything the coordinator did: one JSON event per line.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::files::{self, Durability};
use crate::formats::output::Cases;
use crate::formats::units::Units;
use crate::gate::Trial;
use crate::model::experiment::{Experiment, Id, Millis, Usage};
use crate::model::metric::{Metric, Metrics};

const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Format {
        version: u32,
    },
    Launched(Launch),
    /// The worker is done and its edit is a commit.
    Proposed {
        id: Id,
        commit: String,
        tree: String,
        description: String,
    },
    /// The tuner chose these values, starting from the champion's.
    Tuned {
        id: Id,
        from: BTreeMap<String, String>,
        to: BTreeMap<String, String>,
    },
    /// A worker's model was paid for. It is recorded at once, so that a crash cannot hide it from the budget.
    Spent {
        id: Id,
        usage: Usage,
    },
    /// The worker never got to try, so the experiment spends none of the budget of experiments.
    Waived {
        id: Id,
    },
    Measured(Measurement),
    /// The champion was measured again outside any confirmation.
    Rechecked {
        run: String,
        costs: Vec<f64>,
    },
    Finished(Box<Finish>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub id: Id,
    pub run: String,
    pub parent: Id,
    pub category: String,
    /// Absent for what maze puts together itself, which spends no budget.
    pub worker: Option<usize>,
    /// Whether it is written in the worker's second worktree.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spare: bool,
    pub proposer: String,
    pub at: Millis,
}

/// A verdict, with everything that later decisions depend on. It is one event so that it happens entirely or not at all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Finish {
    pub experiment: Experiment,
    /// The first value of the change on the champion that it was written against.
    pub screened: Option<f64>,
    /// Whether it is promising enough to be bundled later.
    pub near_miss: bool,
    pub trial: Option<Trial>,
    /// Costs on the holdout. They stay in the journal, out of workers' sight.
    pub holdout: Vec<f64>,
    pub opens: Option<SegmentStart>,
}

/// What a baseline establishes for its segment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SegmentStart {
    pub conditions: Conditions,
    /// The user's HEAD when the run began.
    pub head: String,
    /// Where the branch was before this baseline, so that a crash before it is moved can be told from a user's move.
    pub branch_before: Option<String>,
    pub costs: Vec<f64>,
    /// How many `METRIC` lines the baseline prints for each guarded metric.
    pub declarations: BTreeMap<String, usize>,
    /// Frozen files that the benchmark writes even without a change.
    pub rewrites: BTreeSet<PathBuf>,
    pub units: UsualUnits,
}

/// The units that the baseline printed its metrics in. Later values are converted to them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UsualUnits {
    pub benchmark: Units,
    pub holdout: Units,
}

/// What must stay the same for numbers to be comparable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conditions {
    #[serde(flatten)]
    pub metric: Metric,
    pub unfiltered: Option<String>,
    pub build: Option<String>,
    pub command: String,
    pub setup: Option<String>,
    pub holdout: Option<String>,
    pub wrapper: Option<String>,
    /// The runner and what each measurement gets, in words.
    pub hardware: String,
    /// A fingerprint of the shared and hidden files.
    pub data: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    Baseline,
    Screen,
    Confirm,
    Champion,
    /// The champion, in the slot or on the node of a screening run.
    Reference,
    Checks,
    Holdout,
    Verify,
}

/// One run of one command on one commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// The experiment that it was taken for. A `champion` run measures that experiment's rival.
    pub id: Id,
    pub purpose: Purpose,
    pub commit: String,
    pub command: String,
    pub seed: u32,
    pub host: String,
    /// Its `CUDA_VISIBLE_DEVICES`, if maze set that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub devices: Option<String>,
    pub at: Millis,
    pub seconds: f64,
    pub value: Option<f64>,
    pub metrics: Metrics,
    #[serde(default, skip_serializing_if = "Cases::is_empty")]
    pub cases: Cases,
    pub log: String,
}

pub struct Journal {
    file: File,
}

impl Journal {
    /// Replays the journal into `apply` and opens it for appending. A last line that a crash cut short is dropped:
    /// nothing was done on the strength of it.
    pub fn resume(path: &Path, apply: impl FnMut(Event)) -> io::Result<Self> {
        let end = read(path, 0, apply)?;
        let file = OpenOptions::new().create(true).append(true).open(path)?;
        file.set_len(end)?;
        let journal = Self { file };
        if end == 0 {
            journal.append(&Event::Format { version: FORMAT_VERSION }, Durability::Flushed)?;
        }
        Ok(journal)
    }

    pub fn append(&self, event: &Event, durability: Durability) -> io::Result<()> {
        let mut line = serde_json::to_vec(event)?;
        line.push(b'\n');
        files::append(&self.file, &line)?;
        if durability == Durability::Flushed { self.file.sync_data() } else { Ok(()) }
    }
}

/// Passes on each complete event after byte `offset`, and returns where the last one ends.
pub fn read(path: &Path, mut offset: u64, mut apply: impl FnMut(Event)) -> io::Result<u64> {
    let Some(mut file) = files::if_present(File::open(path))? else { return Ok(0) };
    file.seek(SeekFrom::Start(offset))?;
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        let problem = match serde_json::from_slice(&line) {
            Ok(Event::Format { version }) if version > FORMAT_VERSION => {
                format!("was written by a newer maze (format {version}). Upgrade maze to use it")
            }
            Ok(event) => {
                apply(event);
                offset += line.len() as u64;
                line.clear();
                continue;
            }
            Err(error) => format!("is damaged at byte {offset} ({error}). Restore the file, or delete that line"),
        };
        return Err(io::Error::new(io::ErrorKind::InvalidData, format!("the journal {} {problem}", path.display())));
    }
    Ok(offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_cut_at_any_byte_resumes_with_its_complete_events() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.jsonl");
        let event = Event::Rechecked { run: "main".into(), costs: vec![0.1] };
        Journal::resume(&path, drop).unwrap().append(&event, Durability::Cached).unwrap();
        let whole = std::fs::read(&path).unwrap();
        for cut in 0..=whole.len() {
            std::fs::write(&path, &whole[..cut]).unwrap();
            Journal::resume(&path, drop).unwrap().append(&event, Durability::Cached).unwrap();
            let mut events = 0;
            read(&path, 0, |_| events += 1).unwrap();
            assert_eq!(events, if cut == whole.len() { 3 } else { 2 });
        }
    }
}
