//! Which log a project has, and how to read it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use maze_core::formats::log::{self, Hints};
use maze_core::knowledge::categories::CategorySet;
use maze_core::model::metric::Direction;
use maze_core::{store, text};
use serde::{Deserialize, Serialize};

use super::{ADOPTED_LOGS, CHOICES, Project};
use crate::error::refuse;

/// What flags have said about the log. It is remembered, and overrides `maze.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub log: Option<PathBuf>,
    pub metric: Option<String>,
    pub direction: Option<Direction>,
    pub categories: Option<CategorySet>,
}

impl Project {
    pub fn hints(&self) -> Hints {
        let stated = &self.settings.metric;
        let is_as_stated = self.choices.metric.is_none() || stated.name.is_none() || self.choices.metric == stated.name;
        Hints {
            metric: self.choices.metric.clone().or(stated.name.clone()),
            direction: self.choices.direction.or(stated.direction.filter(|_| is_as_stated)),
        }
    }

    /// Only a project that is not set up for runs looks further than the logs that a run would extend.
    pub(super) fn likely_log(&self) -> PathBuf {
        let existing = ADOPTED_LOGS
            .iter()
            .map(|name| log::existing(&self.folder, name).unwrap_or(self.folder.join(name)))
            .find(|path| path.exists());
        let found =
            || log::find(&self.folder).into_iter().next().filter(|_| self.settings.benchmark.command.is_empty());
        existing.or_else(found).unwrap_or_else(|| self.folder.join(log::DEFAULT_NAME))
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
        if self.folders().journal().exists() && self.log.canonicalize().is_ok_and(|current| current != path) {
            refuse!("this project's runs are logged in {}. Read another log from an empty folder", self.log_name());
        }
        Ok(self.folders().shorten(&path).into())
    }

    /// Refuses a `--metric` that the log does not hold, before it can be stored or remembered.
    pub fn check_log_has(&self, metric: &str) -> Result<()> {
        let layout =
            log::stream(&store::read_log(&self.log)?, &self.hints(), drop).ok().and_then(|reading| reading.layout);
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
        // What is better for one metric says nothing about another.
        let old_direction = old.direction.filter(|_| new.metric.is_none() || new.metric == old.metric);
        let metric = new.metric.or(old.metric);
        let categories = new.categories.or(old.categories);
        self.choices =
            Choices { log: new.log.or(old.log), direction: new.direction.or(old_direction), metric, categories };
        self.log = self.log_of_visit().unwrap_or(log);
    }

    /// Settles the log and the metric of a run, so that other commands read it the same way without its flags.
    pub fn choose_for_run(&mut self) -> Result<()> {
        let metric = self.settings.metric();
        let log = self.choices.log.clone().unwrap_or_else(|| self.folders().shorten(&self.likely_log()).into());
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

    /// Takes up the choices that were remembered with the history.
    pub(super) fn recall_choices(&mut self) {
        self.choices = self.remembered();
        let chosen = self.choices.log.as_ref().map(|name| self.folder.join(name));
        self.log = self.log_of_visit().or(chosen).unwrap_or_else(|| self.likely_log());
    }

    fn remembered(&self) -> Choices {
        serde_json::from_slice(&self.read_durable(CHOICES).unwrap_or_default()).unwrap_or_default()
    }

    pub fn remember(&self) -> Result<()> {
        if self.choices == self.remembered() {
            return Ok(());
        }
        self.write_durable(CHOICES, &serde_json::to_vec(&self.choices)?)
    }
}
