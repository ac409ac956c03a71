//! One run of one command on one commit, and what it showed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use strum::Display;

use super::experiment::{ExperimentId, Millis};
use super::ids::CommitId;
use super::metric::Metrics;
use super::scale::Value;
use crate::stats;

/// The unit that each metric is printed in, by its name. It is empty for a bare number.
pub type Units = BTreeMap<String, String>;

pub type Cases = BTreeMap<String, CaseResult>;

/// A run that prints more gives no result.
pub const MAX_CASES: usize = 1_000_000;
/// A run that decides nothing is recorded with at most this many.
const CASES_FOR_THE_RECORD: usize = 5000;

/// What a `CASE id=pass|fail|number` line says.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum CaseResult {
    Passed(bool),
    Score(f64),
}

/// The ways in which a line can give a metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    #[strum(to_string = "a `name: value` line on stderr")]
    OnStderr,
    #[strum(to_string = "a `name: value` line")]
    Plain,
    #[strum(to_string = "JSON")]
    Json,
    #[strum(to_string = "a `METRIC` line")]
    Declared,
    /// Somewhere in a line or a table, under a [`Label`].
    #[strum(to_string = "passing")]
    Mentioned,
    #[strum(to_string = "a match of metric.pattern")]
    Pattern,
}

/// Where each metric that has no line of its own is found, by its name.
pub type Labels = BTreeMap<String, Label>;

/// Tells one number of an output from the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Label {
    /// Such as `BenchmarkSort.ns/op`.
    pub name: String,
    pub on_stderr: bool,
}

/// Why a run was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    Baseline,
    /// A candidate's first run.
    #[default]
    Screen,
    /// The candidate's half of a pair.
    Confirm,
    /// The champion's half of a pair.
    Champion,
    /// The champion outside any pair: to compare a screening run with, or to see whether the machine works.
    Reference,
    Checks,
    /// The command whose output must stay the same.
    SameOutput,
    Holdout,
    Verify,
    /// A worker's unfinished work, measured for it.
    Probe,
    /// The profiler, on a champion.
    Profile,
}

/// Where a run was taken, as far as that can change its result.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// On a machine whose slots are all alike.
    #[default]
    Anywhere,
    Slot(usize),
    Node(String),
}

impl Place {
    pub fn is_anywhere(&self) -> bool {
        *self == Self::Anywhere
    }
}

/// How a run of a timing used the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Load {
    /// Its CPU time as a share of its duration.
    pub cpu_share: f64,
    pub peak_mb: f64,
    /// Present for a run alone that lasted long enough to be watched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
}

/// A run's threads that were ready to run. Unlike CPU time, this hardly depends on what else the machine is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// How many were ready on average, whenever any was.
    pub threads: f64,
    /// The share of the time in which none was.
    pub waiting: f64,
    pub uses_gpu: bool,
}

/// The record of a run, as the journal and the database keep it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    /// The experiment that it was taken for. A run of the champion is taken for the candidate that challenges it.
    pub id: ExperimentId,
    pub purpose: Purpose,
    pub commit: CommitId,
    pub command: String,
    pub seed: u32,
    pub host: String,
    /// Its `CUDA_VISIBLE_DEVICES`, if maze set that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub devices: Option<String>,
    #[serde(default, skip_serializing_if = "Place::is_anywhere")]
    pub place: Place,
    pub at: Millis,
    /// The command's own time.
    pub seconds: f64,
    /// How long it held its slot, with the checkout and the build.
    #[serde(default)]
    pub slot_seconds: f64,
    /// Whether its worktree was made and built from nothing for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cold: bool,
    /// Whether it shared one core with the other run of its pair. Its times are then good only for their ratio.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_shared: bool,
    /// Whether it ran `benchmark.focus`, which leaves the other benchmarks out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_focused: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub load: Option<Load>,
    pub value: Option<Value>,
    pub metrics: Metrics,
    #[serde(default, skip_serializing_if = "Cases::is_empty")]
    pub cases: Cases,
    /// Its `NOTE:` lines, or the start of a profile's output.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub log: String,
}

impl Measurement {
    /// Keeps an even share of many cases, unless the run is evidence. They would otherwise be most of the journal.
    pub fn thin_cases(&mut self) {
        if !matches!(self.purpose, Purpose::Baseline | Purpose::Confirm | Purpose::Champion) {
            let step = self.cases.len().div_ceil(CASES_FOR_THE_RECORD).max(1);
            self.cases = std::mem::take(&mut self.cases).into_iter().step_by(step).collect();
        }
    }

    /// The names of the cases that it failed.
    pub fn failing(&self) -> BTreeSet<String> {
        self.cases
            .iter()
            .filter(|(_, result)| **result == CaseResult::Passed(false))
            .map(|(name, _)| name.clone())
            .collect()
    }
}

/// The usable result of a benchmark run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    pub value: Value,
    /// Secondary metrics.
    pub metrics: Metrics,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub load: Option<Load>,
}

impl Sample {
    pub fn new(value: Value, metrics: Metrics) -> Self {
        Self { value, metrics, load: None }
    }

    /// Stands for several runs: the value that the gate settled on, with the mean of each secondary metric.
    pub fn summarise(value: Value, samples: &[&Self]) -> Self {
        let mut across_runs: BTreeMap<&String, Vec<f64>> = BTreeMap::new();
        for (name, amount) in samples.iter().flat_map(|sample| &sample.metrics) {
            across_runs.entry(name).or_default().push(*amount);
        }
        let metrics = across_runs.into_iter().map(|(name, amounts)| (name.clone(), stats::tidy_mean(&amounts)));
        Self::new(value, metrics.collect())
    }

    /// All its metrics, the primary one under `name`.
    pub fn with_primary(&self, name: &str) -> Metrics {
        self.metrics.clone().into_iter().chain([(name.into(), self.value.0)]).collect()
    }
}
