//! Chooses the metric and its direction.

use super::columns::Role;
use super::jsonl::VALUE_KEY;
use super::warnings::Warnings;
use super::words::{self, same_name};
use super::{Hints, LogError, LogForm, Row, Section};
use crate::model::experiment::Status;
use crate::model::metric::{Direction, Metric};
use crate::text::{self, lists};

const SAMPLE_ROWS: usize = 5000;
/// Changes are discarded for many reasons, but nearly always kept for the metric.
const KEEP_WEIGHT: u32 = 2;
/// The weight and the agreement that settle a direction which the name leaves open.
const ENOUGH: (u32, f64) = (2, 0.7);
/// The same when only the keeps are counted.
const ENOUGH_KEEPS: (u32, f64) = (6, 0.75);
/// The weight and the agreement that overrule a name, or the order of the columns.
const OVERWHELMING: (u32, f64) = (10, 0.9);
/// How much better a later column must explain the verdicts to displace the first.
const CLEAR_LEAD: f64 = 0.15;

const SETTINGS: &str = "delta diff change improvement seed lr batch epoch epochs depth width layers id idx index threshold n num std stderr";
const UNCERTAINTY: &str = "pvalue pval significance ci ci95 sd stdev stddev sem tstat";
const COSTS: &str = "memory mem vram wall elapsed duration seconds minutes time steps params tokens usd";
const ECHOES: &str = "best baseline prev previous before old train";

/// Columns that are worth a note when they are not under their usual names.
const NOTED_COLUMNS: [(Role, &str, &str); 4] = [
    (Role::Status, "status", "the verdicts"),
    (Role::Health, "status", "the crashes"),
    (Role::Description, "description", "the descriptions"),
    (Role::Commit, "commit", "the commits"),
];

pub struct Choice {
    pub metric: Metric,
    pub source: Option<String>,
    pub notes: Vec<String>,
}

pub fn choose(section: &Section, hints: &Hints, previous: Option<&Metric>) -> Result<Choice, LogError> {
    let mut notes = Vec::new();
    let (name, source) = choose_name(section, hints, previous, &mut notes)?;
    let is_hinted = hints.metric.as_ref().is_none_or(|hinted| same_name(hinted, &name));
    if let Some(hinted) = hints.metric.as_ref().filter(|_| !is_hinted) {
        notes.push(format!("found no metric named {} there, so the log's own is read: {name}", text::one_line(hinted)));
    }
    let direction = match hints.direction.filter(|_| is_hinted) {
        Some(direction) => direction,
        None => {
            let earlier = previous.filter(|metric| metric.name == name).map(|metric| metric.direction);
            let (direction, why) = choose_direction(section, &name, source.as_deref(), earlier)
                .or(hints.direction.map(|direction| (direction, "the direction that was given")))
                .ok_or_else(|| {
                    LogError(format!(
                        "cannot tell whether lower or higher {name} is better. Pass --direction lower or --direction higher, \
                         and --metric if the metric is another of: {}",
                        text::some_of(&section.names, 12)
                    ))
                })?;
            if earlier != Some(direction) {
                notes.push(format!("{direction} {name} is better, from {why}"));
            }
            direction
        }
    };
    if lacks_status(section) {
        notes.push("there is no status column, so each new best counts as kept".into());
    }
    if let LogForm::Table(table) = &section.form {
        for (role, usual, what) in NOTED_COLUMNS {
            let name = table.position(role).map(|at| &table.columns[at].name).filter(|name| words::key(name) != usual);
            notes.extend(name.map(|name| format!("the column {} gives {what}", text::clip(name, 40))));
        }
    }
    Ok(Choice { metric: Metric { name, direction }, source, notes })
}

