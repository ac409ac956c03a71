//! Reads metrics out of a benchmark's output, a line at a time and in bounded memory.

use std::collections::{BTreeMap, BTreeSet};

use xxhash_rust::xxh3::Xxh3;

use crate::formats::units;
use crate::model::measurement::{CaseResult, Cases, Form, Units};
use crate::model::metric::Metrics;
use crate::text;

const MAX_METRICS: usize = 200;
const MAX_CASES: usize = 5000;
const MAX_NOTES: usize = 20;
const MAX_QUOTED_LINES: usize = 60;
const MAX_NOTE_CHARS: usize = 240;
const MAX_NAME_BYTES: usize = 100;
const MAX_UNIT_BYTES: usize = 8;
const MAX_JSON_BYTES: usize = 1 << 20;
const UNREADABLE: (f64, &str) = (f64::NAN, "");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// Values as printed: they may be NaN or infinite.
    pub metrics: Metrics,
    pub units: Units,
    /// How each wanted metric was printed.
    pub statements: BTreeMap<String, Statements>,
    pub cases: Cases,
    pub notes: Vec<String>,
    /// A hash of all that went to stdout, if anything did.
    pub stdout: Option<u64>,
}

impl Reading {
    /// Converts each metric to its `usual` unit. One that cannot be converted loses its value.
    pub fn convert_to(&mut self, usual: &Units) {
        for (name, value) in self.metrics.iter_mut().filter(|(_, value)| **value != 0.0) {
            if let Some((unit, usual)) = self.units.get(name).zip(usual.get(name)) {
                *value = units::convert(*value, unit, usual).unwrap_or(f64::NAN);
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statements {
    /// The form whose value counts, unless a baseline has set another.
    pub chosen: Option<Form>,
    pub by_form: BTreeMap<Form, Printed>,
}

/// How a metric was given in one form.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Printed {
    pub count: usize,
    /// The first few values that differ.
    pub distinct: Vec<f64>,
    pub last: f64,
    pub unit: String,
    /// Whether its name came again after that, with words in place of a number.
    pub ends_in_words: bool,
}

impl Statements {
    pub fn declarations(&self) -> usize {
        self.by_form.get(&Form::Declared).map_or(0, |printed| printed.count)
    }
}

pub struct Scanner {
    primary: String,
    wanted: BTreeSet<String>,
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
            wanted,
            found: BTreeMap::new(),
            open_object: None,
            stdout: None,
            is_quoting: false,
            reading: Reading::default(),
        }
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
            let (name, value) = (name.trim_end(), value.trim());
            // Or an earlier line's value would stand in for one like `1,200`.
            let unreadable = || (self.wanted.contains(name) && looks_numeric(value)).then_some(UNREADABLE);
            match number_with_unit(value).or_else(unreadable) {
                Some(quantity) => self.record(name, quantity, plain),
                None => self.note_words(name, plain),
            }
        }
    }

