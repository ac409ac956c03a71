//! Notices files that changed while a command ran.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The change time of each file. No program can set it back, so it shows even a file that was changed and restored.
pub fn change_times(folder: &Path, files: &[PathBuf]) -> Vec<Option<(i64, i64)>> {
    files
        .iter()
        .map(|file| folder.join(file).symlink_metadata().ok().map(|file| (file.ctime(), file.ctime_nsec())))
        .collect()
}
