//! `maze insight`, `maze strategy` and `maze idea`: the three ways to write something down.

use anyhow::Result;
use maze_core::knowledge::insights::{MAX_CHARS, USER};
use maze_core::text;
use serde_json::json;

use super::print;
use super::reader::Reader;
use crate::error::refuse;

/// Record a lesson for later workers
#[derive(clap::Args)]
pub struct InsightArgs {
    /// The lesson, in a sentence
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Show or set the strategy that every brief carries; a run picks it up in its next batch
#[derive(clap::Args)]
pub struct StrategyArgs {
    /// The new strategy; "" clears it
    text: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Add an idea to the backlog that briefs draw on, or list the backlog
#[derive(clap::Args)]
pub struct IdeaArgs {
    /// The idea; one worker will be given it
    text: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// A note as it is stored: one line, of bounded length.
pub fn tidy(note: &str) -> Result<String> {
    let note = text::one_line(note);
    if note.is_empty() || note.chars().count() > MAX_CHARS {
        refuse!("a note must have from 1 to {MAX_CHARS} characters. Longer instructions belong in program.md");
    }
    Ok(note)
}

/// Who the changelog says made a change from the command line.
pub fn author() -> String {
    std::env::var("USER").ok().map(|name| text::one_line(&name)).filter(|name| !name.is_empty()).unwrap_or(USER.into())
}

pub async fn insight(args: InsightArgs) -> Result<()> {
    let text = tidy(&args.text)?;
    let id = Reader::for_notes().await?.store.add_insight(&text, &author(), crate::now())?;
    print::either(args.json, &json!({"id": id, "text": text}), format!("{id}: {text}"))
}

pub async fn strategy(args: StrategyArgs) -> Result<()> {
    let mut store = Reader::for_notes().await?.store;
    if let Some(text) = args.text {
        store.set_strategy(&if text.trim().is_empty() { String::new() } else { tidy(&text)? }, crate::now())?;
    }
    let strategy = store.strategy()?;
    print::either(
        args.json,
        &json!({"strategy": strategy}),
        strategy.as_deref().unwrap_or("No strategy. Set one: maze strategy \"...\""),
    )
}

pub async fn idea(args: IdeaArgs) -> Result<()> {
    let mut store = Reader::for_notes().await?.store;
    if let Some(text) = &args.text {
        store.add_ideas(&[tidy(text)?], crate::now())?;
    }
    let backlog = store.backlog()?;
    let text = match (&args.text, backlog.len()) {
        (Some(_), waiting) => format!("Added. The backlog holds {}.", text::count(waiting, "idea")),
        (None, 0) => "The backlog is empty. Add to it: maze idea \"...\"".into(),
        (None, _) => backlog.iter().map(|idea| format!("- {}", idea.text)).collect::<Vec<_>>().join("\n"),
    };
    print::either(args.json, &backlog, text)
}
