//! The built-in optimiser: it finds the values that comments mark as knobs, and proposes new ones.
//!
//! ```text
//! LR = 0.01        # maze: 1e-4..1e-1 log
//! const int N = 4; // maze: 2..12
//! model: "ridge"   # maze: "ridge" | "knn" | "tree" @algorithm
//! ```

mod domain;
mod error;
mod number;
mod quotes;
mod search;
mod space;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use error::KnobError;
pub use search::{propose, recommend};
pub use space::Space;

/// Maps each knob's key (`file:NAME`, then `file:NAME#2` for a repeat) to its literal as written in the source.
pub type Config = BTreeMap<String, String>;

/// What became of a configuration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// Lower is better. A cost that is not finite counts as `Refused`.
    Cost(f64),
    /// It crashed or a guard refused it, so its neighbourhood is avoided.
    Refused,
    /// It is running now, or was interrupted.
    Unknown,
}

/// An earlier experiment. A knob that its configuration lacks is taken to have had its current value.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub config: Config,
    pub outcome: Outcome,
}

/// A value for every knob, and the category of those that changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    pub config: Config,
    pub category: String,
}
