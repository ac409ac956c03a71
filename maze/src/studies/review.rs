//! Says which kept changes still pay, groups them for review, and writes about each group.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::formats::commit_message;
use crate::gate::Pairs;
use crate::model::before_after::{BeforeAfter, Words};
use crate::model::experiment::ExperimentId;
use crate::model::ids::CommitId;
use crate::model::metric::Metric;
use crate::model::moved;
use crate::model::size::Size;
use crate::search::Prices;
use crate::text;

/// A change no longer pays if it now gains clearly less than this share of what it was kept for, and perhaps nothing.
const SHARE_STILL_WORTH_HAVING: f64 = 0.5;
const MOST_LISTED: usize = 20;

/// What becomes one commit of a branch for review: a keep, a member of a bundle, or a commit of the user's own.
#[derive(Clone, Debug, Default)]
pub struct Change {
    /// `None` for the user's own.
    pub id: Option<ExperimentId>,
    /// They are applied in order. All but the last are of keeps whose lines it rewrites, or of the tuner's earlier steps.
    pub commits: Vec<CommitId>,
    /// Those that have no line left.
    pub replaced: Vec<CommitId>,
    pub message: String,
    pub files: BTreeSet<PathBuf>,
    pub size: Size,
    pub is_tuned: bool,
    /// As a share of its parent's value. It is zero for a change that claims no gain.
    pub recorded_gain: f64,
    pub worth: Worth,
}

/// What measuring the result without a change has shown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Worth {
    /// There was no time, or the noise left it open.
    #[default]
    Unsettled,
    /// It claims no gain, so it was not measured.
    Untested,
    /// The rest does not apply or work without it.
    Needed,
    Pays(BeforeAfter),
    Needless,
}

impl Worth {
    /// `pairs` are of the result without the change, and then with it.
    pub fn of(pairs: &Pairs, recorded_gain: f64) -> Self {
        let result = pairs.result();
        let gain = result.gain();
        if !pairs.is_exact() && pairs.after.len() < Pairs::fewest(false) {
            Self::Unsettled
        } else if gain.value > gain.margin {
            Self::Pays(result)
        } else if gain.value + gain.margin <= SHARE_STILL_WORTH_HAVING * recorded_gain * result.before.abs() {
            Self::Needless
        } else {
            Self::Unsettled
        }
    }

    pub fn gain(self) -> Option<f64> {
        if let Self::Pays(result) = self { result.relative().or(Some(result.gain().value)) } else { None }
    }

    pub fn in_words(self) -> String {
        match self {
            Self::Unsettled => "not settled".into(),
            Self::Untested => "claims no gain".into(),
            Self::Needed => "needed by the rest".into(),
            Self::Pays(result) => result.words().change,
            Self::Needless => "no longer pays".into(),
        }
    }
}

impl Change {
    pub fn description(&self) -> &str {
        commit_message::description(&self.message)
    }

    /// Takes in an earlier change, which then has no commit of its own.
    pub fn absorb(&mut self, earlier: Self) {
        self.commits.splice(0..0, earlier.commits);
        self.replaced.extend(earlier.replaced);
        self.files.extend(earlier.files);
        self.recorded_gain += earlier.recorded_gain;
    }
}

/// The most rewarding first, and among equals the smallest.
pub fn by_gain<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<&'a Change> {
    let mut sorted = Vec::from_iter(changes);
    sorted.sort_by_key(|change| change.size.added + change.size.removed);
    sorted.sort_by(|a, b| b.worth.gain().unwrap_or(0.0).total_cmp(&a.worth.gain().unwrap_or(0.0)));
    sorted
}

/// The positions of changes that touch the same file, directly or through another. Earlier groups come first.
pub fn group_by_files(changes: &[Change]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (position, change) in changes.iter().enumerate() {
        let overlaps =
            |group: &mut Vec<usize>| group.iter().any(|&other| !changes[other].files.is_disjoint(&change.files));
        let mut joined: Vec<usize> = groups.extract_if(.., overlaps).flatten().chain([position]).collect();
        joined.sort_unstable();
        groups.push(joined);
    }
    groups.sort();
    groups
}

/// A few words for a branch name: a lone change's description, or else the first file.
pub fn slug(changes: &[Change]) -> String {
    let first_file = changes.iter().flat_map(|change| &change.files).find_map(|file| file.file_stem());
    let source = match changes {
        [only] => only.description().to_lowercase(),
        _ => first_file.unwrap_or_default().to_string_lossy().to_lowercase(),
    };
    let words: Vec<_> = source
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| (1..20).contains(&word.len()))
        .take(5)
        .collect();
    if words.is_empty() { "changes".into() } else { words.join("-") }
}

/// Changes that were applied to the base by themselves, and measured beside it.
pub struct Group {
    pub changes: Vec<Change>,
    pub size: Size,
    pub pairs: Pairs,
    pub prices: Prices,
    /// Why it cannot be measured or fails its checks.
    pub faults: Vec<String>,
}

