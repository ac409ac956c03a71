//! Refuses a change that holds what no change may.

use std::path::PathBuf;

use super::size::LIMIT_IN_WORDS;
use crate::model::experiment::{Reason, Verdict};
use crate::text;

/// These change how git reads or fetches other files, and so could disguise an edit.
const GIT_CONTROL_FILES: [&str; 3] = [".gitattributes", ".gitmodules", ".lfsconfig"];

/// The files that a change touches, from the top of the repository.
#[derive(Clone, Debug, Default)]
pub struct TouchedFiles {
    pub changed: Vec<PathBuf>,
    /// Existing files outside `edit` that were changed or removed. They are in the tree, for the record.
    pub out_of_scope: Vec<PathBuf>,
    /// Changed files that steer or record the search, such as `maze.toml`.
    pub bookkeeping: Vec<PathBuf>,
    /// New files outside `edit`, left out of the tree.
    pub dropped: Vec<PathBuf>,
    /// The largest files of a change that is over the limit. They are left out of the tree, unread.
    pub oversized: Vec<PathBuf>,
    /// Tracked files that differ because the benchmark writes them, left out of the tree.
    pub rewritten_outputs: Vec<PathBuf>,
    pub escaping_links: Vec<PathBuf>,
    /// What is wrong with their contents, such as a deleted test or a secret.
    pub fault: Option<String>,
}

pub fn scope_violation(files: &TouchedFiles, edit: &[String]) -> Option<Verdict> {
    let steers_git = |path: &&PathBuf| GIT_CONTROL_FILES.iter().any(|name| path.ends_with(name));
    let controls: Vec<PathBuf> = files.changed.iter().filter(steers_git).chain(&files.bookkeeping).cloned().collect();
    let why = if !files.out_of_scope.is_empty() {
        format!("it changed {}, but only {} may change", text::paths(&files.out_of_scope), edit.join(", "))
    } else if !controls.is_empty() {
        format!("it changed {}, which steers maze or git and is always frozen", text::paths(&controls))
    } else if !files.escaping_links.is_empty() {
        format!("it made {} a symbolic link that leads out of the repository", text::paths(&files.escaping_links))
    } else if !files.oversized.is_empty() {
        let largest = text::paths(&files.oversized);
        format!("it is over the limit for one change, which is {LIMIT_IN_WORDS}. Leave out or ignore {largest}")
    } else {
        files.fault.clone()?
    };
    Some(Verdict::new(Reason::OutOfScope, why))
}
