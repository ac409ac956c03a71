use std::time::Duration;

use anyhow::Result;
use maze_core::studies::review::{self, Change, Worth};
use maze_core::text;
use serde_json::{Value, json};

use super::live::Live;
use super::reader::{ReadArgs, Reader};
use super::{print, summary, verify};
use crate::project::Project;
use crate::review::{Finalized, Review, finalize};
use crate::settings;

/// Offer the smallest change that holds the gain, as branches for review with a pull-request text each
///
/// It measures the result without each keep, and leaves out what no longer pays. The run's own branch stays as it is.
#[derive(clap::Args)]
pub struct Args {
    /// How long to measure. What is not settled by then stays in
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = settings::parse_duration)]
    time: Duration,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::open(args.read.run.as_deref()).await?;
    let champion = reader.experiment(reader.best()?)?;
    let project = Project::at(&reader.project.folder).await?;
    let mut summary = reader.summary();
    let checked = summary.checked().unwrap_or_default();
    print::aside(format!("Measuring for up to {}", text::duration(args.time.as_secs_f64())));
    let live = Live::without_panel();
    let Finalized { reviews, left_out } =
        finalize(project, &reader.store, &live.request(&champion.run)?, &champion, &checked, args.time).await?;
    if args.read.json {
        return print::json(&Vec::from_iter(reviews.iter().map(|review| as_json(review, &left_out))));
    }
    summary::check_merge(&mut summary, &reader.project, &champion.run).await;
    summary::show(&summary.lines());
    let changes = review::by_gain(reviews.iter().flat_map(|review| &review.group.changes));
    print::heading("What each change adds to all the others");
    print::table(&[">id", "adds", ">lines", ""], &Vec::from_iter(changes.iter().copied().chain(&left_out).map(row)));
    if !left_out.is_empty() {
        print::out("Those that no longer pay are left out of the branches below.");
    }
    if changes.iter().any(|change| change.worth == Worth::Unsettled) {
        print::out("Those that are not settled stay in: the time ran out (raise --time), or the noise left it open.");
    }
    for Review { branch, group, text } in &reviews {
        print::heading(branch);
        print::field("Alone", group.effect(&champion.metric));
        verify::show_prices(&group.prices);
        print::field("Size", group.size.to_string());
        group.faults.iter().for_each(|fault| print::field("Fault", text::gist(fault)));
        print::field("Text", text.to_string_lossy());
    }
    if !reviews.is_empty() {
        let branches = Vec::from_iter(reviews.iter().map(|review| review.branch.as_str()));
        print::out(format!("\nTo take them all: git merge {}", branches.join(" ")));
    }
    Ok(())
}

fn row(change: &Change) -> Vec<String> {
    let lines = if change.worth == Worth::Needless {
        String::new()
    } else {
        format!("+{} -{}", change.size.added, change.size.removed)
    };
    let id = change.id.map(|id| id.to_string()).unwrap_or_default();
    vec![id, change.worth.in_words(), lines, text::one_line(change.description())]
}

fn as_json(Review { branch, group, text }: &Review, left_out: &[Change]) -> Value {
    let describe = |change: &Change| {
        json!({
            "id": change.id,
            "description": change.description(),
            "adds": change.worth.in_words(),
            "gain": change.worth.gain(),
            "size": change.size,
        })
    };
    json!({
        "branch": branch,
        "commits": Vec::from_iter(group.changes.iter().flat_map(|change| &change.commits)),
        "replaced": Vec::from_iter(group.changes.iter().flat_map(|change| &change.replaced)),
        "changes": Vec::from_iter(group.changes.iter().map(describe)),
        "left_out": Vec::from_iter(left_out.iter().map(|change| change.id)),
        "gain": (!group.pairs.after.is_empty()).then(|| group.pairs.gain()),
        "benchmarks": group.prices.benchmarks,
        "also_changed": group.prices.also_changed,
        "size": group.size,
        "faults": group.faults,
        "text": text,
    })
}
