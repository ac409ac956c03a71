use anyhow::Result;
use maze_core::knowledge::categories::{BASELINE, OTHER};
use maze_core::model::experiment::Experiment;
use maze_core::text;
use serde_json::json;

use super::reader::{ReadArgs, Reader};
use super::{history, print};
use crate::error::refuse;

/// List what was tried in one category
#[derive(clap::Args)]
pub struct Args {
    /// The category, as in `maze status`
    name: String,
    /// How many of the latest to print as text; JSON has them all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 30)]
    limit: usize,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::open(args.read.run.as_deref()).await?;
    let mut experiments = reader.store.experiments(&reader.digest.run)?;
    let mut known = [reader.categories.names(), vec![BASELINE.into(), OTHER.into()]].concat();
    known.extend(experiments.iter().map(|experiment| experiment.category.clone()));
    known.sort();
    known.dedup();
    let Some(name) = known.iter().find(|name| name.eq_ignore_ascii_case(&args.name)) else {
        refuse!("there is no category {:?}. The categories are: {}", args.name, text::some_of(&known, 30));
    };
    experiments.retain(|experiment| experiment.category == *name);
    let suggestion = reader.advisor().suggestion(name);
    if args.read.json {
        let listed: Vec<_> = experiments.iter().map(Experiment::summary).collect();
        return print::json(&json!({"category": name, "covers": suggestion.covers, "experiments": listed}));
    }
    print::out(format!("{name}: {}\n", suggestion.why));
    history::list(&experiments, args.limit);
    Ok(())
}
