//! The files outside git that results depend on, and how to notice that they have changed.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::Result;
use maze_core::model::event::Conditions;
use xxhash_rust::xxh3::xxh3_64;

use super::{NOTES, Project};
use crate::error::refuse;

/// Larger trees are followed only this far.
const MAX_ENTRIES: usize = 200_000;

impl Project {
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

    /// The shared and hidden paths.
    pub fn data_paths(&self) -> Result<Vec<PathBuf>> {
        Ok(self.settings.share.iter().map(|path| self.folder.join(path)).chain(self.hidden_paths()?).collect())
    }

    /// What results depend on, apart from the commit.
    pub fn conditions(&self) -> Result<Conditions> {
        Ok(self.settings.conditions(fingerprint(self.data_paths()?)))
    }

    /// Changes whenever a result or a note does.
    pub fn version(&self) -> String {
        fingerprint([self.log.clone(), self.folders().durable.join(NOTES)]).to_string()
    }
}

/// A hash of the names, sizes and modification times of all files under `paths`. Zero when there are none.
pub fn fingerprint(paths: impl IntoIterator<Item = PathBuf>) -> u64 {
    let (mut waiting, mut sum, mut seen): (Vec<_>, u64, usize) = (paths.into_iter().collect(), 0, 0);
    while let Some(path) = waiting.pop().filter(|_| seen < MAX_ENTRIES) {
        seen += 1;
        match path.metadata() {
            // Python writes its bytecode beside whatever it imports.
            Ok(found) if found.is_dir() && path.ends_with("__pycache__") => {}
            Ok(found) if found.is_dir() => {
                waiting.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()))
            }
            Ok(file) => {
                let facts = format!("{:?} {} {} {}", path.file_name(), file.len(), file.mtime(), file.mtime_nsec());
                sum = sum.wrapping_add(xxh3_64(facts.as_bytes()));
            }
            Err(_) => {}
        }
    }
    sum
}
