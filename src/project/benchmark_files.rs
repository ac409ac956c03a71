//! Guesses which files a benchmark uses, from the names in its commands and in the scripts that they name.
//!
//! No exact rule serves. Taking every frozen file as used would restart a run's record for a commit to `notes.txt`.
//! Taking none would let a night go by on a scorer that the user had corrected. Whole file names would miss
//! `import scorer`. A file that is wrongly named costs one baseline, and when one is missed, maze still warns that
//! HEAD has new commits.

use std::path::PathBuf;

use maze_core::text;

use super::Project;

/// Files larger than this are data, and are not searched for the names of other files.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

impl Project {
    /// Keeps the files whose names appear in a measuring command, in a script that one names, or in `also`.
    pub(super) fn used_by_benchmark(&self, mut files: Vec<PathBuf>, also: &str) -> Vec<PathBuf> {
        let benchmark = &self.settings.benchmark;
        let commands =
            [Some(&benchmark.command), benchmark.build.as_ref(), benchmark.checks.as_ref(), benchmark.holdout.as_ref()];
        let mut mentions: String = commands.into_iter().flatten().map(|command| format!("{command}\n")).collect();
        let named: Vec<_> = shell_words(&mentions).map(|word| self.folder.join(word)).collect();
        for script in named
            .iter()
            .filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() < MAX_SCRIPT_BYTES))
        {
            mentions += &std::fs::read_to_string(script).unwrap_or_default();
        }
        mentions += also;
        let words: Vec<&str> = mentions.split(|c: char| !(c.is_alphanumeric() || "_-".contains(c))).collect();
        let is_prose = |path: &PathBuf| path.extension().is_some_and(|end| end == "md" || end == "rst");
        let stem =
            |path: &PathBuf| path.file_stem().unwrap_or_default().to_string_lossy().trim_start_matches('.').to_owned();
        files.retain(|path| !is_prose(path) && words.contains(&stem(path).as_str()));
        files
    }

    /// A sentence naming the untracked files that a failed benchmark seems to need, or nothing.
    pub async fn untracked_hint(&self, error: &str) -> String {
        let Ok(repo) = self.repo() else { return String::new() };
        let mut untracked = repo.untracked().await.unwrap_or_default();
        untracked.retain(|path| {
            !self.bookkeeping().covers(&repo.prefix.join(path)) && !path.to_string_lossy().starts_with("maze.db")
        });
        untracked.retain(|path| !self.settings.share.iter().any(|shared| path.starts_with(shared)));
        let needed: Vec<_> = self.used_by_benchmark(untracked, error).iter().map(|path| format!("{path:?}")).collect();
        if needed.is_empty() {
            return String::new();
        }
        format!(
            "\nIt seems to need untracked files. Commit them, or add to maze.toml: share = [{}]",
            text::some_of(&needed, 10)
        )
    }
}

pub(super) fn shell_words(commands: &str) -> impl Iterator<Item = &str> {
    commands.split(|c: char| c.is_whitespace() || "'\";&|<>()".contains(c))
}
