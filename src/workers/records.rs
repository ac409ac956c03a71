//! The part of a brief that quotes what is known: attempts, the champion's findings, errors and diffs.

use anyhow::Result;
use maze_core::knowledge::advice::Advisor;
use maze_core::knowledge::digest::{Digest, Note};
use maze_core::model::measurement::{CaseResult, Measurement};
use maze_core::model::metric::Direction;
use maze_core::search::LineBriefing;
use maze_core::store::Store;
use maze_core::text;
use serde::Serialize;

use crate::git::Repo;

const MAX_LINE_CHARS: usize = 640;
const SECONDARY_METRICS: usize = 12;
const WORST_CASES: usize = 5;
const NEAR_MISS_DIFFS: usize = 2;
const DIFF_BYTES: usize = 6000;

/// A titled block of quoted lines.
#[derive(Clone, Serialize)]
pub struct Record {
    pub title: String,
    pub lines: Vec<String>,
}

impl Record {
    /// Each item is one line, or several.
    pub fn new(title: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let texts = Vec::from_iter(items.into_iter().map(|item| quote(&text::printable(item.as_ref()))));
        Self {
            title: title.into(),
            lines: texts.iter().flat_map(|text| text.lines()).map(|line| text::clip(line, MAX_LINE_CHARS)).collect(),
        }
    }
}

/// The diffs of the closest near misses. A log that another tool wrote may name commits that git does not have.
pub async fn of_near_misses(repo: &Repo, advisor: &Advisor<'_>) -> Vec<Record> {
    let mut misses = advisor.recent_near_misses(NEAR_MISS_DIFFS);
    misses.retain(|note| note.commit.len() >= 7 && note.commit.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let commits = Vec::from_iter(misses.iter().map(|note| note.commit.as_str()));
    let diffs = repo.patches(&commits, DIFF_BYTES).await.unwrap_or_default();
    let record = |Note { id, commit, description, .. }: &Note| {
        let title = format!("The diff of #{id}, a near miss that was not kept: build on it if it suits your idea");
        Some(Record::new(&title, [description, diffs.get(commit)?]))
    };
    misses.iter().filter_map(record).collect()
}

pub fn of_line(line: &LineBriefing) -> Record {
    let steps = line.steps.iter().map(|step| format!("#{} {}", step.id, step.description));
    Record::new("This side line: its steps so far, and its plan", steps.chain([format!("Plan: {}", line.plan)]))
}

/// What every worker of a run is shown, and the planner too.
pub fn of_run(store: &Store, digest: &Digest, advisor: &Advisor) -> Result<Vec<Record>> {
    let (segment, history) = (&digest.segment, &digest.history);
    let [run, profile] = segment.best.as_ref().map(|best| store.findings(best.id)).transpose()?.unwrap_or_default();
    let metrics = segment
        .best_metrics
        .iter()
        .take(SECONDARY_METRICS)
        .map(|(name, value)| format!("{name} = {}", text::number(*value)));
    let cases = store.case_advice(segment)?;
    let worst = run.as_ref().and_then(|run| worst_cases(run, segment.metric.direction));
    let wins = segment.wins.iter().map(|note| format!("#{} {} ({})", note.id, note.description, note.result()));
    let has_dropped_lines = history.summaries().next().is_some();
    let tuned = (history.tuners_misses > 0).then(|| {
        format!("The tuner also tried {} of the marked values, in vain.", text::count(history.tuners_misses, "setting"))
    });
    Ok(vec![
        Record::new("What the benchmark notes about the champion", run.iter().flat_map(|run| &run.notes)),
        Record::new("The champion's other metrics", metrics),
        Record::new(
            "The champion's cases: fix the cause, never the single case",
            worst.into_iter().chain(cases.lines()),
        ),
        Record::new("The champion's profile", profile.iter().flat_map(|profile| &profile.notes)),
        Record::new("The oldest attempts, in sum", history.summaries()),
        Record::new("The latest keeps", wins.filter(|_| has_dropped_lines)),
        Record::new(
            "Attempts before the benchmark or the baseline changed: not comparable with today's",
            history.of_earlier_segments(segment.number),
        ),
        Record::new(
            "Attempts so far, oldest first: do not repeat one as it was",
            history.comparable(segment.number).chain(tuned.as_deref()),
        ),
        Record::new("The errors of the latest crashes", &history.crashes),
        Record::new(
            "Techniques that have stopped paying",
            advisor.avoid.iter().map(|retired| format!("{}: {}", retired.technique, retired.why)),
        ),
    ])
}

fn worst_cases(run: &Measurement, direction: Direction) -> Option<String> {
    let scored = |(name, result): (_, &CaseResult)| {
        if let CaseResult::Score(score) = *result { Some((name, score)) } else { None }
    };
    let mut scores: Vec<(&String, f64)> = run.cases.iter().filter_map(scored).collect();
    scores.sort_by(|a, b| direction.signed(b.1).total_cmp(&direction.signed(a.1)));
    let worst = Vec::from_iter(
        scores.iter().take(WORST_CASES).map(|(name, score)| format!("{name} = {}", text::number(*score))),
    );
    (!worst.is_empty()).then(|| format!("The worst of {}: {}", scores.len(), worst.join(", ")))
}

/// Text that cannot close the fence around it.
pub fn quote(text: &str) -> String {
    text.replace("```", "'''")
}
