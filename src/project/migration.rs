//! Moves histories out of `.git/worktrees/NAME/maze`, where earlier releases kept them and `git worktree remove` deletes them.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::histories::CHECKOUTS;
use crate::git::Repo;
use crate::{disk, lock};

/// Moves those of every linked worktree, so that one command anywhere in the repository makes them all safe.
pub fn move_histories_out_of_worktrees(repo: &Repo) {
    for git_dir in disk::subfolders(&repo.common_dir.join("worktrees")) {
        if git_dir.join("maze").is_dir() && !belongs_to_a_worker(&git_dir) {
            // A history that cannot be moved, as on a read-only disk, is used where it is.
            let _ = move_history(&git_dir, &repo.common_dir.join(CHECKOUTS));
        }
    }
}

/// One rename moves all the projects of the worktree, so a kill leaves them whole in one place or the other.
fn move_history(git_dir: &Path, checkouts: &Path) -> io::Result<()> {
    fs::create_dir_all(checkouts)?;
    let turn = File::create(checkouts.with_file_name("migration.lock"))?;
    turn.lock()?;
    let old = git_dir.join("maze");
    if !old.exists() || is_in_use(&old) {
        return Ok(());
    }
    let new = checkouts.join(git_dir.file_name().unwrap_or_default());
    if new.exists() {
        // An earlier worktree of this name left its history there.
        let mut names = (1..).map(|number| new.with_added_extension(format!("earlier-{number}")));
        fs::rename(&new, names.find(|name| !name.exists()).expect("the numbers never end"))?;
    }
    fs::rename(old, new)
}

/// A search that is alive would go on writing in the old place.
fn is_in_use(folder: &Path) -> bool {
    lock::is_held_in(folder) || disk::subfolders(folder).any(|below| is_in_use(&below))
}

/// A worker can write in the git directory of its own worktree, so nothing there may become a history.
fn belongs_to_a_worker(git_dir: &Path) -> bool {
    let pools = dirs::cache_dir().and_then(|cache| cache.join("maze").canonicalize().ok());
    let link = fs::read_to_string(git_dir.join("gitdir")).unwrap_or_default();
    let checkout = git_dir.join(link.trim_end()).canonicalize().ok();
    pools.zip(checkout).is_some_and(|(pools, checkout)| checkout.starts_with(pools))
}
