//! Reads the lines that state a metric, a case or a note outright, as they arrive.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::Xxh3;

use super::globs::{self, Glob};
use super::{MAX_BENCHMARKS, MAX_METRICS, Pattern, Reading, Stream};
use crate::formats::units;
use crate::model::measurement::{CaseResult, Form, MAX_CASES};
use crate::text;

const MAX_NOTES: usize = 20;
const MAX_QUOTED_LINES: usize = 60;
const MAX_NOTE_CHARS: usize = 400;
const MAX_NAME_BYTES: usize = 100;
const MAX_UNIT_BYTES: usize = 8;
const MAX_JSON_BYTES: usize = 1 << 20;
const UNREADABLE: (f64, &str) = (f64::NAN, "");

pub struct Scanner {
    primary: String,
    /// The names and globs that the primary metric is made of, if it may be a suite.
    parts: Vec<Glob>,
    pattern: Option<Pattern>,
    found: BTreeMap<String, (Form, f64, String)>,
    /// A JSON object that is being printed over several lines.
    open_object: Option<String>,
    stdout: Option<Xxh3>,
    is_quoting: bool,
    reading: Reading,
}

impl Scanner {
    /// The `wanted` names are recorded even when the output holds more names than the limit.
    pub fn new(primary: &str, wanted: impl IntoIterator<Item = String>) -> Self {
        let wanted = wanted.into_iter().chain([primary.to_owned()]).collect();
        Self {
            primary: primary.into(),
            parts: primary.split(',').filter(|_| globs::may_be_suite(primary)).map(Glob::new).collect(),
            pattern: None,
            found: BTreeMap::new(),
            open_object: None,
            stdout: None,
            is_quoting: false,
            reading: Reading { wanted, ..Reading::default() },
        }
    }

    /// With a pattern, nothing else gives the primary metric.
    pub fn with_pattern(self, pattern: Option<Pattern>) -> Self {
        Self { pattern, ..self }
    }

    /// Takes the first lines as notes, whatever they say. A profiler starts with what matters most.
    pub fn quoting() -> Self {
        Self { is_quoting: true, ..Self::new("", []) }
    }

    /// Reads whole lines. A progress bar's carriage return ends a line too.
    pub fn lines(&mut self, lines: &str, stream: Stream) {
        if stream == Stream::Stdout && !lines.is_empty() {
            self.stdout.get_or_insert_default().update(lines.as_bytes());
        }
        self.reading.transcript.push(lines, stream);
        if self.is_quoting {
            text::printable(lines).lines().for_each(|line| self.note(line, MAX_QUOTED_LINES));
        } else if self.open_object.is_some() || b":={".iter().any(|mark| lines.as_bytes().contains(mark)) {
            lines.split(['\n', '\r']).for_each(|line| self.line(line, stream));
        }
    }

    fn line(&mut self, raw: &str, stream: Stream) {
        let cleaned = if raw.contains(|c: char| c.is_control() && c != '\t') { &text::printable(raw) } else { raw };
        let line = cleaned.trim_start_matches('\u{feff}').trim();
        let plain = if stream == Stream::Stdout { Form::Plain } else { Form::OnStderr };
        if let Some(note) = line.strip_prefix("NOTE:") {
            self.note(note.trim(), MAX_NOTES);
        } else if let Some(pairs) = after_keyword(line, "METRIC") {
            self.declaration(pairs);
        } else if let Some(case) = after_keyword(line, "CASE") {
            self.case(case);
        } else if stream == Stream::Stdout && self.json_line(cleaned.trim_end()) {
        } else if let Some((name, value)) = line.split_once(':') {
            let name = name.trim_end();
            let value = value.trim();
            // Or an earlier line's value would stand in for one like `1,200`.
            let unreadable = || (self.reading.wanted.contains(name) && looks_numeric(value)).then_some(UNREADABLE);
            match number_with_unit(value).or_else(unreadable) {
                Some(quantity) => self.record(name, quantity, plain),
                None => self.note_words(name, plain),
            }
        }
    }

