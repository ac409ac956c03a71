use anyhow::Result;
use console::style;
use maze_core::model::experiment::{Detail, Experiment, ExperimentId, Lessons, in_seconds};
use maze_core::model::measurement::Measurement;
use maze_core::model::moved;
use maze_core::text;

use super::flags::parse_id;
use super::print;
use super::reader::Reader;
use crate::evidence::Evidence;
use crate::secrets;

const DIFF_LINES: usize = 200;
const METRICS_SHOWN: usize = 20;
const RUNS_SHOWN: usize = 20;

/// Show one experiment: its verdict and why, its metrics, its diff and the end of its log
#[derive(clap::Args)]
pub struct Args {
    /// The experiment's id, as in `maze history --all`
    #[arg(value_parser = parse_id)]
    id: ExperimentId,
    /// The experiment's run, if a removed worktree left that behind
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::open(args.run.as_deref()).await?;
    let mut experiment = reader.experiment(args.id)?;
    secrets::hide_in_imported(&mut experiment);
    let evidence = Evidence::gather(&reader.project, &reader.store, &experiment).await?;
    if args.json {
        return print::json(&evidence.to_json(&experiment));
    }
    overview(&experiment);
    measurements(&evidence.measurements);
    if let Some(diff) = &evidence.diff {
        print::heading("Diff");
        diff.lines().take(DIFF_LINES).for_each(|line| print::out(coloured(line)));
        if diff.lines().nth(DIFF_LINES).is_some() {
            print::out(format!("... see the rest with: git show {}", text::short_commit(&experiment.commit)));
        }
    }
    if let Some(log) = &evidence.log {
        print::heading(&format!("End of {}", log.path));
        print::out(&log.tail);
    }
    Ok(())
}

fn overview(experiment: &Experiment) {
    print::out(style(format!("#{} {}", experiment.id, experiment.description)).bold().to_string());
    let verdict = match experiment.outcome() {
        word if word == experiment.status.to_string() => word.to_owned(),
        word => format!("{} ({word})", experiment.status),
    };
    print::field("Verdict", print::outcome_style(experiment).apply_to(verdict).to_string());
    if !experiment.why().is_empty() {
        print::field("Why", text::printable(experiment.why()));
    }
    print::field(&experiment.metric.name, print::value(experiment.value));
    if let Some(found) = experiment.comparison().filter(|_| experiment.valid_value().is_some()) {
        print::field("Gain", format!("{found}, beside the keep that it was measured against"));
    }
    let others: Vec<_> =
        experiment.metrics.iter().map(|(name, &value)| format!("{name} {}", text::number(value))).collect();
    let parent = experiment.parent.map(|id| format!("#{id}")).unwrap_or_default();
    let moved = experiment.detail.as_ref().map(|detail| moved::in_words(&detail.moved, METRICS_SHOWN));
    let facts = [
        ("Also changed", moved.unwrap_or_default()),
        ("Review", experiment.detail.as_ref().and_then(|detail| detail.review.clone()).unwrap_or_default()),
        ("Metrics", text::some_of(&others, METRICS_SHOWN)),
        ("Category", experiment.category.clone()),
        ("Techniques", experiment.techniques.join(", ")),
        ("Parent", parent),
        ("Commit", text::short_commit(&experiment.commit).into()),
    ];
    facts.iter().filter(|(_, value)| !value.is_empty()).for_each(|(label, value)| print::field(label, value));
    if let Some(detail) = &experiment.detail {
        origin(experiment, detail);
    }
}

fn origin(experiment: &Experiment, detail: &Detail) {
    if let Some(first) = detail.proposed_on.filter(|&id| Some(id) != experiment.parent) {
        print::field("Stacked", format!("first written on #{first}"));
    }
    let took = text::duration(in_seconds(detail.finished_at - detail.started_at));
    match detail.worker {
        Some(number) => print::field("Worker", format!("{number} ({}), {took} to the verdict", detail.proposer)),
        None => print::field("Time", took),
    }
    print::usage(detail.usage);
    let Lessons { shown, withheld, used, observed, .. } = &detail.insights;
    let lists =
        [("shown", shown), ("withheld", withheld), ("used", used)].into_iter().filter(|(_, ids)| !ids.is_empty());
    let insights: Vec<_> = lists.map(|(role, ids)| format!("{role} {}", ids.join(", "))).collect();
    if !insights.is_empty() {
        print::field("Insights", insights.join("; "));
    }
    observed.iter().for_each(|lesson| print::field("Observed", lesson));
    detail.notes.iter().for_each(|note| print::field("Note", note));
}

fn measurements(runs: &[Measurement]) {
    if runs.is_empty() {
        return;
    }
    print::heading("Measurements");
    let row = |run: &Measurement| {
        vec![
            if run.is_shared { format!("{}, on a shared core", run.purpose) } else { run.purpose.to_string() },
            print::value(run.value.map(|value| value.0)),
            text::duration(run.seconds),
            run.seed.to_string(),
            run.log.clone(),
        ]
    };
    print::table(
        &["purpose", ">value", ">time", ">seed", "log"],
        &runs[runs.len().saturating_sub(RUNS_SHOWN)..].iter().map(row).collect::<Vec<_>>(),
    );
}

fn coloured(line: &str) -> String {
    let line = text::clip(line, 400);
    match line.as_bytes().first() {
        Some(b'+') => style(line).green().to_string(),
        Some(b'-') => style(line).red().to_string(),
        Some(b'@') => style(line).cyan().to_string(),
        _ => line,
    }
}
