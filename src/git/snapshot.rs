//! Turns whatever a worker left in its worktree into a git tree.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use maze_core::guards::{TouchedFiles, link_escapes, split_at_limit};
use maze_core::model::ids::{CommitId, TreeId};
use maze_core::model::outputs::Outputs;
use maze_core::search::Change;

use super::checkout::Checkout;
use super::inspection::DIFF_OPTIONS;
use super::rules::ChangeRules;
use super::worktree::Worktree;
use super::{Repo, command};

const PATHS_AT_ONCE: usize = 200;
/// Bytecode is never source, and stale bytecode could stand in for a frozen module.
const NEVER_SOURCE: [&str; 2] = ["__pycache__/", "*.pyc"];

/// The files as they are, without the guards on their contents.
pub struct Snapshot {
    pub tree: TreeId,
    pub files: TouchedFiles,
}

impl Worktree {
    /// It goes by the files alone, so it makes no difference whether the worker committed, staged or did neither.
    pub async fn change(&self, rules: &ChangeRules, outputs: &Outputs, parent: &CommitId) -> Result<Change> {
        self.check_in_place()?;
        self.checkout.change(&self.pool.repo, &self.scope(rules, outputs), parent).await
    }

    /// The same while its worker is still at work.
    pub async fn change_so_far(&self, rules: &ChangeRules, outputs: &Outputs, parent: &CommitId) -> Result<Change> {
        self.with_spare_index()?.change(&self.pool.repo, &self.scope(rules, outputs), parent).await
    }

    /// What its worker has written so far, for a purpose other than judging it.
    pub async fn peek(&self, edit: &[String]) -> Result<Snapshot> {
        let rules = ChangeRules { edit: edit.into(), ..ChangeRules::default() };
        let checkout = self.with_spare_index()?;
        let files = checkout.stage_differences(&self.scope(&rules, &Outputs::default())).await?;
        Ok(Snapshot { tree: checkout.write_tree().await?, files })
    }

    /// Staging there leaves no trace, so a later look sees the whole change.
    fn with_spare_index(&self) -> Result<Checkout> {
        self.check_in_place()?;
        let copy = Checkout { index: self.checkout.index.with_extension("peek.index"), ..self.checkout.clone() };
        copy.copy_index_from(&self.checkout.index)?;
        Ok(copy)
    }

    fn scope<'a>(&self, rules: &'a ChangeRules, outputs: &'a Outputs) -> Scope<'a> {
        Scope { folder: self.folder(), rules, outputs, spared: self.spared(), skip: &|_, _| false }
    }

    /// The tracked files that differ, and the new ones that git does not ignore. They are relative to the project's folder.
    pub async fn changed_and_created(&self) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let list = async |arguments: &[&str]| {
            let listing = self.checkout.git_in(&self.folder(), "ls-files").args(["-z"]).args(arguments).bytes().await?;
            anyhow::Ok(command::records(&listing).map(|name| command::path(name).into()).collect())
        };
        Ok((list(&["--modified"]).await?, list(&["--others", "--exclude-standard"]).await?))
    }

    /// The tracked files that `pathspecs` match, relative to the project's folder.
    pub async fn editable_files(&self, pathspecs: &[String]) -> Result<Vec<PathBuf>> {
        let listing =
            self.checkout.git_in(&self.folder(), "ls-files").args(["-z", "--"]).args(pathspecs).bytes().await?;
        Ok(command::records(&listing).map(|name| command::path(name).into()).collect())
    }
}

/// Which files a snapshot is about.
pub(super) struct Scope<'a> {
    /// The project's folder, which `edit` is relative to.
    pub folder: PathBuf,
    pub rules: &'a ChangeRules,
    pub outputs: &'a Outputs,
    /// Ignore patterns for untracked paths that are no part of a change.
    pub spared: Vec<String>,
    /// A test for any others, which is told whether `edit` covers the path.
    pub skip: &'a dyn Fn(&Path, bool) -> bool,
}

impl Checkout {
    pub(super) async fn change(&self, repo: &Repo, scope: &Scope<'_>, parent: &CommitId) -> Result<Change> {
        let mut files = self.stage_differences(scope).await?;
        if !files.oversized.is_empty() {
            return Ok(Change { tree: self.write_tree().await?, files, ..Change::default() });
        }
        let diff = self.git("diff-index").args(["--cached"]).args(DIFF_OPTIONS).args([parent.as_str(), "--"]);
        let (tree, inspection) = tokio::join!(self.write_tree(), repo.inspect(scope.rules, parent, diff));
        let inspection = inspection?;
        files.fault = inspection.fault;
        Ok(Change { tree: tree?, files, patch: inspection.patch })
    }

    async fn write_tree(&self) -> Result<TreeId> {
        self.git("write-tree").text().await.map(TreeId::new)
    }

