//! Takes the result out of a description. Agents that keep their own log often write both in one cell.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::experiment::Experiment;
use crate::text::{self, pattern};

const NUMBER: &str = r"[0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?";
/// Words that name an outcome in any project, and those that may stand between such a name and its figure.
const OUTCOMES: &str = "loss score error accuracy acc result";
const FILLERS: &str = "from went goes drops dropped fell rose of to is now";
/// A number after the metric's name that is further than this factor from the result is a setting, as in "z-loss 1e-4".
const NEAR: f64 = 2.0;

/// A number, or a step to one such as "60→72".
static FIGURE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\b(?<start>{NUMBER}\p{{L}}* ?(?:to|->|=>|→) ?)?(?<end>{NUMBER})")));
/// "+20%" or "-93M".
static DIFFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?:^|[ (])[-+−]{NUMBER}[%kKMBx]")));
static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(?i)\\b(?:worse|worsened|better|best|improved|improvement|regressed|faster|slower|helped|hurt|failed|kept\
         |discarded|reverted|no (?:\\w+ )?(?:gain|effect|change))\\b",
    )
});
static END_OF_CLAUSE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[.,;:!] | [-–] |—|\("));

/// The description up to the clause that first reports a result. What follows a result comments on it.
pub fn without_outcome(experiment: &Experiment) -> &str {
    let is_separator = |c: char| " .,;:!-–—(".contains(c);
    let mut rest = experiment.description.as_str();
    while let Some(report) = first_report(rest, experiment) {
        let before = &rest[..report.start];
        let change = &before[..end_of_last_clause(before).unwrap_or(before.len())];
        if change.contains(char::is_alphabetic) {
            return change.trim_end_matches(is_separator);
        }
        // It opens with the result, so the change comes after.
        rest = rest[report.end..].trim_start_matches(is_separator);
    }
    rest
}

fn first_report(description: &str, experiment: &Experiment) -> Option<Range<usize>> {
    let figure = FIGURE.captures_iter(description).find_map(|found| as_result(description, &found, experiment));
    let difference = DIFFERENCE.find(description).map(|found| found.range());
    let verdict = VERDICT.find_iter(description).map(|found| found.range()).find(|word| is_verdict(description, word));
    [figure, difference, verdict].into_iter().flatten().min_by_key(|range| range.start)
}

/// Where a figure stands, with the name before it, if it is the experiment's result.
fn as_result(description: &str, figure: &Captures, experiment: &Experiment) -> Option<Range<usize>> {
    let place = figure.get(0)?.range();
    let value = experiment.value?.abs();
    let end = &figure["end"];
    let name = start_of_name(&description[..place.start], &experiment.metric.name);
    let is_near = (value / NEAR..=value * NEAR).contains(&end.parse::<f64>().ok()?);
    let is_result = rounds_to(value, end) || (name.is_some() && (is_near || figure.name("start").is_some()));
    is_result.then(|| name.unwrap_or(place.start)..place.end)
}

/// Whether `digits` are the value, or three or more of its digits. Fewer would match many a setting.
fn rounds_to(value: f64, digits: &str) -> bool {
    let decimals = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let significant = digits.trim_start_matches(['0', '.']).replace('.', "").len();
    (significant >= 2 && digits.parse() == Ok(value)) || (significant >= 3 && format!("{value:.decimals$}") == digits)
}

/// Where the name of an outcome starts, if the text ends in one.
fn start_of_name(before: &str, metric: &str) -> Option<usize> {
    let word = text::words(before).rfind(|word| !text::lists(FILLERS, &word.to_lowercase()))?;
    let names_the_metric = text::words(metric).next_back().is_some_and(|last| last.eq_ignore_ascii_case(word));
    let start = before[..before.rfind(word)?].rfind([' ', '(']).map_or(0, |gap| gap + 1);
    (names_the_metric || text::lists(OUTCOMES, &word.to_lowercase())).then_some(start)
}

/// In the first clause such a word is mostly part of the idea, as in "a faster hash" or "best-fit".
fn is_verdict(description: &str, word: &Range<usize>) -> bool {
    let after = description[word.end..].trim_start();
    let qualifies_a_word = after.starts_with(|c: char| c.is_alphanumeric() || c == '-') && !after.starts_with("than ");
    !qualifies_a_word || end_of_last_clause(&description[..word.start]).is_some()
}

/// A label at the start, such as "exp9: ", is no clause.
fn end_of_last_clause(text: &str) -> Option<usize> {
    let end = END_OF_CLAUSE.find_iter(text).last()?;
    let is_label = end.as_str() == ": " && !text[..end.start()].contains(' ');
    (!is_label).then_some(end.start())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::metric::Metric;

    fn change_in(description: &str) -> String {
        let metric = Metric { name: "val_bpb".into(), ..Metric::default() };
        let description = description.into();
        without_outcome(&Experiment { description, metric, value: Some(1.1312), ..Experiment::default() }).into()
    }

    #[test]
    fn a_result_and_what_follows_it_are_left_out() {
        let cases = [
            ("add dropout, loss 1.2 → 1.1", "add dropout"),
            ("depth 12→14 (226M params): val_bpb 1.083→1.131 WORSE. Too few steps", "depth 12→14 (226M params)"),
            ("val_bpb from 1.2 to 1.1 with depth 4 -> 8", "with depth 4 -> 8"),
            ("swap the norm (1.20->1.13)", "swap the norm"),
            ("RoPE on 48 dims: 1.131, as before", "RoPE on 48 dims"),
            ("depth=1 lr=0.002 +93M", "depth=1 lr=0.002"),
            ("look up once. No throughput gain", "look up once"),
            ("ridge worse than trees", "ridge"),
            ("exp9: interval=8 BEST (89% better)", "exp9: interval=8"),
            ("bpb 2→1", ""),
        ];
        for (description, change) in cases {
            assert_eq!(change_in(description), change);
        }
    }

    #[test]
    fn settings_and_aims_stay() {
        for description in ["warmdown 0.7 to 0.65", "z-loss 1e-4", "use a faster hash", "best-fit packing, 5% slack"] {
            assert_eq!(change_in(description), description);
        }
    }
}
