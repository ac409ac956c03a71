//! How varied a run's techniques were. Ideas without a tag are left out.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::ScoredIdea;

type Tags<'a> = BTreeSet<&'a str>;

#[derive(Debug, Serialize)]
pub struct Diversity {
    pub tagged: usize,
    pub unique_technique_count: usize,
    /// Shannon's, in bits, over the occurrences of tags.
    pub technique_entropy: f64,
    pub mean_pairwise_jaccard_distance: f64,
}

impl Diversity {
    pub fn of(ideas: &[ScoredIdea]) -> Self {
        Self::of_tags(ideas.iter().map(|idea| idea.techniques.iter().map(String::as_str).collect()).collect())
    }

    fn of_tags(mut ideas: Vec<Tags>) -> Self {
        ideas.retain(|tags| !tags.is_empty());
        let occurrences = tally(ideas.iter().flatten());
        let total: f64 = occurrences.values().sum();
        Self {
            tagged: ideas.len(),
            unique_technique_count: occurrences.len(),
            technique_entropy: occurrences
                .values()
                .fold(0.0, |bits, count| bits + count / total * (total / count).log2()),
            mean_pairwise_jaccard_distance: mean_distance(&ideas),
        }
    }
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, f64> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1.0);
    counts
}

/// Exact, but it visits only distinct sets that share a tag: every other pair is at distance one.
fn mean_distance(ideas: &[Tags]) -> f64 {
    let pairs_among = |count: f64| count * (count - 1.0) / 2.0;
    let distinct = Vec::from_iter(tally(ideas.iter()));
    let mut holders = BTreeMap::<&str, Vec<usize>>::new();
    let mut likeness = 0.0;
    for (index, &(tags, count)) in distinct.iter().enumerate() {
        likeness += pairs_among(count);
        for (&other, shared) in tally(tags.iter().filter_map(|tag| holders.get(tag)).flatten()) {
            let (other_tags, other_count) = distinct[other];
            likeness += count * other_count * shared / ((tags.len() + other_tags.len()) as f64 - shared);
        }
        tags.iter().for_each(|tag| holders.entry(tag).or_default().push(index));
    }
    if ideas.len() < 2 { 0.0 } else { 1.0 - likeness / pairs_among(ideas.len() as f64) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entropy_and_jaccard_distance_match_scipy() {
        let ideas = ["a b", "a", "b c d", "a b", "e", "c d", ""].map(|tags| tags.split_whitespace().collect());
        let found = Diversity::of_tags(ideas.into());
        assert_eq!((found.tagged, found.unique_technique_count), (6, 5));
        assert!((found.technique_entropy - 2.2312702546075758).abs() < 1e-12);
        assert!((found.mean_pairwise_jaccard_distance - 0.788888888888889).abs() < 1e-12);
    }
}
