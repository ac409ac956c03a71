//! Refuses a change to anything but the editable files.

use std::path::PathBuf;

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
    /// New files over the size limit, left out of the tree.
    pub oversized: Vec<PathBuf>,
    pub escaping_links: Vec<PathBuf>,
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
        format!("it added {}, over the limit of 10 MB a file", text::paths(&files.oversized))
    } else {
        return None;
    };
    Some(Verdict::new(Reason::OutOfScope, why))
}
