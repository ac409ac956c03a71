//! Runs a job under bubblewrap, where it can read what the user can and change only what it is given.
//!
//! The whole file system is read-only. Rules then make some paths writable, hide others, and lay a throwaway layer over
//! the folders that tools expect to write in, such as the home folder.

mod hints;
pub mod layers;
mod mounts;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::Result;
use maze_core::text;
use tokio::process::Command;

use layers::Layering;
pub use mounts::{Access, Rules};

use crate::error::refuse;
use crate::settings::SandboxSetting;

/// There is no PID namespace: every job would get the same process ids, and collide over names made from them.
/// The user namespace already keeps a job out of other processes' `/proc` entries.
const ISOLATION: [&str; 4] = ["bwrap", "--unshare-user", "--cap-drop", "ALL"];
/// GPUs need the real `/dev`, and an agent's own sandbox needs to write its user map in `/proc`.
const FILE_SYSTEM: [&str; 9] = ["--ro-bind", "/", "/", "--dev-bind", "/dev", "/dev", "--bind", "/proc", "/proc"];
/// These tools do not start without a cache that they can write.
pub const CACHE_VARIABLES: [&str; 3] = ["GOCACHE", "UV_CACHE_DIR", "npm_config_cache"];

/// What every job of a project may do.
pub struct Policy {
    /// Folders that tools expect to write in: those for temporary files, and those with a user's tools and caches.
    pub temporary: Vec<PathBuf>,
    pub homes: Vec<PathBuf>,
    /// These prevail over the folders above.
    pub rules: Rules,
    /// The hidden paths that hold credentials.
    pub keys: Vec<PathBuf>,
    /// A folder for the sandbox's own files, which `rules` must hide.
    pub own_folder: PathBuf,
}

pub struct Sandbox {
    rules: Rules,
    keys: Vec<PathBuf>,
    layering: Layering,
    /// The folders that were found to take a layer.
    layered: Vec<PathBuf>,
    own_folder: PathBuf,
}

impl Sandbox {
    /// The inner error says why there can be none. That is an outer error when the settings require one.
    pub async fn new(setting: SandboxSetting, policy: Policy) -> Result<Result<Self, String>> {
        if setting == SandboxSetting::Off {
            return Ok(Err("the sandbox is turned off".into()));
        }
        if cfg!(target_os = "macos") {
            if setting == SandboxSetting::Require {
                refuse!("sandbox = \"require\", but maze has no sandbox on macOS. Use \"auto\"");
            }
            return Ok(Err("maze has none on macOS".into()));
        }
        mounts::prepare(&policy.own_folder)?;
        let folders = layers::without_mounts_inside(policy.temporary.iter().chain(&policy.homes));
        let (layering, layered) = find_layering(&folders, &policy.own_folder).await;
        if layered.is_empty()
            && let Err(why) = try_out(command_line(&Rules::new(), layering, &policy.own_folder, "/".as_ref())).await
        {
            if setting == SandboxSetting::Require {
                refuse!("sandbox = \"require\", but {why}. Install bubblewrap, or use \"auto\"");
            }
            return Ok(Err(why));
        }
        // A temporary folder that takes no layer starts empty, since programs cannot do without one.
        let mut rules = Rules::from_iter(policy.temporary.into_iter().map(|folder| (folder, Access::Hidden)));
        rules.extend(policy.homes.into_iter().map(|folder| (folder, Access::ReadOnly)));
        rules.extend(layered.iter().map(|folder| (folder.clone(), Access::Throwaway)));
        let mut sandbox = Self { rules, keys: policy.keys, layering, layered, own_folder: policy.own_folder };
        sandbox.rules = sandbox.rules_with(&policy.rules);
        Ok(Ok(sandbox))
    }

    /// Whether a job can write in `folder` as usual, and leave no trace there.
    pub fn can_throw_away(&self, folder: &Path) -> bool {
        self.layered.iter().any(|layered| folder.starts_with(layered))
    }

    /// What to put before a command that works in `folder`. `granted` prevails over the policy.
    pub fn prefix(&self, granted: &Rules, folder: &Path) -> Vec<OsString> {
        let mut rules = self.rules_with(granted);
        // An empty folder has nothing to show through a layer, and a fresh one is far quicker to mount.
        let is_empty = |path: &Path| path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        for (_, access) in rules.iter_mut().filter(|(path, access)| **access == Access::Throwaway && is_empty(path)) {
            *access = Access::Hidden;
        }
        let mut argv = command_line(&rules, self.layering, &self.own_folder, folder);
        if dirs::home_dir().is_some_and(|home| !self.can_throw_away(&home.canonicalize().unwrap_or(home))) {
            let redirect = |name: &str| ["--setenv".into(), name.into(), format!("/tmp/{name}").into()];
            let end = argv.len() - 1;
            argv.splice(end..end, CACHE_VARIABLES.into_iter().flat_map(redirect));
        }
        argv
    }

