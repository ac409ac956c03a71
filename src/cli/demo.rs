use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maze_core::model::experiment::{DEFAULT_RUN, Experiment, Reason};
use maze_core::text;

use super::reader::Reader;
use super::{print, run};
use crate::error::refuse;
use crate::git::Git;
use crate::project::Project;

const FILES: [(&str, &str); 6] = [
    ("model.py", include_str!("../../demo/model.py")),
    ("evaluate.py", include_str!("../../demo/evaluate.py")),
    ("check.py", include_str!("../../demo/check.py")),
    ("program.md", include_str!("../../demo/program.md")),
    ("maze.toml", include_str!("../../demo/maze.toml")),
    (".gitignore", include_str!("../../demo/gitignore")),
];

/// Watch a real search on a small price model: offline, no key, under a minute
#[derive(clap::Args)]
pub struct Args {
    /// Where to create the project; it must be new or empty [default: a new temporary folder]
    dir: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

pub async fn execute(args: Args) -> Result<()> {
    let folder = match args.dir {
        Some(folder) => folder,
        None => {
            tempfile::Builder::new().prefix("maze-demo-").tempdir().context("cannot create a temporary folder")?.keep()
        }
    };
    if folder.exists() && folder.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
        refuse!("{} is not an empty folder. Name a new one, or none for a temporary one", folder.display());
    }
    create(&folder).await.with_context(|| format!("cannot create the demo in {}", folder.display()))?;
    print::aside(format!(
        "Created a house price model in {}.\nFour tuners will edit model.py to lower its error. Watch for `gaming`, which is a cheat, and `unproven`, which may be luck.\n",
        folder.display()
    ));
    run::search(Project::at(&folder).await?, DEFAULT_RUN, None, args.json).await?;
    if !args.json {
        show_refusals(&Reader::of(Project::at(&folder).await?, None)?.store.experiments(DEFAULT_RUN)?);
        let place = folder.to_string_lossy();
        print::field("Explore", format!("cd {} && maze viz --open", shlex::try_quote(&place).unwrap_or_default()));
    }
    Ok(())
}

/// The latest of each kind that a loop which keeps every better score would have kept.
fn show_refusals(experiments: &[Experiment]) {
    for (label, reason) in [("A cheat", Reason::Gaming), ("Maybe luck", Reason::Unproven)] {
        if let Some(refused) = experiments.iter().rfind(|experiment| experiment.reason == Some(reason)) {
            print::field(label, format!("#{} was refused: {}", refused.id, text::gist(refused.why())));
        }
    }
}

async fn create(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for (name, content) in FILES {
        std::fs::write(folder.join(name), content)?;
    }
    Git::new(folder, "init").args(["-q", "-b", "main"]).bytes().await?;
    Git::new(folder, "add").args(["-Af"]).bytes().await?;
    Git::new(folder, "commit").args(["-qm", "Start a house price model"]).bytes().await.map(drop)
}