/// The metric's name, and the column that holds it.
fn choose_name(
    section: &Section,
    hints: &Hints,
    previous: Option<&Metric>,
    notes: &mut Vec<String>,
) -> Result<(String, Option<String>), LogError> {
    let exact = |name: &str| section.names.iter().find(|other| *other == name);
    let column =
        |name: &str| exact(name).or_else(|| section.names.iter().find(|other| same_name(other, name))).cloned();
    let generic = words::GENERIC_METRIC
        .split(' ')
        .find_map(|generic| section.names.iter().find(|name| words::key(name) == generic))
        .cloned();
    let primary = section.names.iter().find(|name| name.starts_with("primary"));
    let is_jsonl = section.form == LogForm::Jsonl;
    let stated = |name: &str| {
        (
            name.to_owned(),
            exact(VALUE_KEY)
                .cloned()
                .or_else(|| column(name))
                .or(generic.clone())
                .or(primary.cloned())
                .or(Some(VALUE_KEY.into())),
        )
    };
    match (&hints.metric, &section.stated_name) {
        (Some(hinted), Some(name)) if same_name(hinted, name) => return Ok(stated(hinted)),
        (Some(hinted), _) if column(hinted).is_some() => return Ok((hinted.clone(), column(hinted))),
        (_, Some(name)) => {
            notes.push(format!("the metric is {name}, as the log says"));
            return Ok(stated(name));
        }
        (Some(hinted), None) if generic.is_some() => return Ok((hinted.clone(), generic)),
        (Some(hinted), None) if section.names.is_empty() => {
            return Ok((hinted.clone(), is_jsonl.then(|| VALUE_KEY.into())));
        }
        _ => {}
    }
    if let Some(Metric { name, .. }) =
        previous.filter(|metric| column(&metric.name).is_some() || (is_jsonl && exact(VALUE_KEY).is_some()))
    {
        return Ok(if is_jsonl { stated(name) } else { (name.clone(), column(name)) });
    }
    let (name, why) = choose_column(section).ok_or_else(|| {
        LogError(match section.names.as_slice() {
            [] => "found no column of numbers to use as the metric. Add one, and name it with --metric".into(),
            names => format!(
                "cannot tell which column is the metric. Pass --metric with one of: {}",
                text::some_of(names, 12)
            ),
        })
    })?;
    notes.push(format!("the metric is {name}, {why}"));
    Ok((name.clone(), Some(name.clone())))
}

/// How likely a column is to be the metric, the likeliest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    NamedMetric,
    Result,
    /// It repeats another result, as `best_loss` does.
    Echo,
    CostOrFlag,
    /// A setting, a difference or a margin of error.
    NoResult,
}

