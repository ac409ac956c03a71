use anyhow::Result;
use console::style;
use maze_core::knowledge::detectors::{Alert, AlertKind};
use maze_core::knowledge::digest::{CategoryDigest, SegmentDigest};
use maze_core::model::event::Outage;
use maze_core::model::experiment::{LineStatus, in_seconds};
use maze_core::model::metric::{Metric, share};
use maze_core::summary::State;
use maze_core::text;
use serde_json::json;

use super::reader::{ReadArgs, Reader};
use super::{print, summary};
use crate::folders::Folders;
use crate::publish::WorkerStatus;

const MOST_CATEGORIES: usize = 14;
const MOST_WORKERS: usize = 16;

/// Show the best result, what each category has gained, alerts, and who is working on what
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::open_quietly(args.read.run.as_deref()).await?;
    let digest = &reader.digest;
    let segment = &digest.segment;
    let alerts = reader.advisor().alerts();
    let board = reader.board();
    if args.read.json {
        return print::json(&as_json(&reader));
    }
    reader.mention_runs_left_behind();
    if digest.experiments == 0 {
        return show_run_without_experiments(&reader);
    }
    let mut summary = reader.summary();
    summary::complete(&mut summary, &reader.project, &digest.run).await?;
    let Metric { name, direction } = &segment.metric;
    print::field("Metric", format!("{name}, {direction} is better (run {})", digest.run));
    // A log of many segments has many of these, and the last are about the latest.
    reader.synced.inferred.iter().rev().take(6).rev().for_each(|sentence| print::field("Inferred", sentence));
    summary::show(&summary.private_lines());
    let event = if segment.improvements > 0 { "the last gain" } else { "the baseline" };
    print::field("Since", format!("{} since {event}", text::count(segment.since_improvement, "experiment")));
    segment.lines.iter().rev().take(2).for_each(|line| print::field("Side line", describe_line(line)));
    show_noise(segment);
    summary::show(&summary.next_steps());
    show_categories(segment);
    show_alerts(&alerts);
    board.waiting.iter().for_each(show_outage);
    show_workers(&board.workers, &reader.project.folders());
    Ok(())
}

fn show_run_without_experiments(reader: &Reader) -> Result<()> {
    let run = &reader.digest.run;
    print::out(match reader.summary().state {
        State::Running => format!("Run {run} is measuring its baseline."),
        State::Finished(end) => format!("Run {run} has no experiments, because {}", end.why),
        _ => "No experiments yet. Start a search with `maze run`.".into(),
    });
    let others = reader.store.runs()?;
    if let Some(last) = others.last() {
        print::aside(format!("Other runs have results: {}. To see one, add: --run {last}", text::some_of(&others, 5)));
    }
    Ok(())
}

fn as_json(reader: &Reader) -> serde_json::Value {
    let mut status = reader.summary().fields();
    status.insert("categories".into(), json!(reader.digest.segment.scoreboard()));
    status.insert("inferred".into(), json!(reader.synced.inferred));
    status.insert("alerts".into(), json!(reader.advisor().alerts()));
    let board = reader.board();
    status.insert("workers".into(), json!(board.workers));
    status.insert("waiting".into(), json!(board.waiting));
    status.into()
}

pub fn describe_line(line: &LineStatus) -> String {
    let steps = Vec::from_iter(line.steps.iter().map(|id| format!("#{id}"))).join(" > ");
    let standing = if line.gap > 0.0 {
        format!("{} behind", text::significant(line.gap, 3))
    } else {
        "level with the champion".into()
    };
    format!("{steps} is {standing}, with {} of its tries left. Plan: {}", line.tries_left, text::clip(&line.plan, 100))
}

fn show_noise(segment: &SegmentDigest) {
    match (segment.noise, segment.best_value()) {
        (Some(0.0), _) => print::field("Noise", "none: the benchmark repeats exactly"),
        (Some(sd), Some(best)) => {
            print::field(
                "Noise",
                format!(
                    "± {} a run ({}, one standard deviation)",
                    text::significant(sd, 2),
                    text::percent(share(sd, best))
                ),
            );
        }
        _ => {}
    }
    if let Some(confidence) = segment.mad_confidence().filter(|_| segment.noise != Some(0.0)) {
        print::field(
            "Confidence",
            format!("{confidence:.1}x the MAD of all results (as pi-autoresearch shows it; no proof)"),
        );
    }
}

fn show_categories(segment: &SegmentDigest) {
    let row = |name: &String, record: &CategoryDigest| {
        let part = if record.gain > 0.0 { text::percent(share(record.gain, segment.gain.value)) } else { "-".into() };
        let latest = record.last_win.as_ref().map(|win| format!("#{} {}", win.id, text::clip(&win.description, 50)));
        vec![
            text::clip(name, 24),
            record.tried.to_string(),
            record.kept.to_string(),
            record.crashed.to_string(),
            part,
            latest.unwrap_or_default(),
        ]
    };
    let scores = segment.scoreboard();
    let rows: Vec<_> = scores
        .iter()
        .take(MOST_CATEGORIES)
        .map(|score| row(&score.category, &segment.categories[&score.category]))
        .collect();
    if !rows.is_empty() {
        print::out("");
        print::table(&["category", ">tried", ">kept", ">crashed", ">of gain", "latest gain"], &rows);
    }
}

pub fn show_alerts(alerts: &[Alert]) {
    if !alerts.is_empty() {
        print::out("");
    }
    for Alert { kind, message } in alerts {
        let title = match kind {
            AlertKind::Convergence => "CONVERGENCE ALERT:",
            AlertKind::Gaming => "GAMING ALERT:",
            AlertKind::DiminishingReturns => "Diminishing returns from",
        };
        print::out(format!("{} {}", style(title).yellow().bold(), text::printable(message)));
    }
}

fn show_outage(outage: &Outage) {
    let [waited, left] = [crate::now() - outage.since, outage.gives_up_at - crate::now()]
        .map(|millis| text::duration(in_seconds(millis.max(0))));
    print::heading(&format!(
        "Waiting for {waited}: the champion fails too, so no worker starts. The run gives up in {left}"
    ));
    print::out(text::last_lines(&outage.why, 6));
}

fn show_workers(workers: &[WorkerStatus], folders: &Folders) {
    if workers.is_empty() {
        return;
    }
    let row = |status: &WorkerStatus| {
        let WorkerStatus { worker, id, phase, category, description, .. } = status;
        vec![
            worker.to_string(),
            format!("#{id}"),
            phase.to_string(),
            text::duration(status.seconds_in_phase()),
            category.clone(),
            text::clip(status.latest_action(folders).as_ref().unwrap_or(description), 60),
        ]
    };
    print::heading(&format!("Running: {}", text::count(workers.len(), "experiment")));
    print::table(
        &[">worker", ">id", "phase", ">for", "category", ""],
        &workers.iter().take(MOST_WORKERS).map(row).collect::<Vec<_>>(),
    );
}
