//! A scale of novelty: Markdown whose front matter describes the scale and whose body instructs the judge.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::formats::yaml;

pub const DEFAULT: &str = "prior-art";
pub const SHIPPED: [(&str, &str); 2] = [
    (DEFAULT, include_str!("../../../rubrics/prior-art.md")),
    ("anchored", include_str!("../../../rubrics/anchored.md")),
];
const MOST_LEVELS: i64 = 11;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScaleDirection {
    HigherIsMoreNovel,
    HigherIsMorePlagiarized,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rubric {
    pub name: String,
    pub score_range: (i64, i64),
    pub direction: ScaleDirection,
    pub novel_threshold: i64,
    #[serde(deserialize_with = "levels")]
    pub levels: BTreeMap<i64, String>,
    #[serde(default)]
    pub uses_anchor: bool,
    #[serde(skip)]
    pub prompt: String,
    /// The catalogue of known techniques.
    #[serde(skip)]
    pub anchor: Option<String>,
}

/// A score, quoted or not.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(untagged)]
enum Key {
    Number(i64),
    Text(String),
}

fn levels<'de, D: serde::Deserializer<'de>>(from: D) -> Result<BTreeMap<i64, String>, D::Error> {
    let level = |(key, name)| match key {
        Key::Number(score) => Ok((score, name)),
        Key::Text(score) => {
            Ok((score.parse().map_err(|_| serde::de::Error::custom("each level needs a whole number"))?, name))
        }
    };
    BTreeMap::<Key, String>::deserialize(from)?.into_iter().map(level).collect()
}

impl Rubric {
    pub fn parse(source: &str) -> Result<Self, String> {
        let source = source.replace("\r\n", "\n").replace('\r', "\n");
        let mut lines = source.trim_start().lines();
        if lines.next().map(str::trim_end) != Some("---") {
            return Err("it must start with YAML front matter between two `---` lines".into());
        }
        // The blank line stands for the first `---`, so that an error's line number is the file's.
        let front: String =
            lines.by_ref().take_while(|line| line.trim_end() != "---").flat_map(|line| ["\n", line]).collect();
        let prompt = lines.collect::<Vec<_>>().join("\n").trim().to_owned();
        if prompt.is_empty() {
            return Err("the judge's prompt must follow the `---` line that ends the front matter".into());
        }
        let rubric = Self { prompt, ..yaml::parse(&front)? };
        rubric.check().map(|()| rubric)
    }

    fn check(&self) -> Result<(), String> {
        let (low, high) = self.score_range;
        if self.name.trim().is_empty() {
            Err("`name` is empty".into())
        } else if !(1..MOST_LEVELS).contains(&high.saturating_sub(low)) || low.unsigned_abs() > 1000 {
            Err(format!("`score_range` must be [lowest, highest], with 2 to {MOST_LEVELS} levels"))
        } else if !self.levels.keys().copied().eq(low..=high) {
            Err(format!("`levels` must name each score from {low} to {high}, and no other"))
        } else if !(low..=high).contains(&self.novel_threshold) || (low..=high).all(|score| self.is_novel(score)) {
            Err("`novel_threshold` must lie in `score_range`, and leave some level that is not novel".into())
        } else {
            Ok(())
        }
    }

    /// Turns a score so that more is more novel.
    pub fn novelty(&self, score: i64) -> i64 {
        if self.direction == ScaleDirection::HigherIsMoreNovel { score } else { -score }
    }

    pub fn is_novel(&self, score: i64) -> bool {
        self.novelty(score) >= self.novelty(self.novel_threshold)
    }

    /// What its ratings are stored under. Any edit, to the catalogue too, makes it another rubric.
    pub fn key(&self) -> String {
        let content = serde_json::json!([self, self.prompt, self.anchor]).to_string();
        format!("{}:{:016x}", self.name, xxh3_64(content.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_novel_side_follows_from_the_direction() {
        let novel = SHIPPED.map(|(_, source)| {
            let rubric = Rubric::parse(&source.replace('\n', "\r\n")).unwrap();
            rubric.levels.keys().copied().filter(|&score| rubric.is_novel(score)).collect::<Vec<_>>()
        });
        assert_eq!(novel, [[1, 2], [3, 4]]);
    }

    #[test]
    fn a_flawed_rubric_is_refused_with_the_field_at_fault() {
        let flaws = [
            ("[1, 5]", "[5, 1]", "score_range"),
            ("  3: partial overlap\n", "", "levels"),
            ("threshold: 2", "threshold: 5", "novel_threshold"),
            ("more_plagiarized", "better", "line 4"),
            ("name: prior-art\n", "", "name"),
            ("copy\n---", "copy", "prompt"),
        ];
        for (sound, flawed, named) in flaws {
            let error = Rubric::parse(&SHIPPED[0].1.replace(sound, flawed)).unwrap_err();
            assert!(error.contains(named), "{error}");
        }
    }
}
