use std::time::Duration;

use anyhow::{Result, bail};
use maze_core::text;

use super::print;
use crate::workers::mailbox;

/// Gemini CLI ends a command that has been silent for five minutes.
const HEARTBEAT: Duration = Duration::from_secs(60);

/// Inside a worker: measure its worktree as it is now, in a clean checkout and a proper slot
///
/// A probe makes no row, is no evidence for a keep, and never runs the holdout. It exits 1 if it gives no value, as when
/// the change crashes or the allowance, workers.probes, is used up.
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn execute(args: Args) -> Result<()> {
    let heartbeat = async {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            print::aside("The probe is still under way");
        }
    };
    let answer = tokio::select! {
        answer = mailbox::ask() => answer?,
        never = heartbeat => never,
    };
    print::either(args.json, &answer, text::printable(&answer.to_string()))?;
    if answer.value.is_none() {
        bail!("the probe gave no value");
    }
    Ok(())
}
