//! Reads the patches of many commits with few git processes.

use std::collections::HashMap;

use anyhow::Result;
use maze_core::model::ids::CommitId;

use super::Repo;
use crate::secrets;

/// git's whole answer is held in memory, so it is asked for this many at a time.
const BATCH: usize = 200;
/// No line of a patch starts like this, and git echoes a line that names no object.
const SEPARATOR: &str = "~\n";

impl Repo {
    /// The path and text of the smallest files in `commit` that match `pathspecs`, as far as they fit in `most_bytes`.
    pub async fn smallest_text_files(
        &self,
        commit: &CommitId,
        pathspecs: &[String],
        most_bytes: usize,
    ) -> Result<Vec<(String, String)>> {
        let paths = self.changed_between(None, commit, pathspecs).await?;
        let paths = Vec::from_iter(paths.iter().filter_map(|path| path.to_str()).filter(|path| !path.contains('\n')));
        let names: String = paths.iter().map(|path| format!("{commit}:{path}\n")).collect();
        let sizes = self.git("cat-file").args(["--batch-check=%(objectsize)"]).input(names).text().await?;
        let mut sized = Vec::from_iter(
            sizes.lines().zip(paths).filter_map(|(size, path)| Some((size.parse::<usize>().ok()?, path))),
        );
        sized.sort();
        let (mut files, mut room) = (Vec::new(), most_bytes);
        for (size, path) in sized.into_iter().filter(|(size, _)| *size > 0).take(BATCH) {
            let Some(left) = room.checked_sub(size) else { break };
            let content = self.git("cat-file").args(["blob", &format!("{commit}:{path}")]).bytes().await?;
            files.extend(
                String::from_utf8(content).ok().filter(|text| !text.contains('\0')).map(|text| (path.to_owned(), text)),
            );
            room = left;
        }
        Ok(files)
    }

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
                    (!patch.is_empty()).then(|| (commit.to_string(), cut(secrets::hide(&patch).into(), most_bytes))),
                );
            }
        }
        Ok(patches)
    }
}

fn cut(mut patch: String, most_bytes: usize) -> String {
    if patch.len() > most_bytes {
        patch.truncate(patch.floor_char_boundary(most_bytes));
        patch += "\n[cut short; `git show` has the rest]";
    }
    patch.trim_end_matches('\n').into()
}
