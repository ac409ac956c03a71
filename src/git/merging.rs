//! What a merge of the run's branch would meet and bring, and which of its commits still have lines in it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use maze_core::model::ids::{CommitId, TreeId};
use maze_core::model::size::Size;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Git, Repo, command};

/// No line of a patch starts like this.
const COMMIT_MARK: &str = "~";
const LINE_BYTES_COMPARED: usize = 4096;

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
        let patches = |verb| {
            Git::skipping_large_files(&self.root, verb).args([
                "-p",
                "-U0",
                "--no-renames",
                "--no-ext-diff",
                "--no-color",
                "--no-textconv",
            ])
        };
        let mut in_the_result = HashSet::new();
        let whole = patches("diff").args([base.as_str(), tip.as_str(), "--"]);
        for_each_added_line(whole, |_, line| in_the_result.extend([line])).await?;
        let mut has_a_line_left: HashMap<CommitId, bool> = HashMap::new();
        let each = patches("log").args([&format!("--format={COMMIT_MARK}%H"), &format!("{base}..{tip}"), "--"]);
        for_each_added_line(each, |commit, line| {
            *has_a_line_left.entry(commit.clone()).or_default() |= in_the_result.contains(&line);
        })
        .await?;
        Ok(has_a_line_left.into_iter().filter_map(|(commit, has_one)| (!has_one).then_some(commit)).collect())
    }

    pub async fn size_between(&self, from: &CommitId, to: &CommitId) -> Result<Size> {
        let counts =
            Git::skipping_large_files(&self.root, "diff").args(["--numstat", "-M", from.as_str(), to.as_str(), "--"]);
        let mut size = Size::default();
        for line in counts.text().await?.lines() {
            // A binary file has a dash for each count.
            let mut counts = line.split('\t').map(|count| count.parse::<usize>().unwrap_or(0));
            size.files += 1;
            size.added += counts.next().unwrap_or(0);
            size.removed += counts.next().unwrap_or(0);
        }
        Ok(size)
    }

    /// The commits that lead to `tip` and not to `base`, oldest first, each with its message.
    pub async fn messages_between(&self, base: &CommitId, tip: &CommitId) -> Result<Vec<(CommitId, String)>> {
        let options = ["-z", "--reverse", "--topo-order", "--no-merges", "--no-show-signature", "--format=%H%n%B"];
        let log = self.git("log").args(options).args([&format!("{base}..{tip}"), "--"]).bytes().await?;
        let entry = |record| {
            let text = String::from_utf8_lossy(record);
            text.split_once('\n').map(|(commit, message)| (CommitId::new(commit), message.into()))
        };
        Ok(command::records(&log).filter_map(entry).collect())
    }

    /// The tree that results from undoing what `commit` changed in `onto`, or `None` on a conflict.
    pub async fn revert(&self, commit: &CommitId, onto: &CommitId) -> Result<Option<TreeId>> {
        let undoing = self.commit_tree(&format!("{commit}^^{{tree}}"), commit.as_str(), "undo").await?;
        self.cherry_pick(&undoing, onto).await
    }
}

/// Passes on a hash of each added line with its file, and the commit that it is from. A binary or large file counts as one
/// line. Lines such as a lone brace could be anyone's, and are left out.
async fn for_each_added_line(patches: Git, mut take: impl FnMut(&CommitId, u64)) -> Result<()> {
    let mut commit = CommitId::default();
    let mut file = 0;
    let mut is_in_header = false;
    let read = |line: &[u8]| {
        if let Some(id) = line.strip_prefix(COMMIT_MARK.as_bytes()) {
            commit = CommitId::new(command::trimmed(id));
        } else if line.starts_with(b"diff --git ") {
            file = xxh3_64(line);
            is_in_header = true;
        } else if line.starts_with(b"@@") {
            is_in_header = false;
        } else if line.starts_with(b"Binary files ") {
            take(&commit, file);
        } else if !is_in_header && line.starts_with(b"+") && line.iter().any(u8::is_ascii_alphanumeric) {
            take(&commit, xxh3_64_with_seed(line[1..].trim_ascii(), file));
        }
    };
    patches.for_each_line(LINE_BYTES_COMPARED, read).await
}
