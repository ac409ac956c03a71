//! Compares ways of searching: how good, how varied and how new their ideas were.

mod diversity;
pub mod judging;
pub mod map;
mod novelty;
mod outcomes;
mod quality;
pub mod report;
pub mod rubric;

use serde::Serialize;

use diversity::Diversity;
use judging::Rating;
use novelty::Novelty;
pub use quality::Uncut;
use quality::{Efficiency, Quality};
use rubric::Rubric;

use crate::knowledge::categories::approach;
use crate::model::experiment::{Experiment, ExperimentId, Status};
use crate::model::metric::{Direction, Metric};

/// An experiment with a valid score.
#[derive(Clone, Debug, Serialize)]
pub struct ScoredIdea {
    pub id: ExperimentId,
    pub value: f64,
    pub description: String,
    pub outcome: String,
    pub kept: bool,
    pub baseline: bool,
    pub techniques: Vec<String>,
    /// What it changes, and how: the judge's words, or else its category and a guess from its description.
    pub components: Vec<String>,
    pub approaches: Vec<String>,
    pub rating: Option<Rating>,
}

#[derive(Debug, Serialize)]
pub struct RunAnalysis {
    pub name: String,
    #[serde(flatten)]
    pub metric: Metric,
    pub segment: u32,
    /// By best score, among the runs with the same metric.
    pub rank: Option<usize>,
    pub quality: Quality,
    /// The whole run, if only its start is compared.
    pub uncut: Option<Uncut>,
    pub diversity: Diversity,
    pub efficiency: Efficiency,
    pub novelty: Option<Novelty>,
    #[serde(skip)]
    pub ideas: Vec<ScoredIdea>,
}

/// How many valid ideas of each run to look at.
#[derive(Clone, Copy)]
pub enum Extent {
    Balanced,
    All,
    First(usize),
}

/// What can be compared of a run: its latest segment, without the attempts that say nothing about their idea.
pub fn comparable(mut experiments: Vec<Experiment>) -> Vec<Experiment> {
    let latest = experiments.last().map(|experiment| experiment.segment);
    experiments.retain(|experiment| Some(experiment.segment) == latest && experiment.is_informative());
    // Agents also write 0 for a discarded run that gave no result, and it would rank as the best of all.
    let is_zero = |experiment: &Experiment| experiment.value == Some(0.0);
    let counts_things = experiments.iter().filter_map(|experiment| experiment.value).all(|value| value.fract() == 0.0);
    if !counts_things && !experiments.iter().any(|experiment| is_zero(experiment) && experiment.status == Status::Keep)
    {
        let is_placeholder = |experiment: &&mut Experiment| {
            is_zero(experiment) && experiment.detail.is_none() && experiment.metric.direction == Direction::Lower
        };
        experiments.iter_mut().filter(is_placeholder).for_each(|experiment| experiment.value = None);
    }
    experiments
}

/// Cuts each run after its Nth valid idea. Returns N if that shortened any.
pub fn balance(runs: &mut [Vec<Experiment>], extent: Extent) -> Option<usize> {
    let valid =
        |run: &[Experiment]| -> Vec<usize> { (0..run.len()).filter(|&at| run[at].valid_value().is_some()).collect() };
    let limit = match extent {
        // A run with nothing valid but its baseline would leave nothing of the others either.
        Extent::Balanced => runs.iter().map(|run| valid(run).len()).filter(|&count| count > 1).min()?,
        Extent::All => return None,
        Extent::First(limit) => limit.max(1),
    };
    let mut shortened = None;
    for run in runs {
        let positions = valid(run);
        if positions.len() > limit {
            run.truncate(positions[limit - 1] + 1);
            shortened = Some(limit);
        }
    }
    shortened
}

