//! The packages that all worktrees share, and the ways in which sharing or installing them goes wrong.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;

use super::Project;
use super::benchmark_files::shell_words;
use crate::settings::Runner;

const PATIENCE: Duration = Duration::from_secs(5);
/// In every environment, and of no use to a worker.
const INSTALLERS: [&str; 3] = ["pip", "setuptools", "wheel"];

#[derive(Deserialize)]
pub(super) struct Package {
    pub name: String,
    /// The folders that an editable install reads it from.
    imported_from: Vec<PathBuf>,
}

impl Project {
    /// The Python that the benchmark command starts with, if every worktree gets the one that is here.
    pub(super) fn named_python(&self) -> Option<PathBuf> {
        let command = &self.settings.benchmark.command;
        if shell_words(command).any(|word| word.starts_with("PATH=")) {
            return None;
        }
        let program = Path::new(shell_words(command).find(|word| !word.is_empty() && !word.contains('='))?);
        if !program.file_name()?.as_encoded_bytes().starts_with(b"python") {
            return None;
        }
        if program.components().count() == 1 {
            return Some(program.into());
        }
        let is_shared =
            self.settings.share.iter().any(|shared| program.strip_prefix(".").unwrap_or(program).starts_with(shared));
        (program.is_absolute() || is_shared).then(|| self.folder.join(program))
    }

    /// `None` if it does not answer in time, or if measurements run somewhere else.
    pub(super) async fn installed_in(&self, python: &Path) -> Option<Vec<Package>> {
        let benchmark = &self.settings.benchmark;
        if benchmark.runner != Runner::Local || benchmark.wrapper.is_some() {
            return None;
        }
        let mut command = tokio::process::Command::new(python);
        command.args(["-c", include_str!("installed.py")]).current_dir(&self.folder);
        let asked = command.stdin(Stdio::null()).process_group(0).kill_on_drop(true).output();
        let answer = tokio::time::timeout(PATIENCE, asked).await.ok()?.ok()?;
        let mut packages: Vec<Package> = serde_json::from_slice(&answer.stdout).ok()?;
        packages.retain(|package| !INSTALLERS.contains(&package.name.as_str()));
        Some(packages)
    }

    /// The folders of the user's checkout that the benchmark's Python imports from, because of an editable install.
    pub(super) async fn editable_installs(&self) -> Vec<PathBuf> {
        let mut shared = self.settings.share.iter().map(|path| self.folder.join(path));
        let is_package = ["pyproject.toml", "setup.py"].iter().any(|name| self.folder.join(name).exists());
        let python = (self.named_python())
            .or_else(|| Some(shared.find(|folder| folder.join("pyvenv.cfg").exists())?.join("bin/python")))
            .or(is_package.then(|| "python3".into()));
        let (Some(python), Ok(repo)) = (python, self.repo()) else { return Vec::new() };
        let packages = self.installed_in(&python).await.unwrap_or_default();
        let folders = packages.into_iter().flat_map(|package| package.imported_from);
        folders
            .filter_map(|folder| folder.canonicalize().ok())
            .filter(|folder| folder.starts_with(&repo.root))
            .collect()
    }

    /// What would go wrong once a worker added a package.
    pub(super) async fn install_cautions(&self) -> Vec<String> {
        let editable = self.files_under_study().await;
        let Some(manifest) = self.open_manifest(&editable) else { return Vec::new() };
        let name = manifest.name;
        let mut cautions = Vec::new();
        if let Some(lock) = manifest.lock.filter(|lock| !editable.contains(&lock.into()))
            && let Ok(repo) = self.repo()
            && repo.tracked(&[lock.into()]).await.is_ok_and(|found| !found.is_empty())
        {
            cautions.push(format!(
                "Workers may edit {name} but not {lock}, which installing a new package rewrites. Such a change \
                 would be refused. Add {lock} to `edit`"
            ));
        }
        let build = self.settings.benchmark.build.as_deref().unwrap_or_default();
        if build.contains("pip install") && !build.contains("venv --clear") {
            cautions.push(format!(
                "`pip install` removes nothing, so a package that one candidate adds to {name} may stay for the next. \
                 Install into an environment that `benchmark.build` empties first, with `python3 -m venv --clear .venv`"
            ));
        }
        cautions
    }
}
