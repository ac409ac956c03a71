//! What the machine must allow a run: enough open files, and room on the disk.

use std::time::Duration;

use anyhow::Result;
use backon::{ConstantBuilder, Retryable};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::error::{self, refuse};

const OWN_FILES: u64 = 30;
/// The pipes, log and socket of one job, and those of the git commands around it.
const FILES_PER_JOB: u64 = 10;
const FULL_DISK_PAUSE: Duration = Duration::from_millis(250);
const FULL_DISK_TRIES: usize = 12;

/// Raises the limit on open files as far as this many workers and measurements need.
pub fn allow_open_files(jobs: usize) -> Result<()> {
    let ((soft, hard), needed) = (getrlimit(Resource::RLIMIT_NOFILE)?, OWN_FILES + FILES_PER_JOB * jobs as u64);
    if hard < needed {
        refuse!(
            "{jobs} workers and measurements at once need about {needed} open files, and the limit is {hard}. \
             Raise it (ulimit -n), or lower --workers and benchmark.slots"
        );
    }
    Ok(setrlimit(Resource::RLIMIT_NOFILE, soft.max(needed), hard)?)
}

/// A candidate can fill the disk for a moment, until it crashes and is cleaned up. Other work waits for that.
pub async fn outlasting_a_full_disk<T>(work: impl AsyncFn() -> Result<T>) -> Result<T> {
    let pauses = ConstantBuilder::new().with_delay(FULL_DISK_PAUSE).with_max_times(FULL_DISK_TRIES);
    (|| work()).retry(pauses).when(error::is_disk_full).await
}
