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
    text::pattern(r"([0-9.]+(?:e-?[0-9]+)?)([a-z%]?) ?(?:to|->|=>|→) ?([0-9.]+(?:e-?[0-9]+)?)([a-z%]?)")
});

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

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_speak_before_verbs() {
        let guesses =
            ["try LR 3e-4 to 1e-3", "batch 524K->262K", "Remove the bias", "relu -> gelu", "misc"].map(super::guess);
        assert_eq!(guesses, ["increase", "decrease", "remove", "replace", "other"]);
    }
}
