//! The files that the build, the benchmark and the checks write. A worker that runs those has not changed these.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::file_names::{extension, file_name, folder, is_source};

/// They are recorded with every baseline, so there is a limit to each kind.
const MOST_ENTRIES: usize = 2_000;

/// What runs of the baseline wrote, from the top of the repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outputs {
    /// Tracked files that were written.
    rewritten: BTreeSet<String>,
    /// New files and folders, with `#` for each number in their names. The next run may well have another there.
    created: BTreeSet<String>,
    /// Patterns like `src/*.so`, for a kind of file that only runs have put in that folder.
    kinds: BTreeSet<String>,
}

impl Outputs {
    /// What one run shows. `created` names a new folder, and not the files in it.
    pub fn of_run(tracked: &[PathBuf], rewritten: &[PathBuf], created: &[PathBuf]) -> Self {
        let tracked_kinds: BTreeSet<String> = tracked.iter().filter_map(|path| kind(path)).collect();
        let created_kinds = created.iter().filter_map(|path| kind(path));
        let mut outputs = Self::default();
        outputs.add(Self {
            rewritten: rewritten.iter().map(|path| path.to_string_lossy().into()).collect(),
            created: created.iter().map(|path| without_numbers(path)).collect(),
            kinds: created_kinds.filter(|kind| !tracked_kinds.contains(kind)).collect(),
        });
        outputs
    }

    pub fn add(&mut self, more: Self) {
        let lists =
            [(&mut self.rewritten, more.rewritten), (&mut self.created, more.created), (&mut self.kinds, more.kinds)];
        for (entries, more) in lists {
            let room = MOST_ENTRIES.saturating_sub(entries.len());
            entries.extend(more.into_iter().take(room));
        }
    }

    /// The files and folders that were written. A number in a new name reads `#`.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.rewritten.iter().chain(&self.created).map(Path::new)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether runs write this tracked file.
    pub fn rewrites(&self, path: &Path) -> bool {
        self.rewritten.contains(&*path.to_string_lossy())
    }

    /// Whether runs make this new file, or one like it.
    pub fn creates(&self, path: &Path) -> bool {
        let is_of_their_kind = kind(path).is_some_and(|kind| self.kinds.contains(&kind));
        is_of_their_kind || path.ancestors().any(|above| self.created.contains(&without_numbers(above)))
    }
}

/// Source files are of no kind: a generated `parser.c` says nothing about a worker's `helper.c`.
fn kind(path: &Path) -> Option<String> {
    let extension = extension(path);
    (!extension.is_empty() && !is_source(path)).then(|| format!("{}/*.{extension}", folder(path).display()))
}

/// A number is a run of digits, or a word long enough to be a hash.
fn without_numbers(path: &Path) -> String {
    const SHORTEST_HASH: usize = 7;
    let letters: Vec<char> = file_name(path).chars().collect();
    let mut name = String::new();
    for word in letters.chunk_by(|a, b| a.is_alphanumeric() && b.is_alphanumeric()) {
        if word.len() >= SHORTEST_HASH && word.iter().all(char::is_ascii_hexdigit) {
            name.push('#');
            continue;
        }
        for run in word.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
            name.push(if run[0].is_ascii_digit() { '#' } else { run[0] });
        }
    }
    folder(path).join(name).to_string_lossy().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_creating(path: &str) -> Outputs {
        Outputs::of_run(&["src/lib.py".into(), "src/words.txt".into()], &[], &[path.into()])
    }

    #[test]
    fn an_output_is_known_under_another_name() {
        for (at_baseline, later) in [
            ("src/.jit/", "src/.jit/deep/any.py"),
            ("src/run-17/", "src/run-204/log"),
            ("src/core.812", "src/core.9"),
            ("src/loss-0.51.txt", "src/loss-0.4.txt"),
            ("src/blob-9f3ac01d", "src/blob-e77b20aa"),
            ("src/kernel_xq.so", "src/kernel_ab.so"),
        ] {
            assert!(after_creating(at_baseline).creates(later.as_ref()), "{later}");
        }
    }

    #[test]
    fn a_workers_own_file_beside_an_output_is_no_output() {
        for (at_baseline, own) in [
            ("src/parser.c", "src/helper.c"),
            ("src/log.txt", "src/stop_words.txt"),
            ("src/out.bin", "src/tables/sine.bin"),
            ("src/app", "src/apple"),
        ] {
            assert!(!after_creating(at_baseline).creates(own.as_ref()), "{own}");
        }
    }
}
