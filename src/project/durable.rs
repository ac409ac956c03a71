//! The small files that must outlive `maze.db` and `git clean`: the notes and the choices.
//!
//! The durable folder is `.maze/` until the project has a repository, and is inside `.git` from then on. So a file is read
//! from whichever has it, and is written to the current one.

use anyhow::Result;
use maze_core::files::Durability;

use super::{CHOICES, NOTES, Project};
use crate::disk;

impl Project {
    pub(super) fn read_durable(&self, name: &str) -> Option<Vec<u8>> {
        let folders = self.folders();
        [folders.durable.join(name), folders.readable().join(name)].iter().find_map(|path| std::fs::read(path).ok())
    }

    pub(super) fn write_durable(&self, name: &str, content: &[u8]) -> Result<()> {
        disk::replace(&self.folders().durable.join(name), content, Durability::Flushed)
    }

    /// Copies into `.git` what was written before `git init`. Waiting for its next change would leave it to `git clean`.
    pub(super) fn secure_durable_files(&self) -> Result<()> {
        for name in [NOTES, CHOICES].into_iter().filter(|name| !self.folders().durable.join(name).exists()) {
            self.read_durable(name).map_or(Ok(()), |content| self.write_durable(name, &content))?;
        }
        Ok(())
    }
}
