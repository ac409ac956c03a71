//! Listing, writing and removing files, as several parts of maze need it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maze_core::files::{self, Durability};

/// What a folder holds. One that is missing, or cannot be read, holds nothing.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn entries_with_extension(folder: &Path, extension: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).filter(move |path| path.extension().is_some_and(|end| end == extension))
}

/// Links to folders are left out.
pub fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).filter(|path| path.symlink_metadata().is_ok_and(|found| found.is_dir()))
}

/// Writes a file, and first makes the folders above it.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let written = create_parent(path).and_then(|()| fs::write(path, content));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// The same in one step, so that no reader sees half of it.
pub fn replace(path: &Path, content: &[u8], durability: Durability) -> Result<()> {
    let written = create_parent(path).and_then(|()| files::replace(path, content, durability));
    written.with_context(|| format!("cannot write {}", path.display()))
}

pub fn create_parent(path: &Path) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Removes a file or a folder, even one that a child made read-only. It never follows a link.
pub fn remove(path: &Path) -> Result<()> {
    fn unlock(folder: &Path) {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
        subfolders(folder).for_each(|inner| unlock(&inner));
    }
    let removed = match files::if_present(fs::symlink_metadata(path))? {
        None => Ok(()),
        Some(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            unlock(path);
            fs::remove_dir_all(path)
        }),
        Some(_) => fs::remove_file(path),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}
