//! A project's worktrees: where they live, outside the repository, and what they have in common.

use std::collections::BTreeSet;
use std::fs;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};

use maze_core::model::ids::CommitId;
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;

use super::{Detours, Repo, Worktree};
use crate::disk;
use crate::error::refuse;
use crate::folders::Folders;
use crate::mutex::locked;
use crate::process::sandbox::{Policy, Sandbox};
use crate::settings::Settings;

const MOST_CHECKED_FILES: usize = 2000;

pub struct Pool {
    pub repo: Repo,
    pub folder: PathBuf,
    /// Or why there is none.
    pub sandbox: Result<Arc<Sandbox>, String>,
    /// The real places of the paths that only the holdout may read.
    pub hidden: Vec<PathBuf>,
    /// What the names of its worktrees start with.
    prefix: &'static str,
    pub(super) detours: Detours,
    pub(super) share: Vec<String>,
    pub(super) cache: Vec<String>,
    pub(super) setup: Option<String>,
    pub(super) is_setup_unseen: bool,
    /// The user's own commit, on which `setup` runs, so that every worktree gets the same from it.
    pub(super) base: Mutex<Option<CommitId>>,
    /// What a job must find writable: editable files, and the folders above them.
    pub(super) writable: Mutex<BTreeSet<PathBuf>>,
    pub(super) logs: PathBuf,
    pub(super) cancel: CancellationToken,
    /// Held for reading by whatever makes the machine busy, and for writing by a timing that needs it still.
    pub quiet: RwLock<()>,
}

impl Pool {
    fn location(repo: &Repo) -> Result<PathBuf> {
        let project = repo.root.join(&repo.prefix).components().collect::<PathBuf>();
        // Tools such as virtualenv and make break on spaces in paths.
        let name = project
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        // The same on macOS, whose own folder for caches is emptied when the disk runs low.
        let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let cache = cache
            .or_else(|| Some(dirs::home_dir()?.join(".cache")))
            .context("cannot find a cache folder for worktrees. Set HOME or XDG_CACHE_HOME")?;
        Ok(cache.join("maze").join(format!("{name:.40}-{:016x}", xxh3_64(project.as_os_str().as_encoded_bytes()))))
    }

    /// Makes the folder of a project's worktrees, and returns its real place.
    pub fn make_folder(repo: &Repo) -> Result<PathBuf> {
        let folder = Self::location(repo)?;
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder.canonicalize()?)
    }

    pub async fn new(
        repo: &Repo,
        folders: &Folders,
        settings: &Settings,
        hidden: Vec<PathBuf>,
        policy: Policy,
        detours: Detours,
        cancel: &CancellationToken,
    ) -> Result<Arc<Self>> {
        if let Some(path) = settings.share.iter().find(|path| !folders.project.join(path).exists()) {
            refuse!("`share` names {path:?}, which does not exist. Create it, or remove it from `share`");
        }
        Ok(Arc::new(Self {
            sandbox: Sandbox::new(settings.sandbox, policy).await?.map(Arc::new),
            hidden,
            prefix: "",
            detours,
            repo: repo.clone(),
            folder: Self::make_folder(repo)?,
            share: settings.share.clone(),
            cache: settings.cache.clone(),
            setup: settings.setup.clone(),
            is_setup_unseen: settings.is_setup_unseen,
            base: Mutex::default(),
            writable: Mutex::default(),
            logs: folders.readable(),
            cancel: cancel.clone(),
            quiet: RwLock::new(()),
        }))
    }

    /// Whether there is a sandbox, and another can start inside it.
    pub async fn can_nest(&self) -> bool {
        match &self.sandbox {
            Ok(sandbox) => sandbox.can_nest().await,
            Err(_) => false,
        }
    }

    /// Names the commit that `setup` runs on. Until then, it runs on whichever commit a worktree is prepared for.
    pub fn set_base(&self, commit: &CommitId) {
        *locked(&self.base) = Some(commit.clone());
    }

    /// git does not see permissions, so a reset would leave what a job has made read-only.
    pub fn keep_writable(&self, editable: &BTreeSet<PathBuf>) {
        let paths = editable.iter().take(MOST_CHECKED_FILES).flat_map(|file| file.ancestors());
        *locked(&self.writable) = paths.map(Into::into).collect();
    }

    /// Removes every worktree of the project, and returns how many there were.
    pub fn remove_all(repo: &Repo) -> Result<usize> {
        let folder = Self::location(repo)?;
        let folder = folder.canonicalize().unwrap_or(folder);
        disk::remove(&folder)?;
        unregister(repo, &folder)
    }

    /// The files of `commit` and the shared links, with no setup and no git directory, to send elsewhere.
    pub async fn export(self: &Arc<Self>, commit: &CommitId) -> Result<PathBuf> {
        let tree = self.worktree("export");
        fs::create_dir_all(tree.root())?;
        tree.checkout.reset(commit, &[]).await?;
        tree.link_shared().map(|()| tree.checkout.root)
    }

    /// Nothing is made on disk until the first [`Worktree::prepare`].
    pub fn worktree(self: &Arc<Self>, name: &str) -> Worktree {
        Worktree::new(self, &format!("{}{name}", self.prefix))
    }

    /// Gives a new pool worktrees that no search uses, so that it needs no lock.
    pub fn beside_a_search(self: Arc<Self>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { prefix: "aside-", ..Arc::into_inner(self).context("the pool is in use")? }))
    }
}

/// Makes git forget the worktrees at or below `place`, and returns how many there were. `git worktree prune` would also
/// forget the user's own worktrees on an unmounted disk.
pub(super) fn unregister(repo: &Repo, place: &Path) -> Result<usize> {
    let is_ours = |entry: &PathBuf| {
        let unfinished = || entry.file_name() == place.file_name() && entry.join("locked").exists();
        let link = fs::read_to_string(entry.join("gitdir")).ok().filter(|link| !link.is_empty());
        link.map_or_else(unfinished, |link| Path::new(link.trim_end()).starts_with(place))
    };
    let ours: Vec<PathBuf> = disk::entries(&repo.common_dir.join("worktrees")).filter(is_ours).collect();
    ours.iter().try_for_each(|entry| disk::remove(entry))?;
    Ok(ours.len())
}
