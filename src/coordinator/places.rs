//! Keeps comparisons fair when slots or nodes differ.

use std::collections::HashMap;

use anyhow::{Result, bail};
use maze_core::formats::journal::{Event, Purpose};
use maze_core::model::experiment::Id;

use super::Coordinator;
use super::cid;
use crate::measure::Place;

/// A champion that has been measured before gets this many tries, since its failure stops the run.
const CHAMPION_TRIES: usize = 3;

#[derive(Default)]
pub struct Places {
    /// Where the champion's runs were taken. It is unknown after a restart.
    home: Option<Place>,
    /// The champion's cost in each place where candidates are screened, relative to its cost at home.
    handicaps: HashMap<Place, f64>,
}

impl Places {
    pub fn settle(&mut self, place: Option<Place>) {
        if self.home != place {
            *self = Self { home: place, handicaps: HashMap::new() };
        }
    }
}

impl Coordinator {
    /// Measures the champion once in each new place, under the same load as the candidates there.
    pub(super) async fn handicap(&self, on_behalf_of: Id, place: Option<Place>) -> Result<f64> {
        let is_home =
            |place: &Place| matches!(place, Place::Node(_)) && self.places.borrow().home.as_ref() == Some(place);
        let Some(place) = place.filter(|place| !is_home(place)) else { return Ok(1.0) };
        if let Some(&known) = self.places.borrow().handicaps.get(&place) {
            return Ok(known);
        }
        let (champion, gate, mut costs) = (self.champion(), self.segment().gate.clone(), Vec::new());
        while gate.needs_another_champion_run(&costs) {
            let measured =
                self.bench.measure_at(on_behalf_of, &cid(&champion.commit), Purpose::Reference, Some(&place)).await?;
            self.record(Event::Measured(measured.record))?;
            let Some(sample) = measured.result.ok().filter(|_| measured.place.as_ref() == Some(&place)) else {
                return Ok(1.0);
            };
            costs.push(self.cost(sample.value));
        }
        Ok(*self.places.borrow_mut().handicaps.entry(place).or_insert(gate.handicap(&costs)))
    }

    pub(super) async fn measure_champion(&self, on_behalf_of: Id) -> Result<(f64, Option<Place>)> {
        let (champion, mut why) = (self.champion(), String::new());
        for _ in 0..CHAMPION_TRIES {
            let measured = self.measure(on_behalf_of, &champion.commit, Purpose::Champion).await?;
            match measured.result {
                Ok(sample) => return Ok((self.cost(sample.value), measured.place)),
                Err(verdict) => why = verdict.why,
            }
        }
        bail!(
            "the champion, #{}, can no longer be measured: {why}\n\nSomething outside the repository has changed. Fix it, then run again to resume",
            champion.id
        )
    }

    /// Whether a run was taken on another node than the champion's earlier ones, and so cannot be compared with them.
    pub(super) fn has_moved(&self, place: &Option<Place>) -> bool {
        matches!(place, Some(Place::Node(_))) && self.places.borrow().home != *place
    }

    /// Brings what is known of the champion up to date with the machine, or the node, as it is now.
    pub(super) async fn recheck_champion(&self) -> Result<()> {
        let mut costs = Vec::new();
        while self.segment().gate.needs_another_champion_run(&costs) {
            let (cost, place) = self.measure_champion(self.champion().id).await?;
            if self.has_moved(&place) {
                costs.clear();
            }
            self.places.borrow_mut().settle(place);
            costs.push(cost);
        }
        // If the machine has changed, so may the differences between its places.
        self.places.borrow_mut().handicaps.clear();
        self.record(Event::Rechecked { run: self.run.clone(), costs })
    }

    /// If the machine has slowed, no real gain can beat the champion's old runs until it is measured again.
    pub(super) async fn recheck_if_slowed(&self) -> Result<()> {
        let is_suspect = self.policy().confirm && self.segment().gate.suspects_slowdown();
        if is_suspect { self.recheck_champion().await } else { Ok(()) }
    }
}
