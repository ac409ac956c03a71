//! What the user has committed since a run began, and whether the run must move onto it.

use std::path::PathBuf;

use anyhow::Result;
use maze_core::model::experiment::branch_name;
use maze_core::model::ids::CommitId;
use maze_core::text;

use super::Project;

/// Commits that HEAD has and the run lacks.
pub struct NewCommits {
    count: usize,
    /// The frozen files that they change and that the benchmark seems to use, from the top of the repository.
    benchmark_files: Vec<PathBuf>,
    /// Whether HEAD continues or replaces the commit that the run began on, and is not merely on another branch.
    supersede_base: bool,
}

impl Project {
    /// Compares `head` with a run that began on `base`. `None` when it has nothing new.
    pub async fn new_commits(
        &self,
        base: &CommitId,
        champion: &CommitId,
        head: &CommitId,
    ) -> Result<Option<NewCommits>> {
        let repo = self.repo()?;
        let count = repo.commits_between(&[base, champion], head).await?.len();
        if count == 0 {
            return Ok(None);
        }
        let mut frozen = repo.changed_between(Some(base), head, &[]).await?;
        let editable = repo.changed_between(Some(base), head, &self.settings.edit).await?;
        frozen.retain(|path| !editable.contains(path) && !self.bookkeeping().covers(path));
        let descends = repo.commits_between(&[head], base).await?.is_empty();
        Ok(Some(NewCommits {
            count,
            benchmark_files: self.used_by_benchmark(frozen.into_iter().collect(), ""),
            supersede_base: descends || !repo.is_on_a_branch(base).await?,
        }))
    }
}

impl NewCommits {
    /// Why the run must move onto them, if it must: a night spent on a scorer that has since been corrected is wasted.
    pub fn reason_to_follow(&self) -> Option<String> {
        let corrects_the_benchmark = self.supersede_base && !self.benchmark_files.is_empty();
        corrects_the_benchmark.then(|| format!("HEAD changed the frozen {}", self.file_names()))
    }

    /// What to tell the user when `run` stays where it is.
    pub fn warning(&self, run: &str) -> String {
        let commits = text::count(self.count, "new commit");
        let branch = branch_name(run);
        let caution = if self.benchmark_files.is_empty() {
            String::new()
        } else {
            format!(", and another {} than the run measures with", self.file_names())
        };
        format!("HEAD has {commits} that {branch} lacks{caution}. To replay the keeps there: maze run --onto HEAD")
    }

    fn file_names(&self) -> String {
        let names: Vec<_> = self.benchmark_files.iter().map(|path| text::one_line(&path.to_string_lossy())).collect();
        text::some_of(&names, 5)
    }
}
