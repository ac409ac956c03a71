//! Where maze puts what it writes about a project.

use std::path::{Path, PathBuf};

use maze_core::model::experiment::{ExperimentId, SCRATCH_ID};

/// The name of the folder, inside the project's, that holds what people read.
pub const READABLE: &str = ".maze";

pub const DATABASE: &str = "maze.db";
pub const WORKER_STATUS: &str = "worker_status.json";
pub const JOURNAL: &str = "journal.jsonl";
/// In a durable folder, what is published while other checkouts visit it.
pub const VISIT: &str = "visit";

#[derive(Clone, Debug)]
pub struct Folders {
    /// The project's own folder, in the user's checkout.
    pub project: PathBuf,
    /// For what must outlive `git clean -fdx` and `git worktree remove`.
    pub durable: PathBuf,
    pub visit: Option<Visit>,
}

/// Work on the history that a removed worktree left behind. Its ids are not the checkout's, so its files are kept apart.
#[derive(Clone, Debug)]
pub struct Visit {
    pub worktree: String,
    pub own_durable: PathBuf,
}

impl Folders {
    /// For people to read: briefs, logs and reports.
    pub fn readable(&self) -> PathBuf {
        match &self.visit {
            Some(visit) => self.project.join(READABLE).join("checkouts").join(&visit.worktree),
            None => self.project.join(READABLE),
        }
    }

    /// Where the log, the database and the workers' status are.
    pub fn published(&self) -> PathBuf {
        if self.visit.is_some() { self.durable.join(VISIT) } else { self.project.clone() }
    }

    /// The checkout's own durable folder, also during a visit.
    pub fn own_durable(&self) -> &Path {
        self.visit.as_ref().map_or(&self.durable, |visit| &visit.own_durable)
    }

    /// Where an experiment's brief and logs go.
    pub fn experiment(&self, id: ExperimentId) -> PathBuf {
        if id == SCRATCH_ID {
            self.readable().join("scratch")
        } else {
            self.readable().join("experiments").join(id.to_string())
        }
    }

    pub fn database(&self) -> PathBuf {
        self.published().join(DATABASE)
    }

    pub fn worker_status(&self) -> PathBuf {
        self.published().join(WORKER_STATUS)
    }

    pub fn backups(&self) -> PathBuf {
        self.durable.join("backups")
    }

    pub fn journal(&self) -> PathBuf {
        self.durable.join(JOURNAL)
    }

    /// A path as the user would type it in the project's folder.
    pub fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.project).unwrap_or(path)
    }
}
