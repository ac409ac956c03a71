//! Scores a description against a set's rules.

use super::rules::{Match, Rules};
use super::tokens::{Kind, Tokens, key};
use super::{CategorySet, Labels, OTHER, techniques};

/// A phrase this many tokens in counts half: descriptions open with the change and go on to reasons.
const HALF_WEIGHT_AT: f32 = 8.0;
const ASIDE_SHARE: f32 = 0.3;
/// Only a category's strongest phrase counts in full, so that several vague words do not outvote a precise one.
const SUPPORT_SHARE: f32 = 0.4;
const SETTING_WEIGHT: f32 = 2.0;
/// In a performance log most numbers that move are plain tuning, whatever they configure.
const PERFORMANCE_SETTING_WEIGHT: f32 = 5.0;
const OWN_NAME_WEIGHT: f32 = 9.0;

pub fn label(set: &CategorySet, description: &str) -> Labels {
    let tokens = Tokens::new(description);
    // Numbers in an aside are measurements.
    let setting =
        (0..tokens.list.len()).find(|&at| !tokens.list[at].aside && techniques::setting_at(&tokens, at).is_some());
    let setting_weight = if *set == CategorySet::Performance { PERFORMANCE_SETTING_WEIGHT } else { SETTING_WEIGHT };
    let mut best = (0.0, OTHER);
    let mut consider = |score: f32, name| {
        if score > best.0 {
            best = (score, name);
        }
    };
    let mut most_telling: Option<(f32, Vec<Match>)> = None;
    for rules in set.rules() {
        let mut matches = rules.matches(&tokens);
        if matches.iter().all(|found| tokens.list[found.first].aside) {
            matches.extend(rules.endings(&tokens));
        }
        for (index, category) in rules.categories.iter().enumerate() {
            let Some(name) = set.own_name(category.name) else { continue };
            let phrases = matches.iter().filter(|found| found.rule.category == index);
            let tuned = setting.filter(|_| name == set.tuning()).map(|at| setting_weight * prominence(&tokens, at));
            consider(combine(phrases.map(|found| strength(&tokens, found)).chain(tuned)), name);
        }
        let tagged = matches.iter().filter(|found| found.rule.technique.is_some());
        let evidence = tagged.map(|found| strength(&tokens, found)).sum();
        if most_telling.as_ref().is_none_or(|(most, _)| evidence > *most) {
            most_telling = Some((evidence, matches));
        }
    }
    if let CategorySet::Custom(names) = set {
        for name in names {
            let tuned =
                setting.filter(|_| name == set.tuning()).map_or(0.0, |at| SETTING_WEIGHT * prominence(&tokens, at));
            consider(mention(&tokens, name).max(tuned), name);
        }
    }
    // Words that no rule knows, with a number: most likely the project's own name for a setting.
    if best.1 == OTHER && *set == CategorySet::Ml && techniques::has_unnamed_setting(&tokens) {
        best.1 = set.tuning();
    }
    let matches = most_telling.map(|(_, matches)| matches).unwrap_or_default();
    let is_category = |tag: &str| set.rules().any(|rules| rules.category(tag).is_some());
    let (techniques, configurations) = techniques::find(&tokens, &matches, is_category);
    Labels { category: best.1.into(), techniques, configurations }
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
