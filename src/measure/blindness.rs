//! Finds a benchmark that measures the user's checkout instead of the worktree that it runs in.

use anyhow::Result;
use maze_core::formats::journal::Purpose;
use maze_core::model::experiment::SCRATCH_ID;
use maze_core::model::ids::CommitId;

use super::Bench;

/// No language accepts it, and a benchmark that merely reads a number from the file gets a wild one.
const GARBAGE: &str = "987654321 ))) maze broke this file on purpose, in a scratch copy\nexit 97\n";
/// A change of this many standard deviations means that the benchmark noticed.
const NOTICED_SDS: f64 = 6.0;

pub const BLIND: &str = "the benchmark gives the same result when every editable file is broken, so it is not reading them \
    from the worktree that it runs in. Look for an editable install (pip install -e), an absolute path or PYTHONPATH that \
    leads to your own checkout, or an `edit` that names the wrong files";

impl Bench {
    /// Breaks the editable files of `commit`, whose value is `value` give or take `sd`, and sees whether that shows.
    pub async fn is_blind(&self, commit: &CommitId, value: f64, sd: f64) -> Result<bool> {
        let editable = self.repo.changed_between(None, commit, &self.recipe.edit).await?;
        if editable.is_empty() {
            return Ok(false);
        }
        let broken = self.repo.commit_overwriting(commit, editable.iter(), GARBAGE).await?;
        let result = self.measure(SCRATCH_ID, &broken, Purpose::Screen).await?.result;
        Ok(result.is_ok_and(|sample| (sample.value - value).abs() <= NOTICED_SDS * sd))
    }
}
