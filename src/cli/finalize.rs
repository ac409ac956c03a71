use anyhow::Result;
use maze_core::{studies::review, text};
use serde_json::json;

use super::live::Live;
use super::reader::{ReadArgs, Reader};
use super::{print, summary};
use crate::project::Project;
use crate::review::{Review, finalize};

/// Split the run's gains into branches for review, each measured on its own, with a pull-request text
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::open(args.read.run.as_deref()).await?;
    let champion = reader.experiment(reader.best()?)?;
    let (project, summary) = (Project::at(&reader.project.folder).await?, reader.summary());
    let reviews =
        finalize(project, &Live::without_panel().request(&champion.run)?, &champion, &summary.sentence()).await?;
    if args.read.json {
        let describe = |Review { branch, group, text }: &Review| {
            let commits: Vec<_> = group.commits.iter().map(|kept| &kept.commit).collect();
            let replaced =
                Vec::from_iter(group.commits.iter().filter(|kept| kept.is_replaced).map(|kept| &kept.commit));
            let gain = (!group.pairs.after.is_empty()).then(|| group.pairs.gain());
            json!({"branch": branch, "commits": commits, "replaced": replaced, "gain": gain, "faults": group.faults, "text": text})
        };
        return print::json(&reviews.iter().map(describe).collect::<Vec<_>>());
    }
    summary::show(&summary.lines());
    for Review { branch, group, text } in &reviews {
        let subjects: Vec<_> = review::surviving(&group.commits).into_iter().map(|kept| kept.subject()).collect();
        print::heading(branch);
        print::field("Alone", review::effect(&champion.metric, &group.pairs));
        print::field("Changes", text::one_line(&text::some_of(&subjects, 4)));
        group.faults.iter().for_each(|fault| print::field("Fault", text::gist(fault)));
        print::field("Text", text.to_string_lossy());
    }
    Ok(())
}
