//! What a worker, the planner or the reviewer is told. Every part is bounded, so a brief stops growing however long the run is.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use maze_core::gate::MeanOfCases;
use maze_core::guards::Limit;
use maze_core::knowledge::advice::{Advisor, Suggestion};
use maze_core::knowledge::categories::CategorySet;
use maze_core::knowledge::digest::{Digest, SegmentDigest};
use maze_core::knowledge::insights::briefing::Briefing;
use maze_core::model::event::Idea;
use maze_core::model::experiment::{ExperimentId, Lessons, Verdict};
use maze_core::model::scale::Value as Score;
use maze_core::search::{BenchmarkResult, Categories, Colleague, LineBriefing, PlanOrder, ReviewOrder, Turn};
use maze_core::store::Store;
use maze_core::{encoding, files, text};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;
use serde_json::{Value, json};

use super::records::{self, Record};
use super::summary::{MAX_CATEGORIES, MAX_IDEAS};
use crate::settings::{Settings, WorkerSettings};

const DEFAULT_PROGRAM: &str = include_str!("../../program.md");
const MAX_PROGRAM_CHARS: usize = 32_000;
const COLLEAGUES: usize = 12;
const FEWEST_CATEGORIES: usize = 4;

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).build().expect("the delimiters are the usual ones"));
    for (name, source) in [
        ("brief", include_str!("brief.md")),
        ("news", include_str!("news.md")),
        ("plan", include_str!("plan.md")),
        ("review", include_str!("review.md")),
        ("known", include_str!("known.md")),
        ("assignment", include_str!("assignment.md")),
        ("setback", include_str!("setback.md")),
    ] {
        templates.add_template(name, source).expect("every test that makes a brief would fail on a broken template");
    }
    templates
});

/// What stays the same from one brief to the next.
pub struct Briefer {
    pub settings: Settings,
    /// The path of `program.md`, which need not exist.
    pub program: PathBuf,
}

/// What one brief is about.
pub struct Subject<'a> {
    pub digest: &'a Digest,
    pub categories: &'a Categories,
    /// Absent for a brief that no worker will get.
    pub id: Option<ExperimentId>,
    pub category: &'a str,
    pub idea: Option<&'a Idea>,
    pub line: Option<&'a LineBriefing>,
    pub colleagues: &'a [Colleague],
    pub benchmarks: &'a [BenchmarkResult],
    /// Those of near misses.
    pub diffs: &'a [Record],
    /// How many probes its worker has, and a sentence on how to ask for one.
    pub probes: Option<(usize, &'a str)>,
    /// Present for a worker that can run commands.
    pub workbench: Option<Workbench<'a>>,
    pub turn: Option<&'a Turn>,
    /// The description of the change that it is to mend, and what is wrong with that.
    pub setback: Option<(&'a str, &'a Verdict)>,
}

#[derive(Serialize)]
pub struct Workbench<'a> {
    pub scratch: &'a Path,
    /// Until the worker is stopped or the run ends, whichever is first.
    pub minutes: u64,
    /// Whether the benchmark is quick, and needs nothing that the worker lacks.
    pub may_run_benchmark: bool,
}

pub struct Brief {
    pub whole: String,
    /// For a worker that remembers its earlier turns.
    pub news: Option<String>,
    pub lessons: Lessons,
}

impl<'a> Subject<'a> {
    pub fn new(digest: &'a Digest, categories: &'a Categories, category: &'a str) -> Self {
        Self {
            digest,
            categories,
            category,
            id: None,
            idea: None,
            line: None,
            colleagues: &[],
            benchmarks: &[],
            diffs: &[],
            probes: None,
            workbench: None,
            turn: None,
            setback: None,
        }
    }
}

