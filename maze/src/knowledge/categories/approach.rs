//! Guesses from its description how a change goes about its business, for when no judge has said.

use std::sync::LazyLock;

use regex::Regex;

use crate::text;

const VERBS: [(&str, &str); 5] = [
    ("remove", "remove drop disable delete no without skip avoid eliminate"),
    ("replace", "replace switch swap instead use rewrite"),
    ("increase", "increase raise double larger bigger wider deeper more higher longer"),
    ("decrease", "decrease reduce lower halve smaller fewer less shorter narrower"),
    ("add", "add enable introduce cache try"),
];

/// "0.5 to 0.7", "2 -> 16" or "524K→262K".
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([0-9.]+(?:e-?[0-9]+)?)([a-z%]?) ?(?:to|->|=>|→) ?([0-9.]+(?:e-?[0-9]+)?)([a-z%]?)")
        .expect("a valid pattern")
});

/// Words that name an outcome in any project.
const OUTCOMES: &str = "loss score error accuracy acc result best improved improves";

/// Leaves out each step between two numbers that reports the outcome: one that follows the `metric`'s name, or ends at
/// the experiment's own `value`.
pub fn without_outcome(description: &str, metric: &str, value: f64) -> String {
    let (mut text, metric) = (description.to_lowercase(), metric.to_lowercase());
    let steps = Vec::from_iter(STEP.find_iter(&text).map(|found| found.range()));
    for range in steps.into_iter().rev() {
        let is_filler = |word: &&str| text::lists("from went goes drops dropped fell rose of", word);
        let word_before = text::words(&text[..range.start]).rfind(|word| !is_filler(word));
        let names_outcome = word_before.is_some_and(|word| {
            text::lists(OUTCOMES, word) || metric.rsplit(|c: char| !c.is_alphanumeric()).next() == Some(word)
        });
        if names_outcome || ends_at(&text[range.clone()], value) {
            text.replace_range(range, "");
        }
    }
    text
}

pub fn guess(description: &str) -> &'static str {
    let text = description.to_lowercase();
    let step = STEP.captures(&text).filter(|found| found[2] == found[4]);
    let values = step.and_then(|found| found[1].parse::<f64>().ok().zip(found[3].parse::<f64>().ok()));
    let verb = |word: &str| VERBS.iter().find(|(_, words)| text::lists(words, word));
    match (values, text::words(&text).find_map(verb)) {
        (Some((from, to)), _) if to > from => "increase",
        (Some(_), _) => "decrease",
        (None, Some((approach, _))) => approach,
        (None, None) if text.contains("->") || text.contains('→') => "replace",
        (None, None) => "other",
    }
}

/// Whether the step's second number is `value`, to the three or more digits that it gives.
fn ends_at(step: &str, value: f64) -> bool {
    let Some(found) = STEP.captures(step) else { return false };
    let end = found[3].trim_end_matches('.');
    let decimals = end.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    end.trim_start_matches(['0', '.']).replace('.', "").len() >= 3 && format!("{value:.decimals$}") == end
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_speak_before_verbs() {
        let guesses =
            ["try LR 3e-4 to 1e-3", "batch 524K->262K", "Remove the bias", "relu -> gelu", "misc"].map(super::guess);
        assert_eq!(guesses, ["increase", "decrease", "remove", "replace", "other"]);
    }

    #[test]
    fn an_outcome_is_not_the_change() {
        let descriptions = [
            "add dropout, loss 1.2 → 1.1",
            "val_bpb from 1.2 to 1.1 with depth 4 -> 8",
            "swap the norm (1.20->1.13)",
            "bpb 2→1",
        ];
        let guesses = descriptions.map(|text| super::guess(&super::without_outcome(text, "val_bpb", 1.1312)));
        assert_eq!(guesses, ["add", "increase", "replace", "other"]);
    }
}
