//! The part of a brief that quotes what is known: attempts, the champion's findings, errors and diffs.

use anyhow::Result;
use maze_core::knowledge::advice::Advisor;
use maze_core::knowledge::digest::{Digest, Note};
use maze_core::model::experiment::{Experiment, Reason};
use maze_core::model::ids::CommitId;
use maze_core::model::measurement::{CaseResult, Measurement};
use maze_core::model::metric::Direction;
use maze_core::model::moved;
use maze_core::search::{BenchmarkResult, LineBriefing, Turn};
use maze_core::store::Store;
use maze_core::text;
use serde::Serialize;

use crate::git::Repo;

const MAX_LINE_CHARS: usize = 640;
const SECONDARY_METRICS: usize = 12;
const BENCHMARKS: usize = 40;
const MOVES: usize = 12;
const ERROR_LINES: usize = 12;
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

/// The diffs of the closest near misses that the champion lacks. A log that another tool wrote may name commits that git
/// does not have.
pub async fn of_near_misses(repo: &Repo, advisor: &Advisor<'_>, champion: &CommitId) -> Vec<Record> {
    let mut misses = Vec::new();
    for note in advisor.recent_near_misses(NEAR_MISS_DIFFS) {
        let is_hash = note.commit.len() >= 7 && note.commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hash && !repo.has_change(champion, &CommitId::new(&note.commit)).await.unwrap_or(false) {
            misses.push(note);
        }
    }
    let commits = Vec::from_iter(misses.iter().map(|note| note.commit.as_str()));
    let diffs = repo.patches(&commits, DIFF_BYTES).await.unwrap_or_default();
    let record = |Note { id, commit, description, .. }: &Note| {
        let title = format!("The diff of #{id}, a near miss that was not kept: build on it if it suits your idea");
        Some(Record::new(&title, [description, diffs.get(commit)?]))
    };
    misses.iter().filter_map(record).collect()
}

/// What has happened since an agent's last turn.
pub fn of_turn(turn: &Turn) -> Vec<Record> {
    let verdict = |experiment: &Experiment| {
        let Experiment { id, description, status, detail, .. } = experiment;
        let mut lines = vec![format!("#{id} {description}")];
        if let Some(detail) = detail {
            lines.push(format!("{status} ({}): {}", experiment.outcome(), first_and_last_lines(&detail.why)));
            lines.extend(
                (!detail.moved.is_empty()).then(|| format!("It moved: {}", moved::in_words(&detail.moved, MOVES))),
            );
        }
        if experiment.reason == Some(Reason::Outranked) {
            lines.push(format!("If it still pays, make it again on the new champion: `maze show {id}` has its diff."));
        }
        lines.join("\n")
    };
    vec![
        Record::new("The verdicts on your own changes", turn.verdicts.iter().map(verdict)),
        Record::new("What others have landed since", turn.keeps.iter().map(|(id, change)| format!("#{id} {change}"))),
        Record::new("The note of the worker before you", &turn.handover),
    ]
}

fn first_and_last_lines(why: &str) -> String {
    match why.split_once('\n') {
        Some((first, rest)) => format!("{first}\n{}", text::last_lines(rest, ERROR_LINES)),
        None => why.into(),
    }
}

pub fn of_line(line: &LineBriefing) -> Record {
    let steps = line.steps.iter().map(|step| format!("#{} {}", step.id, step.description));
    Record::new("This side line: its steps so far, and its plan", steps.chain([format!("Plan: {}", line.plan)]))
}

/// What the benchmark and the profile say about the champion.
pub fn of_champion(store: &Store, digest: &Digest, benchmarks: &[BenchmarkResult]) -> Result<Vec<Record>> {
    let segment = &digest.segment;
    let [run, profile] = segment.best.as_ref().map(|best| store.findings(best.id)).transpose()?.unwrap_or_default();
    let rows = benchmarks
        .iter()
        .map(|BenchmarkResult { name, value, unit }| format!("{name} = {} {unit}", text::significant(*value, 4)));
    let others = segment.best_metrics.iter().filter(|(name, _)| benchmarks.iter().all(|it| it.name != **name));
    let others = others.map(|(name, value)| format!("{name} = {}", text::number(*value)));
    let cases = store.case_advice(segment)?;
    let worst = run.as_ref().and_then(|run| worst_cases(run, segment.metric.direction));
    Ok(vec![
        Record::new("What the benchmark notes about the champion", run.iter().flat_map(|run| &run.notes)),
        Record::new("The champion's benchmarks, the slowest first", rows.take(BENCHMARKS)),
        Record::new("The champion's other metrics", others.take(SECONDARY_METRICS)),
        Record::new(
            "The champion's cases: fix the cause, never the single case",
            worst.into_iter().chain(cases.lines()),
        ),
        Record::new("The champion's profile", profile.iter().flat_map(|profile| &profile.notes)),
    ])
}

pub fn of_drops(digest: &Digest) -> Record {
    Record::new("Keeps that the user has dropped: never bring these back", &digest.dropped)
}

/// What has been tried.
pub fn of_history(Digest { segment, history, .. }: &Digest, advisor: &Advisor) -> Vec<Record> {
    let wins = segment.wins.iter().map(|note| format!("#{} {} ({})", note.id, note.description, note.result()));
    let has_dropped_lines = history.summaries().next().is_some();
    let tuned = (history.tuners_misses > 0).then(|| {
        format!("The tuner also tried {} of the marked values, in vain.", text::count(history.tuners_misses, "setting"))
    });
    vec![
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
    ]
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
