//! Reads logs of JSON objects: pi-autoresearch's, and looser ones.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Deserializer, Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::numbers::{Marks, is_number, is_placeholder};
use super::warnings::Warnings;
use super::words;
use super::{LogError, LogForm, PIECE_ROWS, Row, Section, Spill, count_lines};
use crate::model::experiment::{ExperimentId, Reason, Status};
use crate::text::{lists, pattern};

/// The key under which pi-autoresearch keeps a run's value.
pub const VALUE_KEY: &str = "metric";
const MAX_NAMES: usize = 200;
const NOT_METRICS: [&str; 4] =
    [words::COMMIT, words::COUNTER, "timestamp ts date created_at", "segment confidence parent description"];

type Object = Map<String, Value>;

pub fn is_jsonl(text: &str) -> bool {
    let mut lines = text
        .lines()
        .map(|line| line.trim_start_matches(['[', ' ', '\t']))
        .filter(|line| !line.trim().is_empty() && !line.starts_with(['#', '/']));
    lines.next().is_some_and(|first| {
        first.starts_with('{') || (!first.contains('\t') && lines.take(3).any(|line| line.starts_with("{\"")))
    })
}

pub fn read(text: &str, lines_before: usize, warnings: &mut Warnings, spill: Spill) -> Result<Vec<Section>, LogError> {
    let mut sections = vec![Section::new(LogForm::Jsonl)];
    let mut rows_in_piece = 0;
    let mut follows_config = false;
    let mut rest = text;
    let mut number = lines_before + 1;
    let mut has_runs = false;
    let mut unreadable = None;
    while !rest.is_empty() {
        let start = rest.trim_start_matches(|c: char| c.is_whitespace() || ",[]\x1a".contains(c));
        number += count_lines(&rest[..rest.len() - start.len()]);
        let Some(line) = start.lines().next() else { break };
        let parsed = parse(start).or_else(|| Some((parse(&repair(line))?.0, line.len())));
        let length = parsed.as_ref().map_or_else(|| next_object(line), |(_, length)| *length);
        match parsed.map(|(object, _)| Fields::new(object)) {
            Some(fields) if fields.is_config() => {
                sections.push(fields.section());
                follows_config = true;
            }
            Some(fields) if fields.is_run() => {
                let changes_metric = |section: &Section| {
                    let is_another =
                        |name: String| section.stated_name.as_ref().is_none_or(|old| !words::same_name(old, &name));
                    !section.rows.is_empty() && fields.metric_name().is_some_and(is_another)
                };
                if sections.last().is_some_and(changes_metric) {
                    sections.push(Section::new(LogForm::Jsonl));
                }
                if rows_in_piece == PIECE_ROWS
                    && let Some(last) = sections.last()
                {
                    let next = Section {
                        form: LogForm::Jsonl,
                        names: last.names.clone(),
                        stated_name: last.stated_name.clone(),
                        stated_direction: last.stated_direction,
                        rows: Vec::new(),
                        continues: !last.rows.is_empty(),
                    };
                    spill(std::mem::replace(&mut sections, vec![next]), warnings);
                    rows_in_piece = 0;
                }
                rows_in_piece += 1;
                if let Some(section) = sections.last_mut() {
                    let mut row = fields.row(section, !has_runs && lines_before == 0, warnings);
                    row.opens_segment |= std::mem::take(&mut follows_config) && has_runs;
                    section.rows.push(row);
                }
                has_runs = true;
            }
            Some(fields) if fields.text("type event").is_some() => {}
            None if line.starts_with(['#', '/']) => {}
            None if length == start.len() && line.starts_with('{') => warnings.half_written(number),
            other => {
                let cause =
                    if other.is_some() { "it has no status and no metric" } else { "it is not a valid JSON object" };
                unreadable = unreadable.or(Some((number, cause)));
                warnings.skipped(number, cause, &line[..length.min(line.len())]);
            }
        }
        number += count_lines(&start[..length]);
        rest = &start[length..];
    }
    match unreadable {
        Some((line, cause)) if !has_runs && sections.len() == 1 => Err(LogError(format!(
            "found no experiments: on line {line}, {cause}. Write one object per run, with \"metric\" and \"status\", or name another file"
        ))),
        _ => Ok(sections),
    }
}

