//! Ways by which a command in a worktree would reach the user's own code, or another worktree's build, and their repair.
//!
//! Any of them would have one candidate measured, or checked, with the files of another.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use maze_core::files;

use crate::disk;

/// Variables that list folders to look for code in.
const SEARCH_PATHS: [&str; 4] = ["PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "CLASSPATH"];

/// A folder that a tool builds in, which the user may have set to one place for all their projects.
struct BuildFolder {
    /// The first is the one that maze sets.
    variables: &'static [&'static str],
    /// Its key under `[build]` in Cargo's settings.
    cargo_key: Option<&'static str>,
    usual_name: &'static str,
}

const BUILD_FOLDERS: [BuildFolder; 3] = [
    BuildFolder {
        variables: &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"],
        cargo_key: Some("target-dir"),
        usual_name: "target",
    },
    BuildFolder { variables: &["CARGO_BUILD_BUILD_DIR"], cargo_key: Some("build-dir"), usual_name: "target" },
    BuildFolder { variables: &["UV_PROJECT_ENVIRONMENT"], cargo_key: None, usual_name: ".venv" },
];

pub struct Detours {
    /// The top of the user's checkout.
    checkout: PathBuf,
    /// The real places of the shared paths.
    shared: Vec<PathBuf>,
    /// Links in shared folders that lead to the rest of the checkout, as those of an npm workspace do. Each has its
    /// target from the top of the checkout.
    links: BTreeMap<PathBuf, PathBuf>,
    search_paths: Vec<(&'static str, Vec<PathBuf>)>,
    build_folders: Vec<&'static BuildFolder>,
}

impl Detours {
    /// `installed` are the checkout's folders that Python imports from because of an editable install.
    pub fn find(checkout: &Path, project: &Path, share: &[String], installed: Vec<PathBuf>) -> Self {
        let shared_paths: Vec<PathBuf> = share.iter().map(|path| project.join(path)).collect();
        let shared: Vec<PathBuf> = shared_paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let leads_back = |link: PathBuf| {
            let target =
                link.canonicalize().ok().filter(|target| !shared.iter().any(|path| target.starts_with(path)))?;
            Some((link, target.strip_prefix(checkout).ok()?.to_owned()))
        };
        let links = shared_paths.iter().flat_map(|path| links_below(path)).filter_map(leads_back).collect();
        let search_path = |name: &'static str| {
            let mut folders = std::env::var_os(name).map_or(Vec::new(), |list| std::env::split_paths(&list).collect());
            if name == "PYTHONPATH" {
                folders.extend(installed.iter().cloned());
            }
            folders.iter().any(|folder| folder.starts_with(checkout)).then_some((name, folders))
        };
        Self {
            checkout: checkout.into(),
            links,
            search_paths: SEARCH_PATHS.into_iter().filter_map(search_path).collect(),
            build_folders: BUILD_FOLDERS.iter().filter(|folder| folder.is_set_outside(project)).collect(),
            shared,
        }
    }

    /// The variables that keep a command to the worktree at `root`, in which the project's folder is `folder`.
    pub fn variables(&self, root: &Path, folder: &Path) -> Vec<(&'static str, OsString)> {
        let move_in = |path: &PathBuf| {
            let is_shared = self.shared.iter().any(|shared| path.starts_with(shared));
            let inner = path.strip_prefix(&self.checkout).ok().filter(|inner| !is_shared && has_its_own(root, inner));
            inner.map_or(path.clone(), |inner| root.join(inner))
        };
        let search_paths = self
            .search_paths
            .iter()
            .filter_map(|(name, folders)| Some((*name, std::env::join_paths(folders.iter().map(move_in)).ok()?)));
        let builds = self.build_folders.iter().map(|build| (build.variables[0], folder.join(build.usual_name).into()));
        search_paths.chain(builds).collect()
    }

    /// Makes `link`, in the worktree at `root`, lead to the shared `target`. A folder is linked entry by entry if it is
    /// already there, as when it holds a tracked README, or if a link below it must lead elsewhere.
    pub fn link(&self, root: &Path, link: &Path, target: &Path) -> std::io::Result<()> {
        let existing = files::if_present(fs::symlink_metadata(link))?;
        let own_target = self.links.get(target).filter(|inner| has_its_own(root, inner));
        let holds_detour = self.links.keys().any(|detour| detour.starts_with(target) && detour != target);
        let goes_by_entry = existing.as_ref().map_or(holds_detour, |found| found.is_dir() && target.is_dir());
        if goes_by_entry {
            fs::create_dir_all(link)?;
            let mut entries = fs::read_dir(target)?.flatten();
            return entries.try_for_each(|entry| self.link(root, &link.join(entry.file_name()), &entry.path()));
        }
        if existing.is_some() {
            return Ok(());
        }
        disk::create_parent(link)?;
        match own_target {
            // It is relative, since a worktree may be packed and sent to a cluster.
            Some(inner) => {
                let depth = link.strip_prefix(root).map_or(0, |place| place.components().count() - 1);
                let to_root: PathBuf = std::iter::repeat_n(Component::ParentDir, depth).collect();
                std::os::unix::fs::symlink(to_root.join(inner), link)
            }
            None => std::os::unix::fs::symlink(target, link),
        }
    }
}

/// Whether a path of the checkout lies in a part that git tracks. The path itself may be one that a build makes.
fn has_its_own(root: &Path, inner: &Path) -> bool {
    inner.components().next().is_none_or(|top| root.join(top).exists())
}

fn links_below(folder: &Path) -> Vec<PathBuf> {
    let mut links = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_symlink() => links.push(entry.path()),
            Ok(kind) if kind.is_dir() => links.extend(links_below(&entry.path())),
            _ => {}
        }
    }
    links
}

impl BuildFolder {
    fn is_set_outside(&self, project: &Path) -> bool {
        let leaves = |path: &Path| path.is_absolute() || path.components().any(|part| part == Component::ParentDir);
        if let Some(value) = self.variables.iter().find_map(std::env::var_os) {
            return leaves(value.as_ref());
        }
        let Some(key) = self.cargo_key else { return false };
        let set_in = |folder: PathBuf| {
            let read = |name| fs::read_to_string(folder.join(name)).ok()?.parse::<toml::Table>().ok();
            let settings = read("config").or_else(|| read("config.toml"))?;
            Some(settings.get("build")?.get(key)?.as_str()?.to_owned())
        };
        // The nearest file prevails, and only the project's own travels with a worktree.
        if let Some(own) = set_in(project.join(".cargo")) {
            return leaves(own.as_ref()) || own.starts_with("{cargo-cache-home}");
        }
        let outer = project.ancestors().map(Path::to_owned).chain(dirs::home_dir()).map(|folder| folder.join(".cargo"));
        outer.chain(std::env::var_os("CARGO_HOME").map(PathBuf::from)).any(|folder| set_in(folder).is_some())
    }
}
