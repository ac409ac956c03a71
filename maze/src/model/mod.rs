//! The vocabulary: ids, values, experiments, verdicts and events.

pub mod before_after;
pub mod event;
pub mod experiment;
pub mod ids;
pub mod measurement;
pub mod metric;
pub mod moved;
pub mod origin;
pub mod outputs;
pub mod scale;
mod segment_start;
pub mod size;
