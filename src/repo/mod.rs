//! The user's repository. Nothing here touches their HEAD, index, stash or files.

mod checkout;
mod git;
mod snapshot;
mod worktree;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maze_core::experiment::Id;
use maze_core::files::{self, Durability};

pub use git::{Git, REPOSITORY_VARIABLES};
pub use snapshot::Snapshot;
pub use worktree::{Pool, Worktree};

#[derive(Clone, Debug)]
pub struct Repo {
    /// The top of the user's checkout.
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Differs from `git_dir` when the checkout is a linked worktree.
    pub common_dir: PathBuf,
    /// The project's folder, relative to `root`.
    pub prefix: PathBuf,
}

/// A checkout that git knows of, and the branch that it is on.
pub struct Registration {
    pub path: PathBuf,
    pub branch: Option<String>,
}

pub fn branch_name(run: &str) -> String {
    format!("maze/{run}")
}

fn branch_ref(run: &str) -> String {
    format!("refs/heads/{}", branch_name(run))
}

impl Repo {
    /// The repository that holds `folder`. It fails with git's own reason when there is none.
    pub async fn containing(folder: &Path) -> Result<Self> {
        let arguments = ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let output = Git::new(folder, "rev-parse").args(arguments).bytes().await?;
        let mut paths = output.split(|&byte| byte == b'\n').map(|line| git::path(line).to_owned());
        let mut next = || paths.next().filter(|path| path.is_absolute()).context("maze needs git 2.39 or later");
        let (root, git_dir, common_dir) = (next()?, next()?, next()?);
        let prefix = folder.strip_prefix(&root).unwrap_or(Path::new("")).to_owned();
        Ok(Self { root, git_dir, common_dir, prefix })
    }

    /// Runs in the project's folder, so pathspecs are relative to it.
    fn git(&self, verb: &str) -> Git {
        Git::new(&self.root.join(&self.prefix), verb)
    }

