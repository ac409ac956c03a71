//! Turns rules about paths into bubblewrap's arguments.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::layers::{self, Layering};
use crate::disk;

/// Each rule holds for a path and all below it, as far as no rule for an inner path says otherwise.
pub type Rules = BTreeMap<PathBuf, Access>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Writable,
    ReadOnly,
    /// A folder that can be written as usual, and is as it was when the job has ended.
    Throwaway,
    /// It looks empty. Many tools would stop at a file that they are not allowed to open.
    Hidden,
    /// A file that shows the content of this one.
    ReplacedBy(PathBuf),
    /// A folder, which need not exist, that is really this one.
    KeptIn(PathBuf),
}

#[derive(Default)]
pub struct Mounts {
    pub arguments: Vec<OsString>,
    /// The folders whose layers maze must mount before bubblewrap starts.
    pub layers_to_make: Vec<PathBuf>,
}

fn empty_file(own_folder: &Path) -> PathBuf {
    own_folder.join("empty")
}

/// Makes what the mounts of [`plan`] refer to.
pub fn prepare(own_folder: &Path) -> Result<()> {
    std::fs::create_dir_all(layers::folder(own_folder))?;
    disk::write(&empty_file(own_folder), "")
}

pub fn plan(rules: &Rules, layering: Layering, own_folder: &Path) -> Mounts {
    let mut mounts = Mounts::default();
    let mut outer: Vec<(&Path, &Access)> = Vec::new();
    // Outer paths sort first, so the mount for an inner one prevails.
    for (path, access) in rules {
        outer.retain(|(above, _)| path.starts_with(above));
        let inherited = outer.last().map(|(_, access)| *access);
        // Each mount costs start-up time.
        if inherited == Some(access) {
            continue;
        }
        outer.push((path, access));
        let mut bind = |flag: &str, source: &Path| mounts.arguments.extend([flag.into(), source.into(), path.into()]);
        match access {
            Access::Writable => bind("--bind-try", path),
            Access::ReadOnly => bind("--ro-bind-try", path),
            Access::ReplacedBy(stand_in) => bind("--ro-bind", stand_in),
            Access::KeptIn(folder) => bind("--bind", folder),
            Access::Hidden if !path.is_dir() => bind("--ro-bind", &empty_file(own_folder)),
            Access::Hidden => mounts.arguments.extend(["--tmpfs".into(), path.into()]),
            Access::Throwaway if layering == Layering::ByMaze => {
                bind("--bind-try", &layers::view(own_folder, mounts.layers_to_make.len()));
                mounts.layers_to_make.push(path.clone());
            }
            Access::Throwaway => {
                mounts.arguments.extend(["--overlay-src".into(), path.into(), "--tmp-overlay".into(), path.into()]);
            }
        }
    }
    // The table of mounts still lists each layer where it was made. An agent's own sandbox goes by that table, and fails
    // at a place that does not exist.
    for (index, folder) in mounts.layers_to_make.iter().enumerate() {
        let view = layers::view(own_folder, index);
        let to_root: PathBuf = view.ancestors().skip(2).map(|_| "..").collect();
        let target = to_root.join(folder.strip_prefix("/").unwrap_or(folder));
        mounts.arguments.extend(["--symlink".into(), target.into(), view.into()]);
    }
    mounts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inner_rules_follow_outer_ones_and_repeats_cost_no_mount() {
        let rules = [
            ("/home/repo/data", Access::ReadOnly),
            ("/home/repo", Access::ReadOnly),
            ("/home/repo-cache", Access::Writable),
            ("/home", Access::Throwaway),
        ];
        let rules = Rules::from(rules.map(|(path, access)| (path.into(), access)));
        let arguments = plan(&rules, Layering::ByBubblewrap, "/own".as_ref()).arguments;
        assert_eq!(
            arguments.join(" ".as_ref()),
            "--overlay-src /home --tmp-overlay /home --ro-bind-try /home/repo /home/repo \
             --bind-try /home/repo-cache /home/repo-cache"
        );
    }
}