    /// Sorts the files that differ from the index, and stages those that are part of the change.
    async fn stage_differences(&self, scope: &Scope<'_>) -> Result<TouchedFiles> {
        let rules = scope.rules;
        let (all, editable) =
            tokio::join!(self.differences(&self.root, &[], scope), self.differences(&scope.folder, &rules.edit, scope));
        let mut all = all?;
        let editable = editable?;
        let mut files = TouchedFiles::default();
        all.retain(|difference| {
            let Difference { path, is_new } = difference;
            let is_editable = editable.contains(difference);
            let is_output = rules.is_output(scope.outputs, path, *is_new, is_editable);
            if is_output && !is_new {
                files.rewritten_outputs.push(path.clone());
            }
            !is_output && !(scope.skip)(path, is_editable)
        });
        if all.difference(&editable).any(|difference| !difference.is_new) {
            let untouched = self.as_committed(&all).await?;
            all.retain(|difference| !untouched.contains(&difference.path));
        }
        let mut sizes = Vec::new();
        for difference in &all {
            let Difference { path, is_new } = difference;
            let file = std::fs::symlink_metadata(self.root.join(path)).ok();
            let nested_repository = file.as_ref().is_some_and(|file| file.is_dir());
            if *is_new && (nested_repository || !editable.contains(difference)) {
                files.dropped.push(path.clone());
            } else {
                files.out_of_scope.extend((!editable.contains(difference)).then(|| path.clone()));
                files.bookkeeping.extend(rules.is_bookkeeping(path).then(|| path.clone()));
                let escapes = std::fs::read_link(self.root.join(path)).is_ok_and(|target| link_escapes(path, &target));
                files.escaping_links.extend(escapes.then(|| path.clone()));
                sizes.push((path.clone(), file.map_or(0, |file| file.len())));
            }
        }
        (files.changed, files.oversized) = split_at_limit(sizes);
        let in_submodules = self.changed_in_submodules().await?;
        files.out_of_scope.extend(in_submodules.into_iter().filter(|path| !(scope.skip)(path, false)));
        self.stage(&files.changed).await?;
        Ok(files)
    }

    async fn differences(
        &self,
        folder: &Path,
        pathspecs: &[String],
        scope: &Scope<'_>,
    ) -> Result<BTreeSet<Difference>> {
        let ignored = scope
            .spared
            .iter()
            .cloned()
            .chain(NEVER_SOURCE.map(Into::into))
            .map(|pattern| format!("--exclude={pattern}"));
        let list = self.git_in(folder, "ls-files").args(["-motz", "--full-name", "--exclude-standard"]);
        let listing = list.args(ignored).args(["--"]).args(pathspecs).bytes().await?;
        let difference =
            |line: &[u8]| Some(Difference { path: command::path(line.get(2..)?).into(), is_new: line[0] == b'?' });
        Ok(command::records(&listing).filter_map(difference).collect())
    }

    /// The files among `differences` that hold exactly what was committed. git calls a file modified when its attributes
    /// would now store it otherwise, as with CRLF lines from before an `eol` rule, or a large file from before LFS.
    async fn as_committed(&self, differences: &BTreeSet<Difference>) -> Result<BTreeSet<PathBuf>> {
        let index = self.git("ls-files").args(["--stage", "-z"]).bytes().await?;
        let suspect = |entry: &[u8]| {
            let (head, name) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
            let (head, path) = (command::trimmed(head), command::path(&name[1..]).to_owned());
            let difference = differences.get(&Difference { path, is_new: false })?;
            let file = self.root.join(&difference.path).symlink_metadata().ok().filter(|file| file.is_file())?;
            let mode = if file.mode() & 0o100 == 0 { "100644 " } else { "100755 " };
            Some((&difference.path, head.strip_prefix(mode)?.split(' ').next()?.to_owned()))
        };
        let (suspects, mut untouched) = (Vec::from_iter(command::records(&index).filter_map(suspect)), BTreeSet::new());
        for some in suspects.chunks(PATHS_AT_ONCE) {
            let hash = self.git("hash-object").args(["--no-filters", "--"]).args(some.iter().map(|(path, _)| path));
            let found = hash.text().await?;
            let same = some.iter().zip(found.lines()).filter(|((_, committed), now)| committed == now);
            untouched.extend(same.map(|(&(path, _), _)| path.clone()));
        }
        Ok(untouched)
    }

    async fn changed_in_submodules(&self) -> Result<Vec<PathBuf>> {
        let mut changed = Vec::new();
        for (submodule, _) in self.submodules().await? {
            let (names, place) =
                (submodule.git("ls-files").args(["-mz"]).bytes().await?, submodule.root.strip_prefix(&self.root)?);
            changed.extend(command::records(&names).map(|name| place.join(command::path(name))));
        }
        Ok(changed)
    }

    async fn stage(&self, paths: &[PathBuf]) -> Result<()> {
        let listed: BTreeSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        // When a folder became a file or a link, adding that replaces what was below it.
        let replaced = |above: &Path| {
            listed.contains(above) && !self.root.join(above).symlink_metadata().is_ok_and(|f| f.is_dir())
        };
        let outermost = listed.iter().filter(|path| !path.ancestors().skip(1).any(replaced));
        let input: Vec<u8> = outermost.flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"].concat()).collect();
        if !input.is_empty() {
            self.git("update-index")
                .args(["--add", "--remove", "--replace", "-z", "--stdin"])
                .input(input)
                .bytes()
                .await?;
        }
        Ok(())
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Difference {
    path: PathBuf,
    is_new: bool,
}
