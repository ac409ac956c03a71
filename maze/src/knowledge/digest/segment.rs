//! The part of a digest that covers one segment: its best, its gains, its near misses and each category's record.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::trend::{Trend, TrendPoint};
use super::{Note, implausible};
use crate::bounded::push_bounded;
use crate::model::before_after::BeforeAfter;
use crate::model::experiment::{Dropped, Experiment, ExperimentId, LineStatus, Reason, Status};
use crate::model::metric::{Metric, Metrics, share};
use crate::model::moved::{self, Moved};
use crate::model::scale::Gain;
use crate::stats::{self, Estimate};
use crate::text;

const WINS_KEPT: usize = 12;
const TRIES_KEPT: usize = 8;
const REFUSALS_KEPT: usize = 6;
const NEAR_MISSES_KEPT: usize = 8;
const LINES_KEPT: usize = 4;
const ALERTS_KEPT: usize = 3;
/// In a log that maze did not write, a discard is a near miss if it gained less than this share ...
const FAR_AHEAD: f64 = 0.25;
/// ... and lost less than this part of the segment's own gain, ...
const NEAR_PART_OF_GAIN: f64 = 0.05;
/// ... of which no more than this share counts.
const MOST_GAIN_COUNTED: f64 = 0.2;
const MAX_CATEGORIES: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SegmentDigest {
    pub number: u32,
    pub metric: Metric,
    pub baseline: Option<Note>,
    pub best: Option<Note>,
    pub last_kept: Option<ExperimentId>,
    /// Whether maze measured the baseline.
    #[serde(default)]
    pub(super) is_own: bool,
    /// Experiments that say something about their idea, and how many of them came after the last gain.
    pub informative: usize,
    pub since_improvement: usize,
    /// The gains along the golden path added up, in the metric's units. [`Self::outcome`] has the figure to show.
    pub gain: Estimate,
    pub noise: Option<f64>,
    /// The noise at the baseline's own level.
    #[serde(default)]
    pub(super) baseline_noise: f64,
    /// The smallest gain that the gate can prove, as a share of the best.
    pub provable: Option<f64>,
    /// How far the best's gain may differ on other rows, as a share of it.
    #[serde(default)]
    pub margin_on_rows: Option<f64>,
    pub(super) by_ratio: Option<bool>,
    /// The side lines that may go on, the one with the latest step last.
    #[serde(default)]
    pub lines: VecDeque<LineStatus>,
    pub improvements: usize,
    pub wins: VecDeque<Note>,
    pub near_misses: Vec<Note>,
    pub refused: usize,
    pub refusals: VecDeque<Note>,
    pub categories: BTreeMap<String, CategoryDigest>,
    pub trend: Trend,
    pub batch_size: usize,
    pub largest_gain: f64,
    pub baseline_metrics: Metrics,
    pub best_metrics: Metrics,
    /// The secondary metrics that the keeps have moved, from the baseline to the best, the worst first.
    #[serde(default)]
    pub moved: Vec<Moved>,
    /// If it opened only because keeps were dropped: what each had gained.
    #[serde(default)]
    pub(super) gains_dropped: Vec<Gain>,
    /// Doubts about results that others kept, and maze's own latest refusals for gaming with their positions.
    pub suspicions: VecDeque<(ExperimentId, String)>,
    pub caught_gaming: VecDeque<(usize, String)>,
    /// Where maze left the branch, once someone else's row has followed. Its next experiment goes on from there.
    #[serde(default)]
    pub(super) branch: Option<Branch>,
}

/// What a row from someone else can change in a digest, but not on the branch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Branch {
    pub best: Option<Note>,
    best_metrics: Metrics,
    gain: Estimate,
    improvements: usize,
    wins: VecDeque<Note>,
}

#[derive(Serialize)]
pub struct CategoryScore {
    pub category: String,
    pub tried: usize,
    pub kept: usize,
    pub crashed: usize,
    pub gain: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CategoryDigest {
    pub tried: usize,
    pub kept: usize,
    pub crashed: usize,
    /// What its keeps gained, in the metric's units.
    pub gain: f64,
    pub latest: VecDeque<Note>,
    pub last_win: Option<Note>,
}

impl SegmentDigest {
    pub fn empty(metric: Metric) -> Self {
        Self { metric, ..Self::default() }
    }

    pub fn best_value(&self) -> Option<f64> {
        self.best.as_ref()?.value
    }

    pub fn is_best(&self, id: ExperimentId) -> bool {
        self.best.as_ref().is_some_and(|best| best.id == id)
    }

    pub fn baseline_value(&self) -> Option<f64> {
        self.baseline.as_ref()?.value
    }

    /// Over the baseline and the latest measured values.
    pub fn mad_confidence(&self) -> Option<f64> {
        let first = self.baseline_value()?;
        let values = self.trend.latest.iter().map(|(value, _)| *value);
        stats::mad_confidence(first, self.best_value()?, values.chain([first]))
    }

