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
}

impl Mention {
    pub fn new(subject: &[impl AsRef<str>], measure: &str, quantity: Option<Quantity>) -> Self {
        let subject = subject.iter().map(|part| part.as_ref().into()).collect();
        Self { subject, measure: measure.into(), quantity, ..Self::default() }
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