    /// Whether a job can start a sandbox of its own. Ubuntu's AppArmor rules forbid that.
    pub async fn can_nest(&self) -> bool {
        try_out([self.prefix(&Rules::new(), "/".as_ref()), inner_prefix(&[])].concat()).await.is_ok()
    }

    /// The way out for a job that failed with this output, if the sandbox was in its way.
    pub fn hint(&self, output: &str) -> Option<String> {
        hints::refused_write(output).or_else(|| hints::hidden_key(output, &self.keys))
    }

    fn rules_with(&self, added: &Rules) -> Rules {
        let mut rules = self.rules.clone();
        // The folders were listed when the run began.
        rules.retain(|path, access| *access != Access::Throwaway || path.exists());
        for (path, access) in added {
            // bubblewrap mounts only on a real path. It makes a missing one only where the job could.
            let can_be_made = matches!(access, Access::KeptIn(_)) && self.can_throw_away(path);
            let Some(path) = path.canonicalize().ok().or(can_be_made.then(|| path.clone())) else { continue };
            let is_impossible = *access == Access::Throwaway && self.layered.is_empty();
            rules.insert(path, if is_impossible { Access::ReadOnly } else { access.clone() });
        }
        rules
    }
}

/// What a job in the sandbox puts before a command that may do all that the job may, but not see `hidden`, nor the
/// memory and the environment of the job itself.
pub fn inner_prefix(hidden: &[PathBuf]) -> Vec<OsString> {
    let mut argv: Vec<OsString> = ISOLATION.into_iter().chain(["--dev-bind", "/", "/"]).map(Into::into).collect();
    for path in hidden.iter().filter_map(|path| path.canonicalize().ok()) {
        let mount: &[&str] = if path.is_dir() { &["--tmpfs"] } else { &["--dev-bind", "/dev/null"] };
        argv.extend(mount.iter().map(Into::into).chain([path.into()]));
    }
    argv.push("--".into());
    argv
}

/// How layers can be made on this machine, and which of `folders` take one.
async fn find_layering(folders: &[PathBuf], own_folder: &Path) -> (Layering, Vec<PathBuf>) {
    let works = async |layering, folders: &[PathBuf]| {
        let mut rules: Rules = folders.iter().map(|folder| (folder.clone(), Access::Throwaway)).collect();
        rules.insert(own_folder.into(), Access::Hidden);
        try_out(command_line(&rules, layering, own_folder, "/".as_ref())).await.is_ok()
    };
    for layering in [Layering::ByMaze, Layering::ByBubblewrap] {
        if works(layering, folders).await {
            return (layering, folders.into());
        }
        // Some file systems take no layer.
        let mut able = Vec::new();
        for folder in folders {
            if works(layering, std::slice::from_ref(folder)).await {
                able.push(folder.clone());
            }
        }
        if !able.is_empty() {
            return (layering, able);
        }
    }
    (Layering::ByBubblewrap, Vec::new())
}

/// It ends with the `--` that the job's own command follows.
fn command_line(rules: &Rules, layering: Layering, own_folder: &Path, folder: &Path) -> Vec<OsString> {
    let mounts = mounts::plan(rules, layering, own_folder);
    let mut argv = layers::prefix(&mounts.layers_to_make, own_folder);
    argv.extend(ISOLATION.map(Into::into));
    if nix::unistd::geteuid().is_root() {
        // Without it, an agent's own sandbox could not start inside this one.
        argv.extend(["--cap-add", "CAP_SETFCAP"].map(Into::into));
    }
    argv.extend(FILE_SYSTEM.map(Into::into));
    argv.extend(mounts.arguments);
    argv.extend(["--chdir".into(), folder.into(), "--".into()]);
    argv
}

async fn try_out(prefix: Vec<OsString>) -> Result<(), String> {
    let mut command = Command::new(&prefix[0]);
    command.args(&prefix[1..]).args(["/bin/sh", "-c", ":"]).stdin(Stdio::null()).process_group(0);
    match command.output().await {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => {
            Err(format!("bubblewrap does not work here: {}", text::one_line(&String::from_utf8_lossy(&output.stderr))))
        }
        Err(_) => Err("bubblewrap is not installed".into()),
    }
}
