//! Reads a skill's `benchmark.json`, in which the candidate is "with skill" or "alpha".

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::cases::family;
use super::judgement::{FailureMode, Findings, Judgement, Overhead};
use crate::formats::complaints::in_users_words;
use crate::text;

/// An assertion that both arms pass in this share of its cases tells them apart too rarely.
const NON_DISCRIMINATING_FROM: f64 = 0.6;
/// A stated gain counts only if it is this close to the difference of the two rates, which are often rounded.
const ROUNDING: f64 = 0.015;

#[derive(Deserialize)]
#[serde(expecting = "an object with a `summary`")]
pub struct Benchmark {
    pub skill: Option<String>,
    summary: Summary,
    per_case: Option<Vec<SkillCase>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `pass_rate` and `baseline_pass_rate`")]
struct Summary {
    total_cases: Option<f64>,
    pass_rate: f64,
    baseline_pass_rate: f64,
    delta_pass_rate: Option<f64>,
    avg_tokens_with_skill: Option<f64>,
    avg_tokens_baseline: Option<f64>,
    avg_latency_with_ms: Option<f64>,
    avg_latency_base_ms: Option<f64>,
    non_discriminating_rate: Option<f64>,
}

#[derive(Deserialize)]
struct SkillCase {
    test_id: Value,
    winner: Option<Winner>,
    #[serde(default)]
    winner_margin: Value,
    assertions: Option<Vec<Assertion>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Winner {
    Alpha,
    Beta,
    Equivalent,
}

#[derive(Deserialize)]
struct Assertion {
    #[serde(default)]
    id: Value,
    text: Option<String>,
    with_skill_pass: bool,
    baseline_pass: bool,
}

/// Ids may be strings or numbers.
fn name(id: &Value) -> String {
    text::clip(&text::one_line(&id.as_str().map_or_else(|| id.to_string(), Into::into)), 200)
}

impl Assertion {
    /// Ids such as `a1` often start again in each case, so the text is part of what makes it the same assertion.
    fn label(&self) -> String {
        let parts =
            [Some(&self.id).filter(|id| !id.is_null()).map(name), self.text.as_deref().map(|text| name(&text.into()))];
        parts.into_iter().flatten().collect::<Vec<_>>().join(": ")
    }
}

impl SkillCase {
    fn assertions(&self) -> &[Assertion] {
        self.assertions.as_deref().unwrap_or_default()
    }

    fn is_won_by_one(&self) -> bool {
        let lead: i64 = self
            .assertions()
            .iter()
            .map(|check| i64::from(check.with_skill_pass) - i64::from(check.baseline_pass))
            .sum();
        let has_winner = matches!(self.winner, Some(Winner::Alpha | Winner::Beta));
        lead.abs() == 1 || (has_winner && self.winner_margin.as_f64().is_some_and(|margin| margin.abs() == 1.0))
    }
}

impl Benchmark {
    pub fn parse(json: &str) -> Result<Self, String> {
        let benchmark: Self =
            serde_json::from_str(json).map_err(|error| text::clip(&in_users_words(&error.to_string()), 300))?;
        let Summary { pass_rate, baseline_pass_rate, delta_pass_rate, non_discriminating_rate, .. } = benchmark.summary;
        let shares = [
            ("pass_rate", Some(pass_rate)),
            ("baseline_pass_rate", Some(baseline_pass_rate)),
            ("delta_pass_rate", delta_pass_rate.map(f64::abs)),
            ("non_discriminating_rate", non_discriminating_rate),
        ];
        match shares.iter().find(|(_, share)| share.is_some_and(|share| !(0.0..=1.0).contains(&share))) {
            Some((field, _)) => Err(format!("summary.{field} must be a share of 1, such as 0.7 for 70%")),
            None => Ok(benchmark),
        }
    }

    pub fn judge(&self, retest: String) -> Judgement {
        let summary = &self.summary;
        let cases = self.per_case.as_deref().unwrap_or_default();
        let total = summary.total_cases.unwrap_or(0.0).max(cases.len() as f64);
        let mut modes = BTreeMap::<String, FailureMode>::new();
        let mut both_pass = BTreeMap::<String, Vec<f64>>::new();
        for case in cases {
            let id = name(&case.test_id);
            let checks = case.assertions();
            for check in checks {
                both_pass.entry(check.label()).or_default().push((check.with_skill_pass && check.baseline_pass).into());
                if !check.with_skill_pass {
                    modes.entry(check.label()).or_default().add(
                        &id,
                        1.0 / (total * checks.len() as f64),
                        check.baseline_pass,
                    );
                }
            }
            if checks.is_empty() && case.winner == Some(Winner::Beta) {
                modes.entry(family(&id).into()).or_default().add(&id, 1.0 / total, true);
            }
        }
        let assertions = both_pass.len().max(1) as f64;
        both_pass.retain(|_, results| results.iter().sum::<f64>() / results.len() as f64 >= NON_DISCRIMINATING_FROM);
        let costs = [
            ("tokens", summary.avg_tokens_baseline, summary.avg_tokens_with_skill),
            ("time", summary.avg_latency_base_ms, summary.avg_latency_with_ms),
        ];
        let delta = summary.pass_rate - summary.baseline_pass_rate;
        let findings = Findings {
            pass_rate: summary.pass_rate,
            baseline_pass_rate: summary.baseline_pass_rate,
            delta_pass_rate: summary
                .delta_pass_rate
                .filter(|stated| (stated - delta).abs() <= ROUNDING)
                .unwrap_or(delta),
            non_discriminating_rate: summary.non_discriminating_rate.unwrap_or(both_pass.len() as f64 / assertions),
            failure_modes: modes.into_iter().map(|(mode, found)| FailureMode { mode, ..found }).collect(),
            non_discriminating: both_pass.into_keys().collect(),
            high_variance: cases.iter().filter(|case| case.is_won_by_one()).map(|case| name(&case.test_id)).collect(),
            costs: costs
                .into_iter()
                .filter_map(|(kind, baseline, candidate)| Overhead::of(kind, baseline?, candidate?))
                .collect(),
        };
        findings.judge(retest)
    }
}
