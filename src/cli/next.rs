use anyhow::Result;
use console::style;
use maze_core::knowledge::advice::Suggestion;
use maze_core::knowledge::detectors::AlertKind;
use maze_core::knowledge::digest::Note;
use maze_core::knowledge::insights::briefing::Briefing;
use maze_core::model::ids::CommitId;
use maze_core::text;
use serde_json::json;

use super::reader::{ReadArgs, Reader};
use super::{print, status};
use crate::workers::brief::{Subject, choose_insights};
use crate::workers::records;

const TRIES_SHOWN: usize = 3;
const NEAR_MISSES_SHOWN: usize = 4;
const INSIGHTS_SHOWN: usize = 5;
const IDEAS_SHOWN: usize = 3;

/// Say what to try next and why, and what to leave alone
#[derive(clap::Args)]
pub struct Args {
    /// How many categories to suggest
    #[arg(short = 'n', long, value_name = "N", default_value_t = 4)]
    limit: usize,
    /// Print the whole brief that a worker would get for the first suggestion
    #[arg(long)]
    brief: bool,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let mut reader = Reader::open(args.read.run.as_deref()).await?;
    if args.brief {
        reader.project.settings.toolkit = reader.project.toolkit().await;
        let brief = brief(&reader).await?;
        return print::either(args.read.json, &json!({"brief": brief}), text::printable(&brief));
    }
    if args.read.json {
        return print::json(&as_json(&reader, args.limit)?);
    }
    let advisor = reader.advisor();
    let segment = &reader.digest.segment;
    match &segment.best {
        Some(best) => {
            let metric = &segment.metric;
            let value = print::value(best.value);
            print::out(format!("To beat: {} {value} (#{}), {} is better", metric.name, best.id, metric.direction));
        }
        None => print::out("Nothing has been kept yet: measure the unchanged code first, as a baseline."),
    }
    if let Some(strategy) = reader.store.strategy()? {
        print::out(format!("Strategy: {strategy}"));
    }
    let mut alerts = advisor.alerts();
    alerts.retain(|alert| alert.kind != AlertKind::DiminishingReturns);
    status::show_alerts(&alerts);
    (1..).zip(suggestions(&reader, args.limit)).for_each(|(rank, suggestion)| show(rank, &suggestion));
    list("The champion's cases", reader.store.case_advice(segment)?.lines().map(|line| text::one_line(&line)));
    list("Near misses, worth combining or refining", advisor.near_misses(NEAR_MISSES_SHOWN).iter().map(note_line));
    list("Avoid for now", advisor.avoid.iter().map(|retired| format!("{}: {}", retired.technique, retired.why)));
    list("Side lines", segment.lines.iter().rev().map(status::describe_line));
    list("Backlog", reader.store.backlog()?.iter().take(IDEAS_SHOWN).map(|idea| text::clip(&idea.text, 200)));
    list(
        "Insights",
        insights(&reader)?.lines().take(INSIGHTS_SHOWN).map(|line| text::clip(&text::one_line(&line), 220)),
    );
    Ok(())
}

/// Those that bear on the first suggestion.
fn insights(reader: &Reader) -> Result<Briefing> {
    let choose = |first: &Suggestion| choose_insights(&reader.store, &reader.categories, first, None, None);
    suggestions(reader, 1).first().map_or(Ok(Briefing::default()), choose)
}

async fn brief(reader: &Reader) -> Result<String> {
    let advisor = reader.advisor();
    let backlog = reader.store.backlog()?;
    let diffs = match reader.project.repo().ok().zip(reader.digest.segment.best.as_ref()) {
        Some((repo, best)) => records::of_near_misses(repo, &advisor, &CommitId::new(&best.commit)).await,
        None => Vec::new(),
    };
    let categories = reader.categories.clone().into();
    let category = &advisor.ranking().into_iter().next().unwrap_or_default();
    let subject =
        Subject { idea: backlog.first(), diffs: &diffs, ..Subject::new(&reader.digest, &categories, category) };
    Ok(reader.project.briefer().for_worker(&reader.store, &subject)?.whole)
}

fn as_json(reader: &Reader, limit: usize) -> Result<serde_json::Value> {
    let advisor = reader.advisor();
    Ok(json!({
        "suggestions": suggestions(reader, limit),
        "avoid": advisor.avoid,
        "alerts": advisor.alerts(),
        "near_misses": advisor.near_misses(NEAR_MISSES_SHOWN),
        "cases": reader.store.case_advice(&reader.digest.segment)?,
        "insights": insights(reader)?.shown,
        "side_lines": reader.digest.segment.lines,
        "strategy": reader.store.strategy()?,
        "ideas": reader.store.backlog()?.into_iter().take(IDEAS_SHOWN).collect::<Vec<_>>(),
    }))
}

fn suggestions(reader: &Reader, limit: usize) -> Vec<Suggestion> {
    let advisor = reader.advisor();
    advisor.ranking().iter().take(limit).map(|category| advisor.suggestion(category)).collect()
}

fn show(rank: usize, suggestion: &Suggestion) {
    let covers = suggestion.covers.map(|covers| format!(" ({covers})")).unwrap_or_default();
    print::out(format!("\n{rank}. {}{covers}\n   Why: {}", style(&suggestion.category).bold(), suggestion.why));
    for note in &suggestion.tried[suggestion.tried.len().saturating_sub(TRIES_SHOWN)..] {
        print::out(print::fit(&format!("   Tried: {}", note_line(note))));
    }
}

fn note_line(note: &Note) -> String {
    format!("#{} {} ({})", note.id, text::clip(&note.description, 100), note.result())
}

fn list(title: &str, lines: impl Iterator<Item = String>) {
    for (index, line) in lines.enumerate() {
        if index == 0 {
            print::heading(title);
        }
        print::out(format!("- {line}"));
    }
}
