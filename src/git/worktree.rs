//! One reusable git worktree.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use maze_core::files::{self, Durability};
use maze_core::model::ids::CommitId;
use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use super::command::{self, Git};
use super::pool::{Pool, unregister};
use super::{WORKTREE_REGISTRY, anchored};
use crate::disk::{self, remove};
use crate::error::{self, refuse};
use crate::mutex::locked;
use crate::process::Job;
use crate::process::sandbox::Access;

/// Installing dependencies can take far longer than a benchmark.
pub const SETUP_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(3600);
/// A shared file up to this size is copied into each worktree, and anything else is linked.
const LARGEST_COPIED_BYTES: u64 = 1 << 20;
/// What a worktree's own git directory holds between experiments. Anything else is a half-done merge, a lock or the like.
const GIT_FILES: [&str; 8] = ["HEAD", "commondir", "gitdir", "config.worktree", "info", "refs", "reftable", "locked"];

/// Written once a worktree is ready for use. Without it, the worktree is made again.
#[derive(Serialize, Deserialize)]
struct Ready {
    git_dir: PathBuf,
    git_file: String,
    /// The command, and the commit that it ran on.
    setup: Option<(String, CommitId)>,
    /// Patterns for what `setup` made, which outlives experiments like a cache.
    made_by_setup: Vec<String>,
    /// The folders among that, from the top of the worktree.
    folders_of_setup: Vec<PathBuf>,
}

pub struct Worktree {
    pub(super) pool: Arc<Pool>,
    pub(super) checkout: Checkout,
    ready: Option<Ready>,
    /// Empty until the first [`Self::prepare`].
    commit: CommitId,
    /// Whether it holds `commit` and nothing else, and no child has had it since.
    is_pristine: bool,
    /// Whether it was made, and set up, for `commit` alone.
    is_one_off: bool,
    /// Whether the benchmark has run in it since it was made.
    pub is_warm: bool,
}

