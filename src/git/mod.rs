//! The user's repository. Nothing here touches their HEAD, index, stash or files.

mod checkout;
mod command;
mod contents;
mod detours;
mod flushing;
mod inspection;
mod merging;
mod patches;
mod pool;
mod refs;
mod replay;
mod rules;
mod series;
mod snapshot;
mod trees;
mod working_tree;
mod worktree;
mod written;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maze_core::files::{self, Durability};

use maze_core::model::experiment::branch_name;
use maze_core::model::ids::{CommitId, TreeId};

pub use command::Git;
pub use detours::Detours;
pub use pool::Pool;
pub use rules::ChangeRules;
pub use series::{FileChange, LoggedCommit};
pub use working_tree::WorkingTree;
pub use worktree::{SETUP_TIMEOUT, Worktree};

use crate::error::BadInput;

/// Held while git adds, removes or lists worktrees: it fails if it meets one that is half made.
static WORKTREE_REGISTRY: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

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

impl Repo {
    /// The repository that holds `folder`. It fails with git's own reason when there is none.
    pub async fn containing(folder: &Path) -> Result<Self> {
        let arguments = ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let output = Git::new(folder, "rev-parse").args(arguments).bytes().await?;
        let mut paths = output.split(|&byte| byte == b'\n').map(|line| command::path(line).to_owned());
        let mut next = || paths.next().filter(|path| path.is_absolute()).context("maze needs git 2.39 or later");
        let (root, git_dir, common_dir) = (next()?, next()?, next()?);
        let prefix = folder.strip_prefix(&root).unwrap_or(Path::new("")).to_owned();
        Ok(Self { root, git_dir, common_dir, prefix })
    }

    /// Runs in the project's folder, so pathspecs are relative to it.
    fn git(&self, verb: &str) -> Git {
        Git::new(&self.root.join(&self.prefix), verb)
    }

    pub async fn resolve(&self, revision: &str) -> Result<Option<CommitId>> {
        let arguments = ["-q", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")];
        Ok(self.git("rev-parse").args(arguments).unless_no().await?.map(|id| CommitId::new(command::trimmed(&id))))
    }

    pub async fn head(&self) -> Result<CommitId> {
        let advice = "the repository has no commit yet, and a run starts from HEAD. Commit the project: git add -A && git commit -m Start";
        self.resolve("HEAD").await?.context(BadInput(advice.into()))
    }

    pub async fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        let found = self.git("merge-base").args([one.as_str(), other.as_str()]).unless_no().await?;
        Ok(found.map(|base| CommitId::new(command::trimmed(&base))))
    }

    pub async fn commit(&self, tree: &TreeId, parent: &CommitId, message: &str) -> Result<CommitId> {
        self.commit_tree(tree.as_str(), parent.as_str(), message).await
    }

    /// Makes a commit that holds the same files as `original`, with another parent and message.
    pub async fn commit_files_of(&self, original: &CommitId, parent: &CommitId, message: &str) -> Result<CommitId> {
        self.commit_tree(&format!("{original}^{{tree}}"), parent.as_str(), message).await
    }

    /// It takes revisions, which spares a git process for each one that would have to be resolved.
    async fn commit_tree(&self, tree: &str, parent: &str, message: &str) -> Result<CommitId> {
        self.git("commit-tree").args([tree, "-p", parent]).input(message).text().await.map(CommitId::new)
    }

    /// The tree that results from applying what `commit` changed to `onto`, or `None` on a conflict.
    pub async fn cherry_pick(&self, commit: &CommitId, onto: &CommitId) -> Result<Option<TreeId>> {
        // git 2.39 cannot be told the merge base, so `onto` is restated as a sibling of the commit.
        let sibling = self.commit_tree(&format!("{onto}^{{tree}}"), &format!("{commit}^"), "merge base").await?;
        self.merge_commits(&sibling, commit).await
    }

    /// `None` on a conflict.
    async fn merge_commits(&self, ours: &CommitId, theirs: &CommitId) -> Result<Option<TreeId>> {
        let merge = self.git("merge-tree").args(["--write-tree", "--no-messages", ours.as_str(), theirs.as_str()]);
        Ok(merge.unless_no().await?.map(|tree| TreeId::new(command::trimmed(&tree))))
    }

    /// Whether `commit` already holds all that `change` did.
    pub async fn has_change(&self, commit: &CommitId, change: &CommitId) -> Result<bool> {
        Ok(self.cherry_pick(change, commit).await? == Some(self.tree_of(commit).await?))
    }

