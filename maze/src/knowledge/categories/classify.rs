//! Scores a description against a set's rules.

use super::kinds::ModelKinds;
use super::rules::{self, Match, Rules};
use super::tokens::{Kind, Tokens, key};
use super::{CategorySet, Labels, OTHER, Recent, techniques};

/// A phrase this many tokens in counts half: descriptions open with the change and go on to reasons.
const HALF_WEIGHT_AT: f32 = 8.0;
const ASIDE_SHARE: f32 = 0.3;
/// Only a category's strongest phrase counts in full, so that several vague words do not outvote a precise one.
const SUPPORT_SHARE: f32 = 0.4;
/// For a category that does not suit the kind of project that the log shows.
const UNSUITED_SHARE: f32 = 0.25;
/// A phrase that is given a value is more likely the change than one that is only named.
const VALUE_FACTOR: f32 = 1.5;
/// Just under the weakest hint in the rules.
const GUESS_WEIGHT: f32 = 1.6;
const JOINED_MODELS_WEIGHT: f32 = 6.0;
const SETTING_WEIGHT: f32 = 2.0;
/// In a performance log most numbers that move are plain tuning, whatever they configure.
const PERFORMANCE_SETTING_WEIGHT: f32 = 5.0;
const OWN_NAME_WEIGHT: f32 = 9.0;

pub fn label(set: &CategorySet, description: &str, recent: &Recent) -> Labels {
    let tokens = Tokens::new(description);
    let found = Vec::from_iter(set.rules().map(|rules| (rules, rules.matches(&tokens))));
    // A custom set takes its tags from the rules that have most to say.
    let tagged = |matches: &[Match]| -> f32 {
        matches.iter().filter(|found| found.rule.technique.is_some()).map(|found| strength(&tokens, found)).sum()
    };
    let most_telling =
        found.iter().rev().map(|(_, matches)| &matches[..]).max_by(|a, b| tagged(a).total_cmp(&tagged(b)));
    let is_category = |tag: &str| set.rules().any(|rules| rules.category(tag).is_some());
    let (techniques, configurations) = techniques::find(&tokens, most_telling.unwrap_or_default(), is_category);

    // Many logs name the model, or list its whole configuration, in every row. What they repeat is not the change.
    let is_unchanged = |technique: &str| match techniques.iter().position(|tag| tag == technique) {
        Some(_) if is_model(set, technique) => recent.contains_key(technique),
        Some(at) => {
            techniques.len() > 1 && recent.get(technique).is_some_and(|was| configurations[at].as_deref() == Some(was))
        }
        None => false,
    };
    let scores = scores(set, &tokens, &found, is_unchanged);
    let category = match set {
        CategorySet::Ml => likeliest_in_ml(description, &tokens, &techniques, scores, recent),
        _ => scores.first().map_or(OTHER, |(_, name)| name),
    };
    Labels { category: category.into(), techniques, configurations }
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
        let has_value = *set == CategorySet::Ml && techniques::has_value(tokens, found.end);
        let emphasis = if has_value { VALUE_FACTOR } else { 1.0 };
        emphasis
            * strength(tokens, found)
            * if found.rule.technique.is_some_and(&is_unchanged) { ASIDE_SHARE } else { 1.0 }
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
fn likeliest_in_ml<'a>(
    description: &str,
    tokens: &Tokens,
    techniques: &[String],
    mut scores: Vec<(f32, &'a str)>,
    recent: &Recent,
) -> &'a str {
    let set = &CategorySet::Ml;
    let tried = recent.keys().copied().chain(techniques.iter().map(String::as_str)).collect();
    let kinds = ModelKinds::shown_by(&tried);
    scores.iter_mut().filter(|(_, name)| !kinds.suit(name)).for_each(|(score, _)| *score *= UNSUITED_SHARE);
    let joins_models = description.contains('+') && techniques.iter().filter(|tag| is_model(set, tag)).count() > 1;
    // Words that no rule knows are the project's own: its settings, or else the columns of its table.
    let guesses = [
        (joins_models, JOINED_MODELS_WEIGHT, "ensemble"),
        (techniques::has_unnamed_setting(tokens), GUESS_WEIGHT, set.tuning()),
        (kinds.include("tabular"), GUESS_WEIGHT, "features"),
    ];
    scores.extend(guesses.into_iter().filter(|(holds, ..)| *holds).map(|(_, weight, name)| (weight, name)));
    scores.iter().rev().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(OTHER, |(_, name)| name)
}

fn is_model(set: &CategorySet, technique: &str) -> bool {
    *set == CategorySet::Ml
        && rules::ML.category("algorithm").is_some_and(|models| models.techniques.contains(&technique))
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
