//! Which rows of a log made the commit that they name.
//!
//! Many tools log whatever HEAD is. For a change that was never committed, that is the commit of another row.

use std::collections::{HashMap, HashSet};

use crate::model::experiment::{Experiment, ExperimentId, Status};

/// git abbreviates a hash to no fewer digits, so logs agree on these.
const SHORTEST_HASH: usize = 7;

/// The rows whose commit is not their own change. Of those that name one commit, only the first keep made it.
pub fn rows_with_borrowed_commits(log: &[Experiment]) -> HashSet<ExperimentId> {
    let mut by_commit: HashMap<&str, Vec<&Experiment>> = HashMap::new();
    for row in log {
        if let Some(hash) = row.commit.get(..SHORTEST_HASH) {
            by_commit.entry(hash).or_default().push(row);
        }
    }
    let mut found = HashSet::new();
    for rows in by_commit.values().filter(|rows| rows.len() > 1) {
        let author = rows.iter().find(|row| row.status == Status::Keep).map(|row| row.id);
        // maze commits each of its own experiments.
        found.extend(rows.iter().filter(|row| row.detail.is_none() && Some(row.id) != author).map(|row| row.id));
    }
    found
}