    pub fn finish(mut self) -> Reading {
        // A benchmark that declares its metrics has said which ones matter; the rest is chatter.
        let mut goals = self.reading.statements.iter().filter(|(name, _)| **name == self.primary || self.is_part(name));
        let declares = goals.any(|(_, stated)| stated.declarations() > 0);
        let matters = |name: &String, form| !declares || form == Form::Declared || self.reading.wanted.contains(name);
        self.found.retain(|name, (form, ..)| matters(name, *form));
        for (name, (form, value, unit)) in self.found {
            self.reading.declared.extend((form == Form::Declared).then(|| name.clone()));
            self.reading.units.insert(name.clone(), unit);
            self.reading.metrics.insert(name, value);
        }
        if let Some(pattern) = &self.pattern {
            self.reading.has_pattern = true;
            self.reading.metrics.remove(&self.primary);
            self.reading.statements.remove(&self.primary);
            if let Some(printed) = pattern.read(&self.reading.transcript) {
                self.reading.state(&self.primary, Form::Pattern, printed);
            }
        }
        Reading { stdout: self.stdout.map(|hash| hash.digest()), ..self.reading }
    }

    fn note(&mut self, line: &str, most: usize) {
        if self.reading.notes.len() < most && !line.trim().is_empty() {
            self.reading.notes.push(text::clip(line.trim_end(), MAX_NOTE_CHARS));
        }
    }

    fn declaration(&mut self, pairs: &str) {
        let pairs = pairs.split('=').map(str::trim).collect::<Vec<_>>().join("=");
        let words: Vec<&str> = pairs.split_whitespace().map(|word| word.trim_end_matches([',', ';'])).collect();
        for (index, word) in words.iter().enumerate() {
            let Some((name, value)) = word.split_once('=') else { continue };
            let next = words.get(index + 1).copied().unwrap_or_default();
            let quantity = match number_with_unit(value) {
                // `1 234`, which must not be read as 1.
                Some(_) if value.len() <= 3 && next.len() == 3 && next.parse::<u16>().is_ok() => UNREADABLE,
                Some((value, "")) if units::is_known(next) => (value, next),
                quantity => quantity.unwrap_or(UNREADABLE),
            };
            self.record(name, quantity, Form::Declared);
        }
    }

    fn case(&mut self, line: &str) {
        let Some((id, result)) = line.rsplit_once('=') else { return };
        let result = match result.trim().to_lowercase().as_str() {
            "pass" | "passed" => CaseResult::Passed(true),
            // A case that gives no usable number has not passed.
            other => other
                .parse()
                .ok()
                .filter(|score: &f64| score.is_finite())
                .map_or(CaseResult::Passed(false), CaseResult::Score),
        };
        let id = text::clip(id.trim(), 200);
        // One more than the limit shows that it was passed.
        if self.reading.cases.len() <= MAX_CASES {
            self.reading.cases.insert(id, result);
        }
    }

    fn note_statement(&mut self, name: &str, (value, unit): (f64, &str), form: Form) {
        let stated = self.reading.statements.entry(name.into()).or_default();
        stated.chosen = stated.chosen.filter(|&chosen| plainness(chosen) > plainness(form)).or(Some(form));
        stated.by_form.entry(form).or_default().add(value, unit);
    }

    fn note_words(&mut self, name: &str, form: Form) {
        if let Some(printed) = self.reading.statements.get_mut(name).and_then(|stated| stated.by_form.get_mut(&form)) {
            printed.ends_in_words = true;
        }
    }

    /// Returns whether the line belongs to a JSON object.
    fn json_line(&mut self, line: &str) -> bool {
        if line.starts_with('{') || (self.open_object.is_none() && line.trim_start().starts_with('{')) {
            self.open_object = Some(String::new());
        }
        let Some(mut object) = self.open_object.take() else { return false };
        object.push_str(line);
        if line.ends_with('}') && object.matches('{').count() <= object.matches('}').count() || line == "}" {
            match serde_json::from_str(&quote_non_finite(&object)) {
                Ok(value) => self.record_json("", &value),
                Err(_) if object.contains(&format!("\"{}\"", self.primary)) => {
                    self.note_words(&self.primary.clone(), Form::Json)
                }
                Err(_) => {}
            }
        } else if object.len() < MAX_JSON_BYTES {
            self.open_object = Some(object);
        }
        line.trim_start().starts_with(['{', '}', '"'])
    }

