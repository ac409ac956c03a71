use anyhow::Result;
use maze_core::{studies::review, text};
use serde_json::json;

use super::live::Live;
use super::print;
use super::reader::{ReadArgs, Reader};
use crate::coordinator::{self, Review};

/// Split the run's gains into branches for review, each measured on its own, with a pull-request text
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::open(args.read.run.as_deref()).await?;
    let champion = reader.experiment(reader.best()?)?;
    let reviews =
        coordinator::finalize(reader.project, Live::without_panel().request(&champion.run)?, &champion).await?;
    if args.read.json {
        let describe = |review: &Review| {
            let commits: Vec<_> = review.steps.iter().map(|step| &step.commit).collect();
            let gain = (!review.pairs.after.is_empty()).then(|| review.pairs.gain());
            json!({"branch": review.branch, "commits": commits, "gain": gain, "faults": review.faults, "text": review.text})
        };
        return print::json(&reviews.iter().map(describe).collect::<Vec<_>>());
    }
    for Review { branch, steps, pairs, faults, text } in &reviews {
        print::heading(branch);
        print::field("Alone", review::effect(&champion.metric, pairs));
        print::field(
            "Changes",
            text::one_line(&text::some_of(&steps.iter().map(|step| step.subject()).collect::<Vec<_>>(), 4)),
        );
        faults.iter().for_each(|fault| print::field("Fault", text::gist(fault)));
        print::field("Text", text.to_string_lossy());
    }
    Ok(())
}
