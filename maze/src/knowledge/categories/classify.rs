//! Scores a description against a set's rules.

use super::fit::Fit;
use super::rules::{Match, Rules};
use super::tokens::{Kind, Tokens, key};
use super::{CategorySet, Labels, OTHER, Recent, techniques};
use crate::knowledge::toolkit::Toolkit;

/// A phrase this many tokens in counts half: descriptions open with the change and go on to reasons.
const HALF_WEIGHT_AT: f32 = 8.0;
const ASIDE_SHARE: f32 = 0.3;
/// Only a category's strongest phrase counts in full, so that several vague words do not outvote a precise one.
const SUPPORT_SHARE: f32 = 0.4;
/// For a category that does not suit the kind of project that the log shows.
const UNSUITED_SHARE: f32 = 0.4;
const SETTING_WEIGHT: f32 = 2.0;
/// In a performance log most numbers that move are plain tuning, whatever they configure.
const PERFORMANCE_SETTING_WEIGHT: f32 = 5.0;
const OWN_NAME_WEIGHT: f32 = 9.0;

pub fn label(set: &CategorySet, description: &str, recent: &Recent) -> Labels {
    let tokens = Tokens::new(description);
    let found = Vec::from_iter(set.rules().map(|rules| (rules, phrases(rules, &tokens))));
    // A custom set takes its tags from the rules that have most to say.
    let tagged = |matches: &[Match]| -> f32 {
        matches.iter().filter(|found| found.rule.technique.is_some()).map(|found| strength(&tokens, found)).sum()
    };
    let most_telling =
        found.iter().rev().map(|(_, matches)| &matches[..]).max_by(|a, b| tagged(a).total_cmp(&tagged(b)));
    let is_category = |tag: &str| set.rules().any(|rules| rules.category(tag).is_some());
    let (techniques, configurations) = techniques::find(&tokens, most_telling.unwrap_or_default(), is_category);

    // Many logs list the whole configuration in every row. What it repeats is not the change, unless that is all.
    let is_unchanged = |technique: &str| {
        let setting = techniques.iter().position(|tag| tag == technique).and_then(|at| configurations[at].as_deref());
        techniques.len() > 1 && setting.is_some() && setting == recent.get(technique).copied()
    };
    let scores = scores(set, &tokens, &found, is_unchanged);
    let category = match set {
        CategorySet::Ml => likeliest_in_ml(&tokens, &scores, recent),
        _ => scores.first().map_or(OTHER, |(_, name)| name),
    };
    Labels { category: category.into(), techniques, configurations }
}

fn phrases(rules: &Rules, tokens: &Tokens) -> Vec<Match> {
    let mut matches = rules.matches(tokens);
    if matches.iter().all(|found| tokens.list[found.first].aside) {
        matches.extend(rules.endings(tokens));
    }
    matches
}

/// The categories that anything speaks for, the likeliest first.
fn scores<'a>(
    set: &'a CategorySet,
    tokens: &Tokens,
    found: &[(&Rules, Vec<Match>)],
    is_unchanged: impl Fn(&str) -> bool,
) -> Vec<(f32, &'a str)> {
    // Numbers in an aside are measurements.
    let setting =
        (0..tokens.list.len()).find(|&at| !tokens.list[at].aside && techniques::setting_at(tokens, at).is_some());
    let setting_weight = if *set == CategorySet::Performance { PERFORMANCE_SETTING_WEIGHT } else { SETTING_WEIGHT };
    let tuned = |name: &str| setting.filter(|_| name == set.tuning()).map(|at| setting_weight * prominence(tokens, at));
    let weigh = |found: &Match| {
        strength(tokens, found) * if found.rule.technique.is_some_and(&is_unchanged) { ASIDE_SHARE } else { 1.0 }
    };
    let mut scores = Vec::new();
    for (rules, matches) in found {
        for (index, category) in rules.categories.iter().enumerate() {
            let Some(name) = set.own_name(category.name) else { continue };
            let phrases = matches.iter().filter(|found| found.rule.category == index);
            scores.push((combine(phrases.map(weigh).chain(tuned(name))), name));
        }
    }
    if let CategorySet::Custom(names) = set {
        scores.extend(names.iter().map(|name| (mention(tokens, name).max(tuned(name).unwrap_or(0.0)), name.as_str())));
    }
    scores.retain(|(score, _)| *score > 0.0);
    scores.sort_by(|a, b| b.0.total_cmp(&a.0));
    scores
}

/// The rows before a description show the kind of model, and that settles what its words mean: among trees, a depth is
/// no architecture.
fn likeliest_in_ml<'a>(tokens: &Tokens, scores: &[(f32, &'a str)], recent: &Recent) -> &'a str {
    let set = &CategorySet::Ml;
    let fit = Fit { set, toolkit: &Toolkit::default(), metric: "", tried: recent.keys().copied().collect() };
    let plausible =
        |&(score, name): &(f32, &'a str)| (if fit.suits(name) { score } else { UNSUITED_SHARE * score }, name);
    match scores.iter().rev().map(plausible).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, name)) => name,
        // Words that no rule knows are the project's own: its settings, or else the columns of its table.
        None if techniques::has_unnamed_setting(tokens) => set.tuning(),
        None if fit.is_of_kind("tabular") => "features",
        None => OTHER,
    }
}

/// The weight of the most telling phrase of `rules` in a description.
pub fn evidence(rules: &Rules, tokens: &Tokens) -> f32 {
    rules.matches(tokens).iter().map(|found| found.rule.weight).fold(0.0, f32::max)
}

fn prominence(tokens: &Tokens, at: usize) -> f32 {
    let share = if tokens.list[at].aside { ASIDE_SHARE } else { 1.0 };
    share / (1.0 + at as f32 / HALF_WEIGHT_AT)
}

fn strength(tokens: &Tokens, found: &Match) -> f32 {
    found.rule.weight * prominence(tokens, found.first)
}

fn combine(strengths: impl Iterator<Item = f32>) -> f32 {
    let (most, sum) = strengths.fold((0.0, 0.0), |(most, sum), next| (next.max(most), sum + next));
    most + SUPPORT_SHARE * (sum - most)
}

/// How strongly a description uses the words of one of the user's own category names.
fn mention(tokens: &Tokens, name: &str) -> f32 {
    let own = Tokens::new(name);
    let words =
        || (0..own.list.len()).map(|at| own.text(at)).filter(|word| !matches!(*word, "" | "and" | "of" | "the"));
    let position = |word| {
        let wanted = key(word);
        (0..tokens.list.len()).find(|&at| !tokens.is(at, Kind::Stop) && key(tokens.text(at)) == wanted)
    };
    let found: f32 = words().filter_map(position).map(|at| prominence(tokens, at)).sum();
    OWN_NAME_WEIGHT * found / (words().count().max(1) as f32).sqrt()
}
