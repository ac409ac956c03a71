//! Adds up what one run of an agent says and spends.

use maze_core::model::experiment::Usage;

use crate::process::Outcome;
use crate::settings::WorkerSettings;
use crate::workers::WorkerFailure;
use crate::workers::conversation::Totals;

const MAX_TEXT_BYTES: usize = 1 << 20;

/// What an agent's output has said so far.
#[derive(Default)]
pub struct AgentReport {
    pub text: String,
    /// Cached tokens included.
    pub input_tokens: u64,
    /// Thinking included.
    pub output_tokens: u64,
    pub usd: Option<f64>,
    /// What it reports for the whole conversation, and not for this turn.
    pub totals: Option<Totals>,
    pub session: Option<String>,
    pub failure: Option<WorkerFailure>,
    /// It stopped at a cap on turns or spending. Its edits still count, whatever its exit code.
    pub capped: bool,
}

pub struct Answer {
    /// The agent's whole final message.
    pub text: String,
    pub usage: Usage,
    pub failure: Option<WorkerFailure>,
}

impl AgentReport {
    /// Keeps the end of an overlong text, where the description is.
    pub fn append(&mut self, text: &str) {
        self.text.push_str(text);
        if self.text.len() > 2 * MAX_TEXT_BYTES {
            self.text.drain(..self.text.ceil_char_boundary(self.text.len() - MAX_TEXT_BYTES));
        }
    }

    pub fn add_tokens(&mut self, input: u64, output: u64) {
        self.input_tokens = self.input_tokens.saturating_add(input);
        self.output_tokens = self.output_tokens.saturating_add(output);
    }

    /// Agents report a cost of 0 for a model whose price they do not know.
    pub fn add_cost(&mut self, usd: Option<f64>) {
        if let Some(usd) = usd.filter(|usd| usd.is_finite() && *usd > 0.0) {
            self.usd = Some(self.usd.unwrap_or(0.0) + usd);
        }
    }

    pub fn into_answer(self, worker: &WorkerSettings, outcome: &Outcome) -> Answer {
        let tokens = self.input_tokens.saturating_add(self.output_tokens);
        let priced = worker.price.filter(|_| tokens > 0).map(|price| price.of(self.input_tokens, self.output_tokens));
        let ended_badly = !outcome.succeeded() && !self.capped;
        let failure = match self.failure {
            // Credentials that worked a moment ago are likely being renewed. If not, the next call is refused at once.
            Some(WorkerFailure::Unauthorized(why)) if tokens > 0 => {
                Some(WorkerFailure::Limited { why, retry_after: None })
            }
            None if ended_badly => Some(WorkerFailure::Failed(format!("the worker {}", outcome.explain()))),
            reported => reported,
        };
        Answer { text: self.text, usage: Usage { tokens, usd: self.usd.or(priced) }, failure }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_text_keeps_its_end() {
        let mut report = AgentReport::default();
        (0..50).for_each(|_| report.append(&"€".repeat(50_000)));
        report.append("the end");
        assert!(report.text.len() <= 2 * MAX_TEXT_BYTES && report.text.ends_with("the end"));
    }
}
