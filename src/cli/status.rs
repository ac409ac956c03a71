use anyhow::Result;
use maze_core::text;
use serde_json::json;

use super::print;
use super::reader::{ReadArgs, Reader};
use crate::coordinator::running_workers;

/// Show the best result so far, and who is working on what
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let Reader { project, digest, .. } = Reader::open(args.read.run.as_deref()).await?;
    let (segment, workers) = (&digest.segment, running_workers(&project));
    if args.read.json {
        return print::json(&json!({
            "run": digest.run,
            "metric": segment.metric.name,
            "direction": segment.metric.direction,
            "experiments": digest.experiments,
            "kept": digest.kept,
            "discarded": digest.discarded,
            "crashed": digest.crashed,
            "best": segment.best.as_ref().map(|best| json!({"id": best.id, "value": best.value, "commit": best.commit})),
            "since_improvement": segment.since_improvement,
            "alerts": segment.refusals.iter().filter(|note| note.outcome == "gaming").map(|note| json!({"kind": "gaming", "message": note.why})).collect::<Vec<_>>(),
            "workers": workers,
        }));
    }
    print::field("Run", format!("{}: {}, {} is better", digest.run, segment.metric.name, segment.metric.direction));
    print::standing(&digest);
    print::field("Last gain", format!("{} ago", text::count(segment.since_improvement, "experiment")));
    for status in workers {
        print::field(
            &format!("Worker {}", status.worker),
            format!("#{} {} ({})", status.id, status.phase, status.category),
        );
    }
    Ok(())
}
