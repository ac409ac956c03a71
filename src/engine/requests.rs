//! What other commands ask of a running search, through files in the durable folder.

use anyhow::{Context, Result};
use maze_core::files::{self, Durability};
use maze_core::search::{Input, Retry};

use crate::folders::Folders;
use crate::lock;

const RETRIES: &str = "retries";

/// A search with workers takes it up, now or when the next one starts.
pub fn queue_retry(folders: &Folders, retry: &Retry) -> Result<()> {
    let (folder, json) = (folders.durable.join(RETRIES), serde_json::to_vec(retry)?);
    let written = std::fs::create_dir_all(&folder)
        .and_then(|()| files::replace(&folder.join(format!("{}.json", retry.id)), &json, Durability::Flushed));
    written.with_context(|| format!("cannot write in {}", folder.display()))
}

pub fn take(folders: &Folders) -> Vec<Input> {
    let queued = folders.durable.join(RETRIES).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let retries = queued.filter(|path| path.extension().is_some_and(|end| end == "json")).filter_map(|path| {
        let retry = serde_json::from_slice(&std::fs::read(&path).ok()?);
        // Whoever removes the file has taken it.
        std::fs::remove_file(path).ok().and(retry.ok()).map(Input::RetryRequested)
    });
    retries.chain(lock::is_stop_requested(folders).then_some(Input::StopRequested)).collect()
}