    pub async fn resolve(&self, revision: &str) -> Result<Option<String>> {
        let arguments = ["-q", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")];
        Ok(self.git("rev-parse").args(arguments).unless_no().await?.map(|id| git::trimmed(&id)))
    }

    pub async fn branch_tip(&self, run: &str) -> Result<Option<String>> {
        self.resolve(&branch_ref(run)).await
    }

    /// Moves the run's branch, provided that it is still at `from`.
    pub async fn move_branch(&self, run: &str, from: Option<&str>, to: &str) -> Result<()> {
        self.git("update-ref").args([&branch_ref(run), to, from.unwrap_or("")]).bytes().await.map(drop)
    }

    /// Keeps a commit from `git gc`. `label` tells apart several commits of one experiment.
    pub async fn pin(&self, run: &str, id: Id, label: &str, commit: &str) -> Result<()> {
        self.git("update-ref").args([&format!("refs/maze/{run}/{id}{label}"), commit]).bytes().await.map(drop)
    }

    /// Removes the locks that a power cut can leave on refs which only maze writes.
    pub fn clear_stale_locks(&self, run: &str) {
        let pins = std::fs::read_dir(self.common_dir.join("refs/maze").join(run)).into_iter().flatten().flatten();
        let locks = pins.map(|pin| pin.path()).filter(|path| path.extension().is_some_and(|end| end == "lock"));
        for lock in locks.chain([self.common_dir.join(branch_ref(run) + ".lock")]) {
            let _ = std::fs::remove_file(lock);
        }
    }

    /// Makes a commit of `tree`, which may be written `COMMIT^{tree}`.
    pub async fn commit(&self, tree: &str, parent: &str, message: &str) -> Result<String> {
        self.git("commit-tree").args([tree, "-p", parent]).input(message).text().await
    }

    /// The tree that results from applying what `commit` changed to `onto`, or `None` on a conflict.
    pub async fn cherry_pick(&self, commit: &str, onto: &str) -> Result<Option<String>> {
        // git 2.39 cannot be told the merge base, so `onto` is restated as a sibling of the commit.
        let sibling = self.commit(&format!("{onto}^{{tree}}"), &format!("{commit}^"), "merge base").await?;
        let merged =
            self.git("merge-tree").args(["--write-tree", "--no-messages", &sibling, commit]).unless_no().await?;
        Ok(merged.map(|tree| git::trimmed(&tree)))
    }

    pub async fn tree_of(&self, commit: &str) -> Result<String> {
        self.git("rev-parse").args([format!("{commit}^{{tree}}")]).text().await
    }

    /// What `commit` changed, as a patch.
    pub async fn patch(&self, commit: &str) -> Result<String> {
        self.git("diff-tree")
            .args(["-p", "-M", "--no-commit-id", "--no-ext-diff", "--end-of-options", commit])
            .text()
            .await
    }

    /// The files of `commit` that match `pathspecs`, relative to the project's folder.
    pub async fn files(&self, commit: &str, pathspecs: &[String]) -> Result<Vec<PathBuf>> {
        let empty = self.git("hash-object").args(["-t", "tree", "/dev/null"]).text().await?;
        let arguments = ["-r", "-z", "--name-only", &empty, commit, "--"];
        let names = self.git("diff-tree").args(arguments).args(pathspecs).bytes().await?;
        Ok(git::records(&names).map(|name| self.relative_to_project(git::path(name))).collect())
    }

    fn relative_to_project(&self, from_root: &Path) -> PathBuf {
        let shared = self.prefix.ancestors().find(|folder| from_root.starts_with(folder)).unwrap_or(Path::new(""));
        let climb: PathBuf =
            std::iter::repeat_n("..", self.prefix.components().count() - shared.components().count()).collect();
        climb.join(from_root.strip_prefix(shared).unwrap_or(from_root))
    }

    /// The path and text of each file in `commit` that matches `pathspecs` and holds `needle`.
    pub async fn files_holding(
        &self,
        needle: &str,
        commit: &str,
        pathspecs: &[String],
    ) -> Result<Vec<(String, String)>> {
        let arguments = ["-lIzF", "--no-full-name", "--no-color", "-e", needle, commit, "--"];
        let found = self.git("grep").args(arguments).args(pathspecs).unless_no().await?.unwrap_or_default();
        let mut files = Vec::new();
        for name in git::records(&found).filter_map(|name| str::from_utf8(name.get(commit.len() + 1..)?).ok()) {
            let content = self.git("cat-file").args(["blob", &format!("{commit}:./{name}")]).bytes().await?;
            files.extend(String::from_utf8(content).ok().map(|text| (name.to_owned(), text)));
        }
        Ok(files)
    }

    /// Tracked files whose content in the user's checkout differs from HEAD, relative to its top.
    pub async fn uncommitted(&self) -> Result<Vec<PathBuf>> {
        let status = self.git("status").args(["--porcelain", "-z", "-uno", "--no-renames"]).bytes().await?;
        Ok(git::records(&status).filter_map(|line| line.get(3..)).map(|name| git::path(name).to_owned()).collect())
    }

    pub async fn checkouts(&self) -> Result<Vec<Registration>> {
        let listing = self.git("worktree").args(["list", "--porcelain", "-z"]).bytes().await?;
        let mut checkouts: Vec<Registration> = Vec::new();
        for line in git::records(&listing) {
            if let Some(path) = line.strip_prefix(b"worktree ") {
                checkouts.push(Registration { path: git::path(path).into(), branch: None });
            } else if let (Some(branch), Some(last)) = (line.strip_prefix(b"branch refs/heads/"), checkouts.last_mut())
            {
                last.branch = Some(git::trimmed(branch));
            }
        }
        Ok(checkouts)
    }

    /// Where the run's branch is checked out, if anywhere.
    pub async fn checkout_of(&self, run: &str) -> Result<Option<PathBuf>> {
        let branch = Some(branch_name(run));
        Ok(self.checkouts().await?.into_iter().find(|checkout| checkout.branch == branch).map(|checkout| checkout.path))
    }

    /// Lists generated files, given relative to the project's folder, in `.git/info/exclude`.
    pub fn exclude(&self, names: &[&str]) -> Result<()> {
        let path = self.common_dir.join("info/exclude");
        let mut content = files::if_present(std::fs::read(&path))?.unwrap_or_default();
        let listed = String::from_utf8_lossy(&content).into_owned();
        let patterns = names.iter().map(|name| anchored(&self.prefix.join(name)));
        let missing: String =
            patterns.filter(|pattern| !listed.lines().any(|line| line == pattern)).map(|line| line + "\n").collect();
        if missing.is_empty() {
            return Ok(());
        }
        content.extend(format!("\n# Generated by maze\n{missing}").bytes());
        std::fs::create_dir_all(self.common_dir.join("info"))?;
        files::replace(&path, &content, Durability::Cached).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// An ignore pattern that matches exactly one path.
fn anchored(path: &Path) -> String {
    let escape = |c: char| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]);
    std::iter::once('/').chain(path.to_string_lossy().chars().flat_map(escape)).collect()
}
