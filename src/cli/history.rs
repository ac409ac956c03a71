use anyhow::Result;
use maze_core::model::experiment::{Experiment, Status};

use super::reader::{ReadArgs, Reader};
use super::{chart, print};

/// List the kept experiments, oldest first
#[derive(clap::Args)]
pub struct Args {
    /// List discards and crashes too
    #[arg(long)]
    all: bool,
    /// How many of the latest to list [default: 50 as text, all as JSON]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::open(args.read.run.as_deref()).await?;
    reader.mention_runs_left_behind();
    let Reader { store, digest, .. } = reader;
    let mut experiments = store.experiments(&digest.run)?;
    let latest_segment = experiments.partition_point(|experiment| experiment.segment < digest.segment.number);
    let chart = chart::running_best(&experiments[latest_segment..]);
    experiments.retain(|experiment| args.all || experiment.status == Status::Keep);
    if args.read.json {
        let latest = &experiments[args.limit.map_or(0, |limit| experiments.len().saturating_sub(limit))..];
        return print::json(&latest.iter().map(Experiment::summary).collect::<Vec<_>>());
    }
    chart.iter().for_each(print::out);
    list(&experiments, args.limit.unwrap_or(50));
    Ok(())
}

/// Prints the latest `limit` experiments as a table.
pub fn list(experiments: &[Experiment], limit: usize) {
    let hidden = experiments.len().saturating_sub(limit);
    let row = |experiment: &Experiment| {
        let outcome = print::outcome_style(experiment).apply_to(experiment.outcome()).to_string();
        let line = experiment.side_line().map(|id| format!("(side line of #{id}) ")).unwrap_or_default();
        let description = line + &maze_core::text::clip(&experiment.description, 160);
        vec![
            experiment.id.to_string(),
            outcome,
            print::value(experiment.value),
            experiment.category.clone(),
            description,
        ]
    };
    let Some(latest) = experiments.last() else { return print::out("No experiments to list.") };
    let value_title = format!(">{}", latest.metric.name);
    print::table(
        &[">id", "outcome", &value_title, "category", "description"],
        &experiments[hidden..].iter().map(row).collect::<Vec<_>>(),
    );
    if hidden > 0 {
        print::out(format!("({hidden} earlier ones are not shown; use -n {} or --json)", experiments.len()));
    }
}
