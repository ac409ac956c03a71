use std::path::PathBuf;

use anyhow::Result;
use maze_core::knowledge::categories::CategorySet;
use maze_core::model::metric::Direction;
use maze_core::text;
use serde_json::json;

use super::flags::parse_direction;
use super::print;
use super::reader::Reader;
use crate::error::refuse;
use crate::project::{Choices, Project};

/// Read a log into maze.db; the log itself is never written
///
/// Every reading command does this first. The file and the flags are remembered.
#[derive(clap::Args)]
pub struct Args {
    /// The log [default: results.tsv, autoresearch.jsonl or the like]
    file: Option<PathBuf>,
    /// The column that holds the metric [default: inferred]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// Which way is better [default: inferred]
    #[arg(long, value_name = "lower|higher", value_parser = parse_direction)]
    direction: Option<Direction>,
    /// ml, performance, general, or your own names separated by commas [default: inferred]
    #[arg(long, value_name = "SET")]
    categories: Option<CategorySet>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn execute(args: Args) -> Result<()> {
    let mut project = Project::find().await?;
    let log = args.file.map(|file| project.name_log(&file)).transpose()?;
    project.choose(Choices {
        log,
        metric: args.metric.clone(),
        direction: args.direction,
        categories: args.categories,
    });
    if let Some(name) = &args.metric {
        project.check_log_has(name)?;
    }
    if !project.has_results() {
        refuse!("found no log in {}. Name it: maze sync FILE", project.folder.display());
    }
    let Reader { project, synced, digest, .. } = Reader::of(project, None)?;
    project.remember()?;
    let metric = &digest.segment.metric;
    let categories = synced.categories.map(|set| set.to_string());
    if args.json {
        return print::json(&json!({
            "log": project.log_name(),
            "experiments": synced.experiments,
            "added": synced.added,
            "metric": metric.name,
            "direction": metric.direction,
            "categories": categories,
            "inferred": synced.inferred,
        }));
    }
    print::out(format!(
        "{}: {} ({} new)",
        project.log_name(),
        text::count(synced.experiments, "experiment"),
        synced.added
    ));
    if let Some(categories) = categories {
        print::field("Metric", format!("{}, {} is better", metric.name, metric.direction));
        print::field("Categories", categories);
    }
    synced.inferred.iter().for_each(|sentence| print::field("Inferred", sentence));
    Ok(())
}
