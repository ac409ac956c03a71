//! The verdict on a paired benchmark, and what to do about it. The thresholds are the skill Analyzer's.

use serde::Serialize;
use strum::Display;

use crate::text::{self, count, percent, some_of};

const INCONCLUSIVE_FROM: f64 = 0.5;
/// What a candidate needs not to fail, and to pass.
const FLOOR: Threshold = Threshold { gain: 0.05, pass_rate: 0.5 };
const BAR: Threshold = Threshold { gain: 0.15, pass_rate: 0.7 };
const MODES_REPORTED: usize = 5;
const MODES_RECOMMENDED: usize = 3;
const NAMED: usize = 5;

struct Threshold {
    gain: f64,
    pass_rate: f64,
}

/// What a recommendation is about, the most urgent first.
#[derive(Clone, Copy)]
enum Urgency {
    Regression,
    NoVerdict,
    CriticalOverhead,
    Failure,
    HighOverhead,
    UnsteadyCases,
    ModerateOverhead,
    EasyChecks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display)]
pub enum BenchmarkGrade {
    #[serde(rename = "BENCHMARK_INCONCLUSIVE")]
    Inconclusive,
    #[serde(rename = "BENCHMARK_FAIL")]
    Fail,
    #[serde(rename = "BENCHMARK_PASS")]
    Pass,
    #[serde(rename = "BENCHMARK_MARGINAL")]
    Marginal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Band {
    Unknown,
    Low,
    Moderate,
    High,
    Critical,
}

/// What the candidate costs over the baseline.
#[derive(Clone, Debug, Serialize)]
pub struct Overhead {
    pub kind: &'static str,
    pub overhead_pct: Option<f64>,
    pub verdict: Band,
    pub recommendation: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct FailureMode {
    pub mode: String,
    pub count: usize,
    /// How many of them the baseline did better on.
    pub regressions: usize,
    /// What the pass rate would gain without it.
    pub lost_pass_rate: f64,
    pub cases: Vec<String>,
}

/// What was observed, from whichever source.
pub struct Findings {
    pub pass_rate: f64,
    pub baseline_pass_rate: f64,
    pub delta_pass_rate: f64,
    pub non_discriminating_rate: f64,
    pub failure_modes: Vec<FailureMode>,
    pub non_discriminating: Vec<String>,
    pub high_variance: Vec<String>,
    pub costs: Vec<Overhead>,
}

#[derive(Debug, Serialize)]
pub struct Judgement {
    pub verdict: BenchmarkGrade,
    pub verdict_reason: String,
    pub pass_rate: f64,
    pub baseline_pass_rate: f64,
    pub patterns: Patterns,
    pub recommendations: Vec<Recommendation>,
    pub retest_command: String,
}

#[derive(Debug, Serialize)]
pub struct Patterns {
    pub top_failure_modes: Vec<FailureMode>,
    pub non_discriminating_assertions: Vec<String>,
    pub high_variance_cases: Vec<String>,
    /// The first of `costs`: tokens, if they were counted.
    pub token_assessment: Overhead,
    pub costs: Vec<Overhead>,
}

#[derive(Debug, Serialize)]
pub struct Recommendation {
    /// 1 is the most urgent.
    pub priority: usize,
    #[serde(rename = "type")]
    pub kind: Remedy,
    pub action: String,
    /// The most that it can add to the pass rate.
    pub expected_delta: f64,
    pub effort: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    FixFailure,
    ReduceCost,
    ImproveEvals,
}

/// Drops the error of binary fractions, by which 0.70 - 0.55 would fall short of 0.15.
fn tidy(value: f64) -> f64 {
    (value * 1e9).round() / 1e9
}

impl Overhead {
    pub fn of(kind: &'static str, baseline: f64, candidate: f64) -> Option<Self> {
        let overhead = Some(tidy((candidate / baseline - 1.0) * 100.0))
            .filter(|overhead| baseline > 0.0 && overhead.is_finite())?;
        let (verdict, advice) = match overhead {
            ..=30.0 => (Band::Low, "No action is needed"),
            ..=80.0 => (Band::Moderate, "Trim it where that loses no case"),
            ..=150.0 => (Band::High, "Cut it, unless the gain is worth the price"),
            _ => (Band::Critical, "Cut it before adopting the change"),
        };
        let recommendation = format!("The overhead in {kind} is {}. {advice}.", percent(overhead / 100.0));
        Some(Self { kind, overhead_pct: Some(overhead), verdict, recommendation })
    }

