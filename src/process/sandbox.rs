//! bubblewrap, with a policy of "everything as usual, except these paths", so that users' own tools keep working.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::Result;
use maze_core::text;
use tokio::process::Command;

use crate::error::refuse;
use crate::settings::SandboxSetting;

/// There is no PID namespace: every job would get the same process ids, and collide over names like `/tmp/x.$$`.
/// The user namespace already keeps a job out of other processes' `/proc` entries. Root keeps one capability, without
/// which an agent's own sandbox could not start inside this one.
const ISOLATION: [&str; 7] = ["bwrap", "--unshare-user", "--cap-drop", "ALL", "--dev-bind", "/", "/"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Writable,
    ReadOnly,
    Hidden,
}

/// Whether a job may read the `hidden` paths.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clearance {
    Ordinary,
    Holdout,
}

pub struct Sandbox {
    rules: Vec<(PathBuf, Access)>,
    hidden: Vec<PathBuf>,
}

fn isolation() -> Vec<OsString> {
    let for_root = ["--cap-add", "CAP_SETFCAP"].into_iter().filter(|_| nix::unistd::geteuid().is_root());
    ISOLATION.into_iter().chain(for_root).map(Into::into).collect()
}

/// Why bubblewrap does not work here, if it does not.
async fn why_bubblewrap_fails() -> Option<String> {
    let argv = isolation();
    let tried = Command::new(&argv[0])
        .args(&argv[1..])
        .args(["--", "true"])
        .stdin(Stdio::null())
        .process_group(0)
        .output()
        .await;
    match tried {
        Ok(output) if output.status.success() => None,
        Ok(output) => {
            Some(format!("bubblewrap does not work here: {}", text::one_line(&String::from_utf8_lossy(&output.stderr))))
        }
        Err(_) => Some("bubblewrap is not installed".into()),
    }
}

impl Sandbox {
    /// Why there can be no sandbox, if there cannot. That is an error when the settings require one.
    pub async fn obstacle(setting: SandboxSetting) -> Result<Option<String>> {
        let obstacle = match setting {
            SandboxSetting::Off => Some("the sandbox is turned off".into()),
            _ => why_bubblewrap_fails().await,
        };
        match obstacle {
            Some(why) if setting == SandboxSetting::Require => {
                refuse!("sandbox = \"require\", but {why}. Install bubblewrap, or use \"auto\"")
            }
            obstacle => Ok(obstacle),
        }
    }

    /// Rules for paths that do not exist are left out. Only the holdout can read the `hidden` paths.
    pub fn new(rules: Vec<(PathBuf, Access)>, hidden: Vec<PathBuf>) -> Self {
        Self {
            rules: rules.into_iter().filter_map(|(path, access)| Some((path.canonicalize().ok()?, access))).collect(),
            hidden,
        }
    }

    /// What to put before a command that may write to `own`, and work in `folder`.
    pub fn prefix(&self, own: &[&Path], folder: &Path, clearance: Clearance) -> Vec<OsString> {
        let answers = if clearance == Clearance::Holdout { Access::ReadOnly } else { Access::Hidden };
        let mut rules: Vec<(&Path, Access)> =
            self.rules.iter().map(|(path, access)| (path.as_path(), *access)).collect();
        rules.extend(
            own.iter()
                .map(|&path| (path, Access::Writable))
                .chain(self.hidden.iter().map(|path| (path.as_path(), answers))),
        );
        // Outer paths first, so that the rule for an inner one prevails.
        rules.sort();
        let (mut argv, mut covers) = (isolation(), Vec::new());
        let mut around: Vec<(&Path, Access)> = Vec::new();
        for (path, access) in rules {
            around.retain(|(outer, _)| path.starts_with(outer));
            let inherited = around.last().map_or(Access::Writable, |(_, access)| *access);
            // Each mount costs start-up time, and one for protection must not uncover something hidden.
            if inherited == access || (inherited, access) == (Access::Hidden, Access::ReadOnly) {
                continue;
            }
            around.push((path, access));
            match access {
                Access::Writable => argv.extend(["--bind-try".into(), path.into(), path.into()]),
                Access::ReadOnly => argv.extend(["--ro-bind-try".into(), path.into(), path.into()]),
                Access::Hidden if path.is_dir() => {
                    argv.extend(["--tmpfs".into(), path.into()]);
                    covers.extend(["--remount-ro".into(), path.into()]);
                }
                Access::Hidden => argv.extend(["--ro-bind".into(), "/dev/null".into(), path.into()]),
            }
        }
        argv.into_iter().chain(covers).chain(["--chdir".into(), folder.into(), "--".into()]).collect()
    }
}
