//! What the doctor makes of the baseline's runs.

use std::path::PathBuf;
use std::time::SystemTime;

use maze_core::model::measurement::{CaseResult, Measurement};
use maze_core::stats;

use crate::disk;

/// How far into the home folder, and through how many entries, to look for what a benchmark wrote there.
const HOME_DEPTH: usize = 3;
const MOST_ENTRIES: usize = 20_000;
/// Cases and the metric are each printed to a few digits only.
const ROUNDING: f64 = 0.005;
const FEWEST_ROWS: usize = 20;

/// Whether the metric is the mean of the run's `CASE` lines: as it is, as a percentage, or under a square root.
pub fn cases_average_to_metric(run: &Measurement) -> bool {
    let score = |result: &CaseResult| match *result {
        CaseResult::Passed(passed) => f64::from(passed),
        CaseResult::Score(score) => score,
    };
    let mean = stats::mean(&Vec::from_iter(run.cases.values().map(score)));
    let is_the_metric =
        |amount: &f64| run.value.is_some_and(|value| (amount - value.0).abs() <= ROUNDING * value.0.abs());
    run.cases.len() >= FEWEST_ROWS && [mean, 100.0 * mean, 1.0 - mean, mean.sqrt()].iter().any(is_the_metric)
}

/// Files in the hidden folders of the user's home that have been written since `start`. Every worktree shares those.
pub fn written_under_home(start: SystemTime, own: &[PathBuf]) -> Vec<PathBuf> {
    let is_hidden = |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let inside = |folder: &PathBuf| disk::entries(folder);
    let mut level: Vec<PathBuf> = dirs::home_dir().iter().flat_map(inside).filter(is_hidden).collect();
    let mut written = Vec::new();
    for _ in 0..HOME_DEPTH {
        level.retain(|path| !own.iter().any(|own| path.starts_with(own)) && !path.is_symlink());
        let is_new = |path: &&PathBuf| {
            path.metadata().is_ok_and(|found| found.is_file() && found.modified().is_ok_and(|at| at >= start))
        };
        written.extend(level.iter().filter(is_new).cloned());
        level = level.iter().flat_map(inside).take(MOST_ENTRIES).collect();
    }
    written
}
