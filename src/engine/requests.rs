//! What other commands ask of a running search, through files in the durable folder.

use std::path::PathBuf;

use anyhow::{Context, Result};
use maze_core::files::{self, Durability};
use maze_core::model::event::Retry;
use maze_core::model::experiment::ExperimentId;
use maze_core::search::Input;

use crate::folders::Folders;
use crate::{disk, lock};

const RETRIES: &str = "retries";
const BRANCH_TOUCHED: &str = "branch-touched";

/// Has a running search look at its branch now, and not only at its next keep.
pub fn point_to_branch(folders: &Folders) -> Result<()> {
    disk::write(&folders.durable.join(BRANCH_TOUCHED), "")
}

/// A search with workers takes it up, now or when the next one starts.
pub fn queue_retry(folders: &Folders, retry: &Retry) -> Result<()> {
    let folder = folders.durable.join(RETRIES);
    let json = serde_json::to_vec(retry)?;
    let written = std::fs::create_dir_all(&folder)
        .and_then(|()| files::replace(&file_of(folders, retry.id), &json, Durability::Flushed));
    written.with_context(|| format!("cannot write in {}", folder.display()))
}

/// A retry stays among them until the journal has it.
pub fn read(folders: &Folders) -> Vec<Input> {
    let queued = disk::entries_with_extension(&folders.durable.join(RETRIES), "json");
    let retries = queued.filter_map(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok());
    let stop = lock::is_stop_requested(folders).then_some(Input::StopRequested);
    let touched = std::fs::remove_file(folders.durable.join(BRANCH_TOUCHED)).is_ok().then_some(Input::BranchTouched);
    retries.map(Input::RetryRequested).chain(touched).chain(stop).collect()
}

pub fn forget_retry(folders: &Folders, id: ExperimentId) -> Result<()> {
    let file = file_of(folders, id);
    files::if_present(std::fs::remove_file(&file))
        .map(drop)
        .with_context(|| format!("cannot remove {}", file.display()))
}

fn file_of(folders: &Folders, id: ExperimentId) -> PathBuf {
    folders.durable.join(RETRIES).join(format!("{id}.json"))
}
