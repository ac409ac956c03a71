use anyhow::Result;
use maze_core::knowledge::graph::Graph;

use super::print;
use super::reader::{ReadArgs, Reader};

/// Print the run as JSON for d3-force: nodes, links and the golden path
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let Reader { store, digest, .. } = Reader::open(args.read.run.as_deref()).await?;
    print::json(&Graph::of(&digest.run, &store.experiments(&digest.run)?))
}
