//! What `CASE` lines say about two versions. Results are counted as the benchmark gave them, and never regraded.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::BenchmarkRun;
use super::judgement::{FailureMode, Findings, Overhead};
use crate::model::measurement::CaseResult;
use crate::model::metric::Direction;
use crate::stats;

#[derive(Debug, Serialize)]
pub struct CaseChanges {
    pub total: usize,
    /// Every run of B did better on it than every run of A.
    pub fixed: Vec<String>,
    pub regressed: Vec<String>,
    /// Its result differs between runs of one version.
    pub flaky: Vec<String>,
    /// It had one result in all runs of both.
    pub never_differ: Vec<String>,
    /// B did not always pass it.
    pub failing: Vec<String>,
}

/// One case in each run of A and of B, turned so that more is better.
struct CaseAcrossRuns {
    id: String,
    a: Vec<f64>,
    b: Vec<f64>,
    /// Whether its results are shares of a pass: pass, fail, or a score from 0 to 1 where higher is better.
    is_graded: bool,
}

pub struct CaseTable(Vec<CaseAcrossRuns>);

fn lowest(results: &[f64]) -> f64 {
    results.iter().copied().fold(f64::INFINITY, f64::min)
}

fn beats(better: &[f64], worse: &[f64]) -> bool {
    worse.iter().all(|&result| result < lowest(better))
}

impl CaseAcrossRuns {
    fn of(id: &str, sides: [&[BenchmarkRun]; 2], direction: Direction) -> Self {
        let results = sides.map(|runs| runs.iter().map(|run| run.cases.get(id).copied()).collect::<Vec<_>>());
        let is_share = |result: &CaseResult| match result {
            CaseResult::Passed(_) => true,
            CaseResult::Score(score) => direction == Direction::Higher && (0.0..=1.0).contains(score),
        };
        let is_graded = results.iter().flatten().flatten().all(is_share);
        let merit = |result: Option<CaseResult>| match result {
            Some(CaseResult::Score(score)) => -direction.signed(score),
            // A case that a run left out has not passed, or dropping hard cases would look like a gain.
            passed if is_graded => f64::from(passed == Some(CaseResult::Passed(true))),
            Some(CaseResult::Passed(true)) => f64::MAX,
            _ => f64::MIN,
        };
        let [a, b] = results.map(|results| results.into_iter().map(merit).collect());
        Self { id: id.into(), a, b, is_graded }
    }

    fn is_flaky(&self) -> bool {
        [&self.a, &self.b].iter().any(|results| results.iter().any(|&result| result != results[0]))
    }

    fn is_failing(&self) -> bool {
        self.is_graded && lowest(&self.b) < 1.0
    }
}

impl CaseTable {
    pub fn of(a: &[BenchmarkRun], b: &[BenchmarkRun], direction: Direction) -> Self {
        let ids: BTreeSet<&String> = a.iter().chain(b).flat_map(|run| run.cases.keys()).collect();
        Self(
            ids.into_iter()
                .filter(|_| !a.is_empty() && !b.is_empty())
                .map(|id| CaseAcrossRuns::of(id, [a, b], direction))
                .collect(),
        )
    }

    fn ids(&self, wanted: impl Fn(&CaseAcrossRuns) -> bool) -> Vec<String> {
        self.0.iter().filter(|case| wanted(case)).map(|case| case.id.clone()).collect()
    }

    pub fn changes(&self) -> Option<CaseChanges> {
        (!self.0.is_empty()).then(|| CaseChanges {
            total: self.0.len(),
            fixed: self.ids(|case| beats(&case.b, &case.a)),
            regressed: self.ids(|case| beats(&case.a, &case.b)),
            flaky: self.ids(CaseAcrossRuns::is_flaky),
            never_differ: self.ids(|case| !case.is_flaky() && case.a[0] == case.b[0]),
            failing: self.ids(CaseAcrossRuns::is_failing),
        })
    }

    pub fn findings(&self, costs: Vec<Overhead>) -> Option<Findings> {
        let graded: Vec<_> = self.0.iter().filter(|case| case.is_graded).collect();
        let rate = |side: fn(&CaseAcrossRuns) -> &[f64]| {
            stats::mean(&graded.iter().map(|case| stats::mean(side(case))).collect::<Vec<_>>())
        };
        let baseline_pass_rate = rate(|case| &case.a);
        let pass_rate = rate(|case| &case.b);
        let non_discriminating = self.ids(|case| case.is_graded && lowest(&case.a) == 1.0 && lowest(&case.b) == 1.0);
        let mut modes = BTreeMap::<&str, FailureMode>::new();
        for case in graded.iter().filter(|case| case.is_failing()) {
            let lost = (1.0 - stats::mean(&case.b)) / graded.len() as f64;
            modes.entry(family(&case.id)).or_default().add(&case.id, lost, beats(&case.a, &case.b));
        }
        (!graded.is_empty()).then(|| Findings {
            pass_rate,
            baseline_pass_rate,
            delta_pass_rate: pass_rate - baseline_pass_rate,
            non_discriminating_rate: non_discriminating.len() as f64 / graded.len() as f64,
            failure_modes: modes.into_iter().map(|(mode, found)| FailureMode { mode: mode.into(), ..found }).collect(),
            non_discriminating,
            high_variance: self.ids(|case| case.is_graded && case.is_flaky()),
            costs,
        })
    }
}

/// What an id shares with its relatives: `dates/leap`, `dates::leap`, `dates[2]` and `dates-07` are all `dates`.
pub fn family(id: &str) -> &str {
    let stem =
        id.split('[').next().filter(|stem| stem.len() < id.len()).or(id.rsplit_once(['/', ':']).map(|(stem, _)| stem));
    let stem = stem.unwrap_or_else(|| id.trim_end_matches(|c: char| c.is_ascii_digit()));
    Some(stem.trim_end_matches(['-', '_', '.', ':', ' ', '#'])).filter(|stem| !stem.is_empty()).unwrap_or("unnamed")
}
