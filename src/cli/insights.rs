use anyhow::Result;

use super::print;
use super::reader::Reader;

/// List the lessons that briefs carry
#[derive(clap::Args)]
pub struct Args {
    /// List every insight, whatever its status
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn execute(args: Args) -> Result<()> {
    let mut insights = Reader::for_notes().await?.store.insights()?;
    insights.retain(|insight| args.all || insight.status == "active");
    let lines: Vec<_> = insights.iter().map(|insight| format!("{}: {}", insight.id, insight.text)).collect();
    print::either(
        args.json,
        &insights,
        if lines.is_empty() { "No insights yet. Add one: maze insight \"...\"".into() } else { lines.join("\n") },
    )
}
