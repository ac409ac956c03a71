//! What other commands ask of a running search, through files in the durable folder.

use std::path::Path;

use anyhow::{Context, Result};
use maze_core::files::{self, Durability};
use maze_core::search::{Input, Retry};

use crate::folders::Folders;
use crate::{disk, lock};

const RETRIES: &str = "retries";

/// A search with workers takes it up, now or when the next one starts.
pub fn queue_retry(folders: &Folders, retry: &Retry) -> Result<()> {
    let (folder, json) = (folders.durable.join(RETRIES), serde_json::to_vec(retry)?);
    let written = std::fs::create_dir_all(&folder)
        .and_then(|()| files::replace(&folder.join(format!("{}.json", retry.id)), &json, Durability::Flushed));
    written.with_context(|| format!("cannot write in {}", folder.display()))
}

pub fn take(folders: &Folders) -> Vec<Input> {
    let queued = disk::entries_with_extension(&folders.durable.join(RETRIES), "json");
    let mut requests: Vec<Input> = queued.filter_map(|file| take_retry(&file)).map(Input::RetryRequested).collect();
    if lock::is_stop_requested(folders) {
        requests.push(Input::StopRequested);
    }
    requests
}

fn take_retry(file: &Path) -> Option<Retry> {
    let json = std::fs::read(file).ok()?;
    // Whoever removes the file has taken it.
    std::fs::remove_file(file).ok()?;
    serde_json::from_slice(&json).ok()
}
