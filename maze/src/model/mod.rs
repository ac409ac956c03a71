//! The vocabulary: ids, values, experiments, verdicts and events.

pub mod experiment;
pub mod ids;
pub mod metric;