fn choose_column(section: &Section) -> Option<(&String, &'static str)> {
    const FIRST_RESULT: &str = "the first column that reads as a result";
    let has = |name: &str, list: &str| words::has_part(&words::key(name), list);
    // `best_f1` is a running record beside `f1`, but a result where no other column is like it.
    let is_lone_best = |name: &str| {
        let key = words::key(name);
        let Some(rest) = key.strip_prefix("best_") else { return false };
        let rest = Vec::from_iter(rest.split('_').filter(|word| !lists("val test cv mean", word))).join(" ");
        let is_alike = |other: &String| other != name && (has(other, &rest) || has(other, words::GENERIC_METRIC));
        section.names.first().is_some_and(|first| first == name) && !section.names.iter().any(is_alike)
    };
    let is_flag = |name: &str| {
        let mut values = section.rows.iter().filter_map(|row| row.experiment.metrics.get(name)).peekable();
        let is_unnamed = words::direction_of(name).is_none() && !has(name, words::GENERIC_METRIC);
        is_unnamed && values.peek().is_some() && values.take(SAMPLE_ROWS).all(|&value| value == 0.0 || value == 1.0)
    };
    let says_how_surely = |name: &str| {
        let key = format!("_{}_", words::key(name));
        key == "_p_" || key.contains("_p_val") || has(name, UNCERTAINTY)
    };
    let tier = |name: &str| match name {
        _ if lists("metric metric_value primary_metric", &words::key(name)) => Tier::NamedMetric,
        _ if says_how_surely(name) => Tier::NoResult,
        _ if has(name, SETTINGS) && words::direction_of(name).is_none() => Tier::NoResult,
        _ if has(name, "delta diff std") => Tier::NoResult,
        _ if has(name, COSTS) && words::direction_of(name) != Some(Direction::Higher) => Tier::CostOrFlag,
        _ if is_flag(name) => Tier::CostOrFlag,
        _ if has(name, ECHOES) && !is_lone_best(name) => Tier::Echo,
        _ => Tier::Result,
    };
    // A column that stays empty while runs succeed is not what they were judged by.
    let measured = || section.rows.iter().filter(|row| row.experiment.status != Status::Crash);
    let is_filled = |name: &&String| {
        measured().all(|row| row.experiment.metrics.is_empty())
            || measured().any(|row| row.experiment.metrics.contains_key(*name))
    };
    let candidates = || section.names.iter().filter(is_filled);
    let first = candidates().min_by_key(|name| tier(name)).filter(|name| tier(name) != Tier::NoResult)?;
    if tier(first) == Tier::NamedMetric {
        return Some((first, FIRST_RESULT));
    }
    let votes = |name: &str| Votes::count(&section.rows, name);
    let is_plausible = |name: &str, direction| words::direction_of(name).is_none_or(|named| named == direction);
    let explains =
        |name: &&String| votes(name).winner(OVERWHELMING).is_some_and(|direction| is_plausible(name, direction));
    let rivals = candidates().filter(|name| matches!(tier(name), Tier::Result | Tier::CostOrFlag)).filter(explains);
    let rival = rivals.rev().max_by(|one, other| votes(one).agreement().total_cmp(&votes(other).agreement()));
    // The column that heads the numbers is usually the metric, even when it is a time.
    let leader = candidates()
        .next()
        .filter(|name| tier(name) == Tier::CostOrFlag && votes(name).winner(ENOUGH) == Some(Direction::Lower));
    let lead = |name: &str| votes(name).agreement() - votes(first).agreement();
    let better =
        rival.filter(|name| lead(name) > CLEAR_LEAD).or(leader.filter(|name| *name != first && lead(name) > 0.0));
    Some(match better {
        Some(name) => (name, "the column that best explains which rows were kept"),
        None => (first, FIRST_RESULT),
    })
}

fn choose_direction(
    section: &Section,
    name: &str,
    source: Option<&str>,
    earlier: Option<Direction>,
) -> Option<(Direction, &'static str)> {
    const KEPT: &str = "which rows were kept";
    let is_described = section.stated_name.as_ref().is_none_or(|stated| same_name(stated, name));
    let statement = if section.form == LogForm::Jsonl { "the config line" } else { "a comment in the log" };
    let stated = section.stated_direction.filter(|_| is_described).map(|direction| (direction, statement));
    if let Some(known) = stated.or(earlier.or(words::stated_direction(name)).map(|direction| (direction, "its name"))) {
        return Some(known);
    }
    let votes = Votes::count(&section.rows, source.unwrap_or(name));
    match (words::direction_of(name), votes.winner(ENOUGH)) {
        (Some(named), Some(seen)) if named == seen => Some((named, "its name and which rows were kept")),
        (Some(_), Some(seen)) if votes.winner(OVERWHELMING).is_some() => {
            Some((seen, "which rows were kept, despite its name"))
        }
        (Some(named), _) => Some((named, "its name")),
        (None, Some(seen)) => Some((seen, KEPT)),
        (None, None) if words::key(name).contains("score") && votes.higher > votes.lower => {
            Some((Direction::Higher, "its name and which rows were kept"))
        }
        (None, None) => {
            Votes::count_keeps(&section.rows, source.unwrap_or(name)).winner(ENOUGH_KEEPS).map(|seen| (seen, KEPT))
        }
    }
}

/// How the verdicts speak for each direction, each row being compared with the last kept one.
#[derive(Default)]
struct Votes {
    lower: u32,
    higher: u32,
}

