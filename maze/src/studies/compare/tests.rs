use serde_json::{Value, json};

use super::*;
use crate::model::measurement::CaseResult;

fn judged(summary: Value, per_case: Value) -> Value {
    let file = json!({"summary": summary, "per_case": per_case}).to_string();
    json!(skill::Benchmark::parse(&file).unwrap().judge(String::new()))
}

#[test]
fn verdicts_and_bands_hold_exactly_at_their_thresholds() {
    let verdict = |rate: f64, base: f64, same: f64| {
        judged(json!({"pass_rate": rate, "baseline_pass_rate": base, "non_discriminating_rate": same}), Value::Null)["verdict"].clone()
    };
    let found = [
        verdict(0.7, 0.55, 0.49),
        verdict(0.7, 0.55, 0.5),
        verdict(0.5, 0.45, 0.0),
        verdict(0.49, 0.1, 0.0),
        verdict(0.9, 0.86, 0.0),
    ];
    assert_eq!(found, ["PASS", "INCONCLUSIVE", "MARGINAL", "FAIL", "FAIL"].map(|word| format!("BENCHMARK_{word}")));
    let bands = [1196.0, 1197.0, 1656.0, 2300.0, 2301.0]
        .map(|tokens| Overhead::of("tokens", 920.0, tokens).unwrap().verdict.to_string());
    assert_eq!(bands, ["LOW", "MODERATE", "MODERATE", "HIGH", "CRITICAL"]);
    assert!(Overhead::of("tokens", 0.0, 5.0).is_none());
}

#[test]
fn assertions_and_winners_give_modes_and_weak_checks() {
    let check = |id, with, base| json!({"id": id, "with_skill_pass": with, "baseline_pass": base});
    let cases = json!([
        {"test_id": "t1", "assertions": [check("short", true, true), check("cites", false, true)]},
        {"test_id": "t2", "assertions": [check("short", true, true), check("cites", false, false)]},
        {"test_id": 3, "winner": "alpha", "winner_margin": 1},
        {"test_id": "long-4", "winner": "beta", "winner_margin": 3},
    ]);
    let found = judged(json!({"pass_rate": 0.6, "baseline_pass_rate": 0.5}), cases);
    let modes: Vec<_> =
        found["patterns"]["top_failure_modes"].as_array().unwrap().iter().map(|mode| &mode["mode"]).collect();
    assert_eq!(modes, ["cites", "long"]);
    assert_eq!(found["patterns"]["non_discriminating_assertions"], json!(["short"]));
    assert_eq!(found["patterns"]["high_variance_cases"], json!(["t1", "3"]));
    assert_eq!(found["recommendations"][0]["type"], "fix_failure");
}

#[test]
fn a_case_that_flips_is_neither_fixed_nor_regressed_and_one_left_out_has_failed() {
    let run = |results: &str| {
        let ids = ["sum/1", "sum/2", "date-1", "date-2", "easy"].into_iter().zip(results.chars());
        let cases = ids.filter(|(_, mark)| *mark != ' ').map(|(id, mark)| (id.into(), CaseResult::Passed(mark == '+')));
        BenchmarkRun { metrics: [("score".into(), 1.0)].into(), cases: cases.collect() }
    };
    let metric = Metric { name: "score".into(), direction: Direction::Higher };
    let found = Comparison::of(&metric, &[run("--+-+"), run("--+-+")], &[run("++ -+"), run("+- -+")], String::new());
    let cases = found.cases.unwrap();
    assert_eq!([cases.fixed, cases.regressed, cases.flaky], [["sum/1"], ["date-1"], ["sum/2"]]);
    assert_eq!(cases.never_differ, ["date-2", "easy"]);
    let judgement = found.judgement.unwrap();
    assert_eq!(
        (judgement.pass_rate, judgement.verdict, found.conclusion),
        (0.5, BenchmarkGrade::Marginal, Conclusion::Same)
    );
    assert!(judgement.recommendations[0].action.starts_with("Fix date: it fails in 2 cases, 1 of them regressed"));
}

#[test]
fn timed_cases_follow_the_metric_and_get_no_verdict() {
    let run = |ms| BenchmarkRun {
        metrics: [("ms".into(), ms)].into(),
        cases: [("query".into(), CaseResult::Score(ms))].into(),
    };
    let found = Comparison::of(
        &Metric { name: "ms".into(), direction: Direction::Lower },
        &[run(0.9)],
        &[run(0.2)],
        String::new(),
    );
    assert_eq!((found.cases.unwrap().fixed, found.conclusion), (vec!["query".into()], Conclusion::Unclear));
    assert!(found.judgement.is_none());
}