    /// The whole gain as a share of the baseline.
    pub fn relative_gain(&self) -> Option<f64> {
        Some(share(self.gain.value, self.baseline_value()?))
    }

    /// The categories that were tried, those that gained most first.
    pub fn scoreboard(&self) -> Vec<CategoryScore> {
        let score = |(name, record): (&String, &CategoryDigest)| {
            let CategoryDigest { tried, kept, crashed, gain, .. } = *record;
            CategoryScore { category: name.clone(), tried, kept, crashed, gain }
        };
        let mut scores: Vec<_> = self.categories.iter().map(score).collect();
        scores.sort_by(|a, b| b.gain.total_cmp(&a.gain).then(b.tried.cmp(&a.tried)));
        scores
    }

    pub(super) fn update_line(&mut self, line: &LineStatus) {
        self.lines.retain(|other| other.id != line.id);
        if line.tries_left > 0 {
            push_bounded(&mut self.lines, line.clone(), LINES_KEPT);
        }
    }

    pub(super) fn add(&mut self, experiment: &Experiment, unfiltered: Option<&str>) {
        let kept = experiment.status == Status::Keep;
        let detail = experiment.detail.as_deref();
        self.follow_branch(detail.is_some());
        let gain = self.gain_of(experiment);
        let note = Note {
            id: experiment.id,
            value: experiment.value,
            commit: experiment.commit.clone(),
            category: experiment.category.clone(),
            description: text::clip(&experiment.description, 160),
            outcome: text::clip(experiment.outcome(), 24),
            gain: self.comparison(experiment).map(|found| share(found.gain().value, found.before)),
            why: detail.map(|detail| text::gist(&detail.why)).unwrap_or_default(),
        };
        self.informative += 1;
        self.noise = detail.and_then(|detail| detail.noise).or(self.noise);
        self.provable = detail.and_then(|detail| detail.provable).or(self.provable);
        self.by_ratio = self.by_ratio.or(detail.and_then(|detail| detail.by_ratio));
        self.batch_size = self.batch_size.max(detail.and_then(|detail| detail.worker).map_or(1, |slot| slot + 1));
        if kept {
            self.last_kept = Some(experiment.id);
        }
        if kept && self.baseline.is_none() && experiment.value.is_some() {
            self.baseline = Some(note.clone());
            self.best = Some(note);
            self.since_improvement = 0;
            self.is_own = detail.is_some();
            self.baseline_noise = detail.and_then(|detail| detail.noise).unwrap_or(0.0);
            self.baseline_metrics = experiment.metrics.clone();
            self.best_metrics = experiment.metrics.clone();
            return;
        }
        // maze's own keeps were confirmed against the champion, even if the machine has drifted since the baseline.
        let win = gain.filter(|gain| kept && (gain.value > 0.0 || detail.is_some()));
        let win = win.zip(experiment.value).map(|(gain, value)| self.contribution(gain, value));
        self.since_improvement += 1;
        if let Some(gain) = win {
            self.add_win(experiment, &note, gain, unfiltered);
        } else if experiment.is_refused() {
            self.add_refusal(experiment, &note);
        }
        if let Some(value) = experiment.value.filter(|_| experiment.status != Status::Crash) {
            let gain = win.map_or(0.0, |gain| gain.value);
            let share = win.and(note.gain).unwrap_or(0.0);
            let best = self.best_value().unwrap_or(value);
            self.trend.add(experiment, &TrendPoint { value, gain, share, position: self.informative, best });
        }
        self.update_near_misses(experiment, &note);
        self.add_to_category(experiment, note, win.map(|gain| gain.value));
    }

    fn follow_branch(&mut self, next_is_own: bool) {
        if let Some(Branch { best, best_metrics, gain, improvements, wins }) = self.branch.take_if(|_| next_is_own) {
            self.best = best;
            self.best_metrics = best_metrics;
            self.wins = wins;
            self.gain = gain;
            self.improvements = improvements;
        } else if self.is_own && !next_is_own && self.branch.is_none() {
            self.branch = Some(Branch {
                best: self.best.clone(),
                best_metrics: self.best_metrics.clone(),
                gain: self.gain,
                improvements: self.improvements,
                wins: self.wins.clone(),
            });
        }
    }

    fn add_win(&mut self, experiment: &Experiment, note: &Note, gain: Estimate, unfiltered: Option<&str>) {
        let unchecked = experiment.value.filter(|_| experiment.detail.is_none());
        if let Some(doubt) = unchecked.and_then(|value| implausible::doubt(self, experiment, value, unfiltered)) {
            push_bounded(&mut self.suspicions, (note.id, doubt), ALERTS_KEPT);
        }
        self.gain = self.gain.plus(gain);
        self.largest_gain = self.largest_gain.max(gain.value);
        // A tie that was kept for being simpler is a new champion, but no improvement.
        if gain.value > 0.0 {
            self.improvements += 1;
            self.since_improvement = 0;
        }
        self.best = Some(note.clone());
        self.best_metrics = experiment.metrics.clone();
        self.margin_on_rows = experiment.detail.as_ref().and_then(|detail| detail.margin_on_rows);
        push_bounded(&mut self.wins, note.clone(), WINS_KEPT);
        self.add_moves(experiment.detail.iter().flat_map(|detail| &detail.moved));
    }

