//! The kinds of failure that scripts tell apart by exit code.

use std::io;

use maze_core::store::StoreError;

/// Bad usage, settings or input: the user must change something.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// Returns early with a [`BadInput`].
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::error::BadInput(format!($($message)*)).into()) };
}
pub(crate) use refuse;

const NEARLY_FULL_BLOCKS: u32 = 256;
pub const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
pub const INTERRUPTED: u8 = 130;

pub fn exit_code(error: &anyhow::Error) -> u8 {
    let bad_store = matches!(error.downcast_ref(), Some(StoreError::Log { .. } | StoreError::Newer(_)));
    match error {
        _ if error.is::<Interrupted>() => INTERRUPTED,
        _ if error.is::<BadInput>() || bad_store => BAD_INPUT,
        _ => FAILED,
    }
}

/// Only the system and git are believed. A message may also quote a provider or a worker, whose quota is not the disk's.
pub fn is_disk_full(error: &anyhow::Error) -> bool {
    let found_no_room = |cause: &(dyn std::error::Error + 'static)| match cause.downcast_ref::<io::Error>() {
        Some(refused) => matches!(refused.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded),
        None => cause.to_string().strip_prefix("git ").is_some_and(mentions_full_disk),
    };
    error.downcast_ref().is_some_and(StoreError::is_disk_full) || error.chain().any(found_no_room)
}

/// Not every program that fails for lack of room says so.
pub fn is_nearly_full(place: &std::path::Path) -> bool {
    nix::sys::statvfs::statvfs(place).is_ok_and(|disk| disk.blocks_available() < NEARLY_FULL_BLOCKS as _)
}

/// Whether an error message, perhaps another program's, says that a write found no room.
fn mentions_full_disk(message: &str) -> bool {
    ["No space left on device", "quota exceeded", "Out of diskspace"].iter().any(|phrase| message.contains(phrase))
}

/// Whether the error says nothing about the experiment at hand, and must stop the run.
pub fn is_fatal(error: &anyhow::Error) -> bool {
    error.is::<Interrupted>() || is_disk_full(error) || mentions_full_disk(&format!("{error:#}"))
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn quoted_words_are_no_full_disk() {
        assert!(is_disk_full(&anyhow!(io::Error::from_raw_os_error(libc::EDQUOT)).context("cannot write")));
        assert!(is_disk_full(&anyhow!("git add failed: No space left on device").context("cannot commit")));
        assert!(!is_disk_full(&anyhow!("api cannot sign in: Free allocated quota exceeded")));
        assert!(!is_disk_full(&anyhow!("example.com answered 500: No space left on device")));
    }
}
