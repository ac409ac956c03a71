//! What a merge of the run's branch would meet, and which of its commits still have lines in it.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use maze_core::model::ids::CommitId;

use super::{Git, Repo, command};

impl Repo {
    /// The files that `branch` would change and that hold uncommitted work, from the top of the repository. `None` if
    /// it would change no file.
    pub async fn in_the_way_of(&self, branch: &str) -> Result<Option<Vec<PathBuf>>> {
        let range = format!("HEAD...refs/heads/{branch}");
        let at_root = |verb| Git::new(&self.root, verb).args(["-z", "--no-renames"]);
        let (incoming, status) = tokio::try_join!(
            at_root("diff").args(["--name-only", &range, "--"]).bytes(),
            at_root("status").args(["--porcelain", "-uall"]).bytes()
        )?;
        let incoming: HashSet<&[u8]> = command::records(&incoming).collect();
        let in_the_way = command::records(&status).filter_map(|line| incoming.get(line.get(3..)?));
        Ok((!incoming.is_empty()).then(|| in_the_way.map(|name| command::path(name).into()).collect()))
    }

    /// The commits after `base` that added lines, of which `tip` has none left.
    pub async fn overwritten(&self, base: &CommitId, tip: &CommitId) -> Result<HashSet<CommitId>> {
        let range = format!("{base}..{tip}");
        let log = Git::skipping_large_files(&self.root, "log");
        let log = log.args(["--format=%H", "--numstat", &range, "--"]).text().await?;
        let (mut overwritten, mut commit) = (HashSet::new(), "");
        for line in log.lines().filter(|line| !line.is_empty()) {
            match line.split_once('\t') {
                None => commit = line,
                // It added no line to this file, or the file is binary.
                Some(("0" | "-", _)) => {}
                Some(_) => {
                    overwritten.insert(CommitId::new(commit));
                }
            }
        }
        let options = ["-z", "--numstat", "--no-renames", "--diff-filter=d", base.as_str(), tip.as_str(), "--"];
        let files = Git::skipping_large_files(&self.root, "diff").args(options).bytes().await?;
        for record in command::records(&files) {
            let Some(name) = record.splitn(3, |&byte| byte == b'\t').nth(2) else { continue };
            // The lines of a binary or large file are not traced, so every commit that changed it has a part in it.
            let authors = match record.starts_with(b"-") {
                true => Git::new(&self.root, "rev-list").env("GIT_LITERAL_PATHSPECS", "1"),
                false => Git::new(&self.root, "blame").args(["--incremental"]),
            };
            // Both name a commit at the start of a line.
            let credit = |start: &[u8]| {
                overwritten.remove(&CommitId::new(command::trimmed(start)));
            };
            authors.args([&range, "--"]).args([command::path(name)]).for_each_line(tip.as_str().len(), credit).await?;
        }
        Ok(overwritten)
    }
}
