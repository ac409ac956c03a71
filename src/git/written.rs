//! Finds out what commands have written in a worktree since it was prepared.

use std::path::PathBuf;

use anyhow::Result;
use maze_core::model::outputs::Outputs;

use super::command;
use super::worktree::Worktree;

impl Worktree {
    pub async fn outputs(&self) -> Result<Outputs> {
        let options = ["-tz", "--cached", "--deleted", "--others", "--directory", "--exclude-standard"];
        let spared = self.spared().into_iter().map(|pattern| format!("--exclude={pattern}"));
        let listing = self.checkout.git("ls-files").args(options).args(spared).bytes().await?;
        let tagged = |tag: &[u8]| -> Vec<PathBuf> {
            let names = command::records(&listing).filter_map(|record| record.strip_prefix(tag));
            names.map(|name| command::path(name).into()).collect()
        };
        let tracked = tagged(b"H ");
        // A file of results may be written with the content that it had, which git calls no modification.
        let prepared_at = self.checkout.index.metadata()?.modified()?;
        let was_written = |path: &&PathBuf| {
            let file = self.root().join(path).symlink_metadata();
            file.is_ok_and(|file| !file.is_dir() && file.modified().is_ok_and(|at| at > prepared_at))
        };
        let mut rewritten: Vec<PathBuf> = tracked.iter().filter(was_written).cloned().collect();
        rewritten.extend(tagged(b"R "));
        Ok(Outputs::of_run(&tracked, &rewritten, &tagged(b"? ")))
    }
}
