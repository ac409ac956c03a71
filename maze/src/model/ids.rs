//! The names of experiments, and of things in git. Each has a type of its own, so that the wrong one does not compile.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The number of an experiment. All runs of a project share one sequence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ExperimentId(pub i64);

/// The full hash of a commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CommitId(String);

/// The full hash of a tree: the files of a commit, without its message or parent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TreeId(String);

impl ExperimentId {
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    /// Such as "#3, #7".
    pub fn list(ids: impl IntoIterator<Item = Self>) -> String {
        let names: Vec<String> = ids.into_iter().map(|id| format!("#{id}")).collect();
        names.join(", ")
    }
}

impl std::str::FromStr for ExperimentId {
    type Err = std::num::ParseIntError;

    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        digits.parse().map(Self)
    }
}

impl CommitId {
    pub fn new(hash: impl Into<String>) -> Self {
        Self(hash.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// As messages show it.
    pub fn short(&self) -> &str {
        crate::text::short_commit(&self.0)
    }
}

impl TreeId {
    pub fn new(hash: impl Into<String>) -> Self {
        Self(hash.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ExperimentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for TreeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
