use anyhow::Result;
use maze_core::model::experiment::ExperimentId;
use serde_json::json;

use super::flags::parse_id;
use super::live::Live;
use super::reader::{ReadArgs, Reader};
use super::{print, summary};
use crate::project::Project;
use crate::{engine, lock, review};

/// Take keeps off the branch, measure what is left, and tell later workers why
///
/// Each gets a revert, so its commit and its row stay. Nothing is dropped unless what is left passes the checks. During a
/// run, the run goes on from there.
#[derive(clap::Args)]
pub struct Args {
    /// The keeps to drop, as in `maze history`
    #[arg(value_parser = parse_id, required = true, value_delimiter = ',', value_name = "ID")]
    ids: Vec<ExperimentId>,
    /// Why, for the workers and the reviewer
    #[arg(short, long, value_name = "WHY", default_value = "", hide_default_value = true)]
    message: String,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::open(args.read.run.as_deref()).await?;
    let champion = reader.experiment(reader.best()?)?;
    let first_baseline = reader.summary().headline().map(|total| reader.experiment(total.baseline)).transpose()?;
    let mut project = reader.project.with_valid_settings()?;
    let start = review::measure_as_for(&mut project, &champion)?;
    if project.settings.edit.is_empty() {
        // The run was given its settings as flags. Nothing is edited here.
        project.settings.edit = vec![".".into()];
    }
    let live = Live::without_panel();
    review::drop_keeps(&project, &live.request(&champion.run)?, &champion, &start, &args.ids, &args.message).await?;
    if lock::is_held(&project.folders()) {
        engine::point_to_branch(&project.folders())?;
        let text = "Dropped. The run measures what is left once its workers have handed in, and goes on from there";
        return print::either(args.read.json, &json!({"dropped": args.ids, "measured": false}), text);
    }
    let folder = project.folder.clone();
    let digest = engine::measure_baseline(project, live.request(&champion.run)?).await?;
    let open = async || Reader::of(Project::at(&folder).await?, Some(&champion.run));
    if let Some(before) = first_baseline.filter(|_| digest.segment.noise != Some(0.0)) {
        let reader = open().await?;
        let after = reader.experiment(reader.best()?)?;
        review::verify_what_is_left(reader.project, &live.request(&champion.run)?, &before, &after).await?;
    }
    let reader = open().await?;
    let mut summary = reader.summary();
    summary::check_merge(&mut summary, &reader.project, &champion.run).await;
    if args.read.json {
        return print::json(&json!({"dropped": args.ids, "measured": true, "summary": summary.to_json()}));
    }
    summary::show(&summary.private_lines());
    summary::show(&summary.next_steps());
    Ok(())
}
