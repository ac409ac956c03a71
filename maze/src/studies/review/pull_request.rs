//! A group of changes as it was measured, and the text of its pull request.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Change, by_gain};
use crate::gate::Pairs;
use crate::model::before_after::Words;
use crate::model::metric::Metric;
use crate::model::moved;
use crate::model::size::Size;
use crate::search::Prices;
use crate::text;

const MOST_LISTED: usize = 20;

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

    #[test]
    fn a_description_cannot_format_link_mention_or_close() {
        assert_eq!(inert("lr 0.1 -> 0.2 in val_bpb (3% better)"), "lr 0.1 -> 0.2 in val_bpb (3% better)");
        assert_eq!(inert("# _a_ ~~b~~ ![c](d) <e>"), r"\# \_a\_ \~\~b\~\~ !\[c\](d) \<e>");
        assert_eq!([inert("1. a"), inert("> a")], [r"1\. a", r"\> a"]);
        assert_eq!(inert("fixes #1 @all http://a"), r"fixes \#&#8203;1 @&#8203;all http:&#8203;//a");
    }
}
