//! Where a project's files are, and its knowledge base.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maze_core::categories::CategorySet;
use maze_core::experiment::Id;
use maze_core::files::{self, Durability};
use maze_core::log::{self, Hints};
use maze_core::metric::Direction;
use maze_core::store::{Sources, Store, Synced};
use serde::{Deserialize, Serialize};

use crate::error::BadInput;
use crate::repo::Repo;
use crate::settings::{self, Settings};

pub const DATABASE: &str = "maze.db";
pub const WORKER_STATUS: &str = "worker_status.json";
pub const PROGRAM: &str = "program.md";
const READABLE: &str = ".maze";
const CHOICES: &str = "choices.json";

/// What flags have said about the log. It is remembered, and overrides `maze.toml` until the next run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub metric: Option<String>,
    pub direction: Option<Direction>,
    pub categories: Option<CategorySet>,
}

pub struct Project {
    pub folder: PathBuf,
    pub settings: Settings,
    pub log: PathBuf,
    /// Or git's reason why there is none.
    repo: Result<Repo, String>,
}

impl Project {
    /// The nearest folder, from here up to the top of the repository, that holds settings or results.
    pub async fn find() -> Result<Self> {
        let here = current_folder()?;
        let top = here.ancestors().find(|folder| folder.join(".git").exists());
        let within_reach = here.ancestors().take_while(|folder| top.is_none_or(|top| folder.starts_with(top)));
        let is_project = |folder: &&Path| {
            let set_up = [settings::FILE_NAME, DATABASE].iter().any(|name| folder.join(name).exists());
            set_up || ((top.is_some() || *folder == here) && folder.join(log::DEFAULT_NAME).exists())
        };
        Self::at(within_reach.into_iter().find(is_project).unwrap_or(&here)).await
    }

    pub async fn at(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
        let repo = Repo::containing(&folder).await.map_err(|error| format!("{error:#}"));
        Ok(Self { settings: Settings::load(&folder)?, log: folder.join(log::DEFAULT_NAME), repo, folder })
    }

    pub fn repo(&self) -> Result<&Repo> {
        self.repo.as_ref().map_err(|cause| {
            BadInput(format!(
                "this needs a git repository ({cause}).\nMake one with: git init && git add -A && git commit -m Start"
            ))
            .into()
        })
    }

    /// For people to read.
    pub fn readable(&self) -> PathBuf {
        self.folder.join(READABLE)
    }

    /// Where an experiment's brief and logs go.
    pub fn experiment_folder(&self, id: Id) -> PathBuf {
        self.readable().join("experiments").join(id.to_string())
    }

    /// For what must outlive `git clean -fdx`.
    pub fn durable(&self) -> PathBuf {
        match &self.repo {
            Ok(repo) if repo.prefix.as_os_str().is_empty() => repo.git_dir.join("maze"),
            Ok(repo) => repo.git_dir.join("maze/projects").join(&repo.prefix),
            Err(_) => self.readable(),
        }
    }

    pub fn journal(&self) -> PathBuf {
        self.durable().join("journal.jsonl")
    }

    /// Keeps the database and the like out of `git status`.
    fn exclude_generated(&self) -> Result<()> {
        let names = [DATABASE, "maze.db-wal", "maze.db-shm", WORKER_STATUS, "worker_status.json.tmp", READABLE];
        self.repo.as_ref().map_or(Ok(()), |repo| repo.exclude(&names))
    }

    /// Keeps the log out of `git status` too, once maze writes it. That changes nothing if the user tracks it.
    pub fn exclude_log(&self) -> Result<()> {
        let name = self.log.strip_prefix(&self.folder).ok().and_then(Path::to_str);
        self.repo()?.exclude(name.as_slice())
    }

    /// Whether a path, given from the top of the repository, only steers or records the search.
    pub fn is_bookkeeping(&self, from_root: &Path) -> bool {
        let Ok(path) = self.repo.as_ref().map(|repo| repo.root.join(from_root)) else { return false };
        let names = [settings::FILE_NAME, PROGRAM, DATABASE, WORKER_STATUS, READABLE];
        path == self.log || names.iter().any(|name| path.starts_with(self.folder.join(name)))
    }

    pub fn has_results(&self) -> bool {
        self.log.exists() || self.journal().exists() || self.folder.join(DATABASE).exists()
    }

    fn choices(&self) -> Choices {
        let json = std::fs::read(self.durable().join(CHOICES)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    pub fn remember(&self, new: Choices) -> Result<()> {
        let (old, path) = (self.choices(), self.durable().join(CHOICES));
        let Choices { metric, direction, categories } = old.clone();
        let merged = Choices {
            metric: new.metric.or(metric),
            direction: new.direction.or(direction),
            categories: new.categories.or(categories),
        };
        if merged == old {
            return Ok(());
        }
        std::fs::create_dir_all(self.durable())?;
        files::replace(&path, &serde_json::to_vec(&merged)?, Durability::Flushed)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Opens the database, up to date.
    pub fn open_store(&self) -> Result<(Store, Synced)> {
        self.exclude_generated()?;
        let opened = Store::open(&self.folder.join(DATABASE)).map_err(Into::into).and_then(|mut store| {
            let synced = self.sync(&mut store)?;
            Ok((store, synced))
        });
        opened.map_err(|error: anyhow::Error| match error.downcast_ref() {
            Some(cause) if maze_core::store::StoreError::is_corrupt(cause) => {
                error.context("maze.db is damaged. Move it aside, and maze rebuilds it from the log and the journal")
            }
            _ => error,
        })
    }

    pub fn sync(&self, store: &mut Store) -> Result<Synced> {
        let (choices, stated) = (self.choices(), &self.settings.metric);
        let hints =
            Hints { metric: choices.metric.or(stated.name.clone()), direction: choices.direction.or(stated.direction) };
        let (journal, categories) = (self.journal(), choices.categories.as_ref().or(self.settings.categories.as_ref()));
        Ok(store.sync(&Sources { log: &self.log, journal: Some(&journal), hints: &hints, categories })?)
    }
}

pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().context("the current folder no longer exists. Change to the project's folder")
}
