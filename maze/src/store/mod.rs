//! `maze.db`: the log and the journal in one place, for queries.

mod backup;
mod insights;
mod journal_mode;
mod measurements;
mod merge;
mod model_answers;
mod notes;
mod pairing;
mod rows;
mod sync;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use insights::Author;
pub use merge::after_the_last_logged;
pub use model_answers::JudgeRequest;
pub use sync::{Sources, Synced, read_log};

use crate::formats::log::LogError;
use crate::knowledge::digest::Digest;
use crate::model::experiment::{Experiment, ExperimentId};
use crate::summary::{Timeline, Timelines};

/// Each entry takes the database from the version that is its index to the next.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql"), "ALTER TABLE experiments ADD COLUMN logged_why TEXT"];
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "maze.db has format {0}, which is newer than this maze understands. Upgrade maze; the file was not changed"
    )]
    Newer(u32),
    #[error("{path}: {cause}")]
    Log { path: String, cause: LogError },
    #[error("{} is damaged ({cause}). It holds your insights, strategy and ideas: repair it, or move it aside", path.display())]
    Export { path: PathBuf, cause: serde_json::Error },
    #[error("maze.db is locked by another program, or read-only. Close that program or allow writing, then try again")]
    Unwritable,
    #[error("cannot use maze.db")]
    Sqlite(#[from] rusqlite::Error),
    #[error("maze.db holds a record that maze cannot read")]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl StoreError {
    pub fn is_disk_full(&self) -> bool {
        let Self::Sqlite(error) = self else { return false };
        // The index of the write-ahead log is the first file that SQLite must grow, and it has its own code.
        let codes = [rusqlite::ffi::SQLITE_FULL, rusqlite::ffi::SQLITE_IOERR_SHMSIZE];
        error.sqlite_error().is_some_and(|error| codes.contains(&error.extended_code.get()))
    }

    /// Whether someone holds the write lock, or the files may not be written.
    pub fn is_unwritable(&self) -> bool {
        use rusqlite::ErrorCode::{CannotOpen, DatabaseBusy, ReadOnly};
        matches!(self, Self::Sqlite(error) if matches!(error.sqlite_error_code(), Some(CannotOpen | DatabaseBusy | ReadOnly)))
    }

    pub fn is_corrupt(&self) -> bool {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
        match self {
            Self::Sqlite(error) => matches!(error.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase)),
            other => matches!(other, Self::Json(_)),
        }
    }
}

pub type Result<T> = std::result::Result<T, StoreError>;

pub struct Store {
    db: Connection,
    export: Option<PathBuf>,
    is_stand_in: bool,
}

impl Store {
    /// A database in an older format is copied to `backups`, then migrated.
    pub fn open(path: &Path, backups: &Path) -> Result<Self> {
        Self::prepare(Connection::open(path)?, MIGRATIONS, Some(backups))
    }

    /// For reading what a search that is under way has stored, without the files that it came from.
    pub fn open_read_only(path: &Path) -> Result<Self> {
        let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        version(&db, MIGRATIONS)?;
        Ok(Self { db, export: None, is_stand_in: true })
    }

    /// A store that leaves nothing on disk, for reading a log in passing.
    pub fn in_memory() -> Result<Self> {
        Self::prepare(Connection::open_in_memory()?, MIGRATIONS, None)
    }

    /// Takes the place of a database that cannot be written. It has the notes of `export`, and refuses to change them.
    pub fn stand_in(export: &Path) -> Result<Self> {
        let mut store = Self::in_memory()?;
        store.keep_notes_in(export)?;
        Ok(Self { is_stand_in: true, ..store })
    }

    pub fn is_stand_in(&self) -> bool {
        self.is_stand_in
    }

    fn prepare(mut db: Connection, migrations: &[&str], backups: Option<&Path>) -> Result<Self> {
        db.busy_timeout(BUSY_TIMEOUT)?;
        let found = version(&db, migrations)?;
        journal_mode::choose(&db, found == 0)?;
        if found < migrations.len() {
            backups.filter(|_| found > 0).map_or(Ok(()), |folder| backup::back_up(&db, folder, "migration"))?;
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for migration in &migrations[version(&transaction, migrations)?..] {
                transaction.execute_batch(migration)?;
            }
            transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
            transaction.commit()?;
        }
        Ok(Self { db, export: None, is_stand_in: false })
    }

    /// The names of all runs, the one with the latest experiment last.
    pub fn runs(&self) -> Result<Vec<String>> {
        runs(&self.db)
    }

    /// The run that maze worked on last, which may have no experiment yet. Without a journal, that of the last row.
    pub fn latest_run(&self) -> Result<Option<String>> {
        Ok(timelines(&self.db)?.latest_run().map(String::from).or(self.runs()?.pop()))
    }

    pub fn digest(&self, run: &str) -> Result<Option<Digest>> {
        state(&self.db, &digest_key(run))
    }

    pub fn timeline(&self, run: &str) -> Result<Timeline> {
        Ok(timelines(&self.db)?.of(run))
    }

    pub fn experiments(&self, run: &str) -> Result<Vec<Experiment>> {
        Ok(rows::select(&self.db, "run = ?", [run])?.into_iter().map(|entry| entry.experiment).collect())
    }

    pub fn experiment(&self, id: ExperimentId) -> Result<Option<Experiment>> {
        Ok(rows::select(&self.db, "id = ?", [id])?.pop().map(|entry| entry.experiment))
    }

    /// How long to wait for someone else's write lock.
    pub fn wait_at_most(&self, patience: Duration) {
        // It fails only for a time too long for SQLite to hold.
        let _ = self.db.busy_timeout(patience);
    }
}

fn version(db: &Connection, migrations: &[&str]) -> Result<usize> {
    let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > migrations.len() { Err(StoreError::Newer(version)) } else { Ok(version as usize) }
}

fn runs(db: &Connection) -> Result<Vec<String>> {
    Ok(state(db, "runs")?.unwrap_or_default())
}

fn timelines(db: &Connection) -> Result<Timelines> {
    Ok(state(db, "timelines")?.unwrap_or_default())
}

fn digest_key(run: &str) -> String {
    format!("digest {run}")
}

fn state<T: DeserializeOwned>(db: &Connection, key: &str) -> Result<Option<T>> {
    let mut query = db.prepare_cached("SELECT value FROM state WHERE key = ?")?;
    let json: Option<String> = query.query_row([key], |row| row.get(0)).optional()?;
    Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
}

fn set_state(db: &Connection, key: &str, value: &impl Serialize) -> Result<()> {
    db.prepare_cached("INSERT OR REPLACE INTO state VALUES (?, ?)")?.execute((key, serde_json::to_string(value)?))?;
    Ok(())
}