/// The object at the start of `text`, and its length.
fn parse(text: &str) -> Option<(Object, usize)> {
    let mut stream = Deserializer::from_str(text).into_iter::<Object>();
    Some((stream.next()?.ok()?, stream.byte_offset()))
}

/// Where to go on after a broken object: at a run that was appended to it, or at the end of the line.
fn next_object(line: &str) -> usize {
    let starts_entry =
        |at: usize| at > 0 && ["{\"run\"", "{\"type\""].iter().any(|start| line[at..].starts_with(start));
    line.match_indices('{').map(|(at, _)| at).find(|&at| starts_entry(at)).unwrap_or(line.len())
}

/// Turns what Python and shell scripts write in place of JSON into JSON.
fn repair(line: &str) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|'[^']*'|,\s*\}|:\s*,|[-+\w.]+"#));
    let mend = |found: &Captures| match &found[0] {
        token if serde_json::from_str::<Value>(token).is_ok() => token.to_owned(),
        token if token.starts_with(['"', '\'']) => Value::from(&token[1..token.len() - 1]).to_string(),
        token if token.starts_with(',') => "}".into(),
        token if token.starts_with(':') => ":null,".into(),
        token @ ("True" | "False") => token.to_lowercase(),
        "None" => "null".into(),
        token => token.parse::<f64>().map_or_else(|_| Value::from(token), Value::from).to_string(),
    };
    TOKEN.replace_all(line, mend).into_owned()
}

/// An object whose keys are matched whatever their spelling.
struct Fields {
    object: Object,
    keys: Vec<String>,
}

impl Fields {
    fn new(object: Object) -> Self {
        Self { keys: object.keys().map(|key| words::key(key)).collect(), object }
    }

    fn all<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Value> {
        names.split(' ').filter_map(|name| {
            self.keys.iter().zip(self.object.values()).find(|(key, _)| *key == name).map(|(_, value)| value)
        })
    }

    fn text(&self, names: &str) -> Option<String> {
        self.all(names).find_map(Value::as_str).map(words::clean).filter(|text| !text.is_empty())
    }

    /// Under a usual key, or else one that ends like it, such as `variant_summary`.
    fn description(&self) -> Option<String> {
        let ends_alike = |key: &&String| key.rsplit('_').next().is_some_and(|last| lists(words::DESCRIPTION, last));
        self.text(words::DESCRIPTION).or_else(|| self.keys.iter().filter(ends_alike).find_map(|key| self.text(key)))
    }

    fn status(&self) -> Option<String> {
        let word = |value: &Value| match value {
            Value::String(word) => Some(word.trim().to_owned()),
            Value::Bool(flag) => Some(flag.to_string()),
            _ => None,
        };
        let flag = || {
            self.all("kept keep accepted")
                .find(|value| !value.is_null())
                .map(|value| word(value).unwrap_or_else(|| value.to_string()))
        };
        let is_named_alike =
            |key: &&String| key.rsplit('_').next().is_some_and(|last| lists("status decision verdict", last));
        let elsewhere = || {
            let verdicts = self.keys.iter().zip(self.object.values()).filter(|(key, _)| !lists(words::COMMIT, key));
            let fits = |(key, word): &(&String, &str)| {
                words::outcome(word).is_some()
                    && (is_named_alike(key) || (words::is_verdict(word) && !words::is_baseline(word)))
            };
            verdicts.filter_map(|(key, value)| Some((key, value.as_str()?))).find(fits).map(|(_, word)| word.to_owned())
        };
        let first = self.all(words::STATUS).find_map(word);
        let verdict = || self.all(words::STATUS).filter_map(word).find(|word| words::is_verdict(word));
        let is_crash = |word: &String| words::outcome(word).is_some_and(|(status, _)| status == Status::Crash);
        let has_number =
            || self.keys.iter().zip(self.object.values()).any(|(key, value)| is_metric(key) && value.is_number());
        let baseline = || self.text("type event").filter(|kind| kind.eq_ignore_ascii_case("baseline") && has_number());
        first
            .clone()
            .filter(is_crash)
            .or_else(verdict)
            .or_else(flag)
            .or(first)
            .or_else(baseline)
            .or_else(|| elsewhere().filter(|_| has_number()))
    }

