//! Reusable git worktrees outside the repository.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use maze_core::files::{self, Durability};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, RwLock};
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;

use super::checkout::Checkout;
use super::git::{self, Git};
use super::{Repo, anchored};
use crate::error::{self, refuse};
use crate::process::Job;
use crate::process::sandbox::{Clearance, Sandbox};
use crate::project::Project;

/// Installing dependencies can take far longer than a benchmark.
pub const SETUP_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(3600);
const MOST_CHECKED_FILES: usize = 2000;
/// What a worktree's own git directory holds between experiments. Anything else is a half-done merge, a lock or the like.
const GIT_FILES: [&str; 8] = ["HEAD", "commondir", "gitdir", "config.worktree", "info", "refs", "reftable", "locked"];

/// What all worktrees of a project have in common.
pub struct Pool {
    pub repo: Repo,
    pub folder: PathBuf,
    /// Or why there is none.
    pub sandbox: Result<Sandbox, String>,
    share: Vec<String>,
    cache: Vec<String>,
    setup: Option<String>,
    /// What a job must find writable: editable files, and the folders above them.
    writable: RefCell<BTreeSet<PathBuf>>,
    logs: PathBuf,
    cancel: CancellationToken,
    /// Held for reading by whatever makes the machine busy, and for writing by a timing that needs it still.
    pub quiet: RwLock<()>,
    /// git fails when worktrees are added or removed at the same time.
    registry: Mutex<()>,
}

/// Written once a worktree is ready for use. Without it, the worktree is made again.
#[derive(Serialize, Deserialize)]
struct Ready {
    git_dir: PathBuf,
    git_file: String,
    setup: Option<String>,
    /// Patterns for what `setup` made, which outlives experiments like a cache.
    made_by_setup: Vec<String>,
}