impl Group {
    /// What it does to the metric on its own.
    pub fn effect(&self, metric: &Metric) -> String {
        if self.pairs.after.is_empty() {
            return "could not be measured".into();
        }
        let result = self.pairs.result();
        let Words { before, after, change, .. } = result.words();
        let change = if result.is_within_noise() { "within noise".into() } else { change };
        format!("{} {before} -> {after} ({change})", metric.name)
    }

    /// `checked` is the summary's line.
    pub fn pull_request(&self, metric: &Metric, base: &str, checked: &str) -> String {
        let Self { changes, size, pairs, prices, faults } = self;
        let title = match &changes[..] {
            [only] => only.description().into(),
            _ => format!("Improve {} with {}", metric.name, text::count(changes.len(), "change")),
        };
        let mut page =
            format!("# {}\n\nOn its own, against `{base}`: {}.\n", inert(&title), inert(&self.effect(metric)));
        if !pairs.after.is_empty() {
            let fresh_pairs = text::count(pairs.after.len(), "fresh pair");
            page += &format!(
                "The gain is {} (95% interval), from {fresh_pairs} of runs in clean checkouts.\n",
                pairs.result().words().gain
            );
            if pairs.gain().value <= pairs.gain().margin {
                page += "\nIt shows no gain alone. It was kept for what it adds to the other branches, so merge it with them or not at all.\n";
            }
        }
        page.extend(faults.iter().map(|fault| format!("\n**Fault:** {}\n", inert(&text::gist(fault)))));
        page += &format!("\n- Checked: {}\n", inert(checked));
        if !prices.also_changed.is_empty() {
            page += &format!("- Also changed: {}\n", inert(&moved::in_words(&prices.also_changed, MOST_LISTED)));
        }
        let files = BTreeSet::from_iter(
            changes.iter().flat_map(|change| &change.files).map(|file| inert(&file.to_string_lossy())),
        );
        page += &format!("- Size: {size}: {}\n", text::some_of(&Vec::from_iter(files), MOST_LISTED));
        if !prices.benchmarks.is_empty() {
            page += "\n## Each benchmark, the worst first\n\n";
            page.extend(prices.benchmarks.iter().map(|benchmark| format!("- {}\n", inert(&benchmark.to_string()))));
        }
        if changes.len() > 1 {
            page += "\n## Changes, each with what it adds to all the others\n\n";
            let item = |it: &Change| {
                format!(
                    "- {} ({}; +{} -{} lines)\n",
                    inert(it.description()),
                    it.worth.in_words(),
                    it.size.added,
                    it.size.removed
                )
            };
            page.extend(by_gain(changes).into_iter().map(item));
        }
        page
    }
}

/// One line that a forge shows as it is: with no markup, and no link, mention or reference that could close an issue.
fn inert(text: &str) -> String {
    static MARKUP: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"^[-+=>]|^(?<number>\d+)(?<dot>[.)])|[~$#]|\b_+|_+\b"));
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?i)(@|#|www|gh-|:)([\w/.])"));
    let escape = |found: &Captures| match found.name("dot") {
        Some(dot) => format!("{}\\{}", &found["number"], dot.as_str()),
        None => found[0].chars().flat_map(|mark| ['\\', mark]).collect(),
    };
    // A backslash does not stop a forge from linking these. A space of no width does.
    REFERENCE.replace_all(&MARKUP.replace_all(&text::markdown(text), escape), "$1&#8203;$2").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::scale::Value;

    #[test]
    fn a_change_is_needless_only_once_the_pairs_rule_out_half_of_its_recorded_gain() {
        let worth = |after: &[f64]| {
            let pairs = Pairs {
                before: vec![Value(100.0); after.len()],
                after: after.iter().copied().map(Value).collect(),
                ..Pairs::default()
            };
            Worth::of(&pairs, 0.04).in_words()
        };
        assert_eq!(
            [worth(&[100.0; 2]), worth(&[103.0; 2]), worth(&[99.0; 2])],
            ["no longer pays", "no longer pays", "1% better"]
        );
        assert_eq!(worth(&[100.5, 99.5, 100.2, 99.8, 100.0]), "no longer pays");
        assert_eq!([worth(&[105.0, 95.0, 102.0, 98.0, 100.0]), worth(&[100.1, 99.9])], ["not settled"; 2]);
    }

    #[test]
    fn a_description_cannot_format_link_mention_or_close() {
        assert_eq!(inert("lr 0.1 -> 0.2 in val_bpb (3% better)"), "lr 0.1 -> 0.2 in val_bpb (3% better)");
        assert_eq!(inert("# _a_ ~~b~~ ![c](d) <e>"), r"\# \_a\_ \~\~b\~\~ !\[c\](d) \<e>");
        assert_eq!([inert("1. a"), inert("> a")], [r"1\. a", r"\> a"]);
        assert_eq!(inert("fixes #1 @all http://a"), r"fixes \#&#8203;1 @&#8203;all http:&#8203;//a");
    }
}
