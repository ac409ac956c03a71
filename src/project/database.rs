//! Opens a project's `maze.db`, and keeps it level with the log and the journal.

use anyhow::Result;
use maze_core::knowledge::categories::CategorySet;
use maze_core::knowledge::detectors;
use maze_core::knowledge::digest::Digest;
use maze_core::store::{Sources, Store, StoreError, Synced};

use super::{DATABASE, NOTES, Project};

impl Project {
    /// Opens the database without reading the log.
    pub fn open_unsynced(&self) -> Result<Store> {
        self.exclude_generated()?;
        self.secure_durable_files()?;
        let mut store = Store::open(&self.folder.join(DATABASE), &self.folders().backups())?;
        store.keep_notes_in(&self.folders().durable.join(NOTES))?;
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

    /// Brings the database up to date. Techniques that the latest run shows to be spent become insights.
    pub fn sync(&self, store: &mut Store) -> Result<Synced> {
        let synced = store.sync(&Sources {
            log: &self.log,
            journal: Some(&self.folders().journal()),
            hints: &self.hints(),
            categories: self.choices.categories.as_ref().or(self.settings.categories.as_ref()),
            unfiltered: self.settings.metric.unfiltered.as_deref(),
        })?;
        let latest = self.digest(store, store.runs()?.last().map(String::as_str))?;
        store.note_retired(&detectors::retired(&latest.segment, &self.settings.detectors), crate::now())?;
        Ok(synced)
    }

    pub fn categories(&self, synced: &Synced) -> CategorySet {
        let stated = || self.settings.categories.clone();
        synced
            .categories
            .clone()
            .or_else(stated)
            .unwrap_or_else(|| CategorySet::choose(&self.settings.metric(), std::iter::empty()))
    }

    /// A run's digest. A run without experiments has an empty one, for the project's metric.
    pub fn digest(&self, store: &Store, run: Option<&str>) -> Result<Digest> {
        let mut digest = run.map(|run| store.digest(run)).transpose()?.flatten().unwrap_or_default();
        if digest.experiments == 0 {
            digest.segment.metric = self.settings.metric();
        }
        Ok(digest)
    }
}
