//! Ways in which `edit` lets a worker reach the code that judges it, or another candidate.

use anyhow::Result;
use maze_core::model::ids::CommitId;
use maze_core::model::metric::WALL_SECONDS;

use super::Project;
use super::benchmark_files::shell_words;

impl Project {
    /// Each with the name of its check in `maze doctor`. They are only advice, so none is given if git fails.
    pub async fn cautions(&self, commit: &CommitId) -> Vec<(&'static str, String)> {
        self.find_cautions(commit).await.unwrap_or_default()
    }

    async fn find_cautions(&self, commit: &CommitId) -> Result<Vec<(&'static str, String)>> {
        let repo = self.repo()?;
        let editable = repo.files_in(commit, &self.settings.edit).await?;
        let mut cautions = Vec::new();
        if let Some(script) = self.scorer().filter(|script| editable.contains(&repo.prefix.join(script))) {
            let caution = format!(
                "Workers may edit {script}, which the benchmark runs, so a change could report any score. \
                 Review what is kept, or score it from a file outside `edit`"
            );
            cautions.push(("scorer", caution));
        }
        cautions.extend(self.install_cautions().await.into_iter().map(|caution| ("packages", caution)));
        Ok(cautions)
    }

    /// The script that prints the metric. There is none if the command is timed from outside.
    pub fn scorer(&self) -> Option<&str> {
        let command = &self.settings.benchmark.command;
        let is_timed_from_outside = self.settings.metric().name == WALL_SECONDS || command.contains("hyperfine ");
        self.script_of(command).filter(|_| !is_timed_from_outside)
    }

    /// The first of the project's own files that a command names. Later ones are what the script is given to read.
    pub fn script_of<'a>(&self, command: &'a str) -> Option<&'a str> {
        let is_installed = |word: &str| word.starts_with(['/', '.']) || word.contains("/bin/");
        let mut named = shell_words(command).map(|word| word.trim_start_matches("./"));
        named.find(|word| self.folder.join(word).is_file() && !is_installed(word))
    }
}
