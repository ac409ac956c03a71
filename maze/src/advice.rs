//! Which kinds of idea to try next, and why.

use serde::Serialize;

use crate::digest::{CategoryDigest, SegmentDigest};
use crate::text;

/// How much being little tried counts against having paid off lately, which scores at most 1.
const EXPLORATION: f64 = 0.6;

#[derive(Clone, Debug, Serialize)]
pub struct Suggestion {
    pub category: String,
    pub why: String,
}

/// Ranks all of `categories`, most promising first, as an upper confidence bound on their recent gain.
pub fn rank(segment: &SegmentDigest, categories: &[String]) -> Vec<Suggestion> {
    let untried = CategoryDigest::default();
    let record = |name: &String| segment.categories.get(name).unwrap_or(&untried);
    let payoff = |category: &CategoryDigest| category.recent_gain / category.recent_tries.max(1.0);
    let best_payoff = categories.iter().map(|name| payoff(record(name))).fold(f64::MIN_POSITIVE, f64::max);
    let score = |category: &CategoryDigest| {
        let neglect = ((segment.informative as f64 + 2.0).ln() / (category.tried as f64 + 1.0)).sqrt();
        (payoff(category) / best_payoff).sqrt() + EXPLORATION * neglect
    };
    let mut ranked: Vec<_> = categories.iter().collect();
    ranked.sort_by(|a, b| score(record(b)).total_cmp(&score(record(a))));
    let why = |category: &CategoryDigest| match category.tried {
        0 => "not tried yet".to_owned(),
        tried => format!("{} kept of {}", category.kept, text::count(tried, "attempt")),
    };
    ranked.into_iter().map(|name| Suggestion { category: name.clone(), why: why(record(name)) }).collect()
}
