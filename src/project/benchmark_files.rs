//! Guesses which files a benchmark uses, from the names in its commands and in the scripts that they name.
//!
//! No exact rule serves. Taking every frozen file as used would restart a run's record for a commit to `notes.txt`.
//! Taking none would let a night go by on a scorer that the user had corrected. Whole file names would miss
//! `import scorer`. A file that is wrongly named costs one baseline, and when one is missed, maze still warns that
//! HEAD has new commits.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use maze_core::text;

use super::Project;

/// Files larger than this are data, and are not searched for the names of other files.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;
/// A shared folder is read-only, and the same for every candidate, so results and builds must never go there.
const OUTPUT_FOLDERS: [&str; 18] = [
    "out",
    "output",
    "outputs",
    "results",
    "runs",
    "logs",
    "build",
    "dist",
    "target",
    "bin",
    "tmp",
    "checkpoints",
    "artifacts",
    "reports",
    "wandb",
    "mlruns",
    "lightning_logs",
    "__pycache__",
];
/// With a `setup`, each worktree has its own.
const INSTALLED_FOLDERS: [&str; 2] = ["node_modules", ".venv"];
const WRITING_MARKS: [&str; 9] = [" > ", " >> ", "mkdir", "makedirs", "\"w\"", "'w'", "\"wb\"", "'wb'", ".to_csv("];

impl Project {
    /// Keeps the files whose names appear in a measuring command, in a script that one names, or in `also`.
    pub(super) fn used_by_benchmark(&self, mut files: Vec<PathBuf>, also: &str) -> Vec<PathBuf> {
        let mentions = self.measuring_code() + also;
        let words: Vec<&str> = words(&mentions).collect();
        let is_prose = |path: &PathBuf| path.extension().is_some_and(|end| end == "md" || end == "rst");
        files.retain(|path| !is_prose(path) && words.contains(&stem(path).as_str()));
        files
    }

    /// The measuring commands, and the scripts that they name.
    pub fn measuring_code(&self) -> String {
        let benchmark = &self.settings.benchmark;
        let others =
            [&benchmark.build, &benchmark.focus, &benchmark.checks, &benchmark.same_output, &benchmark.holdout];
        let commands = [&benchmark.command].into_iter().chain(others.into_iter().flatten());
        let mut mentions: String = commands.map(|command| format!("{command}\n")).collect();
        let named: Vec<_> = shell_words(&mentions).map(|word| self.folder.join(word)).collect();
        let is_script =
            |path: &&PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() < MAX_SCRIPT_BYTES);
        for script in named.iter().filter(is_script) {
            mentions += &std::fs::read_to_string(script).unwrap_or_default();
        }
        mentions
    }

    /// The untracked paths that the benchmark seems to read, going by its code and by an error of its.
    pub async fn untracked_needs(&self, error: &str) -> Vec<String> {
        let Ok(repo) = self.repo() else { return Vec::new() };
        let settings = &self.settings;
        let code = self.measuring_code();
        let hidden = self.hidden_paths().unwrap_or_default();
        let is_settled = |path: &PathBuf| {
            let mut listed = settings.share.iter().chain(&settings.cache);
            (settings.setup.is_some() && INSTALLED_FOLDERS.iter().any(|name| path.ends_with(name)))
                || self.bookkeeping().covers(&repo.prefix.join(path))
                || path.to_string_lossy().starts_with("maze.db")
                || self.log.starts_with(self.folder.join(path))
                || listed.any(|known| path.starts_with(known) || Path::new(known).starts_with(path))
        };
        let is_hidden = |path: &PathBuf| {
            let place = self.folder.join(path).canonicalize().unwrap_or_default();
            let is_dotted = path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
            // A command that names a path in a dot folder, such as `.venv/bin/python`, cannot run without it.
            let is_run = shell_words(&settings.benchmark.command).any(|word| {
                Path::new(word.trim_start_matches("./")).starts_with(path) && self.folder.join(word).is_file()
            });
            hidden.iter().any(|secret| secret.starts_with(&place) || place.starts_with(secret))
                || (is_dotted && !is_run)
        };
        let is_output = |path: &PathBuf| {
            let mut lines = code.split(['\n', ';', '&', '|']).filter(|line| words(line).any(|word| word == stem(path)));
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let writes = |line: &str| {
                let is_after_arrow = line.find(" >").is_none_or(|arrow| line.find(&*name).is_some_and(|at| at > arrow));
                is_after_arrow && WRITING_MARKS.iter().any(|mark| line.contains(mark))
            };
            OUTPUT_FOLDERS.contains(&&*name) || name.ends_with(".egg-info") || lines.any(writes)
        };
        let mut needed = self.used_by_benchmark(repo.untracked().await.unwrap_or_default(), error);
        needed.retain(|path| !is_settled(path) && !is_hidden(path) && !is_output(path));
        needed.iter().map(|path| path.to_string_lossy().into()).collect()
    }

    /// A sentence naming the untracked files that a failed benchmark seems to need, or nothing.
    pub async fn untracked_hint(&self, error: &str) -> String {
        let needed = Vec::from_iter(self.untracked_needs(error).await.iter().map(|path| format!("{path:?}")));
        if needed.is_empty() {
            return String::new();
        }
        format!(
            "\nIt seems to need untracked files. Commit them, or add to maze.toml: share = [{}]",
            text::some_of(&needed, 10)
        )
    }
}

/// A test for the files that show how a project is measured: those that its `measuring_code` names, and those that are
/// named like a benchmark, which tools find by themselves.
pub fn names_a_benchmark_file(measuring_code: &str) -> impl Fn(&Path) -> bool {
    let named = BTreeSet::from_iter(words(measuring_code));
    move |path| named.contains(stem(path).as_str()) || path.to_string_lossy().to_lowercase().contains("bench")
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !(c.is_alphanumeric() || "_-".contains(c)))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().trim_start_matches('.').to_owned()
}

pub(super) fn shell_words(commands: &str) -> impl Iterator<Item = &str> {
    commands.split(|c: char| c.is_whitespace() || "'\";&|<>()".contains(c))
}
