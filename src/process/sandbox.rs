//! bubblewrap, with a policy of "everything as usual, except these paths", so that users' own tools keep working.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::Result;
use maze_core::text;
use tokio::process::Command;

use crate::error::refuse;
use crate::project::Project;
use crate::settings::SandboxSetting;

/// There is no PID namespace: every job would get the same process ids, and collide over names like `/tmp/x.$$`.
/// The user namespace already keeps a job out of other processes' `/proc` entries. Root keeps one capability, without
/// which an agent's own sandbox could not start inside this one.
const ISOLATION: [&str; 7] = ["bwrap", "--unshare-user", "--cap-drop", "ALL", "--dev-bind", "/", "/"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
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
async fn probe() -> Option<String> {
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
    /// The sandbox, or why there is none. `pool` is the folder of all worktrees.
    pub async fn for_project(project: &Project, pool: &Path) -> Result<Result<Self, String>> {
        let (settings, repo) = (&project.settings, project.repo()?);
        let hidden = project.hidden_paths()?;
        let obstacle = match settings.sandbox {
            SandboxSetting::Off => Some("the sandbox is turned off".into()),
            _ => probe().await,
        };
        match obstacle {
            Some(why) if settings.sandbox == SandboxSetting::Require => {
                refuse!("sandbox = \"require\", but {why}. Install bubblewrap, or use \"auto\"")
            }
            Some(why) => return Ok(Err(why)),
            None => {}
        }
        let checkouts =
            repo.checkouts().await?.into_iter().map(|checkout| checkout.path).filter(|path| !path.starts_with(pool));
        let git_settings =
            [dirs::home_dir().map(|home| home.join(".gitconfig")), dirs::config_dir().map(|config| config.join("git"))];
        let shared = settings.share.iter().map(|path| project.folder.join(path));
        let read_only = checkouts
            .chain([repo.root.clone(), repo.common_dir.clone()])
            .chain(shared)
            .chain(git_settings.into_iter().flatten());
        let rules = (read_only.map(|path| (path, Access::ReadOnly)))
            .chain(["objects", "lfs"].map(|store| (repo.common_dir.join(store), Access::Writable)))
            // The journal holds the holdout's values, and other worktrees what the holdout left behind.
            .chain([project.durable(), pool.into()].map(|path| (path, Access::Hidden)));
        Ok(Ok(Self {
            rules: rules.filter_map(|(path, access)| Some((path.canonicalize().ok()?, access))).collect(),
            hidden,
        }))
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
