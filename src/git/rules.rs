//! What a project's settings say about the files of a change. Paths are from the top of the repository.

use std::path::{Path, PathBuf};

use maze_core::file_names::is_source;
use maze_core::guards;
use maze_core::model::outputs::Outputs;

#[derive(Clone, Default)]
pub struct ChangeRules {
    /// The project's folder.
    pub prefix: PathBuf,
    /// Pathspecs, from the project's folder.
    pub edit: Vec<String>,
    /// The files and folders that only steer or record the search.
    pub bookkeeping: Vec<PathBuf>,
    /// The script that is run as the checks, if that is all it is for.
    pub checks_script: Option<PathBuf>,
}

impl ChangeRules {
    pub fn is_bookkeeping(&self, path: &Path) -> bool {
        self.bookkeeping.iter().any(|place| path.starts_with(place))
    }

    /// Whether `edit` has this very file, and not only a folder or a pattern that covers it. Then the user means it.
    pub(super) fn names(&self, path: &Path) -> bool {
        self.edit.iter().any(|entry| self.prefix.join(entry.trim_start_matches("./")) == path)
    }

    pub(super) fn is_test_file(&self, path: &Path) -> bool {
        let is_checks_script = self.checks_script.as_deref() == Some(path);
        let is_named_so = guards::is_test_file(path.strip_prefix(&self.prefix).unwrap_or(path));
        if self.names(path) { is_named_so && is_source(path) } else { is_named_so || is_checks_script }
    }

    /// Whether a difference is the benchmark's doing. Editable source never is, since a build may only be formatting it.
    pub(super) fn is_output(&self, outputs: &Outputs, path: &Path, is_new: bool, is_editable: bool) -> bool {
        match is_new {
            _ if self.names(path) => false,
            true => outputs.creates(path),
            false => outputs.rewrites(path) && !(is_editable && is_source(path)),
        }
    }
}
