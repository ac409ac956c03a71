//! Turns whatever a worker left in its worktree into a git tree.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use maze_core::guards::{Patch, TouchedFiles, link_escapes};
use maze_core::model::ids::{CommitId, TreeId};
use maze_core::search::Change;

use super::checkout::Checkout;
use super::command;
use super::worktree::Worktree;

const MAX_ADDED_BYTES: u64 = 10_000_000;
const PATHS_AT_ONCE: usize = 200;
/// Bytecode is never source, and stale bytecode could stand in for a frozen module.
const NEVER_SOURCE: [&str; 2] = ["__pycache__/", "*.pyc"];

pub struct Snapshot {
    pub tree: TreeId,
    pub files: TouchedFiles,
}

impl Worktree {
    /// It goes by the files alone, so it makes no difference whether the worker committed, staged or did neither.
    pub async fn snapshot(&self, edit: &[String]) -> Result<Snapshot> {
        self.check_in_place()?;
        self.checkout.snapshot(&self.scope(edit)).await
    }

    /// A snapshot, with its patch against `parent`.
    pub async fn change(&self, edit: &[String], parent: &CommitId) -> Result<Change> {
        self.check_in_place()?;
        self.checkout.change(&self.scope(edit), parent).await
    }

    /// A snapshot while its worker is still at work. It leaves no trace, so a later snapshot sees the whole change.
    pub async fn peek(&self, edit: &[String]) -> Result<Snapshot> {
        self.check_in_place()?;
        let copy = Checkout { index: self.checkout.index.with_extension("peek.index"), ..self.checkout.clone() };
        copy.copy_index_from(&self.checkout.index)?;
        copy.snapshot(&self.scope(edit)).await
    }

    fn scope<'a>(&self, edit: &'a [String]) -> Scope<'a> {
        Scope { folder: self.folder(), edit, spared: self.spared(), skip: &|_| false }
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
    pub edit: &'a [String],
    /// Ignore patterns for untracked paths that are no part of a change, and a test for tracked ones.
    pub spared: Vec<String>,
    pub skip: &'a dyn Fn(&Path) -> bool,
}

impl Checkout {
    async fn snapshot(&self, scope: &Scope<'_>) -> Result<Snapshot> {
        let files = self.stage_differences(scope).await?;
        Ok(Snapshot { tree: self.write_tree().await?, files })
    }

    pub(super) async fn change(&self, scope: &Scope<'_>, parent: &CommitId) -> Result<Change> {
        let files = self.stage_differences(scope).await?;
        let (tree, patch) = tokio::join!(self.write_tree(), self.staged_patch(parent));
        Ok(Change { tree: tree?, files, patch: patch? })
    }

    async fn write_tree(&self) -> Result<TreeId> {
        self.git("write-tree").text().await.map(TreeId::new)
    }

    /// What the index changes, as a patch without context, and with every file read as text whatever its attributes say.
    async fn staged_patch(&self, parent: &CommitId) -> Result<Patch> {
        let options = ["--cached", "-p", "-U0", "--text", "--no-ext-diff"];
        let diff = self.git("diff-index").args(options).args([parent.as_str(), "--"]);
        // The guards that read a patch only ever excuse or refuse a change for its lines, so an empty one is harmless.
        Ok(Patch::parse(&diff.bytes().await?).unwrap_or_default())
    }

    /// Sorts the files that differ from the index, and stages those that are part of the change.
    async fn stage_differences(&self, scope: &Scope<'_>) -> Result<TouchedFiles> {
        let (all, editable) =
            tokio::join!(self.differences(&self.root, &[], scope), self.differences(&scope.folder, scope.edit, scope));
        let (mut all, editable) = (all?, editable?);
        if all.difference(&editable).any(|difference| !difference.is_new) {
            let untouched = self.as_committed(&all).await?;
            all.retain(|difference| !untouched.contains(&difference.path));
        }
        let mut files = TouchedFiles::default();
        for difference in all.iter().filter(|difference| !(scope.skip)(&difference.path)) {
            let Difference { path, is_new } = difference;
            let file = std::fs::symlink_metadata(self.root.join(path)).ok();
            let nested_repository = file.as_ref().is_some_and(|file| file.is_dir());
            if *is_new && (nested_repository || !editable.contains(difference)) {
                files.dropped.push(path.clone());
            } else if *is_new && file.is_some_and(|file| file.len() > MAX_ADDED_BYTES) {
                files.oversized.push(path.clone());
            } else {
                files.out_of_scope.extend((!editable.contains(difference)).then(|| path.clone()));
                let escapes = std::fs::read_link(self.root.join(path)).is_ok_and(|target| link_escapes(path, &target));
                files.escaping_links.extend(escapes.then(|| path.clone()));
                files.changed.push(path.clone());
            }
        }
        files.out_of_scope.extend(self.changed_in_submodules().await?);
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
