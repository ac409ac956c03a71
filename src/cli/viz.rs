use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::reader::{ReadArgs, Reader};
use super::{print, summary};
use crate::error::refuse;
use crate::pages::serve::{self, Resource};
use crate::pages::{self, REPLAY, Replay, Sources};
use crate::project::{Project, fingerprint};
use crate::publish::Board;

const REPORT: &str = "report.html";
/// Every run rewrites the report, and must not put the diffs back into a file that is about to be sent.
const SHAREABLE_REPORT: &str = "shareable.html";
const SHAREABLE: &str = "The page holds the names of the project, metrics, categories and workers, the descriptions, \
    commit ids, values, sizes, times and costs. It holds no diff, log, error, insight or other output.";

/// Write a page that replays the search and works offline, or serve one that follows a live run
#[derive(clap::Args)]
pub struct Args {
    /// Where to write the page [default: .maze/report.html, or .maze/shareable.html]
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
    /// Hold only figures and descriptions: no diff, log, error or insight
    #[arg(long)]
    shareable: bool,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn execute(args: Args) -> Result<()> {
    let reader = Reader::open(args.read.run.as_deref()).await?;
    pages::caveat().into_iter().for_each(print::warning);
    if args.shareable {
        print::aside(SHAREABLE);
    }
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
    let name = if shareable { SHAREABLE_REPORT } else { REPORT };
    let path = std::path::absolute(path.unwrap_or_else(|| reader.project.folders().readable().join(name)))?;
    REPLAY.write(data(reader, &mut Replay::new(shareable, false)).await?, &path)?;
    Ok(path)
}

fn is_stored(reader: &Reader, path: &Path) -> bool {
    let records = [reader.project.log.clone(), reader.project.folders().database()];
    path.canonicalize().is_ok_and(|path| records.contains(&path))
}

async fn data(reader: &Reader, replay: &mut Replay) -> Result<String> {
    let Reader { project, store, digest, .. } = reader;
    let mut summary = reader.summary();
    summary::check_merge(&mut summary, project, &digest.run).await;
    let alerts = reader.advisor().alerts();
    let records = &reader.records()?;
    let board = reader.board();
    replay.json(Sources { project, store, digest, summary, alerts, records, board }).await
}

/// Changes whenever the data does. A run that is alive writes to its journal all the time, mostly to no visible effect.
async fn version(reader: &Reader) -> String {
    let project = &reader.project;
    let run_at_work = Board::read(&project.folders()).run;
    let journal = run_at_work.is_none().then(|| project.folders().journal());
    let files = fingerprint(journal.into_iter().chain([project.folder.join(crate::settings::FILE_NAME)]));
    // What cannot be read here is reported when the page asks for the data.
    let rulings = reader.store.rulings_version().ok();
    let tip = match project.repo() {
        Ok(repo) => repo.branch_tip(&reader.digest.run).await.ok(),
        Err(_) => None,
    };
    format!("{} {files} {run_at_work:?} {rulings:?} {tip:?}", project.version())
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
            let version = version(&reader).await;
            let mut pulse = json!(replay.activity(&reader.project, reader.board()));
            pulse["version"] = version.into();
            return Ok(pulse.to_string());
        }
        // The settings, the log's name and even the database may have been replaced since the last request.
        reader = Reader::of(Project::at_despite_settings(&reader.project.folder).await?, args.read.run.as_deref())?;
        let data = data(&reader, &mut replay).await?;
        if let Resource::Page = resource { REPLAY.render(data) } else { Ok(data) }
    })
    .await
}

fn open(target: &str) {
    if let Err(error) = open::that_detached(target) {
        print::warning(&format!("cannot start a browser ({error}). Open {target} yourself"));
    }
}
