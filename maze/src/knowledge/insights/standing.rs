//! Where one insight stands, and what should follow from that.

use std::collections::HashSet;

use serde::Serialize;

use super::effect::{InsightEffect, Usefulness};
use super::evidence::{EvidenceLink, Linker};
use super::{Insight, InsightStatus, Relation, Stance, TriedIdea};
use crate::model::experiment::ExperimentId;
use crate::stats;

/// A proposal needs this much support, from two experiments or more: two clear keeps, or two workers who agree unprompted.
const SUPPORT_TO_ACTIVATE: f64 = 1.0;
const FEWEST_FOR_A_TREND: usize = 8;
const FEWEST_TO_BE_VAGUE: usize = 5;
const VAGUE_UNDER: f64 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EvidenceTrend {
    Rising,
    Steady,
    Falling,
}

#[derive(Debug, Serialize)]
pub struct Standing<'a> {
    #[serde(flatten)]
    pub insight: &'a Insight,
    pub verdict: Usefulness,
    /// How many attempts followed it, and how many went against it.
    pub applications: usize,
    pub violations: usize,
    /// Those that followed it against the others, from its first application on. Absent if it was never applied.
    pub usage: Option<InsightEffect>,
    pub trend: Option<EvidenceTrend>,
    /// The two arms, if it was ever withheld.
    pub test: Option<InsightEffect>,
    /// The strength of what supports it, less that of what contradicts it.
    pub support: f64,
    /// The mean confidence of its links.
    pub clarity: Option<f64>,
    #[serde(skip)]
    pub links: Vec<EvidenceLink>,
}

impl<'a> Standing<'a> {
    pub fn of(insight: &'a Insight, linker: &Linker<'a>) -> Self {
        let links = linker.links(insight);
        let attempts = &linker.records.attempts;
        let related = |relation| links.iter().filter(move |link| link.relation == Some(relation));
        let followers: HashSet<ExperimentId> = related(Relation::Followed).map(|link| link.experiment).collect();
        let first = (!followers.is_empty())
            .then(|| attempts.iter().position(|attempt| followers.contains(&attempt.id)))
            .flatten();
        // Keeps get rarer as a run goes on, so only attempts of the same period are a fair comparison.
        let (with, without): (Vec<_>, Vec<_>) =
            attempts[first.unwrap_or(attempts.len())..].iter().partition(|attempt| followers.contains(&attempt.id));
        let usage = first.map(|_| InsightEffect::of(&with, &without));
        let arm = |ids: fn(&TriedIdea) -> &Vec<String>| {
            attempts.iter().filter(|attempt| ids(attempt).contains(&insight.id)).collect::<Vec<_>>()
        };
        let tested = arm(|attempt| &attempt.lessons.tested);
        let withheld = arm(|attempt| &attempt.lessons.withheld);
        let test = (insight.testing || !withheld.is_empty()).then(|| InsightEffect::of(&tested, &withheld));
        let signed =
            |link: &EvidenceLink| if link.stance == Stance::Contradicts { -link.strength } else { link.strength };
        let confidences: Vec<f64> =
            links.iter().filter(|link| link.stance != Stance::Proposes).map(|link| link.confidence).collect();
        let mut standing = Self {
            insight,
            verdict: Usefulness::Untested,
            applications: followers.len(),
            violations: related(Relation::Violated).count(),
            usage,
            trend: trend(&with),
            test,
            support: links.iter().map(signed).fold(0.0, |sum, strength| sum + strength),
            clarity: (confidences.len() >= FEWEST_TO_BE_VAGUE).then(|| stats::mean(&confidences)),
            links,
        };
        standing.verdict = standing.decisive().map_or(Usefulness::Untested, |effect| effect.verdict);
        standing
    }

    /// A test is randomised and following is not, so a test has the last word.
    pub fn decisive(&self) -> Option<&InsightEffect> {
        self.test.as_ref().filter(|test| self.insight.testing || test.has_enough()).or(self.usage.as_ref())
    }

    pub fn is_vague(&self) -> bool {
        self.clarity.is_some_and(|clarity| clarity < VAGUE_UNDER)
    }

    /// The insight as its evidence would have it, and why, if that differs from how it is.
    pub fn consequence(&self) -> Option<(Insight, String)> {
        let insight = self.insight.clone();
        let measured =
            |word: &str| format!("{word}: {}", self.decisive().map(InsightEffect::sentence).unwrap_or_default());
        let supporters: HashSet<ExperimentId> =
            self.links.iter().filter(|link| link.stance == Stance::Supports).map(|link| link.experiment).collect();
        let is_supported = self.support >= SUPPORT_TO_ACTIVATE && supporters.len() > 1;
        let (changed, why) = match self.verdict {
            Usefulness::Harms => {
                let why = measured("it does harm");
                (
                    Insight { status: InsightStatus::Deprecated, reason: Some(why.clone()), testing: false, ..insight },
                    why,
                )
            }
            Usefulness::Helps => {
                (Insight { status: InsightStatus::Active, testing: false, ..insight }, measured("it helps"))
            }
            Usefulness::Untested if is_supported => (
                Insight { status: InsightStatus::Active, ..insight },
                format!("{} experiments support it", supporters.len()),
            ),
            Usefulness::Untested => return None,
        };
        (self.insight.is_for_briefs() && changed != *self.insight).then_some((changed, why))
    }
}

/// The later half of its applications against the earlier.
fn trend(applications: &[&TriedIdea]) -> Option<EvidenceTrend> {
    let (earlier, later) = applications.split_at(applications.len() / 2);
    let change =
        InsightEffect::of(later, earlier).keep_rate.difference.filter(|_| applications.len() >= FEWEST_FOR_A_TREND)?;
    Some(match change.value {
        // Half the interval: a trend is a hint, and no verdict.
        value if value.abs() <= change.margin / 2.0 => EvidenceTrend::Steady,
        value if value > 0.0 => EvidenceTrend::Rising,
        _ => EvidenceTrend::Falling,
    })
}
