//! What a run has learned: categories, detectors, advice and insights.

pub mod advice;
pub mod authorship;
pub mod categories;
pub mod detectors;
pub mod digest;
pub mod graph;
pub mod insights;
pub mod side_lines;
pub mod similarity;
pub mod toolkit;
