//! Why one version beats another: the difference in each metric, and what happened case by case.

mod cases;
mod judgement;
pub mod skill;

use std::collections::BTreeSet;

use serde::Serialize;

pub use cases::CaseChanges;
pub use judgement::{BenchmarkGrade, Judgement, Overhead, Recommendation};

use crate::model::measurement::{Cases, Measurement};
use crate::model::metric::{Direction, Metric, Metrics, WALL_SECONDS, share};
use crate::stats;

/// One run of the benchmark.
#[derive(Clone, Debug, Default)]
pub struct BenchmarkRun {
    /// The primary metric too.
    pub metrics: Metrics,
    pub cases: Cases,
}

impl BenchmarkRun {
    pub fn of(run: &Measurement, metric: &str) -> Option<Self> {
        let metrics = run.metrics.clone().into_iter().chain([(metric.into(), run.value?.0)]).collect();
        Some(Self { metrics, cases: run.cases.clone() })
    }
}

#[derive(Debug, Serialize)]
pub struct Difference {
    pub name: String,
    pub a: f64,
    pub b: f64,
    /// B minus A.
    pub difference: f64,
    /// The half-width of its 95% interval. It takes two runs of each side.
    pub margin: Option<f64>,
    pub relative: f64,
}

impl Difference {
    fn of(name: &str, a: &[BenchmarkRun], b: &[BenchmarkRun]) -> Option<Self> {
        let [a, b] =
            [a, b].map(|runs| runs.iter().filter_map(|run| run.metrics.get(name).copied()).collect::<Vec<_>>());
        let difference = stats::mean(&b) - stats::mean(&a);
        (!difference.is_nan()).then(|| Self {
            name: name.into(),
            a: stats::tidy_mean(&a),
            b: stats::tidy_mean(&b),
            difference,
            margin: (a.len() > 1 && b.len() > 1).then(|| stats::difference(&b, &a).margin),
            relative: share(difference, stats::mean(&a)),
        })
    }

    pub fn is_clear(&self) -> bool {
        self.margin.is_some_and(|margin| self.difference.abs() > margin)
    }
}

/// How B stands to A on the primary metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Better,
    Worse,
    Same,
    Unclear,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub conclusion: Conclusion,
    /// The primary one first.
    pub metrics: Vec<Difference>,
    pub cases: Option<CaseChanges>,
    /// Only when there are cases that pass or fail.
    #[serde(flatten)]
    pub judgement: Option<Judgement>,
}

const FAILING_NAMED: usize = 20;
/// The words by which a metric is known as each kind of cost.
const COSTS: [(&str, &[&str]); 3] = [
    ("tokens", &["token", "tokens"]),
    ("time", &["latency", "ms", "s", "sec", "seconds", "time"]),
    ("memory", &["mem", "memory", "rss", "vram", "kb", "mb", "gb"]),
];

impl Comparison {
    /// `retest` is the command that would repeat it.
    pub fn of(metric: &Metric, a: &[BenchmarkRun], b: &[BenchmarkRun], retest: String) -> Self {
        let names: BTreeSet<&String> = a.iter().flat_map(|run| run.metrics.keys()).collect();
        let mut metrics: Vec<_> = names.into_iter().filter_map(|name| Difference::of(name, a, b)).collect();
        metrics.sort_by_key(|found| (found.name != metric.name, found.name == WALL_SECONDS));
        let conclusion = match metrics.first().filter(|first| first.name == metric.name) {
            Some(primary) if primary.difference == 0.0 && primary.margin == Some(0.0) => Conclusion::Same,
            Some(primary) if primary.is_clear() && metric.direction.signed(primary.difference) < 0.0 => {
                Conclusion::Better
            }
            Some(primary) if primary.is_clear() => Conclusion::Worse,
            _ => Conclusion::Unclear,
        };
        let table = cases::CaseTable::of(a, b, metric.direction);
        // A throughput is named like a time, and more of it is no overhead.
        let is_a_gain = |found: &&Difference| found.name == metric.name && metric.direction == Direction::Higher;
        let judgement = table
            .findings(costs(&metrics.iter().filter(|found| !is_a_gain(found)).collect::<Vec<_>>()))
            .map(|findings| findings.judge(retest));
        Self { conclusion, metrics, cases: table.changes(), judgement }
    }
}

/// What whoever proposes the next change should know about the champion's cases.
#[derive(Debug, Default, Serialize)]
pub struct CaseAdvice {
    pub failing_count: usize,
    /// The first of them.
    pub failing: Vec<String>,
    pub recommendations: Vec<Recommendation>,
}

impl CaseAdvice {
    pub fn of(comparison: Comparison) -> Self {
        let Comparison { cases: Some(cases), judgement: Some(judgement), .. } = comparison else {
            return Self::default();
        };
        Self {
            failing_count: cases.failing.len(),
            failing: cases.failing.into_iter().take(FAILING_NAMED).collect(),
            recommendations: judgement
                .recommendations
                .into_iter()
                .filter(Recommendation::is_for_workers)
                .take(3)
                .collect(),
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let failing =
            (self.failing_count > 0).then(|| format!("{} failing: {}", self.failing_count, self.failing.join(", ")));
        let lines = failing.into_iter().chain(self.recommendations.iter().map(|found| found.action.clone()));
        lines.map(|line| crate::text::clip(&line, 300))
    }
}

/// A cost that differs only within its noise counts as no overhead.
fn costs(metrics: &[&Difference]) -> Vec<Overhead> {
    let assess = |&(kind, marks): &(&'static str, &[&str])| {
        let is_cost = |found: &&&Difference| {
            let name = found.name.to_lowercase();
            let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
            words.iter().any(|word| marks.contains(word))
                && !words.contains(&"per")
                && !words.starts_with(&["tok", "s"])
                && !words.starts_with(&["tokens", "s"])
        };
        let found = metrics.iter().find(is_cost)?;
        Overhead::of(kind, found.a, if found.margin.is_some() && !found.is_clear() { found.a } else { found.b })
    };
    COSTS.iter().filter_map(assess).collect()
}

#[cfg(test)]
mod tests;
