//! A folder with settings or results. Commands start from it; adapters are handed only the values that they need.

mod adapters;
mod benchmark_files;
mod cautions;
mod change_rules;
mod choices;
mod data;
mod database;
mod durable;
mod environment;
mod histories;
mod migration;
mod new_commits;
mod sandbox;
mod toolkit;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maze_core::formats::log;
use maze_core::text;

pub use benchmark_files::names_a_benchmark_file;
pub use choices::Choices;
pub use data::fingerprint;
pub use database::DatabaseFiles;
use histories::LeftBehind;

use crate::error::BadInput;
use crate::folders::{DATABASE, READABLE, WORKER_STATUS};
use crate::git::Repo;
use crate::settings::{self, Settings};

pub const PROGRAM: &str = "program.md";
const NOTES: &str = "notes.json";
const CHOICES: &str = "choices.json";
/// Logs that a run extends without being told to. Any other file with a likely name may be something else entirely.
const ADOPTED_LOGS: [&str; 3] = [log::DEFAULT_NAME, "autoresearch.jsonl", ".auto/log.jsonl"];

pub struct Project {
    pub folder: PathBuf,
    pub settings: Settings,
    /// Why `maze.toml` could not be read, if it could not. `settings` are then the defaults.
    pub settings_error: Option<String>,
    pub log: PathBuf,
    choices: Choices,
    own_durable: PathBuf,
    /// The history that commands work on, if not the checkout's own.
    visited: Option<LeftBehind>,
    /// The error is git's reason why there is none.
    repo: Result<Repo, String>,
}

/// The files and folders that only steer or record the search, from the top of the repository.
#[derive(Clone)]
pub struct Bookkeeping(Vec<PathBuf>);

impl Bookkeeping {
    pub fn covers(&self, from_root: &Path) -> bool {
        self.0.iter().any(|path| from_root.starts_with(path))
    }
}

impl Project {
    /// The nearest folder, from here up to the top of the repository, that holds settings or results.
    pub async fn find() -> Result<Self> {
        Self::find_despite_settings().await?.with_valid_settings()
    }

    pub async fn at(folder: &Path) -> Result<Self> {
        Self::at_despite_settings(folder).await?.with_valid_settings()
    }

    pub fn with_valid_settings(self) -> Result<Self> {
        self.settings_error.clone().map_or(Ok(self), |error| Err(BadInput(error).into()))
    }

    /// For commands that must work during a run, whatever has been typed into `maze.toml` since it began.
    pub async fn find_despite_settings() -> Result<Self> {
        let here = current_folder()?;
        let top = here.ancestors().find(|folder| folder.join(".git").exists());
        let mut within_reach = here.ancestors().take_while(|folder| top.is_none_or(|top| folder.starts_with(top)));
        let is_project = |folder: &&Path| {
            let has_log = || ADOPTED_LOGS.iter().any(|name| log::existing(folder, name).is_some());
            [settings::FILE_NAME, DATABASE].iter().any(|name| folder.join(name).exists())
                || ((top.is_some() || *folder == here) && has_log())
        };
        Self::at_despite_settings(within_reach.find(is_project).unwrap_or(&here)).await
    }

    pub async fn at_despite_settings(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
        let repo = Repo::containing(&folder).await.map_err(|error| format!("{error:#}"));
        let (settings, settings_error) = match Settings::load(&folder) {
            Ok(settings) => (settings, None),
            Err(error) => (Settings::default(), Some(format!("{error:#}"))),
        };
        crate::secrets::learn(&folder, settings.workers.kinds().filter_map(|worker| worker.key_env.clone()));
        if let Ok(repo) = &repo {
            migration::move_histories_out_of_worktrees(repo);
        }
        let own_durable = repo.as_ref().map_or_else(|_| folder.join(READABLE), histories::own_durable);
        let mut project = Self {
            folder,
            settings,
            settings_error,
            log: PathBuf::new(),
            choices: Choices::default(),
            own_durable,
            visited: None,
            repo,
        };
        project.recall_choices();
        Ok(project)
    }

    pub fn repo(&self) -> Result<&Repo> {
        self.repo.as_ref().map_err(|cause| {
            BadInput(format!(
                "this needs a git repository ({cause}).\nMake one with: git init && git add -A && git commit -m Start"
            ))
            .into()
        })
    }

    /// The instructions for workers, which need not exist.
    pub fn program(&self) -> PathBuf {
        self.folder.join(PROGRAM)
    }

    pub fn log_name(&self) -> String {
        text::one_line(&self.folders().shorten(&self.log).to_string_lossy())
    }

    pub fn bookkeeping(&self) -> Bookkeeping {
        let names = [settings::FILE_NAME, PROGRAM, DATABASE, WORKER_STATUS, READABLE];
        let paths = names.iter().map(|name| self.folder.join(name)).chain([self.log.clone()]);
        let root = self.repo.as_ref().map_or(&self.folder, |repo| &repo.root);
        Bookkeeping(paths.filter_map(|path| path.strip_prefix(root).ok().map(Into::into)).collect())
    }

    pub fn has_settings(&self) -> bool {
        self.folder.join(settings::FILE_NAME).exists()
    }

    pub fn has_results(&self) -> bool {
        self.log.exists() || self.folders().journal().exists() || self.folder.join(DATABASE).exists()
    }

    /// Keeps the database and the like out of `git status`.
    pub fn exclude_generated(&self) -> Result<()> {
        let names = [
            DATABASE,
            "maze.db-wal",
            "maze.db-shm",
            "maze.db-journal",
            WORKER_STATUS,
            "worker_status.json.tmp",
            READABLE,
        ];
        self.repo.as_ref().map_or(Ok(()), |repo| repo.exclude(&names))
    }
}

pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().context("the current folder no longer exists. Change to the project's folder")
}