    fn unknown() -> Self {
        let recommendation = "Record tokens for both sides to see the overhead.".into();
        Self { kind: "tokens", overhead_pct: None, verdict: Band::Unknown, recommendation }
    }
}

impl FailureMode {
    pub fn add(&mut self, case: &str, lost_pass_rate: f64, is_regression: bool) {
        self.count += 1;
        self.regressions += usize::from(is_regression);
        self.lost_pass_rate += lost_pass_rate;
        self.cases.push(case.into());
    }
}

impl Recommendation {
    /// Whether a change to the candidate can follow it, rather than one to the benchmark.
    pub fn is_for_workers(&self) -> bool {
        self.kind != Remedy::ImproveEvals
    }
}

impl Findings {
    pub fn judge(mut self, retest_command: String) -> Judgement {
        let weight = |mode: &FailureMode| (mode.regressions > 0, tidy(mode.lost_pass_rate));
        self.failure_modes.sort_by(|a, b| weight(b).partial_cmp(&weight(a)).unwrap_or(std::cmp::Ordering::Equal));
        self.failure_modes.truncate(MODES_REPORTED);
        let (verdict, verdict_reason) = self.verdict();
        Judgement {
            verdict,
            verdict_reason,
            pass_rate: tidy(self.pass_rate),
            baseline_pass_rate: tidy(self.baseline_pass_rate),
            recommendations: self.recommendations(verdict),
            patterns: Patterns {
                top_failure_modes: self.failure_modes,
                non_discriminating_assertions: self.non_discriminating,
                high_variance_cases: self.high_variance,
                token_assessment: self.costs.first().cloned().unwrap_or_else(Overhead::unknown),
                costs: self.costs,
            },
            retest_command,
        }
    }

    fn verdict(&self) -> (BenchmarkGrade, String) {
        let [rate, delta, same] = [self.pass_rate, self.delta_pass_rate, self.non_discriminating_rate].map(tidy);
        let points = |delta: f64| format!("{} points", text::significant(delta * 100.0, 3));
        let seen = format!("The pass rate went from {} to {}", percent(self.baseline_pass_rate), percent(rate));
        let needs =
            |least: Threshold| format!("a gain of {} and a rate of {}", points(least.gain), percent(least.pass_rate));
        if same >= INCONCLUSIVE_FROM {
            (
                BenchmarkGrade::Inconclusive,
                format!("{seen}, but both sides pass {} of the checks, so too few tell them apart.", percent(same)),
            )
        } else if delta < FLOOR.gain || rate < FLOOR.pass_rate {
            (BenchmarkGrade::Fail, format!("{seen}. The least that counts is {}.", needs(FLOOR)))
        } else if delta >= BAR.gain && rate >= BAR.pass_rate {
            (BenchmarkGrade::Pass, format!("{seen}, a gain of {}.", points(delta)))
        } else {
            (BenchmarkGrade::Marginal, format!("{seen}. A pass takes {}.", needs(BAR)))
        }
    }

    /// Regressions, then whatever stands in the way of a verdict or of adoption, then the rest.
    fn recommendations(&self, verdict: BenchmarkGrade) -> Vec<Recommendation> {
        let mut found = Vec::new();
        let mut recommend = |urgency: Urgency, kind, action, expected_delta, effort| {
            let priority = urgency as usize;
            found.push(Recommendation { priority, kind, action, expected_delta: tidy(expected_delta), effort });
        };
        for FailureMode { mode, count: size, regressions, lost_pass_rate, cases } in
            self.failure_modes.iter().take(MODES_RECOMMENDED)
        {
            let regressed = if *regressions > 0 { format!(", {regressions} of them regressed") } else { String::new() };
            let action =
                format!("Fix {mode}: it fails in {}{regressed} ({}).", count(*size, "case"), some_of(cases, NAMED));
            let effort = if size == regressions { "low" } else { "medium" };
            let urgency = if *regressions > 0 { Urgency::Regression } else { Urgency::Failure };
            recommend(urgency, Remedy::FixFailure, action, *lost_pass_rate, effort);
        }
        if self.failure_modes.is_empty()
            && matches!(verdict, BenchmarkGrade::Fail | BenchmarkGrade::Marginal)
            && self.pass_rate < 1.0
        {
            let action = "Find and fix the failing cases: the results name none.".into();
            recommend(Urgency::Failure, Remedy::FixFailure, action, 1.0 - self.pass_rate, "high");
        }
        for cost in self.costs.iter().filter(|cost| cost.verdict >= Band::Moderate) {
            let urgency = match cost.verdict {
                Band::Critical => Urgency::CriticalOverhead,
                Band::High => Urgency::HighOverhead,
                _ => Urgency::ModerateOverhead,
            };
            recommend(urgency, Remedy::ReduceCost, cost.recommendation.clone(), 0.0, "medium");
        }
        if verdict == BenchmarkGrade::Inconclusive || !self.non_discriminating.is_empty() {
            let named = if self.non_discriminating.is_empty() {
                String::new()
            } else {
                format!(" ({})", some_of(&self.non_discriminating, NAMED))
            };
            let action = format!("Add harder checks beside those that both sides pass{named}.");
            let urgency =
                if verdict == BenchmarkGrade::Inconclusive { Urgency::NoVerdict } else { Urgency::EasyChecks };
            recommend(urgency, Remedy::ImproveEvals, action, 0.0, "medium");
        }
        if !self.high_variance.is_empty() {
            let action = format!(
                "Repeat or tighten the cases that could go either way ({}).",
                some_of(&self.high_variance, NAMED)
            );
            recommend(Urgency::UnsteadyCases, Remedy::ImproveEvals, action, 0.0, "low");
        }
        found.sort_by_key(|recommendation| recommendation.priority);
        (1..).zip(found).map(|(priority, recommendation)| Recommendation { priority, ..recommendation }).collect()
    }
}
