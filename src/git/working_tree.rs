//! Reads the user's own files as a candidate, through a private index. Their HEAD and index are never touched.

use std::path::{Path, PathBuf};

use anyhow::Result;
use maze_core::model::ids::{CommitId, TreeId};
use maze_core::model::outputs::Outputs;
use maze_core::search::Change;

use super::checkout::Checkout;
use super::rules::ChangeRules;
use super::snapshot::Scope;
use super::{Repo, anchored, command};
use crate::settings;

/// Files that usually hold credentials. One that git does not track yet is no part of a change, whatever `edit` says.
const PRIVATE_FILES: [&str; 9] =
    [".env", ".env.*", "*.env", ".envrc", ".netrc", ".pgpass", "*.pem", "id_rsa", "id_ed25519"];

pub struct WorkingTree {
    checkout: Checkout,
    repo: Repo,
    /// The commit that the files are compared with.
    parent: CommitId,
    _index_folder: tempfile::TempDir,
}

impl WorkingTree {
    /// The user's files, seen as changes to `commit`.
    pub async fn against(repo: &Repo, commit: &CommitId) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let (root, git_dir, index) = (repo.root.clone(), repo.git_dir.clone(), folder.path().join("index"));
        let checkout = Checkout { original: root.clone(), root, git_dir, index };
        // The user's index spares reading every file.
        maze_core::files::if_present(checkout.copy_index_from(&repo.git_dir.join("index")))?;
        checkout.git("read-tree").args(["--reset", commit.as_str()]).bytes().await?;
        Ok(Self { checkout, repo: repo.clone(), parent: commit.clone(), _index_folder: folder })
    }

    /// `spared` are paths in the project that belong to no change.
    pub async fn change(&self, rules: &ChangeRules, outputs: &Outputs, spared: &[String]) -> Result<Change> {
        let spared = spared.iter().map(|path| anchored(&self.repo.prefix.join(path)));
        let spared = spared.chain(PRIVATE_FILES.map(Into::into)).collect();
        let skip = |path: &Path, is_editable: bool| rules.is_bookkeeping(path) || !(is_editable || self.owns(path));
        let scope = Scope { folder: self.repo.root.join(&self.repo.prefix), rules, outputs, spared, skip: &skip };
        self.checkout.change(&self.repo, &scope, &self.parent).await
    }

    /// Whether a path is in this project's folder, and in no other project's below that.
    fn owns(&self, path: &Path) -> bool {
        let mut folders_between = path.ancestors().skip(1).take_while(|folder| *folder != self.repo.prefix);
        let is_a_project = |folder: &Path| self.repo.root.join(folder).join(settings::FILE_NAME).exists();
        path.starts_with(&self.repo.prefix) && !folders_between.any(is_a_project)
    }

    /// Undoes the change whose tree is `changed`. git refuses if one of its files has been edited since.
    pub async fn restore(&self, changed: &TreeId) -> Result<()> {
        self.checkout
            .git("read-tree")
            .args(["-m", "-u", changed.as_str(), self.parent.as_str()])
            .bytes()
            .await
            .map(drop)
    }
}

impl Repo {
    /// Files and folders in the project that git does not track, ignored ones included, relative to it.
    pub async fn untracked(&self) -> Result<Vec<PathBuf>> {
        let listing = self.git("ls-files").args(["-oz", "--directory", "--no-empty-directory"]).bytes().await?;
        Ok(command::records(&listing).map(|name| command::path(name).components().collect()).collect())
    }
}
