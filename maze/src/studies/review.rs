//! Groups kept changes for review, and writes about each group.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::formats::commit_message;
use crate::gate::Pairs;
use crate::model::ids::CommitId;
use crate::model::metric::{Metric, share};
use crate::text;

/// One commit of the golden path.
#[derive(Clone, Debug)]
pub struct KeptCommit {
    pub order: usize,
    pub commit: CommitId,
    pub message: String,
    pub files: BTreeSet<PathBuf>,
}

impl KeptCommit {
    pub fn subject(&self) -> &str {
        commit_message::subject(&self.message)
    }
}

/// Commits that touch the same file, directly or through another commit, end up together. Earlier groups come first.
pub fn group_by_files(commits: Vec<KeptCommit>) -> Vec<Vec<KeptCommit>> {
    let mut groups: Vec<Vec<KeptCommit>> = Vec::new();
    for commit in commits {
        let overlaps = |group: &mut Vec<KeptCommit>| group.iter().any(|other| !other.files.is_disjoint(&commit.files));
        let mut joined: Vec<KeptCommit> = groups.extract_if(.., overlaps).flatten().collect();
        joined.push(commit);
        joined.sort_by_key(|commit| commit.order);
        groups.push(joined);
    }
    groups.sort_by_key(|group| group[0].order);
    groups
}

/// A few words for a branch name: a lone change's subject, or else the first file.
pub fn slug(commits: &[KeptCommit]) -> String {
    let file = || {
        commits
            .iter()
            .flat_map(|commit| &commit.files)
            .find_map(|file| file.file_stem())
            .unwrap_or_default()
            .to_string_lossy()
    };
    let source = if let [only] = commits { only.subject().to_lowercase() } else { file().to_lowercase() };
    let words: Vec<_> = source
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| (1..20).contains(&word.len()))
        .take(5)
        .collect();
    if words.is_empty() { "changes".into() } else { words.join("-") }
}

/// What the group does to the metric on its own.
pub fn effect(metric: &Metric, pairs: &Pairs) -> String {
    if pairs.after.is_empty() {
        return "could not be measured".into();
    }
    let [before, after] = pairs.means();
    let gain = pairs.gain();
    let change = if gain.margin > 0.0 && gain.value.abs() <= gain.margin {
        "within noise".into()
    } else {
        text::change(share(gain.value, before.0))
    };
    format!("{} {before} -> {after} ({change})", metric.name)
}

pub fn pull_request(commits: &[KeptCommit], metric: &Metric, pairs: &Pairs, faults: &[String], base: &str) -> String {
    let title = if let [only] = commits {
        only.subject().into()
    } else {
        format!("Improve {} with {}", metric.name, text::count(commits.len(), "change"))
    };
    let mut page =
        format!("# {}\n\nOn its own, against `{base}`: {}.\n", text::markdown(&title), effect(metric, pairs));
    if !pairs.after.is_empty() {
        let (runs, gain) = (pairs.after.len(), pairs.gain());
        page += &format!(
            "The gain is {gain} (95% interval), from {runs} interleaved runs of each side in clean checkouts.\n"
        );
        if gain.value <= gain.margin {
            page += "\nIt shows no gain alone. It was kept for what it adds to the other branches, so merge it with them or not at all.\n";
        }
    }
    page.extend(faults.iter().map(|fault| format!("\n**Fault:** {}\n", text::markdown(&text::gist(fault)))));
    page += "\n## Changes, each with its gain during the search\n\n";
    for commit in commits {
        let result = commit_message::result(&commit.message);
        page += &format!(
            "- {}{}\n",
            text::markdown(commit.subject()),
            result.map(|line| format!(". {line}")).unwrap_or_default()
        );
    }
    let files: BTreeSet<_> =
        commits.iter().flat_map(|commit| &commit.files).map(|file| text::markdown(&file.to_string_lossy())).collect();
    page + &format!("\nFiles: {}\n", text::some_of(&Vec::from_iter(files), 20))
}
