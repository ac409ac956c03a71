//! A candidate's first run, and the run of the champion that it is compared with.

use std::collections::BTreeMap;

use super::ledger::Ledger;
use super::slots::{Job, Slots};
use crate::model::event::{Event, Screen};
use crate::model::experiment::{ExperimentId, Phase};
use crate::model::measurement::{Place, Purpose, Sample};
use crate::model::scale::Value;

/// On a noisy benchmark the champion runs again once this many screening runs in a row were behind it. Otherwise a machine
/// that had slowed would make every candidate look worse, and nothing would ever show why.
const LOSSES_BEFORE_CHAMPION_RUNS: usize = 8;

#[derive(Default)]
pub struct Screening {
    /// Screening runs that wait for a run of the champion in their place.
    uncompared: BTreeMap<ExperimentId, (Sample, Place)>,
    /// Since the champion's last run in each place. One that is missing has had none since maze started.
    losses_in_a_row: BTreeMap<Place, usize>,
}

impl Screening {
    pub fn next_screen(&self, ledger: &Ledger, slots: &Slots) -> Option<Job> {
        ledger.candidates().find_map(|candidate| {
            let id = candidate.id();
            let is_due = candidate.phase() == Phase::Measuring && candidate.screen.is_none();
            let proposal = candidate.admitted().filter(|_| is_due)?;
            let is_under_way = self.uncompared.contains_key(&id) || slots.is_measuring(id);
            (!is_under_way).then(|| Job::new(id, Purpose::Screen, &proposal.commit))
        })
    }

    /// A run of the champion that a screening run waits for, if `slot` can take it.
    pub fn next_reference(&self, ledger: &Ledger, slots: &Slots, slot: usize) -> Option<Job> {
        let fits = |place: &Place| !matches!(place, Place::Slot(other) if *other != slot);
        let is_under_way =
            |place: &Place| slots.running().any(|job| job.purpose == Purpose::Reference && job.place == *place);
        let (&id, (_, place)) = self.uncompared.iter().find(|(_, (_, place))| fits(place) && !is_under_way(place))?;
        Some(Job { place: place.clone(), ..Job::new(id, Purpose::Reference, &ledger.champion().commit) })
    }

    pub fn note_screen(&mut self, id: ExperimentId, sample: Sample, place: Place) {
        self.uncompared.insert(id, (sample, place));
    }

    /// `wanted` differs from `place` when a cluster no longer has the node that was asked for. What was screened there
    /// is screened again.
    pub fn note_champion_run(&mut self, wanted: &Place, place: &Place) {
        self.losses_in_a_row.insert(place.clone(), 0);
        if matches!(wanted, Place::Node(_)) && wanted != place {
            self.forget(wanted);
        }
    }

    /// Drops the screening runs of a place where the champion cannot be measured.
    pub fn forget(&mut self, place: &Place) {
        self.uncompared.retain(|_, (_, taken_in)| taken_in != place);
    }

    /// Records each screening run that can now be compared.
    pub fn compare(&mut self, ledger: &mut Ledger) {
        for (id, (sample, place)) in std::mem::take(&mut self.uncompared) {
            let Some(candidate) = ledger.candidate(id) else { continue };
            match self.parent_value(ledger, candidate.launch.parent, &place) {
                Some(parent_value) => {
                    let is_behind = ledger.segment().scale.gain(parent_value, sample.value).0 < 0.0;
                    let count = |losses: &mut usize| *losses = if is_behind { *losses + 1 } else { 0 };
                    self.losses_in_a_row.entry(place).and_modify(count);
                    ledger.record(Event::Screened(Screen { id, sample, parent_value }));
                }
                None => self.note_screen(id, sample, place),
            }
        }
    }

    /// What the parent would score in `place` now: the champion's score there, less what has been gained since.
    fn parent_value(&self, ledger: &Ledger, parent: ExperimentId, place: &Place) -> Option<Value> {
        let segment = ledger.segment();
        let noise = segment.noise();
        let never_changes = !noise.has_varied && place.is_anywhere();
        if never_changes || !ledger.settings.promotion.confirm {
            return segment.kept(parent).map(|parent| parent.sample.value);
        }
        let is_fresh = *self.losses_in_a_row.get(place)? < LOSSES_BEFORE_CHAMPION_RUNS || !noise.has_varied;
        let champion_cost = segment.champion_runs.cost_in(place).filter(|_| is_fresh)?;
        Some(segment.scale.value(champion_cost + segment.gained_since(parent)))
    }
}
