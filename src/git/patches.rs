//! Reads the patches of many commits with few git processes.

use std::collections::HashMap;

use anyhow::Result;
use maze_core::text;

use super::Repo;
use crate::secrets;

/// git's whole answer is held in memory, so it is asked for this many at a time.
const BATCH: usize = 200;
/// No line of a patch starts like this, and git echoes a line that names no object.
const SEPARATOR: &str = "~\n";

impl Repo {
    /// What each commit changed, for showing: with secrets hidden, and cut to `most_bytes`.
    /// Unknown commits and those that change nothing are left out.
    pub async fn patches(&self, commits: &[&str], most_bytes: usize) -> Result<HashMap<String, String>> {
        let mut patches = HashMap::new();
        for batch in commits.chunks(BATCH) {
            let names: String = batch.iter().map(|commit| format!("{commit}^{{commit}}\n")).collect();
            let ids = self.git("cat-file").args(["--batch-check=%(objectname)"]).input(names).text().await?;
            let found: Vec<_> = batch.iter().zip(ids.lines()).filter(|(_, id)| !id.contains(' ')).collect();
            let request: String = found.iter().map(|(_, id)| format!("{id}\n{SEPARATOR}")).collect();
            let diff = self.git("diff-tree").args(["--stdin", "-p", "-M", "--no-commit-id", "--no-ext-diff"]);
            // A worker's editor may have changed the ending of every line, which would bury its real change.
            let output = diff.args(["--ignore-cr-at-eol"]).input(request).bytes().await?;
            let output = String::from_utf8_lossy(&output);
            let mut lines = output.split_inclusive('\n');
            for (commit, _) in found {
                let patch: String = lines.by_ref().take_while(|line| *line != SEPARATOR).collect();
                patches.extend(
                    (!patch.is_empty())
                        .then(|| (commit.to_string(), cut(commit, secrets::hide(&patch).into(), most_bytes))),
                );
            }
        }
        Ok(patches)
    }
}

fn cut(commit: &str, mut patch: String, most_bytes: usize) -> String {
    if patch.len() > most_bytes {
        patch.truncate(patch.floor_char_boundary(most_bytes));
        patch += &format!("\n[cut short; `git show {}` has the rest]", text::short_commit(commit));
    }
    patch.trim_end_matches('\n').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_that_is_cut_short_names_the_commit_that_has_the_rest() {
        assert_eq!(cut("0123456789ab", "+é\n+b\n".into(), 2), "+\n[cut short; `git show 0123456789ab` has the rest]");
    }
}
