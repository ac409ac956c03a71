//! Six questions about the insights as a whole, each with the command that acts on the answer.

use std::collections::HashSet;

use serde::Serialize;

use super::claim::Claim;
use super::effect::{InsightEffect, Usefulness};
use super::evidence::Linker;
use super::standing::Standing;
use super::{Insight, InsightStatus, Records, Relation, Stance};
use crate::knowledge::similarity::Vector;
use crate::model::experiment::ExperimentId;
use crate::text::{count, percent};

/// "Recent" is this many attempts.
const RECENT: usize = 200;
const ALIKE_BY_EMBEDDING: f64 = 0.85;
const ALIKE_BY_WORDS: f64 = 0.6;
/// Every pair of this many of the latest insights is compared.
const MOST_COMPARED: usize = 400;
const LISTED: usize = 3;

#[derive(Debug, Serialize)]
pub struct Health<'a> {
    pub learning: Learning,
    pub prevention: Prevention,
    pub merges: Vec<Pair>,
    /// The harmful ones first.
    pub insights: Vec<Standing<'a>>,
    /// The same in words, harm first.
    pub answers: Vec<HealthAnswer>,
}

/// Recent observations: those that support an insight, that nothing else bears on, and that contradict one.
#[derive(Debug, Default, Serialize)]
pub struct Learning {
    pub linked: usize,
    pub orphaned: usize,
    pub contradicting: usize,
}

#[derive(Debug, Serialize)]
pub struct Prevention {
    pub failures: usize,
    /// Those that violated an insight which existed at the time.
    pub preventable: usize,
    pub rate: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Pair {
    pub ids: [String; 2],
    pub likeness: f64,
    /// They seem to take opposite sides.
    pub conflicting: bool,
}

#[derive(Debug, Serialize)]
pub struct HealthAnswer {
    pub question: &'static str,
    pub summary: String,
    pub items: Vec<Item>,
    /// What to do when no item says.
    pub command: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Item {
    pub insight: String,
    pub finding: String,
    pub command: String,
}

/// The insights that are checked for twins.
pub fn comparable(records: &Records) -> Vec<&Insight> {
    let live: Vec<_> = records.insights.iter().filter(|insight| insight.is_for_briefs()).collect();
    live[live.len().saturating_sub(MOST_COMPARED)..].into()
}

impl<'a> Health<'a> {
    /// `embeddings`, if any, are those of [`comparable`].
    pub fn of(records: &'a Records, embeddings: Option<&[Vector]>) -> Self {
        let linker = Linker::new(records);
        let mut insights: Vec<_> = records.insights.iter().map(|insight| Standing::of(insight, &linker)).collect();
        insights.sort_by_key(|standing| {
            (
                standing.verdict != Usefulness::Harms,
                !standing.insight.is_live(),
                standing.insight.status == InsightStatus::Proposed,
            )
        });
        let recent = &records.attempts[records.attempts.len().saturating_sub(RECENT)..];
        let since = if records.attempts.len() > RECENT {
            recent.iter().map(|attempt| attempt.id).min().unwrap_or_default()
        } else {
            Default::default()
        };

        let mut learning = Learning::default();
        for observation in records.observations.iter().filter(|observation| observation.experiment >= since) {
            let has_company = |standing: &Standing| {
                standing.insight.id == observation.insight
                    && standing.links.iter().any(|link| link.experiment != observation.experiment)
            };
            match observation.stance {
                Stance::Contradicts => learning.contradicting += 1,
                Stance::Proposes if !insights.iter().any(has_company) => learning.orphaned += 1,
                _ => learning.linked += 1,
            }
        }
        let failures = recent.iter().filter(|attempt| !attempt.is_kept()).count();
        let preventable = insights.iter().flat_map(|standing| ignored(standing, since)).collect::<HashSet<_>>().len();
        let prevention =
            Prevention { failures, preventable, rate: (failures > 0).then(|| preventable as f64 / failures as f64) };
        let mut health = Self {
            learning,
            prevention,
            merges: twins(&comparable(records), embeddings),
            insights,
            answers: Vec::new(),
        };
        health.answers = vec![
            health.harm(),
            health.progress(),
            health.help(since),
            health.usefulness(),
            health.doubles(embeddings.is_some()),
            health.vagueness(),
        ];
        health
    }

