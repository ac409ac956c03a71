//! The insights of a page, with their evidence. They belong to the project, so that may be from any run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use maze_core::knowledge::insights::evidence::EvidenceLink;
use maze_core::knowledge::insights::health::{Health, HealthAnswer};
use maze_core::knowledge::insights::standing::Standing;
use maze_core::knowledge::insights::{Change, Records};
use maze_core::model::experiment::{Experiment, ExperimentId};
use maze_core::store::Store;
use serde::Serialize;

use crate::secrets;

const MOST_INSIGHTS: usize = 300;
const MOST_LINKS: usize = 30;

#[derive(Default, Serialize)]
pub struct Insights<'a> {
    insights: Vec<Lesson<'a>>,
    /// The text of each insight that has no room among `insights`.
    other_insights: BTreeMap<String, String>,
    health: Vec<HealthAnswer>,
    /// The experiments that all these cite, and that the page does not draw.
    elsewhere: BTreeMap<ExperimentId, Cited>,
}

#[derive(Serialize)]
struct Lesson<'a> {
    #[serde(flatten)]
    standing: Standing<'a>,
    evidence: Vec<EvidenceLink>,
    changes: Vec<Change>,
}

#[derive(Serialize)]
struct Cited {
    run: String,
    description: String,
    outcome: String,
    metric: String,
    value: Option<f64>,
    why: String,
}

impl<'a> Insights<'a> {
    pub fn of(records: &'a Records, store: &Store, drawn: &[Experiment]) -> Result<Self> {
        let Health { answers: health, mut insights, .. } = Health::of(records, None);
        let others = insights.split_off(insights.len().min(MOST_INSIGHTS));
        let insights: Vec<Lesson> =
            insights.into_iter().map(|standing| Lesson::of(standing, store)).collect::<Result<_>>()?;

        let mut cited: BTreeSet<ExperimentId> = insights.iter().flat_map(Lesson::cites).collect();
        cited.extend(health.iter().flat_map(|answer| &answer.items).flat_map(|item| ids_in(&item.finding)));
        for experiment in drawn {
            cited.remove(&experiment.id);
        }
        let mut elsewhere = BTreeMap::new();
        for id in cited {
            elsewhere.extend(store.experiment(id)?.map(|experiment| (id, Cited::of(experiment))));
        }
        let other_insights = others.iter().map(|it| (it.insight.id.clone(), it.insight.text.clone())).collect();
        Ok(Self { insights, other_insights, health, elsewhere })
    }
}

impl<'a> Lesson<'a> {
    fn of(mut standing: Standing<'a>, store: &Store) -> Result<Self> {
        let evidence = standing.links.split_off(standing.links.len().saturating_sub(MOST_LINKS));
        Ok(Self { evidence, changes: store.changes(&standing.insight.id)?, standing })
    }

    fn cites(&self) -> Vec<ExperimentId> {
        let insight = &self.standing.insight;
        let reasons = self.changes.iter().filter_map(|change| change.reason.as_ref()).chain(&insight.reason);
        let in_words = reasons.chain([&insight.text]).flat_map(|text| ids_in(text));
        self.evidence.iter().map(|link| link.experiment).chain(in_words).collect()
    }
}

impl Cited {
    fn of(mut experiment: Experiment) -> Self {
        secrets::hide_in_imported(&mut experiment);
        Self {
            outcome: experiment.outcome().into(),
            why: experiment.why().into(),
            run: experiment.run,
            description: experiment.description,
            metric: experiment.metric.name,
            value: experiment.value,
        }
    }
}

/// Each one that is written like "#12".
fn ids_in(text: &str) -> impl Iterator<Item = ExperimentId> {
    text.split('#').skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
}
