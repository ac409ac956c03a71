//! Opens a project's `maze.db`, and keeps it level with the log and the journal.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use maze_core::formats::log::Hints;
use maze_core::knowledge::categories::CategorySet;
use maze_core::knowledge::detectors::{self, Thresholds};
use maze_core::knowledge::digest::Digest;
use maze_core::store::{BUSY_TIMEOUT, Sources, Store, StoreError, Synced};

use super::{NOTES, Project};
use crate::disk;
use crate::folders::{Folders, VISIT};
use crate::workers::mailbox;

/// How long a sync waits for the write lock. Another maze needs it only for a moment.
const PATIENCE: Duration = Duration::from_secs(3);

/// The database, and all that it is made from.
pub struct DatabaseFiles {
    pub folders: Folders,
    pub detectors: Thresholds,
    log: PathBuf,
    hints: Hints,
    categories: Option<CategorySet>,
    unfiltered: Option<String>,
}

impl DatabaseFiles {
    pub fn exists(&self) -> bool {
        self.folders.database().exists()
    }

    pub fn open(&self) -> Result<Store> {
        if self.folders.visit.is_some() {
            std::fs::create_dir_all(self.folders.published())?;
        } else {
            // The database of earlier visits would miss what is noted from now on, and a later visit would overwrite that.
            disk::remove(&self.folders.durable.join(VISIT))?;
        }
        let mut store = Store::open(&self.folders.database(), &self.folders.backups())?;
        store.keep_notes_in(&self.folders.durable.join(NOTES))?;
        Ok(store)
    }

    pub fn stand_in(&self) -> Result<Store> {
        Ok(Store::stand_in(&self.folders.durable.join(NOTES))?)
    }

    /// Brings the database up to date. Techniques that the latest run shows to be spent are insights while that lasts.
    pub fn sync(&self, store: &mut Store) -> Result<Synced> {
        let synced = store.sync(&Sources {
            log: &self.log,
            journal: Some(&self.folders.journal()),
            hints: &self.hints,
            categories: self.categories.as_ref(),
            unfiltered: self.unfiltered.as_deref(),
        })?;
        if !store.is_stand_in()
            && let Some(latest) = store.runs()?.last().map(|run| store.digest(run)).transpose()?.flatten()
        {
            store.note_retired(&detectors::retired(&latest.segment, &self.detectors), crate::now())?;
        }
        Ok(synced)
    }
}

impl Project {
    pub fn database(&self) -> DatabaseFiles {
        DatabaseFiles {
            folders: self.folders(),
            detectors: self.settings.detectors.clone(),
            log: self.log.clone(),
            hints: self.hints(),
            categories: self.choices.categories.clone().or(self.settings.categories.clone()),
            unfiltered: self.settings.metric.unfiltered.clone(),
        }
    }

    /// Opens the database without reading the log.
    pub fn open_unsynced(&self) -> Result<Store> {
        self.exclude_generated()?;
        self.secure_durable_files()?;
        self.database().open()
    }

    /// Opens the database, up to date. If it cannot be written, one in memory is made from the same files.
    pub fn open_store(&self) -> Result<(Store, Synced)> {
        let files = self.database();
        // A worker must not read the journal, which has the holdout's values.
        if mailbox::employer().is_some_and(|employer| employer == self.folder) {
            return Ok((Store::open_read_only(&files.folders.database())?, Synced::default()));
        }
        let synced = |mut store: Store| files.sync(&mut store).map(|synced| (store, synced));
        let stand_in = || synced(files.stand_in()?);
        // Settings that could not be read must not change what is stored.
        if self.settings_error.is_some() {
            return stand_in();
        }
        let opened = self.open_unsynced().inspect(|store| store.wait_at_most(PATIENCE)).and_then(synced);
        match opened.inspect(|(store, _)| store.wait_at_most(BUSY_TIMEOUT)) {
            Err(error) if is_unwritable(&error) => stand_in(),
            Err(error) if error.downcast_ref().is_some_and(StoreError::is_corrupt) => {
                Err(error
                    .context("maze.db is damaged. Move it aside, and maze rebuilds it from the log and the journal"))
            }
            outcome => outcome,
        }
    }

    /// Only a new database reads the exported notes. The old one goes to the backups.
    pub(super) fn remove_database(&self) -> Result<()> {
        let files = self.database();
        if files.exists() {
            files.open()?.back_up(&files.folders.backups())?;
        }
        disk::remove(&files.folders.database())
    }

    pub fn categories(&self, synced: &Synced) -> CategorySet {
        let stated = synced.categories.clone().or_else(|| self.settings.categories.clone());
        stated.unwrap_or_else(|| self.settings.job(&self.settings.metric()))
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

fn is_unwritable(error: &anyhow::Error) -> bool {
    let is_refusal =
        |error: &std::io::Error| matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem);
    error.downcast_ref().is_some_and(StoreError::is_unwritable) || error.downcast_ref().is_some_and(is_refusal)
}
