//! The small files that must outlive `maze.db` and `git clean`: the notes and the choices.
//!
//! The durable folder is `.maze/` until the project has a repository, and is inside `.git` from then on. So a file is read
//! from whichever has it, and is written to the current one.

use anyhow::{Context, Result};
use maze_core::files::{self, Durability};

use super::{CHOICES, NOTES, Project};

impl Project {
    pub(super) fn read_durable(&self, name: &str) -> Option<Vec<u8>> {
        let folders = self.folders();
        [folders.durable.join(name), folders.readable().join(name)].iter().find_map(|path| std::fs::read(path).ok())
    }

    pub(super) fn write_durable(&self, name: &str, content: &[u8]) -> Result<()> {
        let folder = self.folders().durable;
        let path = folder.join(name);
        let written =
            std::fs::create_dir_all(folder).and_then(|()| files::replace(&path, content, Durability::Flushed));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    /// Copies into `.git` what was written before `git init`. Waiting for its next change would leave it to `git clean`.
    pub(super) fn secure_durable_files(&self) -> Result<()> {
        for name in [NOTES, CHOICES].into_iter().filter(|name| !self.folders().durable.join(name).exists()) {
            self.read_durable(name).map_or(Ok(()), |content| self.write_durable(name, &content))?;
        }
        Ok(())
    }
}
