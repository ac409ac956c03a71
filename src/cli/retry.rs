use anyhow::{Context, Result};
use maze_core::model::event::Retry;
use maze_core::model::experiment::{Experiment, ExperimentId, Reason};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::Purpose;
use maze_core::text;
use serde_json::json;

use super::flags::{MeasureFlags, parse_id};
use super::live::Live;
use super::print;
use super::reader::Reader;
use crate::error::refuse;
use crate::{engine, lock};

/// Apply an earlier experiment to the champion and judge it as a new one, with no worker
///
/// It exits 0 whatever the verdict. During a run it is queued, and the run judges it.
#[derive(clap::Args)]
pub struct Args {
    /// The experiment to try again
    #[arg(value_parser = parse_id)]
    id: ExperimentId,
    /// Let it land without the reviewer, which has rejected it
    #[arg(long)]
    overrule: bool,
    #[command(flatten)]
    measure: MeasureFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::of(args.measure.project().await?, None)?;
    let Experiment { id, commit, category, description, run, .. } = retriable(&reader, args.id).await?;
    let retry =
        Retry { id, commit: CommitId::new(commit), category, description, author: None, skips_review: args.overrule };
    let project = reader.project;
    if lock::is_held(&project.folders()) {
        engine::queue_retry(&project.folders(), &retry)?;
        let text = format!("#{id} is queued for the run. Its verdict will be in: maze history --all");
        return print::either(args.json, &json!({"queued": true, "retry_of": id}), text);
    }
    let experiment = engine::retry(project, Live::without_panel().request(&run)?, retry).await?;
    let why = text::printable(&experiment.detail.as_ref().context("the verdict has no reason")?.why);
    let mut report = json!(experiment.summary());
    report["why"] = json!(why);
    report["queued"] = json!(false);
    report["retry_of"] = json!(id);
    print::either(args.json, &report, format!("{}: {why}", print::verdict(&experiment)))
}

/// A retry skips the guards on files, so only a change that has passed them, and would again, may have one.
async fn retriable(reader: &Reader, id: ExperimentId) -> Result<Experiment> {
    let experiment = reader.experiment(id)?;
    if experiment.reason == Some(Reason::Baseline)
        || !reader.store.measurements(id)?.iter().any(|run| run.purpose == Purpose::Screen)
    {
        refuse!("#{id} is no change that maze has measured. To judge a change of your own, use `maze try`");
    }
    let repo = reader.project.repo()?;
    let edit = &reader.project.settings.edit;
    let commit = CommitId::new(&experiment.commit);
    let editable = repo.changed_between(repo.parent_of(&commit).await?.as_ref(), &commit, edit).await?;
    let frozen = Vec::from_iter(repo.changed_by(&commit).await?.difference(&editable).cloned());
    if !frozen.is_empty() {
        refuse!("#{id} changes {}, which `edit` no longer covers. Widen it with --edit", text::paths(&frozen));
    }
    Ok(experiment)
}
