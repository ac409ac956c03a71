//! Where maze puts what it writes about a project.

use std::path::{Path, PathBuf};

use maze_core::model::experiment::{ExperimentId, SCRATCH_ID};

/// The name of the folder, inside the project's, that holds what people read.
pub const READABLE: &str = ".maze";

pub const DATABASE: &str = "maze.db";
pub const WORKER_STATUS: &str = "worker_status.json";

#[derive(Clone, Debug)]
pub struct Folders {
    /// The project's own folder, in the user's checkout.
    pub project: PathBuf,
    /// For what must outlive `git clean -fdx`.
    pub durable: PathBuf,
}

impl Folders {
    /// For people to read: briefs, logs and reports.
    pub fn readable(&self) -> PathBuf {
        self.project.join(READABLE)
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
        self.project.join(DATABASE)
    }

    pub fn worker_status(&self) -> PathBuf {
        self.project.join(WORKER_STATUS)
    }

    pub fn backups(&self) -> PathBuf {
        self.durable.join("backups")
    }

    pub fn journal(&self) -> PathBuf {
        self.durable.join("journal.jsonl")
    }

    /// A path as the user would type it in the project's folder.
    pub fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.project).unwrap_or(path)
    }
}
