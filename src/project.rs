//! Where a project's files are, and its knowledge base.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maze_core::files::{self, Durability};
use maze_core::formats::journal::Conditions;
use maze_core::formats::log::{self, Hints};
use maze_core::knowledge::categories::CategorySet;
use maze_core::knowledge::digest::Digest;
use maze_core::model::experiment::Id;
use maze_core::model::metric::Direction;
use maze_core::store::{self, Sources, Store, StoreError, Synced};
use maze_core::{knowledge::detectors, text};
use serde::{Deserialize, Serialize};

use crate::error::{BadInput, refuse};
use crate::git::Repo;
use crate::measure::{SCRATCH_ID, tamper};
use crate::settings::{self, Settings};

pub const DATABASE: &str = "maze.db";
pub const WORKER_STATUS: &str = "worker_status.json";
pub const PROGRAM: &str = "program.md";
const READABLE: &str = ".maze";
const NOTES: &str = "notes.json";
const CHOICES: &str = "choices.json";
/// Logs that a run extends without being told to. Any other file with a likely name may be something else entirely.
const ADOPTED_LOGS: [&str; 3] = [log::DEFAULT_NAME, "autoresearch.jsonl", ".auto/log.jsonl"];

/// What flags have said about the log. It is remembered, and overrides `maze.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub log: Option<PathBuf>,
    pub metric: Option<String>,
    pub direction: Option<Direction>,
    pub categories: Option<CategorySet>,
}

pub struct Project {
    pub folder: PathBuf,
    pub settings: Settings,
    pub log: PathBuf,
    choices: Choices,
    /// Or git's reason why there is none.
    repo: Result<Repo, String>,
}

impl Project {
    /// The nearest folder, from here up to the top of the repository, that holds settings or results.
    pub async fn find() -> Result<Self> {
        let here = current_folder()?;
        let top = here.ancestors().find(|folder| folder.join(".git").exists());
        let mut within_reach = here.ancestors().take_while(|folder| top.is_none_or(|top| folder.starts_with(top)));
        let is_project = |folder: &&Path| {
            let holds = |names: &[&str]| names.iter().any(|name| folder.join(name).exists());
            holds(&[settings::FILE_NAME, DATABASE]) || ((top.is_some() || *folder == here) && holds(&ADOPTED_LOGS))
        };
        Self::at(within_reach.find(is_project).unwrap_or(&here)).await
    }

    pub async fn at(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
        let repo = Repo::containing(&folder).await.map_err(|error| format!("{error:#}"));
        let mut project =
            Self { settings: Settings::load(&folder)?, log: PathBuf::new(), choices: Choices::default(), repo, folder };
        project.carry_notes_into_git();
        project.choices = project.remembered();
        let chosen = project.choices.log.as_ref().map(|name| project.folder.join(name));
        project.log = chosen.unwrap_or_else(|| project.likely_log());
        Ok(project)
    }

    /// Notes taken before `git init` are in `.maze/`, where nothing would look for them afterwards.
    fn carry_notes_into_git(&self) {
        for name in [NOTES, CHOICES] {
            let (old, new) = (self.readable().join(name), self.durable().join(name));
            if !new.exists()
                && let Ok(content) = std::fs::read(old)
            {
                // If this fails they are still where they were, and the next command tries again.
                let _ = std::fs::create_dir_all(self.durable())
                    .and_then(|()| files::replace(&new, &content, Durability::Flushed));
            }
        }
    }

    /// Only a project that is not set up for runs looks further than the logs that a run would extend.
    fn likely_log(&self) -> PathBuf {
        let existing = ADOPTED_LOGS.iter().map(|name| self.folder.join(name)).find(|path| path.exists());
        let found =
            || log::find(&self.folder).into_iter().next().filter(|_| self.settings.benchmark.command.is_empty());
        existing.or_else(found).unwrap_or_else(|| self.folder.join(log::DEFAULT_NAME))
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
        if id == SCRATCH_ID {
            self.readable().join("scratch")
        } else {
            self.readable().join("experiments").join(id.to_string())
        }
    }

