//! The credentials that this process knows of. All that commands print, and every diff, passes through [`hide`].

use std::borrow::Cow;
use std::path::Path;
use std::sync::{LazyLock, PoisonError, RwLock};

use maze_core::guards::{self, Leak};
use maze_core::model::experiment::Experiment;
use maze_core::secrets::Secrets;

static KNOWN: LazyLock<RwLock<Secrets>> = LazyLock::new(|| {
    let mut secrets = Secrets::default();
    std::env::vars_os().for_each(|(name, value)| secrets.consider(&name.to_string_lossy(), &value.to_string_lossy()));
    secrets.into()
});

/// Adds those in a project's `.env`, which its commands may load, and the variables that its settings name as keys.
pub fn learn(project: &Path, key_variables: impl Iterator<Item = String>) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    // A password manager may serve it through a pipe, and reading that would wait for the user.
    let file = Some(project.join(".env")).filter(|file| file.is_file());
    known.consider_file(&file.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default());
    key_variables.filter_map(|name| std::env::var(name).ok()).for_each(|key| known.consider("key", &key));
}

/// The secrets that a patch adds.
pub fn leaks(patch: &[u8]) -> Vec<Leak> {
    guards::leaks(patch, &KNOWN.read().unwrap_or_else(PoisonError::into_inner))
}

pub fn hide(text: &str) -> Cow<'_, str> {
    KNOWN.read().unwrap_or_else(PoisonError::into_inner).hide(text)
}

/// Rows that others wrote have passed through nothing that hides secrets.
pub fn hide_in_imported(experiment: &mut Experiment) {
    if experiment.detail.is_none() {
        experiment.description = hide(&experiment.description).into();
        experiment.logged_why = experiment.logged_why.as_deref().map(|why| hide(why).into());
    }
}