    /// pi-autoresearch keeps an agent's remarks on a run under `asi`.
    fn why_not_kept(&self) -> Option<String> {
        let remarks = self.object.get("asi").unwrap_or(&Value::Null);
        let remark = |key: &str| remarks[key].as_str().map(words::clean).filter(|text| !text.is_empty());
        let stated = ["error", "rollback_reason"].into_iter().filter_map(|key| remark(key).or_else(|| self.text(key)));
        stated.reduce(|error, reason| format!("{error}\n{reason}"))
    }

    fn is_config(&self) -> bool {
        self.text("type event").is_some_and(|kind| lists("config init", &kind.to_lowercase()))
            || (self.text("best_direction direction").is_some() && !self.is_run())
    }

    fn is_run(&self) -> bool {
        let has_value = self.all(words::GENERIC_METRIC).any(|value| number(value).is_some());
        match self.text("type event").map(|kind| kind.to_lowercase()) {
            Some(kind) if kind == "hook" => false,
            Some(kind) if !lists("run result experiment baseline iteration", &kind) => {
                self.status().is_some_and(|word| has_value || words::is_verdict(&word))
            }
            _ => has_value || self.status().is_some(),
        }
    }

    fn section(&self) -> Section {
        let direction = self.text("best_direction direction metric_direction goal");
        Section {
            stated_name: self.text("metric_name metric primary_metric"),
            stated_direction: direction.and_then(|word| words::stated_direction(&format!("direction {word}"))),
            ..Section::new(LogForm::Jsonl)
        }
    }

    /// The metric that a run names for itself.
    fn metric_name(&self) -> Option<String> {
        self.section().stated_name.filter(|name| !is_number(name) && !is_placeholder(name))
    }

    fn row(&self, section: &mut Section, is_first: bool, warnings: &mut Warnings) -> Row {
        if section.rows.is_empty() && !section.continues {
            section.stated_name = section.stated_name.take().or(self.metric_name());
            section.stated_direction = section.stated_direction.or(self.section().stated_direction);
        }
        let mut row =
            Row { fingerprint: xxh3_64(&serde_json::to_vec(&self.object).unwrap_or_default()), ..Row::default() };
        let experiment = &mut row.experiment;
        experiment.commit = self.text(words::COMMIT).unwrap_or_default();
        experiment.description = self.description().or_else(|| self.text("name title")).unwrap_or_default();
        experiment.category = self.text(words::CATEGORY).unwrap_or_default();
        let top = self.object.iter().zip(&self.keys).filter(|(_, key)| is_metric(key)).map(|(field, _)| field);
        let nested = self.all("metrics metric results scores secondary_metrics").filter_map(Value::as_object).flatten();
        for (name, value) in top.chain(nested).filter_map(|(name, value)| Some((words::clean(name), number(value)?))) {
            if section.names.len() < MAX_NAMES && !section.names.contains(&name) {
                section.names.push(name.clone());
            }
            experiment.metrics.entry(name).or_insert(value);
        }
        let status = self.status().unwrap_or_default();
        let is_baseline =
            words::is_baseline(if words::outcome(&status).is_some() { &status } else { &experiment.description });
        words::set_status(experiment, &status, (is_first || is_baseline) && !experiment.metrics.is_empty(), warnings);
        if experiment.status != Status::Keep {
            experiment.logged_why = self.why_not_kept();
        }
        row.is_later_baseline = is_baseline && !is_first && experiment.status == Status::Keep;
        if let Some(own) = self.object.get("maze") {
            let id = own["id"].as_u64().and_then(|id| u32::try_from(id).ok());
            let reason = own["reason"].as_str().and_then(|word| word.parse::<Reason>().ok());
            experiment.parent = own["parent"].as_i64().map(ExperimentId);
            experiment.run = words::clean(own["run"].as_str().unwrap_or_default());
            row.set_id_and_reason(id, reason);
        }
        row
    }
}

fn is_metric(key: &str) -> bool {
    !NOT_METRICS.iter().any(|list| lists(list, key)) && (key == "result" || !lists(words::STATUS, key))
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| Some(Marks::default().parse(value.as_str()?.trim())?.0))
}
