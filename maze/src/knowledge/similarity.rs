//! How alike two short texts are, by their embeddings or by their words.

use std::collections::{BTreeMap, HashMap};

use rust_stemmers::{Algorithm, Stemmer};

use crate::text;

const FILLER: &str = "a an and are as at be by for from in is it of on or that the this to with";

/// Of length one, or empty. Its components are in order.
#[derive(Clone, Debug, Default)]
pub struct Vector(Vec<(u32, f32)>);

impl Vector {
    pub fn dense(components: &[f32]) -> Self {
        Self::normalised((0..).zip(components.iter().copied()).collect())
    }

    fn normalised(mut components: Vec<(u32, f32)>) -> Self {
        let length = components.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        components.iter_mut().for_each(|(_, weight)| *weight /= length);
        Self(if length.is_normal() { components } else { Vec::new() })
    }

    /// The cosine between this and each of `others`.
    pub fn likeness(&self, others: &[Self]) -> Vec<f64> {
        let mut spread = vec![0.0; self.0.last().map_or(0, |(last, _)| *last as usize + 1)];
        self.0.iter().for_each(|&(index, weight)| spread[index as usize] = weight);
        let dot = |other: &Self| -> f32 {
            other.0.iter().map(|&(index, weight)| weight * spread.get(index as usize).unwrap_or(&0.0)).sum()
        };
        others.iter().map(|other| f64::from(dot(other)).clamp(-1.0, 1.0)).collect()
    }
}

/// The words that carry meaning, stemmed so that "clip" meets "clipping".
pub fn words(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let stem = |word: &str| stemmer.stem(word).into_owned();
    let carries_meaning = |word: &&str| word.starts_with(char::is_alphabetic) && !text::lists(FILLER, word);
    text::words(&text.to_lowercase()).filter(carries_meaning).map(stem).collect()
}

/// Weighs each text's words by how rare they are among `texts`.
pub fn tf_idf(texts: &[impl AsRef<str>]) -> Vec<Vector> {
    let mut vocabulary = HashMap::new();
    let mut holders = HashMap::<u32, f32>::new();
    let mut count = |text: &str| {
        let mut counts = BTreeMap::<u32, f32>::new();
        for word in words(text) {
            let next = vocabulary.len() as u32;
            *counts.entry(*vocabulary.entry(word).or_insert(next)).or_default() += 1.0;
        }
        counts.keys().for_each(|&word| *holders.entry(word).or_default() += 1.0);
        counts
    };
    let counted: Vec<_> = texts.iter().map(|text| count(text.as_ref())).collect();
    let rarity = |word: u32| ((1.0 + texts.len() as f32) / (1.0 + holders[&word])).ln() + 1.0;
    let weigh =
        |counts: BTreeMap<u32, f32>| counts.into_iter().map(|(word, count)| (word, count * rarity(word))).collect();
    counted.into_iter().map(|counts| Vector::normalised(weigh(counts))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_a_word_meet_and_numbers_do_not_count() {
        let vectors = tf_idf(&["Clipping the gradients to 0.5", "clip gradient 2", "wider layers", "17"]);
        let likeness = vectors[0].likeness(&vectors);
        assert!(likeness[1] > 0.999 && likeness[2] == 0.0 && likeness[3] == 0.0, "{likeness:?}");
    }
}
