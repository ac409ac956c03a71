use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::print;
use super::reader::{ReadArgs, Reader};
use crate::error::refuse;
use crate::pages::serve::{self, Resource};
use crate::pages::{self, REPLAY, Replay};
use crate::publish::Board;

const REPORT: &str = "report.html";

/// Write a page that replays the search and works offline, or serve one that follows a live run
#[derive(clap::Args)]
pub struct Args {
    /// Where to write the page [default: .maze/report.html]
    #[arg(long, short, value_name = "FILE", conflicts_with = "serve")]
    output: Option<PathBuf>,
    /// Open the page in the browser
    #[arg(long)]
    open: bool,
    /// Follow the run on 127.0.0.1, read-only, until Ctrl-C
    #[arg(long)]
    serve: bool,
    /// The port to serve on [default: 6293, or a free one]
    #[arg(long, value_name = "N", requires = "serve")]
    port: Option<u16>,
    /// Leave out diffs and logs
    #[arg(long)]
    shareable: bool,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::open(args.read.run.as_deref()).await?;
    pages::caveat().into_iter().for_each(print::warning);
    if args.serve {
        return follow(reader, &args).await;
    }
    if let Some(path) = args.output.as_ref().filter(|path| path.is_dir() || is_stored(&reader, path)) {
        refuse!("{} is a folder or one of the project's records. Name a file such as report.html", path.display());
    }
    let path = write(&reader, args.output, args.shareable).await?;
    print::either(args.read.json, &json!({"report": path.to_string_lossy()}), path.to_string_lossy())?;
    if args.open {
        open(&path.to_string_lossy());
    }
    Ok(())
}

/// Returns where the page is.
pub async fn write(reader: &Reader, path: Option<PathBuf>, shareable: bool) -> Result<PathBuf> {
    let path = std::path::absolute(path.unwrap_or_else(|| reader.project.folders().readable().join(REPORT)))?;
    REPLAY.write(&data(reader, &mut Replay::new(shareable, false)).await?, &path)?;
    Ok(path)
}

fn is_stored(reader: &Reader, path: &Path) -> bool {
    let records = [reader.project.log.clone(), reader.project.folder.join(crate::folders::DATABASE)];
    path.canonicalize().is_ok_and(|path| records.contains(&path))
}

async fn data(reader: &Reader, replay: &mut Replay) -> Result<String> {
    replay.json(&reader.project, &reader.store, &reader.digest, reader.advisor().alerts(), &reader.records()?).await
}

async fn follow(mut reader: Reader, args: &Args) -> Result<()> {
    let listener = serve::listen(args.port).await?;
    let url = format!("http://{}/", listener.local_addr()?);
    print::either(args.read.json, &json!({"url": url}), &url)?;
    print::aside("Following the run. Press Ctrl-C to stop serving; the run goes on.");
    if args.open {
        open(&url);
    }
    let mut replay = Replay::new(args.shareable, true);
    serve::serve(listener, async |resource| {
        if let Resource::Pulse = resource {
            let Board { workers, waiting } = Board::read(&reader.project.folders());
            let pulse = json!({"version": reader.project.version(), "workers": workers, "waiting": waiting.filter(|_| !args.shareable)});
            return Ok(pulse.to_string());
        }
        // The settings, the log's name and even the database may have been replaced since the last request.
        reader = Reader::of(crate::project::Project::at_despite_settings(&reader.project.folder).await?, args.read.run.as_deref())?;
        let data = data(&reader, &mut replay).await?;
        if let Resource::Page = resource { REPLAY.render(&data) } else { Ok(data) }
    })
    .await
}

fn open(target: &str) {
    if let Err(error) = open::that_detached(target) {
        print::warning(&format!("cannot start a browser ({error}). Open {target} yourself"));
    }
}