    /// Takes over what the segment before had moved, without the part of the keeps that were dropped.
    pub(super) fn go_on_without(&mut self, dropped: &[Dropped], moved: Vec<Moved>) {
        self.gains_dropped = dropped.iter().map(|keep| keep.gain).collect();
        self.moved = moved;
        let undone = |moved: &Moved| Moved { before: moved.after, after: moved.before, ..moved.clone() };
        self.add_moves(&Vec::from_iter(dropped.iter().flat_map(|keep| &keep.moved).map(undone)));
    }

    fn add_moves<'a>(&mut self, moves: impl IntoIterator<Item = &'a Moved>) {
        for later in moves {
            match self.moved.iter_mut().find(|earlier| earlier.name == later.name) {
                Some(earlier) => earlier.extend(later),
                None => self.moved.push(later.clone()),
            }
        }
        self.moved.retain(|moved| moved.before != moved.after);
        moved::worst_first(&mut self.moved);
    }

    /// What a keep that reached `value` adds to the segment's gain. The gains of a timing compound as ratios, since
    /// the machine's speed scales them all: two steps that each halve it leave a quarter. All other gains add up.
    fn contribution(&self, gain: Estimate, value: f64) -> Estimate {
        let direction = self.metric.direction;
        let cost_when_measured = direction.signed(value) + gain.value;
        // A cost of zero has no ratio to anything.
        let compounds =
            self.by_ratio.unwrap_or_else(|| self.metric.is_named_like_a_timing()) && cost_when_measured != 0.0;
        let Some(baseline) = self.baseline_value().filter(|_| compounds) else { return gain };
        let cost_left = direction.signed(baseline) - self.gain.value;
        let scale = (cost_left / cost_when_measured).abs();
        Estimate { value: gain.value * scale, margin: gain.margin * scale }
    }

    fn add_refusal(&mut self, experiment: &Experiment, note: &Note) {
        self.refused += 1;
        push_bounded(&mut self.refusals, note.clone(), REFUSALS_KEPT);
        if experiment.reason == Some(Reason::Gaming) {
            let message = format!("#{} ({}) was refused. {}", note.id, text::clip(&note.description, 60), note.why);
            push_bounded(&mut self.caught_gaming, (self.informative, message), ALERTS_KEPT);
        }
    }

    /// Over the best so far, in the metric's units.
    pub fn gain_of(&self, experiment: &Experiment) -> Option<Estimate> {
        let value = experiment.valid_value()?;
        let against_best =
            self.best_value().map(|best| Estimate { value: self.metric.direction.gain(best, value), margin: 0.0 });
        experiment.detail.as_ref().and_then(|detail| detail.gain).or(against_best)
    }

    /// The same gain, with the two values that it lies between.
    pub fn comparison(&self, experiment: &Experiment) -> Option<BeforeAfter> {
        let after = experiment.valid_value()?;
        let before = self.best_value()?;
        experiment.comparison().or(Some(BeforeAfter { direction: self.metric.direction, before, after, margin: 0.0 }))
    }

    /// Keeps the discards that came closest. A tie changed nothing, and so is no near miss.
    fn update_near_misses(&mut self, experiment: &Experiment, note: &Note) {
        if let Some(detail) = &experiment.detail {
            self.near_misses.retain(|miss| !detail.members.contains(&miss.id));
        }
        let Some(gain) = note.gain.filter(|&gain| gain != 0.0 && experiment.status == Status::Discard) else { return };
        let close = match experiment.reason {
            Some(reason) => gain > 0.0 && matches!(reason, Reason::Unproven | Reason::Outranked),
            // One that was far ahead, and still discarded, broke something or holds a placeholder.
            None => {
                gain < FAR_AHEAD
                    && -gain < NEAR_PART_OF_GAIN * self.relative_gain().unwrap_or(0.0).min(MOST_GAIN_COUNTED)
            }
        };
        if close {
            self.near_misses.retain(|miss| miss.description != note.description);
            self.near_misses.insert(0, note.clone());
            self.near_misses.truncate(NEAR_MISSES_KEPT);
        }
    }

    fn add_to_category(&mut self, experiment: &Experiment, note: Note, won: Option<f64>) {
        if !self.categories.contains_key(&note.category) {
            if self.categories.len() == MAX_CATEGORIES {
                return;
            }
            self.categories.insert(note.category.clone(), CategoryDigest::default());
        }
        let Some(category) = self.categories.get_mut(&note.category) else { return };
        category.tried += 1;
        category.kept += usize::from(experiment.status == Status::Keep);
        category.crashed += usize::from(experiment.status == Status::Crash);
        category.gain += won.unwrap_or(0.0);
        if won.is_some() {
            category.last_win = Some(note.clone());
        }
        push_bounded(&mut category.latest, note, TRIES_KEPT);
    }
}
