//! Looks for a log under the names and folders that agents use.

use std::fs;
use std::path::{Path, PathBuf};

const NAMES: [&str; 14] = [
    super::DEFAULT_NAME,
    "autoresearch.jsonl",
    ".auto/log.jsonl",
    "autoresearch-results.tsv",
    "results.csv",
    "autoresearch_results.tsv",
    "autoresearch.tsv",
    "results.jsonl",
    "experiments.tsv",
    "experiments.jsonl",
    "experiments.csv",
    "experiment_log.tsv",
    "experiment-log.tsv",
    "results.md",
];
/// The other names are too common to mean a log in just any folder.
const DISTINCTIVE_NAMES: usize = 4;
const FOLDERS: [&str; 7] =
    ["experiments", "autoresearch", "research", "results", ".autoresearch", "autoresearch-results", "logs"];
const NEVER_ENTERED: [&str; 5] = ["node_modules", "target", "vendor", "venv", "examples"];
const MAX_DEPTH: usize = 3;
const MAX_FOLDERS_PER_LEVEL: usize = 200;
const MAX_ENTRIES_PER_FOLDER: usize = 2000;

/// The logs nearest to the top of `folder`, best first.
pub fn find(folder: &Path) -> Vec<PathBuf> {
    let mut found = logs_in(folder, &NAMES[..DISTINCTIVE_NAMES]);
    if !found.is_empty() {
        return found;
    }
    let usual: Vec<_> = FOLDERS.iter().map(|name| folder.join(name)).filter(|path| path.is_dir()).collect();
    found = logs_in(folder, &NAMES);
    found.extend(usual.iter().flat_map(|path| logs_in(path, &NAMES)));
    found.sort_by_key(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")));
    let mut level = usual.iter().flat_map(|path| subfolders(path)).chain(subfolders(folder)).collect::<Vec<_>>();
    for _ in 0..MAX_DEPTH {
        if !found.is_empty() {
            break;
        }
        level.truncate(MAX_FOLDERS_PER_LEVEL);
        found.extend(level.iter().flat_map(|path| logs_in(path, &NAMES[..DISTINCTIVE_NAMES])));
        level.retain(|path| usual.iter().any(|top| path.starts_with(top) && path != top));
        level = level.iter().flat_map(|path| subfolders(path)).collect();
    }
    found
}

fn logs_in(folder: &Path, names: &[&str]) -> Vec<PathBuf> {
    names.iter().filter_map(|name| existing(folder, name)).collect()
}

/// The file of this name, or one that Windows or a spreadsheet has given capitals, such as `Results.TSV`.
pub fn existing(folder: &Path, name: &str) -> Option<PathBuf> {
    let (stem, extension) = name.rsplit_once('.')?;
    let stems = [stem.into(), stem.get(..1)?.to_uppercase() + stem.get(1..)?, stem.to_uppercase()];
    let mut spellings = stems.into_iter().flat_map(|stem: String| {
        [extension.to_owned(), extension.to_uppercase()].map(|extension| folder.join(format!("{stem}.{extension}")))
    });
    spellings.find(|path| path.is_file())
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_ENTRIES_PER_FOLDER);
    let mut folders: Vec<_> = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter(|entry| {
            entry.file_name().to_str().is_some_and(|name| !name.starts_with('.') && !NEVER_ENTERED.contains(&name))
        })
        .map(|entry| entry.path())
        .collect();
    folders.sort();
    folders
}
