//! Which kinds of idea to try next, and why. `maze next` and the workers' briefs say the same thing.

use serde::Serialize;

use crate::knowledge::categories::{CategorySet, Shift};
use crate::knowledge::detectors::{self, Alert, AlertKind, Retired, Thresholds};
use crate::knowledge::digest::{CategoryDigest, Note, SegmentDigest};
use crate::model::metric::share;
use crate::text;

/// How much being little tried counts against having paid off lately, which scores at most 1.
const EXPLORATION: f64 = 0.8;
/// After convergence, plain tuning ranks below this many other categories.
const SLOTS_WITHOUT_TUNING: usize = 4;
const UNTRIED_NAMED: usize = 5;

#[derive(Clone, Debug, Serialize)]
pub struct Suggestion {
    pub category: String,
    pub why: String,
    pub covers: Option<&'static str>,
    /// The latest attempts in this category, oldest first.
    pub tried: Vec<Note>,
    /// Known techniques of this category that the log does not mention.
    pub untried: Vec<&'static str>,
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
        let shifts: Vec<_> =
            self.set.shifts().iter().map(|shift| format!("\n- {}: {}", shift.name, shift.example)).collect();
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

    /// The set's categories, most promising first.
    pub fn ranking(&self) -> Vec<String> {
        let mut ranked = self.rank(self.set.names());
        if self.convergence.is_some() {
            let shifts = self.set.shifts();
            if let Some(first) = ranked.iter().position(|name| shifts.iter().any(|shift| shift.category == *name)) {
                ranked[..=first].rotate_right(1);
            }
            if let Some(tuning) = ranked.iter().position(|name| name == self.set.tuning()).filter(|_| ranked.len() > 1)
            {
                let tuning = ranked.remove(tuning);
                ranked.extend((ranked.len() >= SLOTS_WITHOUT_TUNING).then_some(tuning));
            }
        }
        ranked
    }

    /// Orders categories by an upper confidence bound on their recent gain.
    pub fn rank(&self, mut names: Vec<String>) -> Vec<String> {
        let payoff =
            |name: &String| self.record(name).map_or(0.0, |record| record.recent_gain / record.recent_tries.max(1.0));
        let best_payoff = names.iter().map(payoff).fold(f64::MIN_POSITIVE, f64::max);
        let score = |name: &String| {
            let tried = self.record(name).map_or(0, |record| record.tried);
            let neglect = ((self.segment.informative as f64 + 2.0).ln() / (tried as f64 + 1.0)).sqrt();
            // Once converged, what paid in the past is what has stopped paying.
            let promise = if self.convergence.is_some() { 0.0 } else { (payoff(name) / best_payoff).sqrt() };
            let fit = match self.shift(name) {
                Some(_) => 2.0,
                // A category that a long log never touched is more often ruled out by the task than overlooked.
                None if tried == 0 && self.segment.informative > 3 * self.set.names().len() => 0.55,
                None => 1.0,
            };
            promise + EXPLORATION * neglect * fit
        };
        let scores: std::collections::HashMap<String, f64> =
            names.iter().map(|name| (name.clone(), score(name))).collect();
        names.sort_by(|a, b| scores[b].total_cmp(&scores[a]));
        names
    }

    pub fn suggestion(&self, category: &str) -> Suggestion {
        let record = self.record(category);
        let mut untried = self.set.untried(category, &self.segment.trend.ever_tried);
        untried.truncate(UNTRIED_NAMED);
        let history = record.map_or_else(|| "not tried yet".into(), |record| self.track_record(record));
        Suggestion {
            category: category.into(),
            why: self.shift(category).map_or(history.clone(), |shift| {
                format!("the search has converged, so change the {}; {history}", shift.name)
            }),
            covers: self.set.covers(category),
            tried: record.iter().flat_map(|record| record.latest.iter().cloned()).collect(),
            untried,
        }
    }

    /// The discards that came closest, best first.
    pub fn near_misses(&self, limit: usize) -> Vec<Note> {
        let mut misses = self.segment.near_misses.clone();
        misses.sort_by(|a, b| b.gain.unwrap_or(0.0).total_cmp(&a.gain.unwrap_or(0.0)));
        misses.truncate(limit);
        misses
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
