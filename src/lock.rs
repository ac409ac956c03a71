//! One search per project. The kernel releases the locks however the process ends.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use backon::{ConstantBuilder, Retryable};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};

use crate::folders::Folders;

const STOP: &str = "stop";
const OWNER_WAIT: Duration = Duration::from_secs(3);
const CHILDREN_WAIT: Duration = Duration::from_secs(20);

pub struct Lock {
    _files: [File; 2],
}

pub async fn acquire(folders: &Folders) -> Result<Lock> {
    let folder = &folders.durable;
    let open = |name| {
        let file = std::fs::create_dir_all(folder).and_then(|()| File::create(folder.join(name)));
        file.with_context(|| format!("cannot write in {}", folder.display()))
    };
    let (owner, children) = (open("lock")?, open("children.lock")?);
    if !lock_within(&owner, OWNER_WAIT).await? {
        bail!(
            "another maze is already running in this project. Watch it with `maze status`, or end it with `maze stop`"
        );
    }
    // git and the supervisors inherit this one, so a restart waits for those that a killed run left finishing.
    // A daemon that one of them started may hold it for ever, which is no reason not to run.
    lock_within(&children, CHILDREN_WAIT).await?;
    fcntl(&children, FcntlArg::F_SETFD(FdFlag::empty()))?;
    Ok(Lock { _files: [owner, children] })
}

pub fn is_held(folders: &Folders) -> bool {
    File::open(folders.durable.join("lock"))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

async fn lock_within(file: &File, patience: Duration) -> Result<bool> {
    let deadline = Instant::now() + patience;
    let locked = (async || file.try_lock())
        .retry(ConstantBuilder::new().with_delay(Duration::from_millis(5)).without_max_times())
        .when(|error| matches!(error, TryLockError::WouldBlock) && Instant::now() < deadline);
    match locked.await {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).context("cannot lock the project"),
    }
}

/// Asks a running search to launch nothing more. Returns whether there is one.
pub fn request_stop(folders: &Folders) -> Result<bool> {
    let running = is_held(folders);
    if running {
        File::create(folders.durable.join(STOP)).context("cannot ask the run to stop")?;
    }
    Ok(running)
}

pub fn is_stop_requested(folders: &Folders) -> bool {
    folders.durable.join(STOP).exists()
}

pub fn clear_stop(folders: &Folders) {
    let _ = std::fs::remove_file(folders.durable.join(STOP));
}
