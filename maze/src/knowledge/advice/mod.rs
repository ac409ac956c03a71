//! Which kinds of idea to try next, and why. `maze next` and the workers' briefs say the same thing.

use serde::Serialize;

use crate::knowledge::categories::fit::Fit;
use crate::knowledge::categories::{CategorySet, Shift};
use crate::knowledge::detectors::{self, Alert, AlertKind, Retired, Thresholds};
use crate::knowledge::digest::{CategoryDigest, Note, SegmentDigest};
use crate::knowledge::toolkit::Toolkit;
use crate::model::metric::share;
use crate::text;

const KEEPS_THAT_OUTDATE_A_DIFF: usize = 3;
/// One suggestion in this many, and one launch, goes to a category that has waited long.
const EXPLORE_ONE_IN: usize = 4;
/// That turn rotates among this many, so that a category in which nothing can be done does not hold it for ever.
const LONGEST_WAITING: usize = 3;
/// Every category starts as if it had this many keeps in this many tries.
const PRIOR_KEEPS: f64 = 0.25;
const PRIOR_TRIES: f64 = 2.0;
/// The largest recent gain of any category counts as this many more keeps.
const GAIN_IN_KEEPS: f64 = 2.0;
const UNTRIED_NAMED: usize = 5;

#[derive(Clone, Debug, Serialize)]
pub struct Suggestion {
    pub category: String,
    pub why: String,
    pub covers: Option<&'static str>,
    /// The latest attempts in this category, oldest first.
    pub tried: Vec<Note>,
    /// Techniques of this category that suit the project, and that the log does not mention.
    pub untried: Vec<&'static str>,
}

pub struct Advisor<'a> {
    segment: &'a SegmentDigest,
    set: &'a CategorySet,
    fit: Fit<'a>,
    convergence: Option<String>,
    pub avoid: Vec<Retired>,
}

impl<'a> Advisor<'a> {
    pub fn new(
        segment: &'a SegmentDigest,
        set: &'a CategorySet,
        toolkit: &'a Toolkit,
        thresholds: &Thresholds,
    ) -> Self {
        let tried = segment.trend.ever_tried.iter().map(String::as_str).collect();
        Self {
            segment,
            set,
            fit: Fit { set, toolkit, metric: &segment.metric.name, tried },
            convergence: detectors::convergence(segment, thresholds),
            avoid: detectors::retired(segment, thresholds),
        }
    }

    /// What convergence calls for, if the search has converged.
    pub fn demand(&self) -> Option<String> {
        let suitable = self.set.shifts().into_iter().filter(|shift| self.fits(&shift.category));
        let shifts = Vec::from_iter(suitable.map(|shift| format!("\n- {}: {}", shift.name, shift.example)));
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

    /// The categories that fit the project: those that pay first, and one to explore among the first four.
    pub fn ranking(&self) -> Vec<String> {
        self.arrange(self.categories(), EXPLORE_ONE_IN - 1)
    }

    /// Those that fit the project. After convergence, plain tuning does not, unless there is nothing else.
    pub fn categories(&self) -> Vec<String> {
        let mut names = self.set.names();
        let benches_tuning = self.convergence.is_some() && names.len() > 1;
        names.retain(|name| self.fits(name) && !(benches_tuning && name == self.set.tuning()));
        names
    }

    /// The order in which to hand out `names`. The place of the one to explore moves with each experiment, so that a
    /// search with one or two workers explores as much as a search with four.
    pub fn rank(&self, names: Vec<String>) -> Vec<String> {
        self.arrange(names, EXPLORE_ONE_IN - 1 - self.segment.informative % EXPLORE_ONE_IN)
    }

    /// By promise, with the category to explore no later than `place`. A search that has converged explores first.
    fn arrange(&self, mut names: Vec<String>, place: usize) -> Vec<String> {
        let (neglected, place) = (self.neglected(&names), if self.convergence.is_some() { 0 } else { place });
        let recent_gain = |name: &String| self.record(name).map_or(0.0, |record| record.recent_gain);
        let largest_gain = names.iter().map(recent_gain).fold(f64::MIN_POSITIVE, f64::max);
        let promise = |name: &String| {
            let (kept, in_vain) = self.record(name).map_or((0, 0), |record| (record.kept, record.tries_since_keep));
            let merit = PRIOR_KEEPS + kept as f64 + GAIN_IN_KEEPS * recent_gain(name) / largest_gain;
            merit / (PRIOR_TRIES + in_vain as f64)
        };
        names.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
        if let Some(found) = names.iter().position(|name| Some(name) == neglected.as_ref()).filter(|&at| at > place) {
            names[place..=found].rotate_right(1);
        }
        names
    }

    /// One of the categories that have gone longest without a try.
    fn neglected(&self, names: &[String]) -> Option<String> {
        let last_try = |name: &str| self.record(name).and_then(|record| record.latest.back()).map(|note| note.id);
        let mut waiting = Vec::from_iter(names);
        waiting.sort_by_cached_key(|name| (last_try(name), self.shift(name).is_none()));
        let batches = self.segment.informative / self.segment.batch_size.max(1);
        waiting.get(batches % LONGEST_WAITING.min(names.len().div_ceil(2)).max(1)).map(|&name| name.clone())
    }

    /// A keep shows that a category fits, whatever the rules say.
    fn fits(&self, category: &str) -> bool {
        self.record(category).is_some_and(|record| record.kept > 0) || self.fit.suits(category)
    }

    pub fn suggestion(&self, category: &str) -> Suggestion {
        let record = self.record(category);
        let mut untried = self.fit.untried(category);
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

    /// For someone who asks about the category, so it holds techniques that are not known to suit as well.
    pub fn untried_in(&self, category: &str) -> Vec<&'static str> {
        let mut untried = self.fit.untried_unless_ruled_out(category);
        untried.truncate(UNTRIED_NAMED);
        untried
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