    fn live(&self) -> impl Iterator<Item = &Standing<'a>> {
        self.insights.iter().filter(|standing| standing.insight.is_for_briefs())
    }

    fn harm(&self) -> HealthAnswer {
        let describe = |standing: &Standing| {
            let seen = standing.decisive().map(InsightEffect::sentence).unwrap_or_default();
            match standing.insight.is_live() {
                true => item(standing, format!("{seen}. It is still in briefs"), "deprecate {} --reason harmful"),
                false => item(standing, format!("{seen}. It is out of briefs. To overrule that"), "restore {}"),
            }
        };
        let items: Vec<_> =
            self.insights.iter().filter(|standing| standing.verdict == Usefulness::Harms).map(describe).collect();
        let summary =
            if items.is_empty() { "None is shown to.".into() } else { format!("{}.", count(items.len(), "insight")) };
        HealthAnswer { question: "Which do harm?", command: "maze insights test ID", summary, items }
    }

    fn progress(&self) -> HealthAnswer {
        let Learning { linked, orphaned, contradicting } = self.learning;
        let summary = match linked + orphaned + contradicting {
            0 => "No worker has printed an INSIGHT: line lately.".into(),
            all => format!(
                "{}: {linked} linked, {orphaned} orphaned, {contradicting} contradicting.",
                count(all, "new observation")
            ),
        };
        let is_disputed = |standing: &&Standing| {
            standing.links.iter().any(|link| link.relation.is_none() && link.stance == Stance::Contradicts)
        };
        let disputed =
            self.live().filter(is_disputed).map(|standing| item(standing, "a worker contradicts it".into(), "show {}"));
        let waiting =
            self.live().filter(|standing| standing.insight.status == InsightStatus::Proposed).collect::<Vec<_>>();
        let waiting = waiting
            .into_iter()
            .rev()
            .map(|standing| item(standing, "proposed, and waiting for evidence".into(), "accept {}"));
        HealthAnswer {
            question: "Are we learning?",
            command: "maze insights --all",
            summary,
            items: disputed.take(LISTED).chain(waiting.take(LISTED)).collect(),
        }
    }

    fn help(&self, since: ExperimentId) -> HealthAnswer {
        let Prevention { failures, preventable, rate } = self.prevention;
        let summary = rate.map_or("There are no recent failures.".into(), |rate| {
            format!("{} of recent failures ({preventable} of {failures}) violated an insight that existed at the time; lower is better.", percent(rate))
        });
        let mut most: Vec<_> = self
            .live()
            .map(|standing| (ignored(standing, since).count(), standing))
            .filter(|(times, _)| *times > 0)
            .collect();
        most.sort_by_key(|(times, _)| std::cmp::Reverse(*times));
        let describe = |(times, standing): (usize, &Standing)| {
            item(
                standing,
                format!("violated by {}. To state it more plainly", count(times, "failure")),
                "edit {} \"...\"",
            )
        };
        HealthAnswer {
            question: "Is it helping?",
            command: "maze insights eval",
            summary,
            items: most.into_iter().take(LISTED).map(describe).collect(),
        }
    }

