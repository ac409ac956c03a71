//! Which kinds of idea to try next, and why. `maze next` and the workers' briefs say the same thing.

use std::cmp::Reverse;

use serde::Serialize;

use crate::knowledge::categories::{CategorySet, Shift};
use crate::knowledge::detectors::{self, Alert, AlertKind, Retired, Thresholds};
use crate::knowledge::digest::{CategoryDigest, Note, SegmentDigest};
use crate::model::metric::share;
use crate::text;

const KEEPS_THAT_OUTDATE_A_DIFF: usize = 3;
/// One experiment in this many goes to a category that has waited long.
const EXPLORE_ONE_IN: usize = 4;
/// That turn rotates among this many, so that a category in which nothing can be done does not hold it for ever.
const LONGEST_WAITING: usize = 3;

#[derive(Clone, Debug, Serialize)]
pub struct Suggestion {
    pub category: String,
    pub why: String,
    pub covers: Option<&'static str>,
    /// The latest attempts in this category, oldest first.
    pub tried: Vec<Note>,
}

pub struct Advisor<'a> {
    segment: &'a SegmentDigest,
    set: &'a CategorySet,
    convergence: Option<String>,
    pub avoid: Vec<Retired>,
}

impl<'a> Advisor<'a> {
    pub fn new(segment: &'a SegmentDigest, set: &'a CategorySet, thresholds: &Thresholds) -> Self {
        Self {
            segment,
            set,
            convergence: detectors::convergence(segment, thresholds),
            avoid: detectors::retired(segment, thresholds),
        }
    }

    /// What convergence calls for, if the search has converged.
    pub fn demand(&self) -> Option<String> {
        let shifts =
            Vec::from_iter(self.set.shifts().iter().map(|shift| format!("\n- {}: {}", shift.name, shift.example)));
        self.convergence
            .as_ref()
            .map(|seen| format!("{seen}. Stop refining, and make a fundamental shift:{}", shifts.concat()))
    }

    pub fn alerts(&self) -> Vec<Alert> {
        let alert = |kind| move |message| Alert { kind, message };
        let retired = self.avoid.iter().map(|retired| format!("{}: {}", retired.technique, retired.why));
        (self.demand().into_iter().map(alert(AlertKind::Convergence)))
            .chain(detectors::gaming(self.segment).into_iter().map(alert(AlertKind::Gaming)))
            .chain(retired.map(alert(AlertKind::DiminishingReturns)))
            .collect()
    }

    /// For someone who takes one idea at a time: the most kept first, unless it is the turn of one to explore.
    pub fn ranking(&self) -> Vec<String> {
        if self.place_to_explore() == 0 {
            self.rank(self.categories())
        } else {
            self.most_kept_first(self.categories())
        }
    }

    /// All of the set. After convergence plain tuning is left out, unless there is nothing else.
    pub fn categories(&self) -> Vec<String> {
        let mut names = self.set.names();
        if self.convergence.is_some() && names.len() > 1 {
            names.retain(|name| name != self.set.tuning());
        }
        names
    }

    /// The order in which to hand `names` out to workers: the most kept first, with one to explore among the first four.
    pub fn rank(&self, names: Vec<String>) -> Vec<String> {
        let neglected = self.neglected(&names);
        let place = self.place_to_explore();
        let mut names = self.most_kept_first(names);
        if let Some(found) = names.iter().position(|name| Some(name) == neglected.as_ref()).filter(|&at| at > place) {
            names[place..=found].rotate_right(1);
        }
        names
    }

    /// Among equals the least tried comes first, so an untried category precedes one that has only failed.
    fn most_kept_first(&self, mut names: Vec<String>) -> Vec<String> {
        names.sort_by_key(|name| {
            self.record(name).map_or((Reverse(0), 0), |record| (Reverse(record.kept), record.tried))
        });
        names
    }

    /// It moves with each experiment, so that one worker explores as much as four. A search that has converged
    /// explores first.
    fn place_to_explore(&self) -> usize {
        if self.convergence.is_some() { 0 } else { EXPLORE_ONE_IN - 1 - self.segment.informative % EXPLORE_ONE_IN }
    }

    /// One of the categories that have gone longest without a try.
    fn neglected(&self, names: &[String]) -> Option<String> {
        let last_try = |name: &str| self.record(name).and_then(|record| record.latest.back()).map(|note| note.id);
        let mut waiting = Vec::from_iter(names);
        waiting.sort_by_cached_key(|name| (last_try(name), self.shift(name).is_none()));
        let batches = self.segment.informative / self.segment.batch_size.max(1);
        waiting.get(batches % LONGEST_WAITING.min(names.len().div_ceil(2)).max(1)).map(|&name| name.clone())
    }

    pub fn suggestion(&self, category: &str) -> Suggestion {
        let record = self.record(category);
        let history = record.map_or_else(|| "not tried yet".into(), |record| self.track_record(record));
        Suggestion {
            category: category.into(),
            why: self.shift(category).map_or(history.clone(), |shift| {
                format!("the search has converged, so change the {}; {history}", shift.name)
            }),
            covers: self.set.covers(category),
            tried: record.iter().flat_map(|record| record.latest.iter().cloned()).collect(),
        }
    }

    /// The discards that came closest, best first.
    pub fn near_misses(&self, limit: usize) -> Vec<Note> {
        let mut misses = self.segment.near_misses.clone();
        misses.sort_by(|a, b| b.gain.unwrap_or(0.0).total_cmp(&a.gain.unwrap_or(0.0)));
        misses.truncate(limit);
        misses
    }

    /// Those whose diffs still fit the code. Older ones have been redone, or overtaken.
    pub fn recent_near_misses(&self, limit: usize) -> Vec<Note> {
        let oldest = self.segment.wins.iter().rev().nth(KEEPS_THAT_OUTDATE_A_DIFF - 1).map(|keep| keep.id);
        self.near_misses(usize::MAX).into_iter().filter(|miss| Some(miss.id) > oldest).take(limit).collect()
    }

    fn record(&self, category: &str) -> Option<&CategoryDigest> {
        self.segment.categories.get(category)
    }

    fn shift(&self, category: &str) -> Option<Shift> {
        self.convergence.as_ref().and_then(|_| self.set.shifts().into_iter().find(|shift| shift.category == category))
    }

    fn track_record(&self, record: &CategoryDigest) -> String {
        let Some(win) = &record.last_win else {
            let all = self.segment.informative.saturating_sub(1);
            return format!("no gain yet, from {} of {}", record.tried, text::count(all, "experiment"));
        };
        if self.segment.suspicions.iter().any(|(id, _)| *id == win.id) {
            return format!("its latest gain, #{}, is suspect", win.id);
        }
        let part = text::percent(share(record.gain, self.segment.gain.value));
        let latest = text::percent(win.gain.unwrap_or(0.0));
        format!(
            "{} of {} kept, {part} of the gain so far; the latest was #{} (+{latest})",
            record.kept, record.tried, win.id
        )
    }
}

#[cfg(test)]
mod tests;
