//! Every attempt of a run in one line each, for briefs. The oldest are folded into a summary, so its size is bounded.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::bounded::push_bounded;
use crate::knowledge::categories::{BASELINE, OTHER};
use crate::model::before_after::BeforeAfter;
use crate::model::experiment::{Experiment, ExperimentId, Reason, Status};
use crate::model::metric::share;
use crate::model::moved;
use crate::stats::Estimate;
use crate::text;

/// The latest attempts have a line each while they fit in this many bytes: about 300 of the usual length.
const MOST_BYTES: usize = 36_000;
const DESCRIPTION_CHARS: usize = 200;
const CAUSE_CHARS: usize = 240;
const MOST_CATEGORIES: usize = 30;
const TECHNIQUES_PER_CATEGORY: usize = 12;
const CRASHES_KEPT: usize = 3;
const MOVES_SHOWN: usize = 3;
const BEFORE_MOVES: &str = ". Moved: ";
const CRASH_LINES: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    latest: VecDeque<Attempt>,
    bytes: usize,
    /// By category.
    older: BTreeMap<String, Summary>,
    /// The latest, each with the end of its error.
    pub crashes: VecDeque<String>,
    /// The tries of a tuner beside agents that were not kept. They have no lines.
    #[serde(default)]
    pub tuners_misses: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Attempt {
    line: String,
    segment: u32,
    category: String,
    techniques: Vec<String>,
    kept: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Summary {
    all: Tally,
    techniques: BTreeMap<String, Tally>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Tally {
    tried: usize,
    kept: usize,
}

impl History {
    /// `comparison` is with what it was measured against, which need not be the latest champion.
    pub(super) fn add(&mut self, experiment: &Experiment, comparison: Option<BeforeAfter>) {
        let gain = comparison.map(|comparison| comparison.gain());
        let Experiment { id, category, .. } = experiment;
        let description = text::clip(&experiment.description, DESCRIPTION_CHARS);
        let effect = comparison.map(|found| format!(" ({})", effect(found.gain(), found.before))).unwrap_or_default();
        let result = experiment.value.map(|value| format!("{}{effect}, ", text::number(value))).unwrap_or_default();
        let mut line =
            format!("#{id} [{}] {description}: {result}{}", text::clip(category, 30), outcome(experiment, gain));
        if let Some(detail) = experiment.detail.as_ref().filter(|detail| !detail.moved.is_empty()) {
            line += &format!("{BEFORE_MOVES}{}", moved::in_words(&detail.moved, MOVES_SHOWN));
        }
        if let Some(detail) = experiment.detail.as_ref().filter(|_| experiment.status == Status::Crash) {
            let crash = format!("#{id} {description}\n{}", text::last_lines(&detail.why, CRASH_LINES));
            push_bounded(&mut self.crashes, crash, CRASHES_KEPT);
        }
        self.bytes += line.len();
        self.latest.push_back(Attempt {
            line,
            segment: experiment.segment,
            category: category.clone(),
            techniques: experiment.techniques.clone(),
            kept: experiment.status == Status::Keep,
        });
        while let Some(oldest) = self.latest.pop_front_if(|_| self.bytes > MOST_BYTES) {
            self.bytes -= oldest.line.len();
            self.summarise(oldest);
        }
    }

    pub(super) fn mark_dropped(&mut self, id: ExperimentId) {
        let start = format!("#{id} [");
        if let Some(attempt) = self.latest.iter_mut().find(|attempt| attempt.line.starts_with(&start))
            && let Some((up_to_outcome, _)) = without_moves(&attempt.line).rsplit_once(", kept")
        {
            let line = format!("{up_to_outcome}, dropped by the user");
            self.bytes = self.bytes + line.len() - attempt.line.len();
            attempt.line = line;
            attempt.kept = false;
        }
    }

    /// The attempts of the present `segment`, oldest first.
    pub fn comparable(&self, segment: u32) -> impl Iterator<Item = &str> {
        self.latest.iter().filter(move |attempt| attempt.segment == segment).map(|attempt| attempt.line.as_str())
    }

    pub fn of_earlier_segments(&self, segment: u32) -> impl Iterator<Item = &str> {
        self.latest.iter().filter(move |attempt| attempt.segment != segment).map(|attempt| attempt.line.as_str())
    }

    /// A line for each category, on the attempts that are too old to have one of their own.
    pub fn summaries(&self) -> impl Iterator<Item = String> {
        self.older.iter().map(|(category, Summary { all, techniques })| {
            let techniques =
                Vec::from_iter(techniques.iter().map(|(name, it)| format!("{name} {} of {}", it.kept, it.tried)));
            let among_them =
                if techniques.is_empty() { String::new() } else { format!(" ({})", techniques.join(", ")) };
            format!("{category}: {} of {} kept{among_them}", all.kept, all.tried)
        })
    }

    fn summarise(&mut self, attempt: Attempt) {
        // A baseline is neither an attempt nor a keep.
        if attempt.category == BASELINE {
            return;
        }
        let count = |tally: &mut Tally| {
            tally.tried += 1;
            tally.kept += usize::from(attempt.kept);
        };
        let has_room = self.older.len() < MOST_CATEGORIES || self.older.contains_key(&attempt.category);
        let summary = self.older.entry(if has_room { attempt.category } else { OTHER.into() }).or_default();
        count(&mut summary.all);
        for technique in attempt.techniques {
            if summary.techniques.len() < TECHNIQUES_PER_CATEGORY || summary.techniques.contains_key(&technique) {
                count(summary.techniques.entry(technique).or_default());
            }
        }
    }
}

/// Such as "+0.8% ± 0.6%", where plus is better. A gain from zero has no percentage.
fn effect(gain: Estimate, before: f64) -> String {
    let size =
        |amount: f64| if before == 0.0 { text::significant(amount, 3) } else { text::percent(share(amount, before)) };
    let margin = if gain.margin > 0.0 { format!(" ± {}", size(gain.margin)) } else { String::new() };
    format!("{}{}{margin}", if gain.value > 0.0 { "+" } else { "" }, size(gain.value))
}

fn without_moves(line: &str) -> &str {
    line.rsplit_once(BEFORE_MOVES).map_or(line, |(before, _)| before)
}

/// In words that do not make a failure of a gain which was only too small to prove.
fn outcome(experiment: &Experiment, gain: Option<Estimate>) -> String {
    let gain = gain.map_or(0.0, |gain| gain.value);
    let detail = experiment.detail.as_deref();
    let cause = || text::clip(&detail.map(|detail| text::gist(&detail.why)).unwrap_or_default(), CAUSE_CHARS);
    let words = match (experiment.reason, experiment.status) {
        (Some(Reason::Baseline), _) => "the starting point".into(),
        (_, Status::Keep) => "kept".into(),
        (_, Status::Crash) => format!("crashed. {}", cause()),
        _ if experiment.is_refused() => format!("refused. {}", cause()),
        (Some(Reason::Duplicate), _) => format!("not measured. {}", cause()),
        (Some(Reason::NoChange), _) => "changed nothing".into(),
        (Some(Reason::Outranked), _) => format!("not kept: {}", cause()),
        (Some(Reason::Unproven), _) if gain > 0.0 => "not proven".into(),
        (Some(Reason::Unproven), _) => "within noise".into(),
        _ if gain == 0.0 => "no effect".into(),
        _ if gain < 0.0 => "worse".into(),
        _ => "not kept".into(),
    };
    // Many attempts open a line that is never followed, so only later steps are marked.
    let line = detail.and_then(|detail| detail.line.as_ref()).filter(|line| line.id != experiment.id);
    let line = line.map(|line| format!(" (side line of #{})", line.id));
    words.trim_end().to_owned() + &line.unwrap_or_default()
}
