mod eval;
mod exchange;
mod lifecycle;
mod report;

use std::path::PathBuf;

use anyhow::{Context, Result};
use maze_core::knowledge::insights::{self, Insight, InsightStatus};
use maze_core::text;

use super::print;
use super::reader::Reader;
use crate::error::BadInput;
use lifecycle::Action;

const MOST_LISTED: usize = 200;

/// List the lessons that briefs carry; change them; see whether they help
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// List every insight, whatever its status
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show one insight, with its evidence and its changelog
    Show {
        #[arg(value_parser = parse_id)]
        id: String,
    },
    /// Answer six questions about the insights, each with the command that acts on it
    Health,
    #[command(flatten)]
    Act(Action),
    Eval(eval::Args),
    /// Withhold an insight from a random half of later briefs, and compare the halves
    Test {
        #[arg(value_parser = parse_id)]
        id: String,
        /// End the test
        #[arg(long)]
        stop: bool,
    },
    /// Print every insight and its changelog as YAML, fit to commit
    Export,
    /// Add the insights of an export; nothing that is here is lost
    Import {
        file: PathBuf,
    },
}

fn parse_id(text: &str) -> Result<String, String> {
    insights::parse_id(text).ok_or("an id is like p001; `maze insights --all` lists them".into())
}

fn find(reader: &Reader, id: &str) -> Result<Insight> {
    reader.store.insight(id)?.context(BadInput(format!("there is no insight {id}. `maze insights --all` lists them")))
}

/// The id and the text, with the status unless it is active.
fn line(insight: &Insight) -> String {
    let status = (insight.status != InsightStatus::Active).then(|| insight.status.to_string());
    let marks: Vec<_> = status.into_iter().chain(insight.testing.then(|| "under test".into())).collect();
    let marks = if marks.is_empty() { String::new() } else { format!(" [{}]", marks.join(", ")) };
    text::one_line(&format!("{}: {}{marks}", insight.id, insight.text))
}

pub async fn execute(Args { command, all, json }: Args) -> Result<()> {
    let mut reader = Reader::for_notes().await?;
    match command {
        None => list(&reader, all, json),
        Some(Command::Show { id }) => report::show(&reader, &id, json),
        Some(Command::Health) => report::health(&reader, json).await,
        Some(Command::Act(action)) => lifecycle::apply(&mut reader, action, json),
        Some(Command::Eval(args)) => eval::execute(&mut reader, args, json).await,
        Some(Command::Test { id, stop }) => {
            lifecycle::set_testing(&mut reader, &id, !stop)?;
            report::test(&reader, &id, json)
        }
        Some(Command::Export) => exchange::export(&reader, json),
        Some(Command::Import { file }) => exchange::import(&mut reader, &file, json),
    }
}

fn list(reader: &Reader, all: bool, json: bool) -> Result<()> {
    let (listed, others): (Vec<_>, Vec<_>) =
        reader.store.insights()?.into_iter().partition(|insight| all || insight.status == InsightStatus::Active);
    if json {
        return print::json(&listed);
    }
    let earlier = listed.len().saturating_sub(MOST_LISTED);
    listed[earlier..].iter().map(line).for_each(print::out);
    let proposed = others.iter().filter(|insight| insight.status == InsightStatus::Proposed).count();
    if earlier > 0 {
        print::out(format!("({earlier} earlier ones are not shown; use --json)"));
    } else if proposed > 0 {
        print::out(format!("({proposed} more proposed by workers; see --all)"));
    } else if listed.is_empty() {
        print::out(if others.is_empty() {
            "No insights yet. Add one: maze insight \"...\""
        } else {
            "None is active; see --all"
        });
    }
    Ok(())
}
