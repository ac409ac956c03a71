//! Notices files that changed while a command ran.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

/// Larger trees are followed only this far.
const MAX_ENTRIES: usize = 200_000;

/// The change time of each file. No program can set it back, so it shows even a file that was changed and restored.
pub fn change_times(folder: &Path, files: &[PathBuf]) -> Vec<Option<(i64, i64)>> {
    files
        .iter()
        .map(|file| folder.join(file).symlink_metadata().ok().map(|file| (file.ctime(), file.ctime_nsec())))
        .collect()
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