    fn record_json(&mut self, name: &str, value: &serde_json::Value) {
        let number = match value {
            serde_json::Value::Object(fields) => {
                for (key, value) in fields {
                    let nested = !name.is_empty() && name != "metrics";
                    self.record_json(&if nested { format!("{name}.{key}") } else { key.clone() }, value);
                }
                return;
            }
            serde_json::Value::String(text) => text.parse().ok(),
            other => other.as_f64(),
        };
        match number {
            Some(number) => self.record(name, (number, ""), Form::Json),
            None => self.note_words(name, Form::Json),
        }
    }

    fn is_part(&self, name: &str) -> bool {
        self.parts.iter().any(|part| part.may_fit(name))
    }

    /// A suite's members are held to the rules of a metric that is named outright.
    fn want_if_part(&mut self, name: &str, form: Form) {
        // A flood of plain lines must leave room for `METRIC` lines.
        let room = match form {
            Form::Declared if name.len() <= MAX_NAME_BYTES => 3 * MAX_BENCHMARKS,
            Form::Plain | Form::Json if is_name(name) => 2 * MAX_BENCHMARKS,
            _ => 0,
        };
        if self.reading.wanted.len() < room && self.is_part(name) {
            self.reading.wanted.insert(name.into());
        }
    }

    fn record(&mut self, name: &str, (value, unit): (f64, &str), form: Form) {
        self.want_if_part(name, form);
        if self.reading.wanted.contains(name) {
            self.note_statement(name, (value, unit), form);
        }
        if let Some(slot) = self.found.get_mut(name) {
            if plainness(form) >= plainness(slot.0) {
                *slot = (form, value, unit.into());
            }
        } else if self.reading.wanted.contains(name)
            || (form > Form::OnStderr && self.found.len() < MAX_METRICS && is_name(name))
        {
            self.found.insert(name.into(), (form, value, unit.into()));
        }
    }
}

/// How plainly a line says that it is a metric. A value is only replaced by one stated at least as plainly, so that a
/// stray `loss: 3.2` from a logger cannot override `METRIC loss=1.1`.
fn plainness(form: Form) -> u8 {
    match form {
        Form::OnStderr | Form::Mentioned => 0,
        Form::Plain | Form::Json => 1,
        Form::Declared | Form::Pattern => 2,
    }
}

/// What follows the keyword. It may come after a progress bar that never ended its line.
fn after_keyword<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    let (before, rest) = line.split_once(keyword)?;
    let stands_alone = !before.ends_with(|c: char| c.is_ascii_uppercase() || matches!(c, '_' | '"' | '\''));
    // A shell trace repeats the command that prints the line.
    let is_trace = before.starts_with('+') || before.trim_end().ends_with("echo");
    (stands_alone && !is_trace && rest.starts_with([' ', '\t']) && rest.contains('=')).then_some(rest)
}

fn is_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_.-/@".contains(c))
}

/// A number, optionally followed by a short unit such as `ms` or `%`.
fn number_with_unit(text: &str) -> Option<(f64, &str)> {
    let with_unit = || {
        let (digits, unit) = split_unit(text);
        Some((digits.trim_end().parse().ok().filter(|_| unit.len() <= MAX_UNIT_BYTES)?, unit))
    };
    let on_a_clock = || Some((units::clock_seconds(text).filter(|_| text.ends_with('s'))?, "s"));
    text.parse().ok().map(|value| (value, "")).or_else(with_unit).or_else(on_a_clock)
}

fn split_unit(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(|c: char| c.is_alphabetic() || "%/".contains(c)).len())
}

/// Whether the text is digits and marks, with at most a unit after them.
fn looks_numeric(text: &str) -> bool {
    let (digits, _) = split_unit(text);
    digits.contains(|c: char| c.is_ascii_digit())
        && digits.chars().all(|c| c.is_ascii_digit() || "+-.,_': ".contains(c))
}

/// Python prints NaN and Infinity bare, which JSON parsers refuse along with the rest of the object.
fn quote_non_finite(json: &str) -> String {
    ["NaN", "Infinity", "-Infinity"]
        .iter()
        .fold(json.to_owned(), |json, word| json.replace(&format!(": {word}"), &format!(": \"{word}\"")))
}