impl Briefer {
    pub fn advisor<'a>(&'a self, digest: &'a Digest, categories: &'a Categories) -> Advisor<'a> {
        Advisor::new(&digest.segment, &categories.set, &self.settings.detectors)
    }

    pub fn for_worker(&self, store: &Store, subject: &Subject) -> Result<Brief> {
        let Subject { digest, categories, turn, .. } = *subject;
        let advisor = self.advisor(digest, categories);
        let suggestion = advisor.suggestion(subject.category);
        let insights = choose_insights(store, &categories.set, &suggestion, subject.idea, subject.id)?;
        let colleague = |other: &Colleague| {
            format!("{}: {}", other.category, other.description.as_deref().unwrap_or("still thinking"))
        };
        let colleagues = Record::new(
            "What other workers are doing: stay out of their way",
            subject.colleagues.iter().take(COLLEAGUES).map(colleague),
        );
        let insight_lines = Record::new("Insights: advice to weigh", insights.lines());
        let mut latest = turn.map(records::of_turn).unwrap_or_default();
        latest.push(records::of_drops(digest));
        latest.extend(subject.line.map(records::of_line));
        latest.extend(records::of_champion(store, digest, subject.benchmarks)?);
        let history = records::of_history(digest, &advisor);
        let known = [&latest[..], &history, subject.diffs, &[insight_lines.clone(), colleagues.clone()]].concat();

        let probes = subject.probes.filter(|(count, _)| *count > 0);
        let own_category = categories.own.iter().find(|category| category.name == subject.category);
        let setback = subject.setback.map(|(change, verdict)| format!("change: {change}\n{}", verdict.why));
        let facts = json!({
            "category": suggestion.category,
            "covers": own_category.map(|category| category.covers.as_str()).or(suggestion.covers),
            "why": suggestion.why,
        "rules": rules(&self.settings, subject.benchmarks),
            "idea": subject.idea.map(|idea| &idea.text),
            "line": subject.line.map(|line| json!({"gap": text::percent(line.gap)})),
            "shift": advisor.demand().filter(|_| subject.line.is_none()),
            "probes": probes.map(|(count, _)| text::count(count, "probe")),
            "how_to_probe": probes.map(|(_, how)| how),
            "workbench": subject.workbench,
            "commands": {"build": self.settings.benchmark.build, "benchmark": self.settings.benchmark.command},
            "pending": turn.map(|turn| Vec::from_iter(turn.pending.iter().map(|id| format!("#{id}")))),
            "setback": setback.map(|words| text::fenced(&text::printable(&words))),
            "has_tuner": self.settings.workers.roster().iter().any(WorkerSettings::is_tuner),
            "has_insights": !insights.shown.is_empty(),
        });
        let render = |template, records| self.render(template, store, &digest.segment, categories, records, &facts);
        latest.extend([insight_lines, colleagues]);
        latest.retain(|_| subject.setback.is_none());
        let news = turn.filter(|turn| turn.is_continued).map(|_| render("news", latest)).transpose()?;
        Ok(Brief { whole: render("brief", known)?, news, lessons: insights.lessons() })
    }

    /// `files` are the editable ones, each as its path and text.
    pub fn for_planner(&self, store: &Store, order: &PlanOrder, files: &[(String, String)]) -> Result<String> {
        let PlanOrder { digest, categories, may_name_categories, .. } = order;
        let advisor = self.advisor(digest, categories);
        let mut known = records::of_champion(store, digest, &order.benchmarks)?;
        known.push(records::of_drops(digest));
        known.extend(records::of_history(digest, &advisor));
        let insights = Briefing::choose(store.insights_for_briefs()?, &categories.set, "", "", None);
        known.push(Record::new("Insights so far", insights.lines()));
        let waiting =
            store.backlog()?.into_iter().take(2 * MAX_IDEAS).map(|idea| format!("{}. {}", idea.id, idea.text));
        let waiting = Record::new("Ideas that are waiting", waiting);
        let facts = json!({
            "files": quoted_files(files),
            "stalled": advisor.demand().is_some(),
            "most_ideas": MAX_IDEAS,
        "rules": rules(&self.settings, &order.benchmarks),
            "has_waiting_ideas": !waiting.lines.is_empty(),
            "names_categories": may_name_categories.then(|| self.settings.worker_count().clamp(FEWEST_CATEGORIES, MAX_CATEGORIES)),
            "most_categories": MAX_CATEGORIES,
            "category": "any",
        });
        known.push(waiting);
        self.render("plan", store, &digest.segment, categories, known, &facts)
    }

    /// `files` are those that the change touches and those of the benchmark, each as its path and text.
    pub fn for_reviewer(&self, order: &ReviewOrder, diff: &str, files: &[(String, String)]) -> Result<String> {
        let facts = json!({
            "benchmark": self.settings.benchmark.command,
            "claim": text::fenced(&text::printable(&format!("{}\n{}", order.description, order.figures))),
            "dropped": (!order.dropped.is_empty()).then(|| text::fenced(&text::printable(&order.dropped.join("\n")))),
            "diff": text::fenced(&text::printable(diff)),
            "files": quoted_files(files),
            "category": "any",
        });
        let segment = SegmentDigest::empty(self.settings.metric());
        let categories = Categories::from(self.settings.job(&segment.metric));
        self.render("review", &Store::in_memory()?, &segment, &categories, Vec::new(), &facts)
    }

    fn render(
        &self,
        template: &str,
        store: &Store,
        segment: &SegmentDigest,
        categories: &Categories,
        mut known: Vec<Record>,
        own: &Value,
    ) -> Result<String> {
        known.retain(|record| !record.lines.is_empty());
        let mut facts = project_facts(&self.settings, segment);
        let min_gain = segment.best_value().map(|best| self.settings.promotion.min_gain().of(Score(best)));
        let [run, _] = segment.best.as_ref().map(|best| store.findings(best.id)).transpose()?.unwrap_or_default();
        let is_sampled = self.settings.metric.sampled.unwrap_or(run.as_ref().and_then(MeanOfCases::of).is_some());
        let common = json!({
            "best": segment.best_value().map(text::number),
            "baseline": segment.baseline_value().map(text::number),
            "noise": segment.noise.filter(|&sd| sd > 0.0).map(|sd| text::significant(sd, 2)),
            "min_gain": min_gain.filter(|&gain| gain > 0.0).map(|gain| text::significant(gain, 2)),
            "is_exact": segment.noise == Some(0.0),
            "is_sampled": is_sampled,
            "provable": segment.provable.filter(|&share| share > 0.0).map(|share| format!("{}%", text::significant(100.0 * share, 2))),
            "categories": categories.set.names().join(", "),
            "packages": self.settings.toolkit.sentence(),

            "strategy": store.strategy()?,
            "records": known,
        });
        for (name, value) in [&common, own].into_iter().filter_map(Value::as_object).flatten() {
            facts[name] = value.clone();
        }
        facts["program"] = text::clip(&fill(&self.instructions()?, &facts), MAX_PROGRAM_CHARS).into();
        Ok(TEMPLATES.get_template(template)?.render(Serde(&facts))? + "\n")
    }

    /// The user's instructions as they are now, so that an edit takes effect without a restart.
    fn instructions(&self) -> Result<String> {
        let read = files::if_present(std::fs::read(&self.program));
        let bytes = read.with_context(|| format!("cannot read {}", self.program.display()))?;
        Ok(bytes.map_or_else(|| DEFAULT_PROGRAM.into(), |bytes| encoding::decode(&bytes).0.into_owned()))
    }
}

