//! File writes that a crash or a full disk cannot leave half done.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Whether a write must survive a power cut, or only the death of the process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    Flushed,
    Cached,
}

/// Replaces a file in one step: readers see the old content or the new, never a mixture.
pub fn replace(path: &Path, content: &[u8], durability: Durability) -> io::Result<()> {
    // Several commands may write the same file at once.
    let neighbour = path.with_added_extension(format!("{}.tmp", std::process::id()));
    let written = File::create(&neighbour).and_then(|mut file| {
        file.write_all(content)?;
        if durability == Durability::Flushed { file.sync_data() } else { Ok(()) }
    });
    written.and_then(|()| fs::rename(&neighbour, path)).inspect_err(|_| drop(fs::remove_file(&neighbour)))
}

/// Appends all of `content` or none of it.
pub fn append(mut file: &File, content: &[u8]) -> io::Result<()> {
    let before = file.metadata()?.len();
    file.write_all(content).inspect_err(|_| drop(file.set_len(before)))
}

/// The last `count` bytes, or all that there are.
pub fn tail(file: &File, count: u64) -> io::Result<Vec<u8>> {
    let length = file.metadata()?.len();
    let mut tail = vec![0; length.min(count) as usize];
    file.read_exact_at(&mut tail, length.saturating_sub(count))?;
    Ok(tail)
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
