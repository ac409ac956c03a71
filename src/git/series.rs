//! The commits and the files between two commits, for showing. Their number does not change how often git is started.

use std::collections::HashMap;

use anyhow::Result;
use maze_core::model::ids::CommitId;

use super::patches::{LONGEST_SECRET, for_showing};
use super::{Git, Repo, command};

/// A renamed file counts as one removed and one added, so that every list names a file in the same way.
const COUNT_LINES: [&str; 4] = ["-r", "-z", "--numstat", "--no-renames"];
const FILE_HEADER: &[u8] = b"diff --git ";

pub struct LoggedCommit {
    pub id: CommitId,
    pub author: String,
    pub message: String,
}

pub struct FileChange {
    /// From the top of the repository.
    pub path: String,
    /// Both are 0 for a binary file.
    pub added: usize,
    pub removed: usize,
}

impl Repo {
    /// The commits that lead to `tip` and not to `base`, merges too, oldest first.
    pub async fn log_between(&self, base: &CommitId, tip: &CommitId) -> Result<Vec<LoggedCommit>> {
        let options = ["--reverse", "--topo-order", "--no-commit-header", "--format=%H%n%an%n%B%x00"];
        let log = self.git("rev-list").args(options).args([tip.as_str(), "--not", base.as_str()]).text().await?;
        let commit = |record: &str| {
            let (id, rest) = record.trim_start().split_once('\n')?;
            let (author, message) = rest.split_once('\n')?;
            Some(LoggedCommit { id: CommitId::new(id), author: author.into(), message: message.into() })
        };
        Ok(log.split('\0').filter_map(commit).collect())
    }

    /// What each commit changed. A merge has no entry.
    pub async fn files_of_each(&self, commits: &[LoggedCommit]) -> Result<HashMap<CommitId, Vec<FileChange>>> {
        let ids: String = commits.iter().map(|commit| format!("{}\n", commit.id)).collect();
        let diff = Git::skipping_large_files(&self.root, "diff-tree").args(["--stdin", "--root"]).args(COUNT_LINES);
        let output = diff.input(ids).bytes().await?;
        let mut files: HashMap<CommitId, Vec<FileChange>> = HashMap::new();
        let mut commit = CommitId::default();
        for record in command::records(&output) {
            match FileChange::read(record) {
                Some(file) => files.entry(commit.clone()).or_default().push(file),
                None => commit = CommitId::new(command::trimmed(record)),
            }
        }
        Ok(files)
    }

    /// Each file that differs, with its patch. Secrets are hidden, and the patches are cut to these sizes.
    pub async fn patches_by_file(
        &self,
        base: &CommitId,
        tip: &CommitId,
        most_bytes_each: usize,
        most_bytes_in_all: usize,
    ) -> Result<Vec<(FileChange, String)>> {
        let diff = |options: &[&str]| {
            Git::skipping_large_files(&self.root, "diff-tree").args(options).args([base.as_str(), tip.as_str()])
        };
        let counts = diff(&COUNT_LINES).bytes().await?;
        let mut patches = Patches {
            command: format!("git diff {} {}", base.short(), tip.short()),
            most_bytes_each,
            bytes_left: most_bytes_in_all,
            ..Patches::default()
        };
        let lines = diff(&["-r", "-p", "--no-renames", "--no-ext-diff"]);
        lines.for_each_line(most_bytes_each + LONGEST_SECRET, |line| patches.take_line(line)).await?;
        patches.end_file();
        Ok(command::records(&counts).filter_map(FileChange::read).zip(patches.done).collect())
    }
}

impl FileChange {
    /// From a record of `--numstat`.
    fn read(record: &[u8]) -> Option<Self> {
        let record = String::from_utf8_lossy(record);
        let (added, rest) = record.split_once('\t')?;
        let (removed, path) = rest.split_once('\t')?;
        Some(Self { path: path.into(), added: added.parse().unwrap_or(0), removed: removed.parse().unwrap_or(0) })
    }
}

/// Splits a diff into files as it arrives, and holds no more of it than is shown.
#[derive(Default)]
struct Patches {
    /// What prints the whole diff.
    command: String,
    most_bytes_each: usize,
    bytes_left: usize,
    /// The first line of the file that is being read, and as much of its patch as there is room for.
    header: Vec<u8>,
    start: Vec<u8>,
    done: Vec<String>,
}

impl Patches {
    fn most_bytes(&self) -> usize {
        self.most_bytes_each.min(self.bytes_left)
    }

    fn take_line(&mut self, line: &[u8]) {
        // A file that becomes a link has two patches with the same header.
        if line.starts_with(FILE_HEADER) && line != self.header {
            self.end_file();
            self.header = line.into();
        }
        let room = self.most_bytes() + LONGEST_SECRET - self.start.len();
        self.start.extend(line.iter().chain(b"\n").take(room));
    }

    fn end_file(&mut self) {
        if !self.start.is_empty() {
            let patch = for_showing(&self.command, &self.start, self.most_bytes());
            self.bytes_left = self.bytes_left.saturating_sub(patch.len());
            self.done.push(patch);
            self.start.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_gets_one_patch_even_when_the_room_has_run_out() {
        let mut patches =
            Patches { command: "git diff".into(), most_bytes_each: 100, bytes_left: 50, ..Patches::default() };
        let diff = "diff --git a/a b/a\n-file\ndiff --git a/a b/a\ndiff --git a/b b/b\n+late";
        diff.lines().for_each(|line| patches.take_line(line.as_bytes()));
        patches.end_file();
        assert_eq!(patches.done.len(), 2);
        assert!(patches.done[0].contains("-file") && patches.done[1].ends_with("[cut short; `git diff` has the rest]"));
    }
}
