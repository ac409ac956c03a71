//! `maze stop` and `maze clean`.

use anyhow::Result;
use maze_core::text;
use serde_json::json;

use super::print;
use crate::git::Pool;
use crate::lock;
use crate::project::Project;

/// Ask the running search to stop once its current experiments have finished
#[derive(clap::Args)]
pub struct StopArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Remove this project's worktrees and their caches; results, logs and branches stay
#[derive(clap::Args)]
pub struct CleanArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn stop(args: StopArgs) -> Result<()> {
    let stopping = lock::request_stop(&Project::find_despite_settings().await?.folders())?;
    let text = if stopping {
        "The run will stop when its current experiments have finished."
    } else {
        "Nothing is running in this project."
    };
    print::either(args.json, &json!({"stopping": stopping}), text)
}

pub async fn clean(args: CleanArgs) -> Result<()> {
    let project = Project::find().await?;
    let repo = project.repo()?;
    let _lock = lock::acquire(&project.folders()).await?;
    let removed = Pool::remove_all(repo)?;
    print::either(
        args.json,
        &json!({"removed": removed}),
        format!("Removed {}. Every result is still there.", text::count(removed, "worktree")),
    )
}