impl Worktree {
    pub(super) fn new(pool: &Arc<Pool>, name: &str) -> Self {
        let root = pool.folder.join(name);
        let ready = fs::read(root.with_extension("json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let (original, git_dir) = (pool.repo.root.clone(), pool.repo.git_dir.clone());
        let checkout = Checkout { original, git_dir, index: root.with_extension("index"), root };
        Self {
            pool: pool.clone(),
            checkout,
            ready,
            commit: CommitId::default(),
            is_pristine: false,
            is_one_off: false,
            is_warm: false,
        }
    }

    pub fn root(&self) -> &Path {
        &self.checkout.root
    }

    /// The project's folder in this worktree, where commands run.
    pub fn folder(&self) -> PathBuf {
        self.root().join(&self.pool.repo.prefix).components().collect()
    }

    /// Keeps a job to this worktree. In the sandbox, if there is one, it is the only one that the job can see.
    pub fn confine(&self, job: Job) -> Job {
        self.without_detours(job).in_sandbox(self.pool.sandbox.as_ref().ok()).allow(self.root(), Access::Writable)
    }

    /// The same, but git works as usual for the job. Its commits vanish with it, since maze goes by the files.
    pub fn confine_worker(&self, job: Job) -> Job {
        self.confine(job).allow(&self.pool.repo.common_dir, Access::Throwaway)
    }

    /// The same as [`Self::confine`], and what the job writes in the folders that `setup` made reaches no later one.
    pub fn confine_measurement(&self, job: Job) -> Job {
        let can_throw_away = self.pool.sandbox.as_ref().is_ok_and(|sandbox| sandbox.can_throw_away(self.root()));
        let folders = self.ready.iter().flat_map(|ready| &ready.folders_of_setup).map(|name| self.root().join(name));
        let holds_cache = |folder: &PathBuf| self.pool.cache.iter().any(|cache| self.folder().join(cache) == *folder);
        let throwaways = folders.filter(|folder| can_throw_away && !folder.is_symlink() && !holds_cache(folder));
        let job = throwaways.fold(self.confine(job), |job, folder| job.allow(&folder, Access::Throwaway));
        let caches = self.pool.cache.iter().map(|cache| self.folder().join(cache));
        // A job may have left a link there, which must not make its target writable.
        let is_real = |cache: &PathBuf| cache.canonicalize().is_ok_and(|real| real == *cache);
        caches.filter(is_real).fold(job, |job, cache| job.allow(&cache, Access::Writable))
    }

    fn without_detours(&self, job: Job) -> Job {
        let variables = self.pool.detours.variables(self.root(), &self.folder());
        variables.into_iter().fold(job, |job, (name, value)| job.env(name, value))
    }

    /// Leaves a clean checkout of `commit`, whatever state the last child left.
    pub async fn prepare(&mut self, commit: &CommitId) -> Result<()> {
        let was_at = std::mem::replace(&mut self.commit, commit.clone());
        let has_files =
            std::mem::take(&mut self.is_pristine) && (was_at == *commit || self.checkout.switch(commit).await.is_ok());
        match self.reuse(has_files).await {
            Err(error) if !error::is_fatal(&error) => self.create().await,
            outcome => outcome,
        }
    }

    /// The same, with nothing in its caches that any other commit has had a hand in. `setup` runs again: on `commit` if
    /// it `sets_up_on_it`, and otherwise on the user's.
    pub async fn prepare_from_scratch(&mut self, commit: &CommitId, sets_up_on_it: bool) -> Result<()> {
        if !self.holds(commit) {
            self.ready = None;
        }
        self.is_one_off = sets_up_on_it;
        self.prepare(commit).await
    }

    /// Removes it with all its caches. The next [`Self::prepare`] makes it again.
    pub fn discard(&mut self) -> Result<()> {
        (self.ready, self.is_pristine) = (None, false);
        remove(self.root())
    }

    pub fn holds(&self, commit: &CommitId) -> bool {
        self.commit == *commit
    }

    /// Does the slow part of the next [`Self::prepare`] ahead of time. Without a sandbox, a worker could undo that.
    pub async fn tidy(&mut self) {
        if !self.is_pristine
            && !self.commit.as_str().is_empty()
            && self.pool.sandbox.is_ok()
            && self.check_in_place().is_ok()
        {
            self.is_pristine = self.checkout.reset(&self.commit, &self.lasting()).await.is_ok();
        }
    }

    /// Moves a tidy worktree to the commit that the next [`Self::prepare`] is likely to ask for.
    pub async fn switch_if_pristine(&mut self, commit: &CommitId) {
        if std::mem::take(&mut self.is_pristine) {
            self.commit = commit.clone();
            self.is_pristine = self.checkout.switch(commit).await.is_ok();
        }
    }

    /// Tidies straight after a snapshot, which has already looked at every tracked file.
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

    /// The `setup` command, if there is one, and the commit to run it on.
    fn setup(&self) -> Option<(String, CommitId)> {
        let base = locked(&self.pool.base).clone().filter(|_| !self.is_one_off);
        Some((self.pool.setup.clone()?, base.unwrap_or_else(|| self.commit.clone())))
    }

    async fn reuse(&self, has_files: bool) -> Result<()> {
        self.check_in_place()?;
        let ready = self.ready.as_ref().filter(|ready| ready.setup == self.setup()).context("not set up")?;
        ensure!(fs::read_to_string(self.root().join(".git"))? == ready.git_file, "the link to the repository changed");
        let back_link = ready.git_dir.join(fs::read_to_string(ready.git_dir.join("gitdir"))?.trim_end());
        ensure!(back_link.canonicalize()? == self.root().join(".git"), "the repository was replaced");
        let is_read_only = |path: &PathBuf| {
            self.root().join(path).symlink_metadata().is_ok_and(|found| found.permissions().mode() & 0o600 != 0o600)
        };
        ensure!(!locked(&self.pool.writable).iter().any(is_read_only), "a job took permissions away");
        self.fill(&ready.git_dir, &self.commit, has_files).await
    }

    async fn fill(&self, git_dir: &Path, commit: &CommitId, has_files: bool) -> Result<()> {
        for entry in
            fs::read_dir(git_dir)?.flatten().filter(|entry| !GIT_FILES.iter().any(|name| entry.file_name() == *name))
        {
            remove(&entry.path())?;
        }
        self.point_head(git_dir, commit).await?;
        if !has_files {
            self.checkout.reset(commit, &self.lasting()).await?;
        }
        fs::copy(&self.checkout.index, git_dir.join("index"))?;
        self.link_shared()
    }

    async fn point_head(&self, git_dir: &Path, commit: &CommitId) -> Result<()> {
        let head = git_dir.join("HEAD");
        if self.pool.repo.common_dir.join("reftable").exists() {
            let arguments = ["--no-deref", "HEAD", commit.as_str()];
            return Git::new(self.root(), "update-ref").env("GIT_DIR", git_dir).args(arguments).bytes().await.map(drop);
        }
        // A detached HEAD is a file with the commit's id. It is made anew, since a child may have left a link there.
        remove(&head)?;
        Ok(fs::write(head, format!("{commit}\n"))?)
    }

    pub(super) fn link_shared(&self) -> Result<()> {
        for path in &self.pool.share {
            let (link, target) =
                (self.folder().join(path), self.pool.repo.root.join(&self.pool.repo.prefix).join(path));
            // Python and Node follow a script's link, and would import from the user's checkout.
            let is_small_file =
                target.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_COPIED_BYTES);
            let linked = if is_small_file && link.symlink_metadata().is_err() {
                disk::create_parent(&link).and_then(|()| fs::copy(&target, &link)).map(drop)
            } else {
                self.pool.detours.link(self.root(), &link, &target)
            };
            linked.with_context(|| format!("cannot link the shared path {path:?}"))?;
        }
        Ok(())
    }

    async fn create(&mut self) -> Result<()> {
        (self.ready, self.is_warm) = (None, false);
        let git_dir = self.register().await?;
        let setup = self.setup();
        self.fill(&git_dir, setup.as_ref().map_or(&self.commit, |(_, commit)| commit), false).await?;
        if !self.folder().is_dir() {
            refuse!("the project's folder holds no committed file. Commit the project, then run again");
        }
        let made = self.run_setup().await?;
        let made_by_setup = made.iter().map(|path| anchored(path)).collect();
        let folders_of_setup = made.into_iter().filter(|path| self.root().join(path).is_dir()).collect();
        let git_file = fs::read_to_string(self.root().join(".git"))?;
        let ready = Ready { git_dir, git_file, setup, made_by_setup, folders_of_setup };
        files::replace(&self.root().with_extension("json"), &serde_json::to_vec(&ready)?, Durability::Cached)?;
        self.ready = Some(ready);
        // Undoes anything that setup did to tracked files, and moves on from the commit that it ran on.
        if self.pool.setup.is_some() { self.reuse(false).await } else { Ok(()) }
    }

    /// Replaces whatever is there with an empty worktree, and returns its git directory.
    async fn register(&self) -> Result<PathBuf> {
        let _turn = WORKTREE_REGISTRY.lock().await;
        for leftover in [self.root().with_extension("json"), self.root().into(), self.checkout.index.clone()] {
            remove(&leftover)?;
        }
        unregister(&self.pool.repo, self.root())?;
        let add = self.pool.repo.git("worktree").args(["add", "-q", "-ff", "--detach", "--no-checkout"]);
        add.args([self.root()]).args([self.commit.as_str()]).bytes().await?;
        Ok(Git::new(self.root(), "rev-parse").args(["--absolute-git-dir"]).text().await?.into())
    }

    /// Returns the files and folders that it made.
    async fn run_setup(&self) -> Result<Vec<PathBuf>> {
        let Some(setup) = &self.pool.setup else { return Ok(Vec::new()) };
        let log = self.pool.logs.join(format!("setup-{}.log", self.root().file_name().unwrap_or_default().display()));
        let _noisy = self.pool.quiet.read().await;
        let job = Job::shell(setup, &self.folder(), log, SETUP_TIMEOUT);
        // Only a one-off runs it on files that a worker wrote.
        let job =
            if self.is_one_off || self.pool.is_setup_unseen { self.confine(job) } else { self.without_detours(job) };
        let outcome = job.run(&self.pool.cancel).await?;
        if !outcome.succeeded() {
            bail!(
                "`setup` {}\nIt ran in a clean checkout. Fix the command, or commit what it needs",
                outcome.explain()
            );
        }
        let shared = self.pool.share.iter().map(|path| format!("--exclude={}", self.pattern(path)));
        let made = self.checkout.git("ls-files").args(["-o", "--directory", "-z"]).args(shared).bytes().await?;
        Ok(command::records(&made).map(|name| command::path(name).into()).collect())
    }
}