impl Votes {
    fn count(rows: &[Row], name: &str) -> Self {
        Self::weigh(rows, name, 1)
    }

    /// For logs in which a guard discards many changes that did improve the metric.
    fn count_keeps(rows: &[Row], name: &str) -> Self {
        Self::weigh(rows, name, 0)
    }

    fn weigh(rows: &[Row], name: &str, discard_weight: u32) -> Self {
        let mut votes = Self::default();
        let mut last_kept = None;
        for Row { experiment, opens_segment, .. } in rows.iter().take(SAMPLE_ROWS) {
            let is_judged =
                experiment.status != Status::Crash && experiment.status_word.is_none() && !experiment.is_refused();
            let Some(&value) = experiment.metrics.get(name).filter(|_| is_judged) else { continue };
            let is_kept = experiment.status == Status::Keep;
            if let Some(before) = last_kept.filter(|&before| before != value && !opens_segment) {
                let side = if (value < before) == is_kept { &mut votes.lower } else { &mut votes.higher };
                *side += if is_kept { KEEP_WEIGHT } else { discard_weight };
            }
            last_kept = if is_kept { Some(value) } else { last_kept };
        }
        votes
    }

    fn agreement(&self) -> f64 {
        f64::from(self.lower.max(self.higher)) / f64::from((self.lower + self.higher).max(1))
    }

    fn winner(&self, (weight, agreement): (u32, f64)) -> Option<Direction> {
        let direction = if self.lower > self.higher { Direction::Lower } else { Direction::Higher };
        (self.lower.max(self.higher) >= weight && self.agreement() >= agreement).then_some(direction)
    }
}

fn lacks_status(section: &Section) -> bool {
    matches!(&section.form, LogForm::Table(table) if table.position(Role::Status).is_none())
}

/// Moves each row's value out of its secondary metrics, and settles the statuses that depend on it.
pub fn apply(
    section: &mut Section,
    metric: &Metric,
    source: Option<&str>,
    best: &mut Option<f64>,
    warnings: &mut Warnings,
) {
    let lacks_status = lacks_status(section);
    let has_flags = matches!(&section.form, LogForm::Table(table)
        if table.position(Role::Health).is_none() && table.position(Role::Status).is_some_and(|at| table.columns[at].flags().is_some()));
    for Row { experiment, numbered, .. } in &mut section.rows {
        experiment.value = source.and_then(|source| experiment.metrics.remove(source));
        if section.form == LogForm::Jsonl {
            let primary = experiment.metrics.remove(VALUE_KEY);
            let named = experiment.metrics.remove(&metric.name);
            experiment.value = experiment.value.or(named).or(primary.filter(|_| *numbered));
            if experiment.value.is_none() && source == Some(VALUE_KEY) {
                experiment.value = experiment.metrics.remove("metric_value");
            }
            if let (Some(name), Some(value)) =
                (section.stated_name.as_ref().filter(|name| !same_name(name, &metric.name)), primary)
            {
                experiment.metrics.entry(name.clone()).or_insert(value);
            }
        }
        if experiment.metrics.is_empty() {
            // An emptied map keeps its node, which adds up over a long log.
            experiment.metrics = Default::default();
        }
        match experiment.value {
            None if lacks_status || (has_flags && experiment.status == Status::Discard) => {
                experiment.status = Status::Crash
            }
            Some(0.0) if experiment.status == Status::Crash => experiment.value = None,
            _ if experiment.status == Status::Crash => {}
            Some(value) if lacks_status && best.is_none_or(|best| metric.direction.gain(best, value) > 0.0) => {
                experiment.status = Status::Keep;
                *best = Some(value);
            }
            _ => {}
        }
        if experiment.value.is_none() && experiment.status == Status::Keep && !*numbered {
            warnings.kept_without(&metric.name);
        }
        experiment.metric = metric.clone();
    }
}