    pub async fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.git("rev-parse").args([format!("{commit}^{{tree}}")]).text().await.map(TreeId::new)
    }

    pub async fn parent_of(&self, commit: &CommitId) -> Result<Option<CommitId>> {
        self.resolve(&format!("{commit}^")).await
    }

    pub async fn message(&self, commit: &CommitId) -> Result<String> {
        self.git("rev-list")
            .args(["-1", "--no-commit-header", "--format=%B", commit.as_str()])
            .text()
            .await
            .map(|message| message + "\n")
    }

    /// The commits that lead to `tip` and to none of `known`, oldest first.
    pub async fn commits_between(&self, known: &[&CommitId], tip: &CommitId) -> Result<Vec<CommitId>> {
        let listed = self
            .git("rev-list")
            .args(["--reverse", "--topo-order", "--no-merges", tip.as_str(), "--not"])
            .args(known.iter().map(|commit| commit.as_str()))
            .text()
            .await?;
        Ok(listed.lines().map(CommitId::new).collect())
    }

    /// The commits of `source` whose changes `tip` does not have, even as rebased copies. Oldest first.
    pub async fn commits_lacking(&self, tip: &CommitId, source: &CommitId) -> Result<Vec<CommitId>> {
        let options = ["--reverse", "--no-merges", "--cherry-pick", "--right-only", &format!("{tip}...{source}")];
        Ok(self.git("rev-list").args(options).text().await?.lines().map(CommitId::new).collect())
    }

    /// The files of `commit` that match `pathspecs`, from the top of the repository.
    pub async fn files_in(&self, commit: &CommitId, pathspecs: &[String]) -> Result<BTreeSet<PathBuf>> {
        self.changed_between(None, commit, pathspecs).await
    }

    /// The files matching `pathspecs` that differ between two commits, from the top of the repository.
    /// Without `from`, all that `to` holds.
    pub async fn changed_between(
        &self,
        from: Option<&CommitId>,
        to: &CommitId,
        pathspecs: &[String],
    ) -> Result<BTreeSet<PathBuf>> {
        let from = match from {
            Some(commit) => commit.to_string(),
            // The id of the empty tree depends on the repository's hash function.
            None => self.git("hash-object").args(["-t", "tree", "/dev/null"]).text().await?,
        };
        let everything = pathspecs.is_empty().then_some(":/");
        let diff = self
            .git("diff-tree")
            .args(["-r", "-z", "--name-only", &from, to.as_str(), "--"])
            .args(pathspecs)
            .args(everything);
        Ok(command::records(&diff.bytes().await?).map(|name| command::path(name).into()).collect())
    }

    /// The files that a commit changed, from the top of the repository.
    pub async fn changed_by(&self, commit: &CommitId) -> Result<BTreeSet<PathBuf>> {
        self.changed_between(self.parent_of(commit).await?.as_ref(), commit, &[]).await
    }

    /// Whether any commit ever held something at `path`.
    pub async fn ever_held(&self, path: &Path) -> Result<bool> {
        let search = self.git("rev-list").env("GIT_LITERAL_PATHSPECS", "1").args(["-1", "--all", "--"]).args([path]);
        Ok(path.starts_with(&self.root) && !search.text().await?.is_empty())
    }

    /// The tracked files that match `pathspecs`, relative to the project's folder.
    pub async fn tracked(&self, pathspecs: &[String]) -> Result<Vec<PathBuf>> {
        let listed = self.git("ls-files").args(["-z", "--"]).args(pathspecs).bytes().await?;
        Ok(command::records(&listed).map(|name| command::path(name).into()).collect())
    }

    /// Tracked files whose content in the user's checkout differs from HEAD, relative to its top.
    pub async fn uncommitted(&self) -> Result<Vec<PathBuf>> {
        let status = self.git("status").args(["--porcelain", "-z", "-uno", "--no-renames"]).bytes().await?;
        Ok(command::records(&status)
            .filter_map(|line| line.get(3..))
            .map(|name| command::path(name).to_owned())
            .collect())
    }

    pub async fn checkouts(&self) -> Result<Vec<Registration>> {
        let _turn = WORKTREE_REGISTRY.lock().await;
        let listing = self.git("worktree").args(["list", "--porcelain", "-z"]).bytes().await?;
        let mut checkouts: Vec<Registration> = Vec::new();
        for line in command::records(&listing) {
            if let Some(path) = line.strip_prefix(b"worktree ") {
                checkouts.push(Registration { path: command::path(path).into(), branch: None });
            } else if let (Some(branch), Some(last)) = (line.strip_prefix(b"branch refs/heads/"), checkouts.last_mut())
            {
                last.branch = Some(command::trimmed(branch));
            }
        }
        Ok(checkouts)
    }

    /// Whether the linked worktree that git knows by this name is still there, by the rule of `git worktree prune`.
    pub fn has_linked_worktree(&self, name: &OsStr) -> bool {
        let git_dir = self.common_dir.join("worktrees").join(name);
        let link = std::fs::read(git_dir.join("gitdir"));
        let is_in_place = link.is_ok_and(|link| git_dir.join(command::path(link.trim_ascii_end())).exists());
        is_in_place || git_dir == self.git_dir || git_dir.join("locked").exists()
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
