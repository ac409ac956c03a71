//! Groups kept changes for review, and writes about each group.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::formats::commit_message;
use crate::gate::Pairs;
use crate::model::before_after::Words;
use crate::model::ids::CommitId;
use crate::model::metric::Metric;
use crate::text;

/// One commit of the golden path.
#[derive(Clone, Debug)]
pub struct KeptCommit {
    pub order: usize,
    pub commit: CommitId,
    pub message: String,
    pub files: BTreeSet<PathBuf>,
    /// Whether later keeps have rewritten or removed every line that it added.
    pub is_replaced: bool,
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

/// The commits that still have a part in the result.
pub fn surviving(commits: &[KeptCommit]) -> Vec<&KeptCommit> {
    commits.iter().filter(|commit| !commit.is_replaced).collect()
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
    let source =
        if let [only] = surviving(commits)[..] { only.subject().to_lowercase() } else { file().to_lowercase() };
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
    let Words { before, after, change, .. } = pairs.result().words();
    let change = if pairs.result().is_within_noise() { "within noise".into() } else { change };
    format!("{} {before} -> {after} ({change})", metric.name)
}

/// What a pull request is measured against.
pub struct Context<'a> {
    pub metric: &'a Metric,
    pub base: &'a str,
    /// The summary's sentence.
    pub whole_run: &'a str,
}

pub fn pull_request(commits: &[KeptCommit], pairs: &Pairs, faults: &[String], context: &Context) -> String {
    let (Context { metric, base, whole_run }, surviving) = (context, surviving(commits));
    let title = if let [only] = surviving[..] {
        only.subject().into()
    } else {
        format!("Improve {} with {}", metric.name, text::count(surviving.len(), "change"))
    };
    let mut page = format!("# {}\n\nOn its own, against `{base}`: {}.\n", inert(&title), inert(&effect(metric, pairs)));
    if !pairs.after.is_empty() {
        let (runs, gain) = (pairs.after.len(), pairs.result().words().gain);
        page += &format!(
            "The gain is {gain} (95% interval), from {runs} interleaved runs of each side in clean checkouts.\n"
        );
        if pairs.gain().value <= pairs.gain().margin {
            page += "\nIt shows no gain alone. It was kept for what it adds to the other branches, so merge it with them or not at all.\n";
        }
    }
    page += &format!("\nThe whole run: {}.\n", inert(whole_run));
    page.extend(faults.iter().map(|fault| format!("\n**Fault:** {}\n", inert(&text::gist(fault)))));
    page += "\n## Changes, each with its gain during the search\n\n";
    for commit in &surviving {
        let result = commit_message::result(&commit.message).map(|line| format!(". {line}")).unwrap_or_default();
        page += &format!("- {}\n", inert(&format!("{}{result}", commit.subject())));
    }
    if let replaced @ 1.. = commits.len() - surviving.len() {
        let replaced = text::count(replaced, "earlier commit");
        page += &format!("\nThe branch also has {replaced}, whose lines later ones replaced.\n");
    }
    let files: BTreeSet<_> =
        commits.iter().flat_map(|commit| &commit.files).map(|file| inert(&file.to_string_lossy())).collect();
    page + &format!("\nFiles: {}\n", text::some_of(&Vec::from_iter(files), 20))
}

/// One line that a forge shows as it is: with no markup, and no link, mention or reference that could close an issue.
fn inert(text: &str) -> String {
    static MARKUP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[-+=>]|^(?<number>\d+)(?<dot>[.)])|[~$#]|\b_+|_+\b").expect("a valid pattern"));
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)(@|#|www|gh-|:)([\w/.])").expect("a valid pattern"));
    let escape = |found: &Captures| match found.name("dot") {
        Some(dot) => format!("{}\\{}", &found["number"], dot.as_str()),
        None => found[0].chars().flat_map(|mark| ['\\', mark]).collect(),
    };
    // A backslash does not stop a forge from linking these. A space of no width does.
    REFERENCE.replace_all(&MARKUP.replace_all(&text::markdown(text), escape), "$1&#8203;$2").into_owned()
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn a_description_cannot_format_link_mention_or_close() {
        assert_eq!(inert("lr 0.1 -> 0.2 in val_bpb (3% better)"), "lr 0.1 -> 0.2 in val_bpb (3% better)");
        assert_eq!(inert("# _a_ ~~b~~ ![c](d) <e>"), r"\# \_a\_ \~\~b\~\~ !\[c\](d) \<e>");
        assert_eq!([inert("1. a"), inert("> a")], [r"1\. a", r"\> a"]);
        assert_eq!(inert("fixes #1 @all http://a"), r"fixes \#&#8203;1 @&#8203;all http:&#8203;//a");
    }
}
