//! Chooses the insights for one brief.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::claim::Claim;
use super::{Insight, InsightStatus, WORKER};
use crate::knowledge::categories::CategorySet;
use crate::model::experiment::{ExperimentId, Lessons};

const ACTIVE: usize = 8;
const PROPOSED: usize = 2;

#[derive(Default)]
pub struct Briefing {
    pub shown: Vec<Insight>,
    withheld: Vec<String>,
}

impl Briefing {
    /// `topic` is whatever else the brief says of the task. Without an `experiment`, nothing is withheld.
    pub fn choose(
        insights: Vec<Insight>,
        categories: &CategorySet,
        category: &str,
        topic: &str,
        experiment: Option<ExperimentId>,
    ) -> Self {
        let topic = Claim::of(topic);
        let total = insights.len() as f64;
        let relevance = |age: usize, insight: &Insight| {
            let fits = f64::from(categories.label(&insight.text).category == category);
            2.0 * fits + 2.0 * Claim::of(&insight.text).likeness(&topic) + f64::from(insight.source != WORKER)
                - 0.5 * age as f64 / total
        };
        let mut ranked: Vec<_> = insights
            .into_iter()
            .rev()
            .filter(Insight::is_for_briefs)
            .enumerate()
            .map(|(age, insight)| (relevance(age, &insight), insight))
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut briefing = Self::default();
        let mut room = [ACTIVE, PROPOSED];
        for (_, insight) in ranked {
            let room = &mut room[usize::from(insight.status == InsightStatus::Proposed)];
            // One under test takes no place from another, so the arms differ in nothing else.
            if insight.testing && experiment.is_some_and(|id| is_withheld(&insight.id, id)) {
                briefing.withheld.push(insight.id);
            } else if insight.testing || *room > 0 {
                *room -= usize::from(!insight.testing);
                briefing.shown.push(insight);
            }
        }
        briefing
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let mark = |insight: &Insight| if insight.status == InsightStatus::Proposed { " (unverified)" } else { "" };
        self.shown.iter().map(move |insight| format!("{}{}: {}", insight.id, mark(insight), insight.text))
    }

    pub fn lessons(&self) -> Lessons {
        let ids = |wanted: fn(&&Insight) -> bool| {
            self.shown.iter().filter(wanted).map(|insight| insight.id.clone()).collect()
        };
        Lessons {
            shown: ids(|_| true),
            tested: ids(|insight| insight.testing),
            withheld: self.withheld.clone(),
            ..Lessons::default()
        }
    }
}

/// One of each two experiments in a row, by a coin of the insight's own, so that several tests can run at once.
fn is_withheld(insight: &str, experiment: ExperimentId) -> bool {
    let pair = (experiment.0 + 1) / 2;
    let place = experiment.0 % 2;
    xxh3_64_with_seed(insight.as_bytes(), pair as u64) % 2 == place as u64
}