/// The insights that bear most on an assignment.
pub fn choose_insights(
    store: &Store,
    categories: &CategorySet,
    assignment: &Suggestion,
    idea: Option<&Idea>,
    experiment: Option<ExperimentId>,
) -> Result<Briefing> {
    let tried = assignment.tried.iter().map(|note| note.description.as_str());
    let topic: Vec<&str> = tried
        .chain(assignment.covers)
        .chain(idea.map(|idea| idea.text.as_str()))
        .chain([assignment.category.as_str()])
        .collect();
    Ok(Briefing::choose(store.insights_for_briefs()?, categories, &assignment.category, &topic.join(" "), experiment))
}

/// The guards that a worker could trip without meaning to.
fn rules(settings: &Settings, benchmarks: &[BenchmarkResult]) -> Vec<String> {
    let limit = |(name, limit): (&String, &Limit)| {
        let bounds = [("at least", limit.min), ("at most", limit.max)]
            .map(|(side, bound)| bound.map(|bound| format!("{side} {bound}")));
        format!("`{name}` must stay {}.", bounds.into_iter().flatten().collect::<Vec<_>>().join(" and "))
    };
    let benchmark = &settings.benchmark;
    (settings
        .metric
        .unfiltered
        .iter()
        .map(|name| format!("`{name}`, the same metric on all the data, must improve too.")))
    .chain(settings.metric.limits.iter().map(limit))
    .chain((benchmarks.len() > 1).then(|| {
        format!(
            "None of the benchmarks may end up more than {} worse than at the baseline.",
            text::percent(settings.metric.tolerance())
        )
    }))
    .chain(benchmark.same_output.iter().map(|command| {
        format!("`{command}` must print exactly what it prints without your change, for any `MAZE_SEED`.")
    }))
    .chain(settings.reviewer().map(|_| {
        "A reviewer reads each winner, and refuses cheating, changed behaviour, and much code for little gain.".into()
    }))
    .chain(benchmark.checks.iter().map(|checks| format!("maze runs `{checks}` on a winner, and it must pass.")))
    .chain(
        benchmark
            .holdout
            .iter()
            .map(|_| "A winner is also tested on data that you cannot see, and must not get worse there.".into()),
    )
    .collect()
}

fn project_facts(settings: &Settings, segment: &SegmentDigest) -> Value {
    let metric = if segment.metric.name.is_empty() { "the metric" } else { &segment.metric.name };
    json!({
        "goal": settings.goal.clone().unwrap_or_else(|| format!("Improve {metric}.")),
        "metric": metric,
        "direction": segment.metric.direction,
        "job": settings.job(&segment.metric).to_string(),
        "edit": if settings.edit.is_empty() { "the files under study".into() } else { text::some_of(&settings.edit, 40) },
    })
}

/// Instructions that were not written as a template, and merely hold braces, are passed on as they are.
fn fill(program: &str, facts: &Value) -> String {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.render_str(program, Serde(facts)).unwrap_or_else(|_| program.into()).trim().into()
}

/// The default instructions, written out for one project.
pub fn default_program(settings: &Settings) -> String {
    fill(DEFAULT_PROGRAM, &project_facts(settings, &SegmentDigest::empty(settings.metric()))) + "\n"
}

fn quoted_files(files: &[(String, String)]) -> Vec<Value> {
    let quoted = |(path, code): &(String, String)| json!({"path": text::one_line(path), "code": text::fenced(&text::printable(code))});
    files.iter().map(quoted).collect()
}
