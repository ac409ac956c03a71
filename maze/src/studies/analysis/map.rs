//! Which ideas are near each other. The page lays the map out from that.

use serde::Serialize;

use super::{RunAnalysis, ScoredIdea};
use crate::knowledge::similarity::Vector;
use crate::model::experiment::ExperimentId;
use crate::stats;

/// Every pair is compared, so longer runs are sampled evenly.
const MOST_POINTS: usize = 900;
const NEIGHBOURS: usize = 4;

#[derive(Debug, Serialize)]
pub struct Map {
    /// `TF-IDF`, or the name of the embedding model.
    pub method: String,
    pub points: Vec<MapPoint>,
}

/// Distances are one minus the cosine.
#[derive(Debug, Serialize)]
pub struct MapPoint {
    pub run: usize,
    pub id: ExperimentId,
    /// The index of each of the nearest points of any run, and how alike it is.
    pub neighbours: Vec<(usize, f64)>,
    /// To the nearest other idea of its own run, and to all of them on average.
    pub nearest: Option<f64>,
    pub mean_distance: Option<f64>,
}

/// The ideas to put on the map, each with the index of its run.
pub fn sample(runs: &[RunAnalysis]) -> Vec<(usize, &ScoredIdea)> {
    let each = (MOST_POINTS / runs.len().max(1)).max(1);
    let of_run = |(index, run): (usize, &'_ RunAnalysis)| (index, run.ideas.len().div_ceil(each).max(1));
    let strides = runs.iter().enumerate().map(of_run);
    strides
        .flat_map(|(index, stride)| {
            runs[index].ideas.iter().filter(|idea| !idea.baseline).step_by(stride).map(move |idea| (index, idea))
        })
        .collect()
}

impl Map {
    /// There is one vector for each idea of the sample.
    pub fn of(method: String, sample: &[(usize, &ScoredIdea)], vectors: &[Vector]) -> Self {
        let point = |(own, (&(run, idea), vector)): (usize, (&(usize, &ScoredIdea), &Vector))| {
            let mut others: Vec<_> =
                vector.likeness(vectors).into_iter().enumerate().filter(|&(other, _)| other != own).collect();
            others.sort_by(|a, b| b.1.total_cmp(&a.1));
            let siblings: Vec<f64> = others
                .iter()
                .filter(|(other, _)| sample[*other].0 == run)
                .map(|(_, likeness)| 1.0 - likeness)
                .collect();
            MapPoint {
                run,
                id: idea.id,
                neighbours: others.into_iter().take(NEIGHBOURS).filter(|&(_, likeness)| likeness > 0.0).collect(),
                nearest: siblings.first().copied(),
                mean_distance: siblings.first().map(|_| stats::mean(&siblings)),
            }
        };
        Self { method, points: sample.iter().zip(vectors).enumerate().map(point).collect() }
    }
}
