mod sides;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use maze_core::model::metric::Metric;
use maze_core::studies::compare::skill::Benchmark;
use maze_core::studies::compare::{BenchmarkGrade, CaseChanges, Comparison, Conclusion, Difference, Judgement};
use maze_core::text;
use serde_json::json;

use super::flags::BenchFlags;
use super::{input, print};
use crate::error::BadInput;
use sides::{Basis, Side};

const MOST_BENCHMARK_KB: u64 = 50_000;
const MOST_CASES_NAMED: usize = 8;

/// Say how and why B differs from A; exit 1 if its cases give the verdict FAIL
#[derive(clap::Args)]
pub struct Args {
    /// The version to compare with: an experiment's id or a git revision
    #[arg(required_unless_present = "from")]
    a: Option<String>,
    /// The candidate
    #[arg(required_unless_present = "from")]
    b: Option<String>,
    /// Judge a skill's benchmark.json instead
    #[arg(long, value_name = "FILE", conflicts_with_all = ["a", "fresh", "repeats", "BenchFlags"])]
    from: Option<PathBuf>,
    /// Measure both again, interleaved, even if enough runs are stored
    #[arg(long)]
    fresh: bool,
    /// Measure each side this many times [default: 3, and up to 12 while in doubt]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..))]
    repeats: Option<u16>,
    #[command(flatten)]
    bench: BenchFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn execute(args: Args) -> Result<()> {
    let judgement = match &args.from {
        Some(path) => Some(judge_file(path, args.json)?),
        None => compare(&args).await?,
    };
    if !args.json {
        judgement.iter().for_each(show_judgement);
    }
    if judgement.is_some_and(|judgement| judgement.verdict == BenchmarkGrade::Fail) {
        bail!("the verdict is FAIL");
    }
    Ok(())
}

fn command(arguments: &[&str]) -> String {
    format!("maze compare {}", shlex::try_join(arguments.iter().copied()).unwrap_or_default())
}

fn judge_file(path: &Path, as_json: bool) -> Result<Judgement> {
    let benchmark = Benchmark::parse(&input::read("benchmark", path, MOST_BENCHMARK_KB)?).map_err(|why| {
        BadInput(format!(
            "{}: {why}.\nIt needs at least {{\"summary\": {{\"pass_rate\": 0.7, \"baseline_pass_rate\": 0.4}}}}",
            path.display()
        ))
    })?;
    let judgement = benchmark.judge(command(&["--from", &path.to_string_lossy()]));
    if as_json {
        let mut report = json!(judgement);
        report["skill"] = json!(benchmark.skill);
        print::json(&report)?;
    } else {
        print::field("Skill", text::one_line(benchmark.skill.as_deref().unwrap_or("unnamed")));
    }
    Ok(judgement)
}

async fn compare(args: &Args) -> Result<Option<Judgement>> {
    let names = [&args.a, &args.b].map(|name| name.as_deref().unwrap_or_default());
    let (sides, metric, basis) = sides::observe(names, args).await?;
    let flags = args.bench.arguments();
    let retest: Vec<&str> = names.into_iter().chain(["--fresh"]).chain(flags.iter().map(String::as_str)).collect();
    let comparison = Comparison::of(&metric, &sides[0].runs, &sides[1].runs, command(&retest));
    if args.json {
        let describe = |side: &Side| {
            let id = side.experiment.as_ref().map(|experiment| experiment.id);
            json!({"id": id, "commit": side.commit, "runs": side.runs.len()})
        };
        let mut report = json!({
            "a": describe(&sides[0]),
            "b": describe(&sides[1]),
            "metric": metric.name,
            "direction": metric.direction,
            "basis": basis,
            "verdict": null,
        });
        json!(comparison).as_object().into_iter().flatten().for_each(|(name, value)| report[name] = value.clone());
        print::json(&report)?;
    } else {
        show_metrics(&comparison, &sides, &metric, basis);
        comparison.cases.iter().for_each(show_cases);
    }
    Ok(comparison.judgement)
}

fn show_metrics(comparison: &Comparison, [a, b]: &[Side; 2], metric: &Metric, basis: Basis) {
    let row = |found: &Difference| {
        let sign = if found.difference > 0.0 { "+" } else { "" };
        let margin =
            found.margin.filter(|&margin| margin > 0.0).map(|margin| format!(" ± {}", text::significant(margin, 2)));
        let is_noise = margin.is_some() && !found.is_clear();
        let difference = format!("{sign}{}{}", text::significant(found.difference, 4), margin.unwrap_or_default());
        let relative =
            if is_noise { "within noise".into() } else { format!("{sign}{}", text::percent(found.relative)) };
        vec![text::one_line(&found.name), text::number(found.a), text::number(found.b), difference, relative]
    };
    let titles = ["metric", &format!(">{}", a.label), &format!(">{}", b.label), ">difference (95%)", ">change"];
    print::table(&titles, &comparison.metrics.iter().map(row).collect::<Vec<_>>());
    let standing = match comparison.conclusion {
        Conclusion::Better => "is better than",
        Conclusion::Worse => "is worse than",
        Conclusion::Same => "is the same as",
        Conclusion::Unclear => "is not shown to differ from",
    };
    let evidence = match basis {
        Basis::Stored => format!(
            "{} and {} stored runs. If the machine may have drifted between them, pass --fresh",
            a.runs.len(),
            b.runs.len()
        ),
        Basis::Fresh => format!("{} fresh, interleaved runs of each", a.runs.len()),
        Basis::Logged => "one logged value of each, which gives no interval".into(),
    };
    print::out(format!("\nOn {}, {} {standing} {}, by {evidence}.", metric.name, b.label, a.label));
}

fn list(label: &str, ids: &[String]) {
    if !ids.is_empty() {
        print::field(label, format!("{}: {}", ids.len(), text::one_line(&text::some_of(ids, MOST_CASES_NAMED))));
    }
}

fn show_cases(cases: &CaseChanges) {
    print::heading(&text::count(cases.total, "case"));
    list("Fixed", &cases.fixed);
    list("Regressed", &cases.regressed);
    list("Flaky", &cases.flaky);
    list("Never differ", &cases.never_differ);
}

fn show_judgement(Judgement { verdict, verdict_reason, patterns, recommendations, retest_command, .. }: &Judgement) {
    let modes: Vec<_> = patterns
        .top_failure_modes
        .iter()
        .map(|found| format!("{} ({})", text::one_line(&found.mode), found.count))
        .collect();
    let costs: Vec<_> = patterns
        .costs
        .iter()
        .filter_map(|cost| Some(format!("{} {:+.0}% ({})", cost.kind, cost.overhead_pct?, cost.verdict)))
        .collect();
    for (label, items) in [("Fails in", modes), ("Overhead", costs)] {
        if !items.is_empty() {
            print::field(label, items.join(", "));
        }
    }
    print::heading(&format!("Verdict: {}", verdict.to_string().to_uppercase()));
    print::out(verdict_reason);
    recommendations
        .iter()
        .for_each(|found| print::out(format!("{}. {}", found.priority, text::one_line(&found.action))));
    print::field("Retest", retest_command);
}
