use anyhow::Result;
use maze_core::model::experiment::{Status, branch_name};
use maze_core::text;
use serde_json::json;

use super::flags::{MeasureFlags, RunFlags};
use super::live::Live;
use super::{notes, print, summary};
use crate::engine::{self, OwnChange, Request, Tried};
use crate::secrets;

/// Judge your own working tree against the champion, log the result, and keep it if the gain is real
///
/// It exits 0 whatever the verdict. Your HEAD and index are never touched, nor your files without --restore.
#[derive(clap::Args)]
pub struct Args {
    /// What you changed
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
    /// The kind of idea [default: inferred from the message]
    #[arg(long, value_name = "NAME")]
    category: Option<String>,
    /// If the change is not kept, put the champion's files back; the change stays in its pinned commit
    #[arg(long)]
    restore: bool,
    #[command(flatten)]
    measure: MeasureFlags,
    #[command(flatten)]
    run: RunFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn execute(args: Args) -> Result<()> {
    let project = args.measure.project().await?;
    let repo = project.repo()?.clone();
    let category = args.category.as_deref().map(notes::tidy).transpose()?;
    let change =
        OwnChange { description: notes::tidy(&secrets::hide(&args.message))?, category, restore: args.restore };
    let live = Live::without_panel();
    let request = Request { onto: args.run.onto, ..live.request(&args.run.run)? };
    let Tried { experiment, restored } = engine::try_change(project, request, change).await?;
    drop(live);
    let why = experiment.detail.as_ref().map(|detail| text::printable(&detail.why)).unwrap_or_default();
    let mut report = json!(experiment.summary());
    report["why"] = json!(why);
    report["restored"] = json!(restored);
    let branch = branch_name(&args.run.run);
    let aftermath = match experiment.status {
        Status::Keep => {
            let merge = summary::merge_command(&repo, &args.run.run).await;
            report["merge"] = json!(merge);
            let merge = merge.map(|command| format!(" When you are done: {command}")).unwrap_or_default();
            format!("It is on {branch}. Build on it.{merge}")
        }
        _ if restored => format!(
            "Your files are back at the champion. The change is in: git show {}",
            text::short_commit(&experiment.commit)
        ),
        _ => format!(
            "Your files still hold the change. The champion's are on {branch}; --restore puts them back for you."
        ),
    };
    print::either(args.json, &report, format!("{}: {why}\n{aftermath}", print::verdict(&experiment)))
}
