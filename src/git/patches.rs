//! Reads the patches of many commits with few git processes, and in little memory however large they are.

use std::collections::HashMap;

use anyhow::Result;
use maze_core::model::ids::CommitId;
use maze_core::text;

use super::command::LARGEST_COMPARED_MB;
use super::{Git, Repo};
use crate::secrets;

/// No line of a patch starts like this, and git echoes a line that names no object.
const SEPARATOR: &str = "~";
/// How much is read past the cut, so that a secret which lies across it is seen whole.
pub(super) const LONGEST_SECRET: usize = 16 << 10;

impl Repo {
    /// What each commit changed, for showing: with secrets hidden, and cut to `most_bytes`.
    /// Unknown commits and those that change nothing are left out.
    pub async fn patches(&self, commits: &[&str], most_bytes: usize) -> Result<HashMap<String, String>> {
        let mut patches = HashMap::new();
        if commits.is_empty() {
            return Ok(patches);
        }
        let names: String = commits.iter().map(|commit| format!("{commit}^{{commit}}\n")).collect();
        let ids = self.git("cat-file").args(["--batch-check=%(objectname)"]).input(names).text().await?;
        let found = Vec::from_iter(commits.iter().zip(ids.lines()).filter(|(_, id)| !id.contains(' ')));
        let request: String = found.iter().map(|(_, id)| format!("{id}\n{SEPARATOR}\n")).collect();
        let diff = Git::skipping_large_files(&self.root, "diff-tree");
        let diff = diff.args(["--stdin", "-p", "-M", "--no-commit-id", "--no-ext-diff"]);
        // A worker's editor may have changed the ending of every line, which would bury its real change.
        let diff = diff.args(["--ignore-cr-at-eol"]).input(request);

        let room = most_bytes + LONGEST_SECRET;
        let mut waiting = found.into_iter().map(|(commit, _)| commit);
        let mut start = Vec::new();
        let take_line = |line: &[u8]| {
            if line != SEPARATOR.as_bytes() {
                start.extend(line.iter().chain(b"\n").take(room - start.len()));
            } else if let Some(commit) = waiting.next().filter(|_| !start.is_empty()) {
                let command = format!("git show {}", text::short_commit(commit));
                patches.insert(commit.to_string(), for_showing(&command, &start, most_bytes));
                start.clear();
            }
        };
        diff.for_each_line(room, take_line).await?;
        Ok(patches)
    }

    /// The same for all that differs between two commits.
    pub async fn patch_between(&self, from: &CommitId, to: &CommitId, most_bytes: usize) -> Result<String> {
        let as_one = self.commit(&self.tree_of(to).await?, from, "All changes as one").await?;
        Ok(self.patches(&[as_one.as_str()], most_bytes).await?.into_values().next().unwrap_or_default())
    }
}

/// `start` is the whole patch, or as much as was read of it. `command` prints all of it.
pub(super) fn for_showing(command: &str, start: &[u8], most_bytes: usize) -> String {
    let mut patch = secrets::hide(&String::from_utf8_lossy(start)).into_owned();
    let is_whole = start.len() < most_bytes + LONGEST_SECRET;
    // What was read may end in half a secret, which hiding the others has moved to before the cut.
    let safe_bytes = if is_whole { patch.len() } else { patch.len().saturating_sub(LONGEST_SECRET) };
    let shown_bytes = safe_bytes.min(most_bytes);
    if !is_whole || shown_bytes < patch.len() {
        patch.truncate(patch.floor_char_boundary(shown_bytes));
        patch += &format!("\n[cut short; `{command}` has the rest]");
    } else if patch.contains("\nBinary files ") {
        patch += &format!("[files over {LARGEST_COMPARED_MB} MB count as binary here; `{command}` has the rest]");
    }
    patch.trim_end_matches('\n').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_that_is_cut_short_names_the_commit_that_has_the_rest() {
        let shown = for_showing("git show 0123456789ab", "+é\n+b\n".as_bytes(), 2);
        assert_eq!(shown, "+\n[cut short; `git show 0123456789ab` has the rest]");
    }

    #[test]
    fn half_a_secret_at_the_end_of_what_was_read_is_not_shown() {
        let start = format!("+sk-{}\n+ghp_half", "a".repeat(LONGEST_SECRET + 100));
        assert!(!for_showing("0123456789ab", start.as_bytes(), start.len() - LONGEST_SECRET).contains("half"));
    }
}