impl RunAnalysis {
    pub fn of(name: String, attempts: &[Experiment]) -> Self {
        let first_kept = attempts.iter().find(|attempt| attempt.status == Status::Keep && attempt.value.is_some());
        let idea = |attempt: &Experiment| {
            let value = attempt.valid_value()?;
            Some(ScoredIdea {
                id: attempt.id,
                value,
                description: attempt.description.clone(),
                outcome: attempt.outcome().into(),
                kept: attempt.status == Status::Keep,
                baseline: first_kept.is_some_and(|baseline| baseline.id == attempt.id),
                techniques: attempt.techniques.clone(),
                components: vec![attempt.category.clone()],
                approaches: vec![approach::guess(outcomes::without_outcome(attempt)).into()],
                rating: None,
            })
        };
        let ideas: Vec<ScoredIdea> = attempts.iter().filter_map(idea).collect();
        let (metric, segment) = attempts.last().map(|last| (last.metric.clone(), last.segment)).unwrap_or_default();
        let quality = Quality::of(&best_first(&ideas, &metric), attempts.len());
        let efficiency = Efficiency::of(&quality, attempts, metric.direction);
        Self {
            name,
            metric,
            segment,
            rank: None,
            quality,
            uncut: None,
            diversity: Diversity::of(&ideas),
            efficiency,
            novelty: None,
            ideas,
        }
    }

    pub fn best_first(&self) -> Vec<&ScoredIdea> {
        best_first(&self.ideas, &self.metric)
    }

    /// `rating` gives the rating, if there is one, of the idea with an id.
    pub fn rate(&mut self, rubric: &Rubric, rating: impl Fn(ExperimentId) -> Option<Rating>) {
        for idea in &mut self.ideas {
            let Some(rating) = rating(idea.id) else { continue };
            idea.components = rating.components.clone();
            idea.approaches = rating.approaches.clone();
            idea.rating = Some(rating);
        }
        self.novelty = Novelty::of(&self.best_first(), rubric);
    }
}

/// Ties go to the earlier idea.
fn best_first<'a>(ideas: &'a [ScoredIdea], metric: &Metric) -> Vec<&'a ScoredIdea> {
    let mut ranked: Vec<_> = ideas.iter().collect();
    ranked.sort_by(|a, b| metric.direction.signed(a.value).total_cmp(&metric.direction.signed(b.value)));
    ranked
}

/// A run that shares its metric with no other gets no rank.
pub fn rank(runs: &mut [RunAnalysis]) {
    let cost = |run: &RunAnalysis| run.quality.best.map(|best| run.metric.direction.signed(best));
    let costs: Vec<_> = runs.iter().map(|run| (run.metric.clone(), cost(run))).collect();
    for run in runs {
        let rivals: Vec<f64> =
            costs.iter().filter(|(metric, _)| *metric == run.metric).filter_map(|(_, cost)| *cost).collect();
        let place = |own: f64| 1 + rivals.iter().filter(|&&rival| rival < own).count();
        run.rank = cost(run).filter(|_| rivals.len() > 1).map(place);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn log(metric: &str, values: &[Option<f64>]) -> Vec<Experiment> {
        let metric = Metric { name: metric.into(), ..Metric::default() };
        let row = |(id, &value)| Experiment { id, value, metric: metric.clone(), ..Experiment::default() };
        (0..).map(crate::model::ids::ExperimentId).zip(values).map(row).collect()
    }

    #[test]
    fn only_runs_with_one_metric_are_ranked() {
        let mut runs = [("loss", 2.0), ("ms", 0.1), ("loss", 1.0)]
            .map(|(metric, best)| RunAnalysis::of(String::new(), &log(metric, &[Some(best)])));
        rank(&mut runs);
        assert_eq!(runs.map(|run| run.rank), [Some(2), None, Some(1)]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn balanced_runs_have_as_many_valid_ideas_as_the_smallest(
            logs in prop::collection::vec(prop::collection::vec(prop::option::of(0.0..1.0), 0..12), 1..5)
        ) {
            let counts: Vec<_> = logs.iter().map(|values| values.iter().flatten().count()).collect();
            let smallest = counts.iter().copied().filter(|&count| count > 1).min().unwrap_or(1);
            let mut runs: Vec<_> = logs.iter().map(|values| log("loss", values)).collect();
            balance(&mut runs, Extent::Balanced);
            for (run, count) in runs.iter().zip(counts) {
                prop_assert_eq!(RunAnalysis::of(String::new(), run).quality.valid, count.min(smallest));
            }
        }
    }
}