    fn usefulness(&self) -> HealthAnswer {
        let lift = |standing: &Standing| {
            let effect = standing.decisive().filter(|effect| effect.with > 0)?;
            Some(effect.keep_rate.difference.map_or(0.0, |found| found.value / found.margin))
        };
        let mut known: Vec<_> = self.live().filter_map(|standing| Some((lift(standing)?, standing))).collect();
        known.sort_by(|a, b| b.0.total_cmp(&a.0));
        let unknown = self.live().count() - known.len();
        let summary = format!(
            "{} with a record, best first. {unknown} never applied, which is unknown and not bad.",
            count(known.len(), "insight")
        );
        if known.len() > 2 * LISTED {
            known.drain(LISTED..known.len() - LISTED);
        }
        let describe = |(_, standing): (f64, &Standing)| {
            let trend = standing.trend.map(|trend| format!("; {trend}")).unwrap_or_default();
            let finding = format!(
                "{}: {}{trend}",
                standing.verdict,
                standing.decisive().map(InsightEffect::sentence).unwrap_or_default()
            );
            item(standing, finding, if standing.test.is_none() { "test {}" } else { "show {}" })
        };
        HealthAnswer {
            question: "Which are the most and least useful?",
            command: "maze insights eval",
            summary,
            items: known.into_iter().map(describe).collect(),
        }
    }

    fn doubles(&self, by_embedding: bool) -> HealthAnswer {
        let (measure, threshold) =
            if by_embedding { ("embeddings", ALIKE_BY_EMBEDDING) } else { ("words", ALIKE_BY_WORDS) };
        let describe = |Pair { ids: [first, second], likeness, conflicting }: &Pair| Item {
            insight: second.clone(),
            finding: format!(
                "{likeness:.2} like {first}{}",
                if *conflicting { ", but they seem to disagree" } else { "" }
            ),
            command: if *conflicting {
                format!("maze insights test {second}")
            } else {
                format!("maze insights merge {first} {second}")
            },
        };
        let summary = format!("{} alike over {threshold}, by their {measure}.", count(self.merges.len(), "pair"));
        HealthAnswer {
            question: "Which should merge?",
            command: "maze insights merge KEEP OTHER",
            summary,
            items: self.merges.iter().take(2 * LISTED).map(describe).collect(),
        }
    }

    fn vagueness(&self) -> HealthAnswer {
        let describe = |standing: &Standing| {
            item(
                standing,
                format!("its links have a mean confidence of {:.2}", standing.clarity.unwrap_or(0.0)),
                "edit {} \"...\"",
            )
        };
        let vague: Vec<_> = self.live().filter(|standing| standing.is_vague()).collect();
        let summary = format!("{} with only weak links to evidence.", count(vague.len(), "insight"));
        HealthAnswer {
            question: "Which are too vague?",
            command: "maze insights edit ID \"...\"",
            summary,
            items: vague.into_iter().take(2 * LISTED).map(describe).collect(),
        }
    }
}

fn item(standing: &Standing, finding: String, command: &str) -> Item {
    let insight = standing.insight.id.clone();
    Item { command: format!("maze insights {}", command.replace("{}", &insight)), insight, finding }
}

/// The failures that went against a live insight, once it existed.
fn ignored<'a>(standing: &'a Standing, since: ExperimentId) -> impl Iterator<Item = ExperimentId> + 'a {
    let from = since.max(standing.insight.since);
    let links = standing.links.iter().filter(|_| standing.insight.is_live());
    links
        .filter(move |link| link.relation == Some(Relation::Violated) && !link.kept && link.experiment >= from)
        .map(|link| link.experiment)
}

fn twins(insights: &[&Insight], embeddings: Option<&[Vector]>) -> Vec<Pair> {
    let claims: Vec<_> = insights.iter().map(|insight| Claim::of(&insight.text)).collect();
    let mut pairs = Vec::new();
    for (later, claim) in claims.iter().enumerate() {
        let (likeness, threshold) = match embeddings {
            Some(vectors) => (vectors[later].likeness(&vectors[..later]), ALIKE_BY_EMBEDDING),
            None => (claims[..later].iter().map(|other| claim.likeness(other)).collect(), ALIKE_BY_WORDS),
        };
        pairs.extend(likeness.into_iter().enumerate().filter(|&(_, likeness)| likeness > threshold).map(
            |(earlier, likeness)| Pair {
                ids: [earlier, later].map(|at| insights[at].id.clone()),
                likeness,
                conflicting: claims[earlier].favours != claim.favours,
            },
        ));
    }
    pairs.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
    pairs
}
