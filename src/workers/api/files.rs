//! Reads and writes the worktree for a model. No sandbox surrounds this code, so it follows no link.

use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use maze_core::formats::edits::Files;

use crate::disk;

const MAX_FILE_BYTES: u64 = 200_000;
const MAX_TOTAL_BYTES: u64 = 400_000;

/// The text files among `paths`, smallest first while they fit, and the names of the others.
pub fn read(folder: &Path, paths: &[PathBuf]) -> (Files, Vec<String>) {
    let size = |path: &Path| {
        let file = folder.join(path).symlink_metadata().ok()?;
        (file.is_file() && !crosses_link(folder, path)).then_some(file.len())
    };
    let mut sized: Vec<_> = paths.iter().map(|path| (size(path), path)).collect();
    sized.sort();
    let mut shown = Files::new();
    let mut left_out = Vec::new();
    let mut room = MAX_TOTAL_BYTES;
    for (size, path) in sized {
        let fits = size.filter(|&size| size <= room.min(MAX_FILE_BYTES));
        let text = fits.and_then(|_| fs::read_to_string(folder.join(path)).ok()).filter(|text| !text.contains('\0'));
        if let Some((name, text)) = path.to_str().zip(text) {
            room = room.saturating_sub(text.len() as u64);
            shown.insert(name.into(), text);
        } else {
            left_out.push(path.display().to_string());
        }
    }
    (shown, left_out)
}

/// Says why the model may not create `name`, if it may not.
pub fn check_new(folder: &Path, name: &str) -> Result<(), String> {
    let path = Path::new(name);
    let is_plain = |part| matches!(part, Component::Normal(part) if !part.eq_ignore_ascii_case(".git"));
    // One spelling per file, so that two blocks cannot overwrite each other.
    let is_tidy = name.split('/').all(|part| !["", "."].contains(&part));
    if !is_tidy || !path.components().all(is_plain) || crosses_link(folder, path) {
        return Err(format!("{name} is not allowed: use a relative path with no `..`, `.git` or symbolic link in it"));
    }
    match folder.join(path).symlink_metadata() {
        Ok(_) => Err(format!("{name} exists, and is not one of the editable files that were shown")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(format!("{name} cannot be created: {error}")),
    }
}

pub fn write(folder: &Path, files: &Files) -> io::Result<()> {
    files.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        disk::create_parent(&path)?;
        fs::write(path, text)
    })
}

fn crosses_link(folder: &Path, path: &Path) -> bool {
    path.ancestors().any(|part| folder.join(part).is_symlink())
}
