//! The command line of one run of an agent.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::settings::WorkerSettings;

/// What follows the program's name, and what its environment gains.
#[derive(Default)]
pub struct Invocation {
    pub arguments: Vec<OsString>,
    pub env: Vec<(&'static str, OsString)>,
    /// Takes the place of the question's prompt.
    pub prompt: Option<PathBuf>,
}

impl Invocation {
    pub fn with(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    pub fn with_path(self, flag: &str, path: &Path) -> Self {
        self.with([flag]).with([path])
    }

    pub fn with_paths<'a>(self, flag: &str, paths: impl IntoIterator<Item = &'a Path>) -> Self {
        paths.into_iter().fold(self, |invocation, path| invocation.with_path(flag, path))
    }

    /// The user's `model` and `args`, which follow maze's own flags so as to prevail.
    pub fn with_model_and_args(self, worker: &WorkerSettings) -> Self {
        self.with(worker.model.iter().flat_map(|model| ["--model", model])).with(&worker.args)
    }

    pub fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }
}
