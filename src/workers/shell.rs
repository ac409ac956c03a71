//! Whether an agent may run commands, and what keeps them from its own key.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::disk;
use crate::process::sandbox;
use crate::settings::{ShellSupport, WorkerSettings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    None,
    /// Each command runs in a sandbox inside maze's, which also hides the agent's login.
    Nested,
    /// The agent confines its commands itself.
    OwnSandbox,
    /// The user has asked for one where nothing can hide the agent's login.
    Unconfined,
}

impl Shell {
    /// `can_nest` is whether there is a sandbox, and another can start inside it.
    pub fn choose(worker: &WorkerSettings, can_nest: bool) -> Self {
        match (worker.preset().map_or(ShellSupport::None, |preset| preset.shell), worker.shell) {
            (ShellSupport::None, _) | (_, Some(false)) => Self::None,
            (ShellSupport::Own, _) => Self::OwnSandbox,
            _ if can_nest => Self::Nested,
            (ShellSupport::OwnOnMacos, _) if cfg!(target_os = "macos") => Self::OwnSandbox,
            (_, Some(true)) => Self::Unconfined,
            (_, None) => Self::None,
        }
    }

    /// Whether a worker that could have a shell goes without, and not by the user's choice.
    pub fn is_withheld(self, worker: &WorkerSettings) -> bool {
        let could_have_one = worker.preset().is_some_and(|preset| preset.shell != ShellSupport::None);
        self == Self::None && could_have_one && worker.shell.is_none()
    }

    /// Writes a `bash` into `folder` for the agent to run its commands with, if it needs one. That keeps the variables in
    /// `keys` from them, and where it can, the `hidden` paths.
    pub fn write_wrapper(self, folder: &Path, keys: &[OsString], hidden: &[PathBuf]) -> Result<Option<PathBuf>> {
        let mut argv = match self {
            Self::None | Self::OwnSandbox => return Ok(None),
            Self::Nested => sandbox::inner_prefix(hidden),
            Self::Unconfined => Vec::new(),
        };
        argv.push(
            which::which("bash")
                .context("a worker's shell needs bash. Install it, or set workers.shell = false")?
                .into(),
        );
        let quote = |words: &[OsString]| {
            let words = Vec::from_iter(words.iter().map(|word| word.to_string_lossy()));
            shlex::try_join(words.iter().map(AsRef::as_ref))
        };
        // Commands get the real bash, since this one could not start inside itself on every machine.
        let script = format!(
            "#!/bin/sh\nunset CLAUDE_CODE_SHELL {}\nexport SHELL={} PATH=\"${{PATH#{}:}}\"\nexec {} \"$@\"\n",
            quote(keys)?,
            quote(&argv[argv.len() - 1..])?,
            quote(&[folder.into()])?,
            quote(&argv)?
        );
        let wrapper = folder.join("bash");
        disk::write(&wrapper, script)?;
        std::fs::set_permissions(&wrapper, std::fs::Permissions::from_mode(0o755))?;
        Ok(Some(wrapper))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(settings: &str, can_nest: bool) -> Shell {
        Shell::choose(&toml::from_str(settings).unwrap(), can_nest)
    }

    #[test]
    fn a_shell_is_the_default_only_where_it_can_be_confined() {
        assert_eq!(chosen("agent = 'gemini'", true), Shell::Nested);
        assert_eq!(chosen("agent = 'gemini'", false), Shell::None);
        assert_eq!(chosen("agent = 'codex'", false), Shell::OwnSandbox);
    }

    #[test]
    fn the_setting_prevails_for_an_agent_that_can_run_commands() {
        assert_eq!(chosen("agent = 'opencode'\nshell = true", false), Shell::Unconfined);
        assert_eq!(chosen("agent = 'claude'\nshell = false", true), Shell::None);
        assert_eq!(chosen("agent = 'aider'\nshell = true", true), Shell::None);
    }
}