pub struct Worktree {
    pool: Rc<Pool>,
    pub(super) checkout: Checkout,
    ready: Option<Ready>,
    commit: String,
    /// Whether it holds `commit` and nothing else, and no child has had it since.
    is_pristine: bool,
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
        let cache =
            dirs::cache_dir().context("cannot find a cache folder for worktrees. Set HOME or XDG_CACHE_HOME")?;
        Ok(cache.join("maze").join(format!("{name:.40}-{:016x}", xxh3_64(project.as_os_str().as_encoded_bytes()))))
    }

    pub async fn new(project: &Project, cancel: &CancellationToken) -> Result<Rc<Self>> {
        let (repo, settings) = (project.repo()?, &project.settings);
        if let Some(path) = settings.share.iter().find(|path| !project.folder.join(path).exists()) {
            refuse!("`share` names {path:?}, which does not exist. Create it, or remove it from `share`");
        }
        let folder = Self::location(repo)?;
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let folder = folder.canonicalize()?;
        Ok(Rc::new(Self {
            sandbox: Sandbox::for_project(project, &folder).await?,
            repo: repo.clone(),
            folder,
            share: settings.share.clone(),
            cache: settings.cache.clone(),
            setup: settings.setup.clone(),
            writable: RefCell::default(),
            logs: project.readable(),
            cancel: cancel.clone(),
            quiet: RwLock::new(()),
            registry: Mutex::new(()),
        }))
    }

    /// git does not see permissions, so a reset would leave what a job has made read-only.
    pub fn keep_writable(&self, editable: &BTreeSet<PathBuf>) {
        let paths = editable.iter().take(MOST_CHECKED_FILES).flat_map(|file| file.ancestors());
        self.writable.replace(paths.map(Into::into).collect());
    }

    /// Removes every worktree of the project, and returns how many there were.
    pub fn remove_all(repo: &Repo) -> Result<usize> {
        let folder = Self::location(repo)?;
        let folder = folder.canonicalize().unwrap_or(folder);
        remove(&folder)?;
        unregister(repo, &folder)
    }

    /// The files of `commit` and the shared links, with no setup and no git directory, to send elsewhere.
    pub async fn export(self: &Rc<Self>, commit: &str) -> Result<PathBuf> {
        let tree = self.worktree("export");
        fs::create_dir_all(tree.root())?;
        tree.checkout.reset(commit, &[]).await?;
        tree.link_shared().map(|()| tree.checkout.root)
    }

    /// Nothing is made on disk until the first [`Worktree::prepare`].
    pub fn worktree(self: &Rc<Self>, name: &str) -> Worktree {
        let root = self.folder.join(name);
        let ready = fs::read(root.with_extension("json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let (original, git_dir) = (self.repo.root.clone(), self.repo.git_dir.clone());
        let checkout = Checkout { original, git_dir, index: root.with_extension("index"), root };
        Worktree { pool: self.clone(), checkout, ready, commit: String::new(), is_pristine: false }
    }
}

impl Worktree {
    pub fn root(&self) -> &Path {
        &self.checkout.root
    }

    /// The project's folder in this worktree, where commands run.
    pub fn folder(&self) -> PathBuf {
        self.root().join(&self.pool.repo.prefix).components().collect()
    }

    /// Puts a job in the sandbox, if there is one, with this worktree as the only one that it can see.
    pub fn confine(&self, job: Job, clearance: Clearance) -> Job {
        let (Ok(sandbox), Some(ready)) = (&self.pool.sandbox, &self.ready) else { return job };
        job.enclosed_by(sandbox.prefix(&[self.root(), &ready.git_dir], &self.folder(), clearance))
    }

    /// Leaves a clean checkout of `commit`, whatever state the last child left.
    pub async fn prepare(&mut self, commit: &str) -> Result<()> {
        let was_at = std::mem::replace(&mut self.commit, commit.into());
        let has_files =
            std::mem::take(&mut self.is_pristine) && (was_at == commit || self.checkout.switch(commit).await.is_ok());
        match self.reuse(has_files).await {
            Err(error) if !error::is_fatal(&error) => self.create().await,
            outcome => outcome,
        }
    }

    /// Does the slow part of the next [`Self::prepare`] ahead of time. Without a sandbox, a worker could undo that.
    pub async fn tidy(&mut self) {
        if !self.is_pristine && !self.commit.is_empty() && self.pool.sandbox.is_ok() && self.check_in_place().is_ok() {
            self.is_pristine = self.checkout.reset(&self.commit, &self.lasting()).await.is_ok();
        }
    }

    /// The same straight after a snapshot, which has already looked at every tracked file.
    pub async fn rewind(&mut self) {
        self.is_pristine =
            self.checkout.clean(&self.lasting()).await.is_ok() && self.checkout.switch(&self.commit).await.is_ok();
    }

    /// Ignore patterns for what is kept between experiments. Shared links are not: a child may have replaced them.
    fn lasting(&self) -> Vec<String> {
        // Cache entries may be globs.
        let cached = self.pool.cache.iter().map(|path| self.pattern(path).replace("\\*", "*"));
        cached.chain(self.ready.iter().flat_map(|ready| ready.made_by_setup.clone())).collect()
    }

    /// Ignore patterns for the paths that are no part of any experiment.
    pub(super) fn spared(&self) -> Vec<String> {
        self.pool.share.iter().map(|path| self.pattern(path)).chain(self.lasting()).collect()
    }

    fn pattern(&self, in_project: &str) -> String {
        anchored(&self.pool.repo.prefix.join(in_project))
    }

    /// Fails when the folder has been removed, or swapped for a link to somewhere else.
    pub(super) fn check_in_place(&self) -> Result<()> {
        ensure!(fs::symlink_metadata(self.root()).is_ok_and(|folder| folder.is_dir()), "the worktree is gone");
        Ok(())
    }

    async fn reuse(&self, has_files: bool) -> Result<()> {
        self.check_in_place()?;
        let ready = self.ready.as_ref().filter(|ready| ready.setup == self.pool.setup).context("not set up")?;
        ensure!(fs::read_to_string(self.root().join(".git"))? == ready.git_file, "the link to the repository changed");
        let back_link = ready.git_dir.join(fs::read_to_string(ready.git_dir.join("gitdir"))?.trim_end());
        ensure!(back_link.canonicalize()? == self.root().join(".git"), "the repository was replaced");
        let is_locked = |path: &PathBuf| {
            self.root().join(path).symlink_metadata().is_ok_and(|found| found.permissions().mode() & 0o600 != 0o600)
        };
        ensure!(!self.pool.writable.borrow().iter().any(is_locked), "a job took permissions away");
        self.fill(&ready.git_dir, has_files).await
    }

    async fn fill(&self, git_dir: &Path, has_files: bool) -> Result<()> {
        for entry in
            fs::read_dir(git_dir)?.flatten().filter(|entry| !GIT_FILES.iter().any(|name| entry.file_name() == *name))
        {
            remove(&entry.path())?;
        }
        self.point_head(git_dir).await?;
        if !has_files {
            self.checkout.reset(&self.commit, &self.lasting()).await?;
        }
        fs::copy(&self.checkout.index, git_dir.join("index"))?;
        self.link_shared()
    }

    async fn point_head(&self, git_dir: &Path) -> Result<()> {
        let head = git_dir.join("HEAD");
        if self.pool.repo.common_dir.join("reftable").exists() {
            let arguments = ["--no-deref", "HEAD", &self.commit];
            return Git::new(self.root(), "update-ref").env("GIT_DIR", git_dir).args(arguments).bytes().await.map(drop);
        }
        // A detached HEAD is a file with the commit's id. It is made anew, since a child may have left a link there.
        remove(&head)?;
        Ok(fs::write(head, format!("{}\n", self.commit))?)
    }

    fn link_shared(&self) -> Result<()> {
        for path in &self.pool.share {
            let (link, target) =
                (self.folder().join(path), self.pool.repo.root.join(&self.pool.repo.prefix).join(path));
            link_into(&link, &target).with_context(|| format!("cannot link the shared path {path:?}"))?;
        }
        Ok(())
    }

    async fn create(&mut self) -> Result<()> {
        self.ready = None;
        let git_dir = self.register().await?;
        self.fill(&git_dir, false).await?;
        if !self.folder().is_dir() {
            refuse!("the project's folder holds no committed file. Commit the project, then run again");
        }
        let made_by_setup = self.run_setup().await?;
        let git_file = fs::read_to_string(self.root().join(".git"))?;
        let ready = Ready { git_dir, git_file, setup: self.pool.setup.clone(), made_by_setup };
        files::replace(&self.root().with_extension("json"), &serde_json::to_vec(&ready)?, Durability::Cached)?;
        self.ready = Some(ready);
        // Undoes anything that setup did to tracked files.
        if self.pool.setup.is_some() { self.reuse(false).await } else { Ok(()) }
    }

    /// Replaces whatever is there with an empty worktree, and returns its git directory.
    async fn register(&self) -> Result<PathBuf> {
        let _turn = self.pool.registry.lock().await;
        for leftover in [self.root().with_extension("json"), self.root().into(), self.checkout.index.clone()] {
            remove(&leftover)?;
        }
        unregister(&self.pool.repo, self.root())?;
        let add = self.pool.repo.git("worktree").args(["add", "-q", "-ff", "--detach", "--no-checkout"]);
        add.args([self.root()]).args([&self.commit]).bytes().await?;
        Ok(Git::new(self.root(), "rev-parse").args(["--absolute-git-dir"]).text().await?.into())
    }

    async fn run_setup(&self) -> Result<Vec<String>> {
        let Some(setup) = &self.pool.setup else { return Ok(Vec::new()) };
        let log = self.pool.logs.join(format!("setup-{}.log", self.root().file_name().unwrap_or_default().display()));
        let _noisy = self.pool.quiet.read().await;
        let outcome = Job::shell(setup, &self.folder(), log, SETUP_TIMEOUT).run(&self.pool.cancel).await?;
        if !outcome.succeeded() {
            bail!(
                "`setup` {}\nIt ran in a clean checkout. Fix the command, or commit what it needs",
                outcome.explain()
            );
        }
        let shared = self.pool.share.iter().map(|path| format!("--exclude={}", self.pattern(path)));
        let made = self.checkout.git("ls-files").args(["-o", "--directory", "-z"]).args(shared).bytes().await?;
        Ok(git::records(&made).map(|name| anchored(git::path(name))).collect())
    }
}

/// Makes git forget the worktrees at or below `place`, and returns how many there were. `git worktree prune` would also
/// forget the user's own worktrees on an unmounted disk.
fn unregister(repo: &Repo, place: &Path) -> Result<usize> {
    let is_ours = |entry: &PathBuf| {
        let unfinished = || entry.file_name() == place.file_name() && entry.join("locked").exists();
        let link = fs::read_to_string(entry.join("gitdir")).ok().filter(|link| !link.is_empty());
        link.map_or_else(unfinished, |link| Path::new(link.trim_end()).starts_with(place))
    };
    let registered = fs::read_dir(repo.common_dir.join("worktrees")).into_iter().flatten().flatten();
    registered.map(|entry| entry.path()).filter(is_ours).try_fold(0, |count, entry| remove(&entry).map(|()| count + 1))
}

/// Makes `link` lead to `target`. Where a folder is already there, as when it holds a tracked README, its missing
/// entries are linked one by one.
fn link_into(link: &Path, target: &Path) -> std::io::Result<()> {
    match files::if_present(fs::symlink_metadata(link))? {
        Some(existing) if existing.is_dir() && target.is_dir() => {
            return fs::read_dir(target)?
                .flatten()
                .try_for_each(|entry| link_into(&link.join(entry.file_name()), &entry.path()));
        }
        Some(_) => return Ok(()),
        None => link.parent().map_or(Ok(()), fs::create_dir_all)?,
    }
    std::os::unix::fs::symlink(target, link)
}

/// Removes a file or a folder, even one that a child made read-only. It never follows a link.
pub(super) fn remove(path: &Path) -> Result<()> {
    fn unlock(folder: &Path) {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .for_each(|entry| unlock(&entry.path()));
    }
    let removed = match files::if_present(fs::symlink_metadata(path))? {
        None => Ok(()),
        Some(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            unlock(path);
            fs::remove_dir_all(path)
        }),
        Some(_) => fs::remove_file(path),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}
