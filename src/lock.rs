//! One search per project. The kernel releases the locks however the process ends.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use backon::{ConstantBuilder, Retryable};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};

use crate::disk;
use crate::folders::Folders;
use crate::workers::mailbox;

const OWNER: &str = "lock";
const STOP: &str = "stop";
const OWNER_WAIT: Duration = Duration::from_secs(3);
const CHILDREN_WAIT: Duration = Duration::from_secs(20);

pub struct Lock {
    _files: Vec<File>,
}

pub async fn acquire(folders: &Folders) -> Result<Lock> {
    // A visit uses the checkout's worktrees, and another's journal.
    let mut places = vec![folders.own_durable(), &folders.durable];
    places.dedup();
    let mut files = Vec::new();
    for folder in places {
        let owner = open(&folder.join(OWNER))?;
        if !lock_within(&owner, OWNER_WAIT).await? {
            bail!(
                "another maze is already running in this project. Watch it with `maze status`, or end it with `maze stop`"
            );
        }
        // git and the supervisors inherit this one, so a restart waits for those that a killed run left finishing.
        // A daemon that one of them started may hold it for ever, which is no reason not to run.
        let children = open(&folder.join("children.lock"))?;
        lock_within(&children, CHILDREN_WAIT).await?;
        fcntl(&children, FcntlArg::F_SETFD(FdFlag::empty()))?;
        files.extend([owner, children]);
    }
    Ok(Lock { _files: files })
}

/// Locks one file. `None` if another maze holds it.
pub async fn try_acquire(path: &Path) -> Result<Option<Lock>> {
    let file = open(path)?;
    Ok(lock_within(&file, OWNER_WAIT).await?.then(|| Lock { _files: vec![file] }))
}

pub fn is_held(folders: &Folders) -> bool {
    // A worker cannot see the lock, but lives only as long as its search.
    is_held_in(&folders.durable) || mailbox::employer().is_some_and(|employer| employer == folders.project)
}

pub fn is_held_in(durable: &Path) -> bool {
    File::open(durable.join(OWNER)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn open(path: &Path) -> Result<File> {
    let file = disk::create_parent(path).and_then(|()| File::create(path));
    file.with_context(|| format!("cannot write {}", path.display()))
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
        File::create(folders.own_durable().join(STOP)).context("cannot ask the run to stop")?;
    }
    Ok(running)
}

pub fn is_stop_requested(folders: &Folders) -> bool {
    folders.own_durable().join(STOP).exists()
}

pub fn clear_stop(folders: &Folders) {
    let _ = std::fs::remove_file(folders.own_durable().join(STOP));
}
