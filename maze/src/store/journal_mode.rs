//! SQLite's write-ahead log lets readers go on during a write, but it works through memory that they all share. So it
//! is used only on a disk of this machine. Anywhere else, SQLite's rollback journal is.

use std::path::Path;
use std::time::Duration;

use backon::{BlockingRetryable, ConstantBuilder};
use rusqlite::Connection;

use super::Result;

/// Only a new database takes up the write-ahead log: a disk that is local here may be shared with other machines, and
/// one of them may have turned it off.
pub fn choose(db: &Connection, is_new: bool) -> Result<()> {
    let path = db.path().filter(|path| !path.is_empty());
    set(db, is_new, path.is_some_and(|path| is_on_a_local_disk(Path::new(path))))
}

fn set(db: &Connection, is_new: bool, is_local: bool) -> Result<()> {
    if !is_local {
        // This fails while someone else has the database open, or if it is read-only. The next command tries again.
        let _ = db.pragma_update(None, "journal_mode", "DELETE");
    } else if is_new {
        // SQLite does not wait for other connections when it changes the journal mode, so this does.
        let pauses = ConstantBuilder::new().with_delay(Duration::from_millis(10)).with_max_times(500);
        let is_busy = |error: &rusqlite::Error| error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy);
        (|| db.pragma_update(None, "journal_mode", "WAL")).retry(pauses).when(is_busy).call()?;
    }
    if db.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))? == "wal" {
        // A power cut may then cost the last commits, which the next sync repeats, but never the database.
        db.pragma_update(None, "synchronous", "NORMAL")?;
    }
    Ok(())
}

/// Clusters have too many kinds of shared file system to list, so what is not known to be local counts as shared.
#[cfg(target_os = "linux")]
fn is_on_a_local_disk(path: &Path) -> bool {
    // ext2 to ext4, XFS, Btrfs, ZFS, F2FS, bcachefs, tmpfs and overlayfs.
    const LOCAL: [u32; 8] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0xf2f5_2010, 0xca45_1a4e, 0x0102_1994, 0x794c_7630];
    nix::sys::statfs::statfs(path).is_ok_and(|found| LOCAL.contains(&(found.filesystem_type().0 as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_on_a_local_disk(path: &Path) -> bool {
    nix::sys::statfs::statfs(path).is_ok_and(|found| ["apfs", "hfs"].contains(&found.filesystem_type_name()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_that_was_once_opened_on_a_shared_disk_stays_without_the_write_ahead_log() {
        let folder = tempfile::tempdir().unwrap();
        let mode_after = |is_new, is_local| {
            let db = Connection::open(folder.path().join("maze.db")).unwrap();
            set(&db, is_new, is_local).unwrap();
            db.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0)).unwrap()
        };
        let modes =
            [(true, true), (false, true), (false, false), (false, true)].map(|(new, local)| mode_after(new, local));
        assert_eq!(modes, ["wal", "wal", "delete", "delete"]);
        assert!(!is_on_a_local_disk(Path::new("/proc")));
    }
}
