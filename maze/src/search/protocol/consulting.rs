//! What the planner and the reviewer are asked, and what they answer.

use std::sync::Arc;

use super::proposing::{BenchmarkResult, Categories};
use crate::knowledge::digest::Digest;
use crate::model::event::Category;
use crate::model::experiment::{ExperimentId, Usage};
use crate::model::ids::CommitId;

pub struct PlanOrder {
    pub benchmarks: Vec<BenchmarkResult>,
    pub baseline: CommitId,
    pub champion: CommitId,
    pub digest: Arc<Digest>,
    pub categories: Categories,
    /// Whether it is also asked to name categories for this project.
    pub may_name_categories: bool,
}

#[derive(Default)]
pub struct PlanReply {
    pub ideas: Vec<String>,
    pub categories: Vec<Category>,
    pub usage: Usage,
    pub failure: Option<String>,
}

pub struct ReviewOrder {
    pub id: ExperimentId,
    pub champion: CommitId,
    pub commit: CommitId,
    pub description: String,
    /// What the user has dropped, and why.
    pub dropped: Vec<String>,
    /// The result in words.
    pub figures: String,
}

#[derive(Debug, PartialEq)]
pub enum Review {
    /// With the reviewer's reason, as a rejection is.
    Accepted(String),
    Rejected(String),
    /// It gave no verdict, for this reason.
    Failed(String),
}