    pub fn finish(mut self) -> Reading {
        // A benchmark that declares its metrics has said which ones matter; the rest is chatter.
        let declares = self.reading.statements.get(&self.primary).is_some_and(|stated| stated.declarations() > 0);
        let matters = |name: &String, form| !declares || form == Form::Declared || self.wanted.contains(name);
        for (name, (_, value, unit)) in self.found.into_iter().filter(|(name, (form, ..))| matters(name, *form)) {
            self.reading.units.insert(name.clone(), unit);
            self.reading.metrics.insert(name, value);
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
        if self.reading.cases.len() < MAX_CASES || self.reading.cases.contains_key(&id) {
            self.reading.cases.insert(id, result);
        }
    }

    fn note_statement(&mut self, name: &str, (value, unit): (f64, &str), form: Form) {
        let stated = self.reading.statements.entry(name.into()).or_default();
        stated.chosen = stated.chosen.filter(|&chosen| plainness(chosen) > plainness(form)).or(Some(form));
        let printed = stated.by_form.entry(form).or_default();
        (printed.count, printed.last, printed.unit, printed.ends_in_words) =
            (printed.count + 1, value, unit.into(), false);
        if printed.distinct.len() < 4 && !printed.distinct.iter().any(|seen| seen.total_cmp(&value).is_eq()) {
            printed.distinct.push(value);
        }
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

    fn record(&mut self, name: &str, (value, unit): (f64, &str), form: Form) {
        if self.wanted.contains(name) {
            self.note_statement(name, (value, unit), form);
        }
        if let Some(slot) = self.found.get_mut(name) {
            if plainness(form) >= plainness(slot.0) {
                *slot = (form, value, unit.into());
            }
        } else if self.wanted.contains(name)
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
        Form::OnStderr => 0,
        Form::Plain | Form::Json => 1,
        Form::Declared => 2,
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

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(output: &str) -> Reading {
        let mut scanner = Scanner::new("loss", []);
        scanner.lines(output, Stream::Stdout);
        scanner.finish()
    }

    #[test]
    fn every_documented_form_is_read() {
        for output in [
            "METRIC loss=9\nMETRIC loss=0.5",
            "METRIC rows=3 loss = 5e-1",
            "---\nloss:      0.500000",
            "loss: 0.5 ms",
            "\x1b[1;32mMETRIC loss=\x1b[0m0.5\x1b[K",
            "100%|████| 9/9 [00:01]METRIC loss=0.5",
            "starting\n{\"loss\": 0.5, \"other\": NaN}",
            "{\n  \"notes\": {\n    \"a\": 1\n  },\n  \"metrics\": {\"loss\": 0.5}\n}",
            "{ unbalanced\nloss: 0.5",
            "METRIC loss=0.5\nloss: 7\n+ echo METRIC loss=3",
        ] {
            assert_eq!(scan(output).metrics.get("loss"), Some(&0.5), "{output}");
        }
    }

    #[test]
    fn an_unreadable_last_value_is_not_replaced_by_an_earlier_one() {
        assert!(scan("METRIC loss=1\nMETRIC loss=").metrics["loss"].is_nan());
        for output in ["METRIC loss=1,5", "METRIC loss=1 234", "loss: 500\nloss: 1,200"] {
            assert!(scan(output).metrics["loss"].is_nan(), "{output}");
        }
    }

    #[test]
    fn a_value_in_another_unit_is_converted_or_dropped() {
        let in_milliseconds = |output| {
            let mut reading = scan(output);
            reading.convert_to(&scan("loss: 900ms").units);
            reading.metrics["loss"]
        };
        let outputs = ["loss: 1.2s", "METRIC loss=1.2 s rows=3", "loss: 0m1.2s", "METRIC loss=1200ms"];
        assert_eq!(outputs.map(in_milliseconds), [1200.0; 4]);
        assert!(in_milliseconds("loss: 1.2").is_nan());
    }

    #[test]
    fn cases_pass_fail_or_score() {
        let cases = scan("CASE a=PASS\nCASE test x[n=2]=fail\nCASE z=0.5").cases;
        assert_eq!(serde_json::to_string(&cases).unwrap(), r#"{"a":true,"test x[n=2]":false,"z":0.5}"#);
    }

    #[test]
    fn a_flood_of_names_cannot_crowd_out_the_metric() {
        let flood: String = (0..1000).map(|step| format!("step{step}: 1\n")).collect();
        let reading = scan(&(flood + "loss: 2"));
        assert_eq!((reading.metrics.len(), reading.metrics["loss"]), (MAX_METRICS + 1, 2.0));
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn the_last_declared_value_wins_over_any_noise(noise in "[ -~\n\u{1b}é{}]{0,200}", value in -1e9..1e9f64) {
            proptest::prop_assert_eq!(scan(&format!("{noise}\nMETRIC loss={value}")).metrics["loss"], value);
        }
    }
}
