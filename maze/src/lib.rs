//! The knowledge base of maze. It starts no process, uses no network and prints nothing.
//!
//! This crate serves the `maze` binary. The binary's commands and files are the stable interface; this API is not.

pub mod advice;
pub mod analysis;
pub mod answers;
pub mod categories;
pub mod compare;
pub mod detectors;
pub mod digest;
pub mod edits;
pub mod experiment;
pub mod files;
pub mod gate;
pub mod graph;
pub mod guards;
pub mod insights;
pub mod journal;
pub mod log;
pub mod metric;
pub mod output;
pub mod progress;
pub mod review;
pub mod similarity;
pub mod stats;
pub mod store;
#[cfg(test)]
mod testing;
pub mod text;
pub mod tune;
pub mod units;
pub mod yaml;
