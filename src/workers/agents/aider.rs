//! aider, which prints plain text, and exits with 0 when its API fails.

use std::ops::ControlFlow;

use anyhow::Result;
use maze_core::formats::output::Stream;

use super::{AgentReport, Driver, Invocation, Question, Role, errors};

#[derive(Default)]
pub struct Aider {
    in_banner: bool,
    /// aider quotes the edits that it could not apply.
    in_edit: bool,
    /// What it has printed since the last line that was certainly its own.
    pending: AgentReport,
}

impl Driver for Aider {
    fn invocation(&self, question: &Question) -> Result<Invocation> {
        let (format, files) = match question.role {
            Role::Worker { files, .. } => ("diff", &files[..]),
            Role::Adviser => ("ask", &[][..]),
        };
        Ok(Invocation::default()
            .with(["--edit-format", format, "--map-tokens", "0", "--yes-always"])
            .with(["--no-auto-commits", "--no-dirty-commits", "--no-gitignore"])
            .with(["--no-suggest-shell-commands", "--no-auto-lint", "--no-auto-test", "--no-detect-urls"])
            .with(["--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-show-model-warnings"])
            .with(["--no-pretty", "--no-stream", "--no-fancy-input"])
            .with_path("--message-file", question.prompt)
            .with_path("--chat-history-file", &question.aside.join("chat.md"))
            .with_path("--input-history-file", &question.aside.join("input"))
            .with_model_and_args(question.worker)
            .with(["--"])
            .with(files)
            // It wraps its output to this width.
            .env("COLUMNS", "100000")
            // `--yes-always` also accepts its offers to open a help page.
            .env("BROWSER", "true")
            // Where git has no identity, it would write one into the repository's settings.
            .env("GIT_CONFIG_PARAMETERS", "'user.name=maze' 'user.email=maze@localhost'"))
    }

    fn read(&mut self, line: &str, stream: Stream, report: &mut AgentReport) -> ControlFlow<()> {
        if stream == Stream::Stderr {
            return ControlFlow::Continue(());
        }
        if self.in_banner || (line.starts_with("Aider v") && report.text.is_empty()) {
            self.in_banner = !line.is_empty();
            self.pending = AgentReport::default();
        } else if let Some((sent, received)) = tokens(line) {
            // This line follows each reply, so what looked like an error was overcome, or was the model talking.
            report.failure = None;
            report.add_tokens(sent, received);
            report.add_cost(cost(line));
            report.append(std::mem::take(&mut self.pending).text.trim());
            report.append("\n");
            self.in_edit = false;
        } else if line.starts_with("Cost: $") && self.pending.text.is_empty() {
            report.add_cost(cost(line));
        } else {
            self.in_edit = line.starts_with("<<<<<<<") || (self.in_edit && !line.starts_with(">>>>>>>"));
            if !self.in_edit && line.starts_with("litellm.") && line.contains(": ") {
                report.failure = Some(errors::classify(None, line));
            }
            self.pending.append(line);
            self.pending.append("\n");
        }
        ControlFlow::Continue(())
    }
}

/// Reads "Tokens: 1.2k sent, 200 cache hit, 50 received."
fn tokens(line: &str) -> Option<(u64, u64)> {
    let counts = line.strip_prefix("Tokens: ")?;
    let before = |label: &str| {
        let figure = counts.split_once(label)?.0.rsplit(' ').next()?;
        let (digits, scale) = figure.strip_suffix('k').map_or((figure, 1.0), |digits| (digits, 1000.0));
        Some((digits.parse::<f64>().ok()? * scale).round() as u64)
    };
    before(" sent").zip(before(" received"))
}

fn cost(line: &str) -> Option<f64> {
    line.split_once("Cost: $")?.1.split_once(" message")?.0.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::super::{WorkerFailure, parse};
    use super::*;

    const BANNER: &str = "Aider v0.86.2\nAdded a.py to the chat.\n\n";

    #[test]
    fn a_reply_is_no_error_whatever_it_says() {
        let reply = "litellm.RateLimitError: is now handled";
        let usage = "Tokens: 1.2k sent, 200 cache hit, 50 received. Cost: $0.25 message, $0.25 session.";
        let report = parse(Aider::default(), &format!("{BANNER}{reply}\n\n{usage}\nApplied edit to a.py"));
        assert_eq!((report.input_tokens, report.output_tokens, report.usd), (1200, 50, Some(0.25)));
        assert!(report.text.trim() == reply && report.failure.is_none());
    }

    #[test]
    fn an_error_that_no_reply_follows_is_a_failure() {
        let failure = |error: &str| parse(Aider::default(), &format!("{BANNER}litellm.{error}\nRetrying")).failure;
        assert!(matches!(failure("RateLimitError: slow down"), Some(WorkerFailure::Limited { .. })));
        assert!(matches!(failure("BadRequestError: Invalid API key"), Some(WorkerFailure::Unauthorized(_))));
        assert!(matches!(failure("InternalServerError: oops"), Some(WorkerFailure::Failed(_))));
    }
}
