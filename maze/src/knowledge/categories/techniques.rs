//! Finds what a description changed, and to what.

use super::rules::Match;
use super::tokens::{Kind, Tokens};

const MOST_TAGS: usize = 4;

/// Technique tags and their configurations, in the order of the description.
pub fn find(
    tokens: &Tokens,
    matches: &[Match],
    is_category: impl Fn(&str) -> bool,
) -> (Vec<String>, Vec<Option<String>>) {
    let mut tags = Vec::<String>::new();
    let mut configurations = Vec::<Option<String>>::new();
    let mut first = 0;
    while first < tokens.list.len() && tags.len() < MOST_TAGS {
        if !tokens.is(first, Kind::Word) || tokens.list[first].aside {
            first += 1;
            continue;
        }
        let known = matches
            .iter()
            .find(|found| found.first == first)
            .and_then(|found| Some((found.rule.technique?, found.end)));
        let (tag, end) = match (known, setting_at(tokens, first)) {
            (Some((tag, end)), setting) if setting.is_none_or(|setting_end| setting_end <= end) => {
                (tag.to_owned(), end)
            }
            (_, Some(end)) => ((first..end).map(|at| tokens.text(at)).collect::<Vec<_>>().join("-"), end),
            _ => {
                first += 1;
                continue;
            }
        };
        let configuration = configuration(tokens, first, end);
        if let Some(seen) = tags.iter().position(|seen| *seen == tag) {
            configurations[seen] = configurations[seen].take().or(configuration);
        } else if !is_category(&tag) {
            tags.push(tag);
            configurations.push(configuration);
        }
        first = end;
    }
    (tags, configurations)
}

/// The end of the name of a changed setting that starts at `first`: `min_words 4`, `DEPTH 7`, `k=3`, `beam 4 -> 8`.
pub fn setting_at(tokens: &Tokens, first: usize) -> Option<usize> {
    let token = tokens.list[first];
    if token.kind != Kind::Word || token.joined {
        return None;
    }
    let end = first + 1 + tokens.list[first + 1..].iter().take_while(|token| token.joined).count();
    let compound = end > first + 1;
    let value = end + usize::from(matches!(tokens.text(end), "to" | "from"));
    let changed = tokens.is(end, Kind::Equals)
        || (tokens.is(value, Kind::Number) && (compound || token.capitals || tokens.is(value + 1, Kind::Arrow)));
    let is_result =
        || matches!(tokens.text(first), "val" | "test" | "score" | "auc" | "rmse" | "acc" | "accuracy" | "bpb");
    (changed && (compound || !is_empty_word(tokens.text(first))) && !is_result()).then_some(end)
}

/// Whether a number follows a word that could be a setting's name, as in `spread 0.3` or `raise the margin to 2`.
pub fn has_unnamed_setting(tokens: &Tokens) -> bool {
    let is_name =
        |at: &usize| tokens.is(*at, Kind::Word) && !tokens.list[*at].aside && !is_empty_word(tokens.text(*at));
    (0..tokens.list.len()).filter(is_name).any(|name| has_value(tokens, name + 1))
}

/// Whether the name that ends before `at` is given a value.
pub fn has_value(tokens: &Tokens, at: usize) -> bool {
    tokens.is(at, Kind::Equals) || tokens.is(at + usize::from(matches!(tokens.text(at), "to" | "from")), Kind::Number)
}

/// Words that introduce or count an experiment and name nothing.
fn is_empty_word(word: &str) -> bool {
    matches!(
        word,
        "try"
            | "add"
            | "use"
            | "set"
            | "change"
            | "increase"
            | "decrease"
            | "reduce"
            | "raise"
            | "lower"
            | "bump"
            | "tune"
            | "exp"
            | "experiment"
            | "run"
            | "trial"
            | "attempt"
            | "idea"
            | "variant"
            | "iteration"
            | "round"
            | "retry"
            | "from"
            | "to"
            | "of"
            | "at"
            | "by"
            | "with"
            | "and"
            | "the"
            | "it"
            | "up"
            | "down"
            | "back"
    )
}

fn configuration(tokens: &Tokens, first: usize, end: usize) -> Option<String> {
    let links = |at: &usize| {
        matches!(tokens.list.get(*at).map(|token| token.kind), Some(Kind::Equals | Kind::Arrow))
            || matches!(
                tokens.text(*at),
                "to" | "from"
                    | "of"
                    | "at"
                    | "by"
                    | "up"
                    | "down"
                    | "back"
                    | "rate"
                    | "ratio"
                    | "size"
                    | "p"
                    | "factor"
                    | "increased"
                    | "decreased"
                    | "raised"
                    | "lowered"
                    | "reduced"
            )
    };
    let mut at = end + (end..end + 3).take_while(links).count();
    // In `dropout (0.2)` the bracket holds a setting; in `dropout (12)`, more likely a counter.
    if tokens.is(at, Kind::Stop)
        && tokens.list[at].aside
        && tokens.is(at + 1, Kind::Number)
        && (tokens.text(at + 1).contains('.') || tokens.is(at + 2, Kind::Arrow))
    {
        at += 1;
    }
    let named_value = tokens.is(at, Kind::Word) && (!tokens.is(at - 1, Kind::Word) || tokens.is(at + 1, Kind::Arrow));
    if tokens.is(at, Kind::Number) || named_value {
        while (tokens.is(at + 1, Kind::Arrow) && !tokens.text(at + 2).is_empty())
            || (tokens.text(at + 1) == "to" && tokens.is(at + 2, Kind::Number))
        {
            at += 2;
        }
        return Some(normalised(tokens.text(at)));
    }
    let before = first.checked_sub(1)?;
    let counted =
        before > 0 && matches!(tokens.text(before - 1), "exp" | "experiment" | "run" | "trial" | "change" | "idea");
    if tokens.is(before, Kind::Number) && !counted {
        return Some(normalised(tokens.text(before)));
    }
    matches!(tokens.text(before), "no" | "remove" | "disable" | "without").then(|| "0".into())
}

/// One spelling for `0.10`, `1e-1` and `10%`.
fn normalised(value: &str) -> String {
    let plain = value.replace('_', "").replace("**", "^");
    let number = |text: &str| text.parse::<f64>().ok();
    let parsed = number(&plain)
        .or_else(|| number(plain.strip_suffix('%')?).map(|percent| percent / 100.0))
        .or_else(|| number(plain.strip_suffix('k')?).map(|thousands| thousands * 1000.0))
        .or_else(|| plain.split_once('^').and_then(|(base, power)| Some(number(base)?.powf(number(power)?))));
    parsed.map_or(plain, |parsed| parsed.to_string())
}
