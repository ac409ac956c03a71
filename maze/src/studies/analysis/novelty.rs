//! What a run's ratings add up to. Scores are on the rubric's own scale.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::ScoredIdea;
use super::rubric::Rubric;
use crate::model::experiment::ExperimentId;
use crate::stats;

const FEWEST_FOR_CORRELATION: usize = 6;
const PARETO_AMONG: usize = 10;

#[derive(Debug, Serialize)]
pub struct Novelty {
    pub rubric: String,
    /// The models that gave the ratings, and whether all of them could search for prior art.
    pub judges: BTreeSet<String>,
    pub could_search: bool,
    pub rated: usize,
    /// The baseline is no idea of the run's, and is neither rated nor counted here.
    pub unrated: usize,
    pub mean: f64,
    pub distribution: BTreeMap<i64, usize>,
    pub novel_count: usize,
    pub novel_fraction: f64,
    /// How many of the novel ones a second pass confirmed.
    pub verified_count: usize,
    pub top5_mean: Option<f64>,
    /// Between the metric's values and the scores, both as they are.
    pub spearman_rho: Option<f64>,
    /// Those of the ten best that are on the novel side.
    pub pareto: Vec<ExperimentId>,
}

impl Novelty {
    pub fn of(best_first: &[&ScoredIdea], rubric: &Rubric) -> Option<Self> {
        let rated: Vec<_> = best_first.iter().filter_map(|idea| Some((idea.value, idea.rating.as_ref()?))).collect();
        let (values, scores): (Vec<f64>, Vec<f64>) =
            rated.iter().map(|(value, rating)| (*value, rating.score as f64)).unzip();
        let novel: Vec<_> = rated.iter().filter(|(_, rating)| rubric.is_novel(rating.score)).collect();
        let top: Vec<f64> =
            best_first.iter().take(5).filter_map(|idea| Some(idea.rating.as_ref()?.score as f64)).collect();
        let is_novel = |idea: &&&ScoredIdea| idea.rating.as_ref().is_some_and(|rating| rubric.is_novel(rating.score));
        let count_at = |&level: &i64| (level, rated.iter().filter(|(_, rating)| rating.score == level).count());
        (!rated.is_empty()).then(|| Self {
            rubric: rubric.name.clone(),
            judges: rated.iter().map(|(_, rating)| rating.judge.clone()).collect(),
            could_search: rated.iter().all(|(_, rating)| rating.could_search),
            rated: rated.len(),
            unrated: best_first.iter().filter(|idea| !idea.baseline && idea.rating.is_none()).count(),
            mean: stats::mean(&scores),
            distribution: rubric.levels.keys().map(count_at).collect(),
            novel_count: novel.len(),
            novel_fraction: novel.len() as f64 / rated.len() as f64,
            verified_count: novel.iter().filter(|(_, rating)| rating.verification.is_some()).count(),
            top5_mean: (!top.is_empty()).then(|| stats::mean(&top)),
            spearman_rho: stats::spearman(&values, &scores).filter(|_| rated.len() >= FEWEST_FOR_CORRELATION),
            pareto: best_first.iter().take(PARETO_AMONG).filter(is_novel).map(|idea| idea.id).collect(),
        })
    }
}
