//! Ways in which `edit` lets a worker reach the code that judges it, or another candidate.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use maze_core::model::ids::CommitId;
use maze_core::model::metric::WALL_SECONDS;
use maze_core::text;

use super::Project;
use super::benchmark_files::shell_words;
use super::toolkit::python_imports;

impl Project {
    /// Each with the name of its check in `maze doctor`. They are only advice, so none is given if git fails.
    pub async fn cautions(&self, commit: &CommitId) -> Vec<(&'static str, String)> {
        self.find_cautions(commit).await.unwrap_or_default()
    }

    async fn find_cautions(&self, commit: &CommitId) -> Result<Vec<(&'static str, String)>> {
        let repo = self.repo()?;
        let editable = repo.files_in(commit, &self.settings.edit).await?;
        let mut cautions =
            Vec::from_iter(self.editable_tests(&editable, &repo.prefix).map(|caution| ("tests", caution)));
        let script =
            self.script_of(&self.settings.benchmark.command).filter(|_| self.settings.metric().name != WALL_SECONDS);
        if let Some(script) = script.filter(|script| editable.contains(&repo.prefix.join(script))) {
            let caution = format!(
                "Workers may edit {script}, which the benchmark runs, so a change could report any score. \
                 Review what is kept, or score it from a file outside `edit`"
            );
            cautions.push(("scorer", caution));
        } else if let Some(script) = script {
            cautions.extend(self.shadowed_modules(script, commit).await?.map(|caution| ("scorer", caution)));
        }
        cautions.extend(self.install_cautions().await.into_iter().map(|caution| ("packages", caution)));
        Ok(cautions)
    }

    /// The first of the project's files that a command names. Later ones are what the script is given to read.
    pub fn script_of<'a>(&self, command: &'a str) -> Option<&'a str> {
        let mut named = shell_words(command).map(|word| word.trim_start_matches("./"));
        named.find(|word| self.folder.join(word).is_file() && !Path::new(word).is_absolute())
    }

    fn editable_tests(&self, editable: &BTreeSet<PathBuf>, prefix: &Path) -> Option<String> {
        let script = self.script_of(self.settings.benchmark.checks.as_ref()?).map(|script| prefix.join(script));
        let is_test = |path: &&PathBuf| {
            let name = path.strip_prefix(prefix).unwrap_or(path).to_string_lossy().to_lowercase();
            name.split(['/', '_', '.', '-']).any(|word| ["test", "tests", "conftest", "spec"].contains(&word))
        };
        let tests =
            Vec::from_iter(editable.iter().filter(|path| is_test(path) || script.as_ref() == Some(path)).cloned());
        (!tests.is_empty()).then(|| {
            let names = text::paths(&tests);
            format!("Workers may edit {names}, so a change could weaken the checks. Leave them out of `edit`, as with \":!tests\"")
        })
    }

    /// Python looks for a module beside the script before anywhere else.
    async fn shadowed_modules(&self, script: &str, commit: &CommitId) -> Result<Option<String>> {
        let source = std::fs::read_to_string(self.folder.join(script))
            .ok()
            .filter(|_| script.ends_with(".py"))
            .unwrap_or_default();
        let modules = python_imports(&source);
        let (repo, beside) = (self.repo()?, |name: &str| Path::new(script).with_file_name(name));
        let is_own = |name: &&str| {
            self.folder.join(beside(name)).exists() || self.folder.join(beside(&format!("{name}.py"))).exists()
        };
        let shadows: BTreeSet<PathBuf> =
            modules.filter(|name| !is_own(name)).map(|name| repo.prefix.join(beside(&format!("{name}.py")))).collect();
        if shadows.is_empty() {
            return Ok(None);
        }
        // Only git can say what `edit` matches, and only of files that exist.
        let with_shadows = repo.commit_overwriting(commit, shadows.iter(), "").await?;
        let allowed = Vec::from_iter(repo.changed_between(Some(commit), &with_shadows, &self.settings.edit).await?);
        Ok((!allowed.is_empty()).then(|| {
            let names = text::paths(&allowed);
            format!("Workers may add {names}, which {script} would import in place of the real module. Name the editable files in `edit`, or run it with python3 -P")
        }))
    }
}
