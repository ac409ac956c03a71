//! What every reading command starts with: the project, synced, and one of its runs.

use anyhow::Result;
use maze_core::digest::Digest;
use maze_core::store::Store;

use super::print;
use crate::error::refuse;
use crate::project::Project;

#[derive(clap::Args)]
pub struct ReadArgs {
    /// The run to read [default: the latest]
    #[arg(long, value_name = "NAME")]
    pub run: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub struct Reader {
    pub project: Project,
    pub store: Store,
    pub digest: Digest,
}

impl Reader {
    pub async fn open(run: Option<&str>) -> Result<Self> {
        let project = Project::find().await?;
        if !project.has_results() {
            refuse!(
                "there are no results in {}. Start a search with `maze run`, or see one with `maze demo`",
                project.folder.display()
            );
        }
        let (store, synced) = project.open_store()?;
        synced.warnings.iter().for_each(|warning| print::warning(warning));
        let runs = store.runs()?;
        if let Some(name) = run.filter(|name| !runs.iter().any(|known| known == name)) {
            refuse!("there is no run named {name:?}. The runs are: {}", runs.join(", "));
        }
        let digest = run.or(runs.last().map(String::as_str)).map(|name| store.digest(name)).transpose()?;
        Ok(Self { project, store, digest: digest.flatten().unwrap_or_default() })
    }
}
