//! Finds what a candidate's first run is compared with: the latest runs of its parent, in the same place.

use std::collections::BTreeMap;

use super::jobs::{Job, Test};
use super::slots::Slots;
use crate::model::event::{Event, Screen};
use crate::model::experiment::ExperimentId;
use crate::model::measurement::{Place, Sample};
use crate::model::metric::Metrics;
use crate::model::scale::Value;
use crate::search::decision::Decision;
use crate::search::record::Record;

/// On a noisy benchmark the parent runs again once this many screening runs in a row were behind it. Otherwise a machine
/// that had slowed would make every candidate look worse, which loses up to 50 points where runs are dear.
const LOSSES_BEFORE_PARENT_RUNS: usize = 8;

#[derive(Default)]
pub struct Screening {
    /// Screening runs that wait for a run of their parent.
    uncompared: BTreeMap<ExperimentId, (Sample, Place)>,
    /// Since a champion's last run in each place. One that is missing has had none since maze started.
    losses_in_a_row: BTreeMap<Place, usize>,
}

impl Screening {
    pub fn holds(&self, id: ExperimentId) -> bool {
        self.uncompared.contains_key(&id)
    }

    pub fn next_reference_run(&self, record: &Record, slots: &Slots, slot: usize) -> Option<Job> {
        let fits = |place: &Place| !matches!(place, Place::Slot(other) if *other != slot);
        let is_under_way = |wanted: &Place| {
            slots.running().any(|job| matches!(&job.test, Test::Reference { place, .. } if place == wanted))
        };
        let (&id, (_, place)) = self.uncompared.iter().find(|(_, (_, place))| fits(place) && !is_under_way(place))?;
        let commit = record.candidate(id)?.parent_commit.clone();
        Some(Job::new(id, Test::Reference { commit, place: place.clone() }))
    }

    pub fn note_screening_run(&mut self, id: ExperimentId, sample: Sample, place: Place) {
        self.uncompared.insert(id, (sample, place));
    }

    pub fn note_champion_run(&mut self, place: &Place) {
        self.losses_in_a_row.insert(place.clone(), 0);
    }

    /// `wanted` differs from `place` when a cluster no longer has the node that was asked for. What was screened there
    /// is screened again.
    pub fn note_reference_run(&mut self, wanted: &Place, place: &Place) {
        self.note_champion_run(place);
        if matches!(wanted, Place::Node(_)) && wanted != place {
            self.forget(wanted);
        }
    }

    /// Drops the screening runs of a place where the champion cannot be measured.
    pub fn forget(&mut self, place: &Place) {
        self.uncompared.retain(|_, (_, taken_in)| taken_in != place);
    }

    /// Records each screening run that can now be compared.
    pub fn compare(&mut self, record: &Record) -> Vec<Decision> {
        let mut decisions = Vec::new();
        for (id, (sample, place)) in std::mem::take(&mut self.uncompared) {
            let Some(candidate) = record.candidate(id) else { continue };
            let Some(parent_value) = self.parent_value(record, candidate.launch.parent, &place) else {
                self.note_screening_run(id, sample, place);
                continue;
            };
            let is_behind = record.segment().scale.gain(parent_value, sample.value).0 < 0.0;
            self.losses_in_a_row.entry(place).and_modify(|losses| *losses = if is_behind { *losses + 1 } else { 0 });
            decisions.push(Event::Screened(Screen { id, sample, parent_value, parent_metrics: Metrics::new() }).into());
        }
        decisions
    }

    fn parent_value(&self, record: &Record, parent: ExperimentId, place: &Place) -> Option<Value> {
        let segment = record.segment();
        let has_varied = segment.noise().has_varied;
        if (!has_varied && place.is_anywhere()) || !record.settings.promotion.confirm {
            return segment.kept(parent).map(|parent| parent.sample.value);
        }
        let is_fresh = *self.losses_in_a_row.get(place)? < LOSSES_BEFORE_PARENT_RUNS || !has_varied;
        segment.champion_runs.cost_in(parent, place).filter(|_| is_fresh).map(|cost| segment.scale.value(cost))
    }
}