    /// For what must outlive `git clean -fdx`.
    pub fn durable(&self) -> PathBuf {
        match &self.repo {
            Ok(repo) if repo.prefix.as_os_str().is_empty() => repo.git_dir.join("maze"),
            Ok(repo) => repo.git_dir.join("maze/projects").join(&repo.prefix),
            Err(_) => self.readable(),
        }
    }

    pub fn backups(&self) -> PathBuf {
        self.durable().join("backups")
    }

    pub fn journal(&self) -> PathBuf {
        self.durable().join("journal.jsonl")
    }

    /// A path as the user would type it in the project's folder.
    pub fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.folder).unwrap_or(path)
    }

    pub fn log_name(&self) -> String {
        text::one_line(&self.shorten(&self.log).to_string_lossy())
    }

    /// Whether a path, given from the top of the repository, only steers or records the search.
    pub fn is_bookkeeping(&self, from_root: &Path) -> bool {
        let Ok(path) = self.repo.as_ref().map(|repo| repo.root.join(from_root)) else { return false };
        let names = [settings::FILE_NAME, PROGRAM, DATABASE, WORKER_STATUS, READABLE];
        path == self.log || names.iter().any(|name| path.starts_with(self.folder.join(name)))
    }

    /// The real places of the `hidden` paths. A mistyped one would hide nothing, so it is an error.
    pub fn hidden_paths(&self) -> Result<Vec<PathBuf>> {
        let locate = |name: &String| {
            let from_home = name.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
            match from_home.unwrap_or_else(|| self.folder.join(name)).canonicalize() {
                Ok(path) => Ok(path),
                Err(error) => {
                    refuse!("benchmark.hidden names {name:?}, which cannot be opened ({error}). Correct the path")
                }
            }
        };
        self.settings.benchmark.hidden.iter().map(locate).collect()
    }

    /// What results depend on, apart from the commit.
    pub fn conditions(&self) -> Result<Conditions> {
        let shared = self.settings.share.iter().map(|path| self.folder.join(path));
        Ok(self.settings.conditions(tamper::fingerprint(shared.chain(self.hidden_paths()?))))
    }

    /// Changes whenever a result or a note does.
    pub fn version(&self) -> String {
        tamper::fingerprint([self.log.clone(), self.durable().join(NOTES)]).to_string()
    }

    pub fn has_settings(&self) -> bool {
        self.folder.join(settings::FILE_NAME).exists()
    }

    pub fn has_results(&self) -> bool {
        self.log.exists() || self.journal().exists() || self.folder.join(DATABASE).exists()
    }

    /// Checks a log that the user named, and returns the name to remember it by.
    pub fn name_log(&self, file: &Path) -> Result<PathBuf> {
        let found = if file.is_dir() { log::find(file).into_iter().next() } else { Some(file.into()) };
        let Some(path) = found.and_then(|path| path.canonicalize().ok()) else {
            refuse!(
                "there is no log at {}. Check the path, or leave it out to look for the usual names",
                file.display()
            );
        };
        if self.journal().exists() && self.log.canonicalize().is_ok_and(|current| current != path) {
            refuse!("this project's runs are logged in {}. Read another log from an empty folder", self.log_name());
        }
        Ok(self.shorten(&path).into())
    }

    /// Refuses a `--metric` that the log does not hold, before it can be stored or remembered.
    pub fn check_log_has(&self, metric: &str) -> Result<()> {
        let layout = log::read(&store::read_log(&self.log)?, &self.hints()).ok().and_then(|reading| reading.layout);
        if let Some(layout) = layout.filter(|layout| !layout.has_metric(metric)) {
            let candidates = text::some_of(&layout.metric_candidates(), 12);
            refuse!("{} has no metric named {metric:?}. Give --metric one of: {candidates}", self.log_name());
        }
        Ok(())
    }

    /// Overrides earlier choices with those that `new` makes. What was said of another log is forgotten.
    pub fn choose(&mut self, new: Choices) {
        let log = new.log.as_ref().map_or(self.log.clone(), |name| self.folder.join(name));
        let old = if log == self.log { self.choices.clone() } else { Choices::default() };
        let (metric, categories) = (new.metric.or(old.metric), new.categories.or(old.categories));
        self.choices =
            Choices { log: new.log.or(old.log), direction: new.direction.or(old.direction), metric, categories };
        self.log = log;
    }

    /// Settles the log and the metric of a run, so that other commands read it the same way without its flags.
    pub fn choose_for_run(&mut self) -> Result<()> {
        let (metric, log) = (
            self.settings.metric(),
            self.choices.log.clone().unwrap_or_else(|| self.shorten(&self.likely_log()).into()),
        );
        self.choose(Choices {
            log: Some(log.clone()),
            metric: Some(metric.name),
            direction: Some(metric.direction),
            categories: None,
        });
        if self.settings.categories.is_some() {
            self.choices.categories = None;
        }
        // Excluding it changes nothing if the user tracks it.
        self.repo()?.exclude(log.to_str().filter(|_| log.is_relative()).as_slice())?;
        self.remember()
    }

    fn remembered(&self) -> Choices {
        serde_json::from_slice(&std::fs::read(self.durable().join(CHOICES)).unwrap_or_default()).unwrap_or_default()
    }

    pub fn remember(&self) -> Result<()> {
        if self.choices == self.remembered() {
            return Ok(());
        }
        let (path, json) = (self.durable().join(CHOICES), serde_json::to_vec(&self.choices)?);
        let written =
            std::fs::create_dir_all(self.durable()).and_then(|()| files::replace(&path, &json, Durability::Flushed));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    /// Keeps the database and the like out of `git status`.
    pub fn exclude_generated(&self) -> Result<()> {
        let names = [DATABASE, "maze.db-wal", "maze.db-shm", WORKER_STATUS, "worker_status.json.tmp", READABLE];
        self.repo.as_ref().map_or(Ok(()), |repo| repo.exclude(&names))
    }

    /// Opens the database without reading the log.
    pub fn open_unsynced(&self) -> Result<Store> {
        self.exclude_generated()?;
        let mut store = Store::open(&self.folder.join(DATABASE), &self.backups())?;
        store.keep_notes_in(&self.durable().join(NOTES))?;
        Ok(store)
    }

    /// Opens the database, up to date.
    pub fn open_store(&self) -> Result<(Store, Synced)> {
        let open = || -> Result<_> {
            let mut store = self.open_unsynced()?;
            let synced = self.sync(&mut store)?;
            Ok((store, synced))
        };
        open().map_err(|error| match error.downcast_ref().is_some_and(StoreError::is_corrupt) {
            true => {
                error.context("maze.db is damaged. Move it aside, and maze rebuilds it from the log and the journal")
            }
            false => error,
        })
    }

    pub fn hints(&self) -> Hints {
        let stated = &self.settings.metric;
        Hints {
            metric: self.choices.metric.clone().or(stated.name.clone()),
            direction: self.choices.direction.or(stated.direction),
        }
    }

    pub fn sync(&self, store: &mut Store) -> Result<Synced> {
        Ok(store.sync(&Sources {
            log: &self.log,
            journal: Some(&self.journal()),
            hints: &self.hints(),
            categories: self.choices.categories.as_ref().or(self.settings.categories.as_ref()),
            unfiltered: self.settings.metric.unfiltered.as_deref(),
        })?)
    }

    pub fn categories(&self, synced: &Synced) -> CategorySet {
        let stated = || self.settings.categories.clone();
        synced
            .categories
            .clone()
            .or_else(stated)
            .unwrap_or_else(|| CategorySet::choose(&self.settings.metric(), std::iter::empty()))
    }

    /// A run's digest. Techniques that it shows to be spent become insights.
    pub fn digest(&self, store: &mut Store, run: Option<&str>) -> Result<Digest> {
        let mut digest = run.map(|run| store.digest(run)).transpose()?.flatten().unwrap_or_default();
        if digest.experiments == 0 {
            digest.segment.metric = self.settings.metric();
        }
        store.note_retired(&detectors::retired(&digest.segment, &self.settings.detectors), crate::now())?;
        Ok(digest)
    }
}

pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().context("the current folder no longer exists. Change to the project's folder")
}
