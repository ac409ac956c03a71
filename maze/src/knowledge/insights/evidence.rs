//! Links observations and experiments to the insights that they support or contradict.

use std::collections::HashMap;

use serde::Serialize;

use super::claim::Claim;
use super::{Insight, MERGED, Records, Relation, Ruling, Stance, TriedIdea, WorkerObservation};
use crate::model::experiment::ExperimentId;

/// An observation this like an insight is about the same thing.
const SAME_SUBJECT: f64 = 0.55;
/// How sure each kind of record makes it that an experiment concerned an insight.
const USED_AND_ALIKE: f64 = 0.9;
const USED_ONLY: f64 = 0.5;
const SAME_TECHNIQUE: f64 = 0.7;
/// A worker's word weighs less than a measurement, and less again when it repeats what it was shown.
const HEARSAY: f64 = 0.5;

/// The insight that an observation is about, with its stance and how alike they are.
pub fn nearest<'a>(text: &str, known: &'a [(Insight, Claim)]) -> Option<(&'a Insight, Stance, f64)> {
    let observed = Claim::of(text);
    let likeness =
        |(insight, claim): &(Insight, Claim)| if insight.text == text { 1.0 } else { observed.likeness(claim) };
    let preference =
        |known: &(Insight, Claim)| (likeness(known), known.0.is_live(), known.1.favours == observed.favours);
    let found =
        known.iter().max_by(|a, b| preference(a).partial_cmp(&preference(b)).unwrap_or(std::cmp::Ordering::Equal))?;
    let stance = if found.1.favours == observed.favours { Stance::Supports } else { Stance::Contradicts };
    // To contradict what was already thrown out is to say something new.
    let is_about_it = likeness(found) >= SAME_SUBJECT && (found.0.is_live() || stance == Stance::Supports);
    is_about_it.then(|| (&found.0, stance, likeness(found)))
}

#[derive(Clone, Debug, Serialize)]
pub struct EvidenceLink {
    pub experiment: ExperimentId,
    /// The observation, or the experiment's description.
    pub text: String,
    /// `observation`, `USED`, `technique`, or the judge's name.
    pub basis: String,
    /// Absent for an observation.
    pub relation: Option<Relation>,
    pub kept: bool,
    pub stance: Stance,
    /// How sure it is that this concerns the insight at all.
    pub confidence: f64,
    /// How much it counts.
    pub strength: f64,
}

/// The records, indexed for linking.
pub struct Linker<'a> {
    pub records: &'a Records,
    claims: Vec<std::cell::OnceCell<Claim>>,
    rulings: HashMap<(&'a str, ExperimentId), &'a Ruling>,
    /// The positions of the attempts that name an insight or a technique.
    concerning: HashMap<&'a str, Vec<usize>>,
    positions: HashMap<ExperimentId, usize>,
    observations: HashMap<&'a String, Vec<&'a WorkerObservation>>,
    /// The insights that were merged into each.
    merged: HashMap<&'a String, Vec<&'a String>>,
    pub keep_rate: f64,
}

impl<'a> Linker<'a> {
    pub fn new(records: &'a Records) -> Self {
        let attempts = &records.attempts;
        let positions: HashMap<ExperimentId, usize> =
            attempts.iter().enumerate().map(|(at, attempt)| (attempt.id, at)).collect();
        let mut concerning = HashMap::<&str, Vec<usize>>::new();
        for (at, attempt) in attempts.iter().enumerate() {
            attempt
                .lessons
                .used
                .iter()
                .chain(&attempt.techniques)
                .for_each(|name| concerning.entry(name).or_default().push(at));
        }
        for ruling in &records.rulings {
            concerning.entry(&ruling.insight).or_default().extend(positions.get(&ruling.experiment));
        }
        let mut observations = HashMap::<_, Vec<_>>::new();
        let mut merged = HashMap::<_, Vec<_>>::new();
        records.observations.iter().for_each(|found| observations.entry(&found.insight).or_default().push(found));
        for part in records.insights.iter().filter(|insight| insight.reason.as_deref() == Some(MERGED)) {
            part.superseded_by.iter().for_each(|whole| merged.entry(whole).or_default().push(&part.id));
        }
        Self {
            records,
            observations,
            merged,
            claims: vec![Default::default(); attempts.len()],
            rulings: records
                .rulings
                .iter()
                .map(|ruling| ((ruling.insight.as_str(), ruling.experiment), ruling))
                .collect(),
            concerning,
            positions,
            keep_rate: attempts.iter().filter(|attempt| attempt.is_kept()).count() as f64
                / attempts.len().max(1) as f64,
        }
    }

