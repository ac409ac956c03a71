//! What a judge is asked about an idea's novelty, and which answers count.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::outcomes::without_outcome;
use super::rubric::Rubric;
use crate::formats::answers::{Questions, phrases, sentence, whole_number};
use crate::model::experiment::Experiment;
use crate::text;

pub const MOST_IDEA_CHARS: usize = 3000;

/// An idea as the judge sees it. It holds no score, so that success cannot pass for novelty.
#[derive(Clone, Serialize)]
pub struct Subject {
    metric: String,
    idea: String,
}

impl Subject {
    pub fn new(experiment: &Experiment, diff: Option<&str>) -> Self {
        let idea = [Some(without_outcome(experiment)), diff].into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        Self { metric: experiment.metric.name.clone(), idea: text::clip(&idea, MOST_IDEA_CHARS) }
    }

    pub fn key(&self) -> String {
        format!("{:032x}", xxh3_128(format!("{}\n{}", self.metric, self.idea).as_bytes()))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rating {
    /// After verification, if there was one.
    pub score: i64,
    pub explanation: String,
    pub evidence: Vec<String>,
    pub components: Vec<String>,
    pub approaches: Vec<String>,
    pub technique_tags: Vec<String>,
    pub primary_mechanism: String,
    pub judge: String,
    pub could_search: bool,
    pub verification: Option<Verification>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verification {
    /// The score of the first pass.
    pub claimed: i64,
    pub explanation: String,
    pub evidence: Vec<String>,
}

/// The first pass.
#[derive(Clone, Copy)]
pub struct Scoring<'a> {
    pub rubric: &'a Rubric,
    pub subjects: &'a [Subject],
    pub judge: &'a str,
    pub can_search: bool,
}

/// The second, sceptical pass over claims on the novel side.
pub struct Verifying<'a> {
    pub scoring: Scoring<'a>,
    /// Each with the index of its subject.
    pub claims: &'a [(usize, Rating)],
}

impl Scoring<'_> {
    fn scale(&self) -> String {
        let Rubric { prompt, levels, anchor, .. } = self.rubric;
        let levels: Vec<_> = levels.iter().map(|(score, name)| format!("{score} ({name})")).collect();
        let catalogue = anchor.as_ref().map(|anchor| format!("\n\n<catalogue>\n{}\n</catalogue>", anchor.trim()));
        format!(
            "Each item is an idea from an automated search that tried to improve the named metric.\n\n{prompt}{}\n\nThe scores are {}.",
            catalogue.unwrap_or_default(),
            levels.join(", ")
        )
    }

    fn score(&self, answer: &Value) -> Result<i64, String> {
        let (low, high) = self.rubric.score_range;
        let score = whole_number(&answer["score"]).filter(|score| (low..=high).contains(score));
        score.ok_or_else(|| format!("`score` must be a whole number from {low} to {high}"))
    }
}

impl Questions for Scoring<'_> {
    type Answer = Rating;

    fn instructions(&self) -> String {
        let form = json!({
            "id": "the item's id",
            "components": ["the parts of the system that it changes, each in one or two plain words"],
            "approaches": ["how it changes them: add, remove, replace, increase, decrease or restructure"],
            "technique_tags": ["the usual names of its techniques"],
            "primary_mechanism": "why it might work, in one sentence",
            "explanation": "why it gets this score",
            "evidence": ["what the score rests on"],
            "score": "a whole number",
        });
        format!("Classify and score ideas. {}\n\nEach answer has this form: {form}", self.scale())
    }

    fn item(&self, index: usize) -> Value {
        json!(self.subjects[index])
    }

    fn read(&self, _: usize, answer: &Value) -> Result<Rating, String> {
        let tags = |field| -> Result<Vec<String>, String> {
            Ok(phrases(answer, field)?.iter().map(|tag| text::clip(&tag.to_lowercase(), 40)).collect())
        };
        Ok(Rating {
            score: self.score(answer)?,
            explanation: sentence(answer, "explanation")?,
            evidence: phrases(answer, "evidence")?,
            components: tags("components")?,
            approaches: tags("approaches")?,
            technique_tags: tags("technique_tags")?,
            primary_mechanism: sentence(answer, "primary_mechanism")?,
            judge: self.judge.into(),
            could_search: self.can_search,
            verification: None,
        })
    }
}

impl Questions for Verifying<'_> {
    type Answer = Rating;

    fn instructions(&self) -> String {
        let form = json!({
            "id": "the item's id",
            "explanation": "why the claim stands or falls",
            "evidence": ["the closest prior art that you found"],
            "score": "a whole number",
        });
        let look = if self.scoring.can_search { "Search for" } else { "Recall" };
        format!(
            "Verify claims of novelty, as a sceptic. {look} prior art that undercuts each claim. Confirm the claimed score only \
             if you find none, and in doubt take the less novel level.\n\n{}\n\nEach answer has this form: {form}",
            self.scoring.scale()
        )
    }

    fn item(&self, index: usize) -> Value {
        let (subject, claim) = &self.claims[index];
        let mut item = self.scoring.item(*subject);
        item["claimed_score"] = claim.score.into();
        item["claim"] = claim.explanation.as_str().into();
        item
    }

    fn read(&self, index: usize, answer: &Value) -> Result<Rating, String> {
        let claim = &self.claims[index].1;
        let verification = Verification {
            claimed: claim.score,
            explanation: sentence(answer, "explanation")?,
            evidence: phrases(answer, "evidence")?,
        };
        let score =
            std::cmp::min_by_key(claim.score, self.scoring.score(answer)?, |&score| self.scoring.rubric.novelty(score));
        let could_search = claim.could_search && self.scoring.can_search;
        Ok(Rating { score, could_search, verification: Some(verification), ..claim.clone() })
    }
}
