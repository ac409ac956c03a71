//! A number that a line gives in passing, and the words that say what it is.

use super::quantity::Quantity;

#[derive(Clone, Debug, Default)]
pub struct Mention {
    /// What was measured: a benchmark's name, or the `val` of `val loss: 0.3`.
    pub subject: Vec<String>,
    /// Another name for the subject, which may differ from run to run.
    pub alias: String,
    /// Which of the subject's numbers it is. A bare number has neither this nor a subject.
    pub measure: String,
    /// `None` when words stand where a number could.
    pub quantity: Option<Quantity>,
    /// Whether the subject's name alone means this number.
    pub is_headline: bool,
    /// Set if a benchmark tool gave it as a result.
    pub row: Option<Row>,
}

/// What tells a benchmark from others of the same name.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// What it is listed under, outermost first: a package's path, or a file and its groups.
    pub group: Vec<String>,
    pub parameters: Vec<String>,
    /// Whether an earlier row with all this in common was the same benchmark, as after `go test -count 3`.
    pub is_repeat: bool,
    /// The subject as it was printed, if an ending was cut off that may yet be part of its name.
    pub uncut_subject: Option<String>,
}

impl Mention {
    pub fn new(subject: &[impl AsRef<str>], measure: &str, quantity: Option<Quantity>) -> Self {
        let subject = subject.iter().map(|part| part.as_ref().into()).collect();
        Self { subject, measure: measure.into(), quantity, ..Self::default() }
    }

    pub fn without_subject(measure: &str, quantity: Option<Quantity>) -> Self {
        Self { measure: measure.into(), quantity, ..Self::default() }
    }

    /// Marks it as the number that a benchmark's name stands for.
    pub fn result(self, row: Row) -> Self {
        Self { is_headline: true, row: Some(row), ..self }
    }

    pub fn subject_name(&self) -> String {
        as_metric_name(&self.subject.join("."))
    }

    /// Its full name, such as `BenchmarkSort.ns/op`. With no subject, it starts with the dot.
    pub fn label(&self) -> String {
        as_name(&format!("{}.{}", self.subject.join("."), self.measure))
    }
}

/// Without the characters that a metric's name cannot hold.
pub fn as_name(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || "=:".contains(c), "_")
}

/// The one spelling of a benchmark's name, a glob or a list of them, whether a tool printed it or a user typed it.
pub fn as_metric_name(text: &str) -> String {
    as_name(&text.trim().replace(", ", ","))
}