    pub fn claim_of(&self, position: usize) -> &Claim {
        self.claims[position].get_or_init(|| Claim::of_change(&self.records.attempts[position].description))
    }

    pub fn ruling(&self, insight: &'a Insight, attempt: &TriedIdea) -> Option<&'a Ruling> {
        self.rulings.get(&(insight.id.as_str(), attempt.id)).copied()
    }

    pub fn techniques_of(&self, insight: &Insight) -> Vec<String> {
        insight
            .retires
            .clone()
            .map_or_else(|| self.records.categories.label(&insight.text).techniques, |technique| vec![technique])
    }

    /// Its own id, then those of the insights that were merged into it, at any remove.
    fn with_merged(&self, insight: &'a Insight) -> Vec<&'a String> {
        let mut ids = Vec::new();
        let mut waiting = vec![&insight.id];
        while let Some(id) = waiting.pop() {
            if !ids.contains(&id) {
                ids.push(id);
                waiting.extend(self.merged.get(id).into_iter().flatten());
            }
        }
        ids
    }

    /// In the order of the experiments.
    pub fn links(&self, insight: &'a Insight) -> Vec<EvidenceLink> {
        let ids = self.with_merged(insight);
        let claim = Claim::of(&insight.text);
        let techniques = self.techniques_of(insight);
        let mut positions: Vec<usize> = ids
            .iter()
            .copied()
            .chain(&techniques)
            .filter_map(|name| self.concerning.get(name.as_str()))
            .flatten()
            .copied()
            .collect();
        positions.sort_unstable();
        positions.dedup();
        let applied = positions.into_iter().filter_map(|at| {
            let attempt = &self.records.attempts[at];
            let shares_technique = attempt.techniques.iter().any(|name| techniques.contains(name));
            let (relation, confidence, basis) =
                match ids.iter().find_map(|id| self.rulings.get(&(id.as_str(), attempt.id))) {
                    Some(ruling) => (ruling.relation, ruling.confidence, ruling.judge.as_str()),
                    None if attempt.lessons.used.iter().any(|id| ids.contains(&id)) => {
                        let is_alike = shares_technique || claim.likeness(self.claim_of(at)) > 0.0;
                        (Relation::Followed, if is_alike { USED_AND_ALIKE } else { USED_ONLY }, "USED")
                    }
                    None if !shares_technique => return None,
                    None if insight.retires.is_none() && claim.favours == self.claim_of(at).favours => {
                        (Relation::Followed, SAME_TECHNIQUE, "technique")
                    }
                    None => (Relation::Violated, SAME_TECHNIQUE, "technique"),
                };
            (relation != Relation::Unrelated).then(|| self.applied(attempt, relation, confidence, basis))
        });
        let observed = ids.iter().filter_map(|id| self.observations.get(id)).flatten().map(|found| {
            let attempt = self.positions.get(&found.experiment).map(|&at| &self.records.attempts[at]);
            let is_echo = found.stance == Stance::Supports
                && attempt.is_some_and(|attempt| attempt.lessons.shown.contains(&insight.id));
            let weight =
                if found.stance == Stance::Proposes { 0.0 } else { HEARSAY * if is_echo { HEARSAY } else { 1.0 } };
            EvidenceLink {
                experiment: found.experiment,
                text: found.text.clone(),
                basis: "observation".into(),
                relation: None,
                kept: attempt.is_some_and(TriedIdea::is_kept),
                stance: found.stance,
                confidence: found.likeness,
                strength: found.likeness * weight,
            }
        });
        let mut links: Vec<EvidenceLink> = observed.chain(applied).collect();
        links.sort_by_key(|link| link.experiment);
        links
    }

    /// An outcome counts by how surprising it is, so that an insight which makes no difference sums to nothing.
    fn applied(&self, attempt: &TriedIdea, relation: Relation, confidence: f64, basis: &str) -> EvidenceLink {
        let kept = attempt.is_kept();
        let expected = self.keep_rate.clamp(0.1, 0.9);
        EvidenceLink {
            experiment: attempt.id,
            text: attempt.description.clone(),
            basis: basis.into(),
            relation: Some(relation),
            kept,
            stance: if kept == (relation == Relation::Followed) { Stance::Supports } else { Stance::Contradicts },
            confidence,
            strength: confidence * (f64::from(kept) - expected).abs(),
        }
    }
}
