//! Asks a judge whether past experiments followed or violated the insights that might concern them.

use serde_json::{Value, json};

use super::claim::Claim;
use super::evidence::Linker;
use super::{Insight, Ruling, TriedIdea};
use crate::formats::answers::Questions;
use crate::text;

const INSIGHTS_FOR_ONE: usize = 6;
pub const MOST_DIFF_BYTES: usize = 1500;

pub struct JudgeCase<'a> {
    pub attempt: &'a TriedIdea,
    insights: Vec<&'a Insight>,
    pub diff: Option<String>,
}

pub struct JudgeQueue<'a> {
    pub cases: Vec<JudgeCase<'a>>,
    judge: String,
}

impl<'a> JudgeQueue<'a> {
    /// The latest attempts that have a plausible insight with no ruling yet.
    pub fn open(linker: &Linker<'a>, judge: String, limit: usize) -> Self {
        let live = linker.records.insights.iter().filter(|insight| insight.is_live());
        let known: Vec<_> =
            live.map(|insight| (insight, Claim::of(&insight.text), linker.techniques_of(insight))).collect();
        let case = |(position, attempt): (usize, &'a TriedIdea)| {
            let plausibility = |(insight, claim, techniques): &(&'a Insight, Claim, Vec<String>)| {
                let shares_technique = attempt.techniques.iter().any(|name| techniques.contains(name));
                let named = 2.0 * f64::from(attempt.lessons.used.contains(&insight.id))
                    + 0.1 * f64::from(attempt.lessons.shown.contains(&insight.id));
                (named + f64::from(shares_technique) + claim.likeness(linker.claim_of(position)), *insight)
            };
            let mut plausible: Vec<_> = known.iter().map(plausibility).filter(|(score, _)| *score > 0.0).collect();
            plausible.sort_by(|a, b| b.0.total_cmp(&a.0));
            let first = plausible.into_iter().take(INSIGHTS_FOR_ONE).map(|(_, insight)| insight);
            let insights: Vec<_> = first.filter(|insight| linker.ruling(insight, attempt).is_none()).collect();
            (!insights.is_empty()).then_some(JudgeCase { attempt, insights, diff: None })
        };
        Self { cases: linker.records.attempts.iter().enumerate().rev().filter_map(case).take(limit).collect(), judge }
    }
}

impl Questions for JudgeQueue<'_> {
    type Answer = Vec<Ruling>;

    fn instructions(&self) -> String {
        let form = json!({"id": "the item's id", "rulings": [{"insight": "its id", "relation": "followed, violated or unrelated", "confidence": "from 0 to 1"}]});
        format!(
            "Each item is a change that an automated search tried, with some insights: pieces of advice. Rule on every insight of \
             every item. The change `followed` the insight if it does what that advises, `violated` it if it does what that warns \
             against, and is `unrelated` otherwise. Give a low confidence where the insight is too vague to tell.\n\n\
             Each answer has this form: {form}"
        )
    }

    /// The outcome is left out, so that it cannot colour the ruling.
    fn item(&self, index: usize) -> Value {
        let JudgeCase { attempt, insights, diff } = &self.cases[index];
        let insights: Vec<_> = insights
            .iter()
            .map(|insight| json!({"insight": insight.id, "text": text::clip(&insight.text, 400)}))
            .collect();
        json!({"change": text::clip(&attempt.description, 600), "diff": diff, "insights": insights})
    }

    fn read(&self, index: usize, answer: &Value) -> Result<Vec<Ruling>, String> {
        let case = &self.cases[index];
        let ruling = |insight: &&Insight| {
            let given = answer["rulings"].as_array()?.iter().find(|given| given["insight"] == insight.id.as_str())?;
            Some(Ruling {
                insight: insight.id.clone(),
                experiment: case.attempt.id,
                relation: given["relation"].as_str()?.parse().ok()?,
                confidence: given["confidence"].as_f64().filter(|confidence| (0.0..=1.0).contains(confidence))?,
                judge: self.judge.clone(),
            })
        };
        let complaint = "`rulings` must give each of the item's insights a `relation`, and a `confidence` from 0 to 1";
        case.insights.iter().map(ruling).collect::<Option<_>>().ok_or(complaint.into())
    }
}
