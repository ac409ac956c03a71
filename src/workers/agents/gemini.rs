//! Gemini CLI, with file tools, no web, and no command but `maze probe`.

use std::ops::ControlFlow;

use anyhow::{Context, Result};
use maze_core::formats::output::Stream;

use super::{AgentReport, Driver, Invocation, Outcome, Question, Role, WorkerFailure, errors, event, string, total};
use crate::process::Exit;

const NO_WEB: &str = "[[rule]]\ntoolName = ['web_fetch', 'google_web_search']\ndecision = 'deny'\npriority = 900\n";
const NO_EDITS: &str = "[[rule]]\ntoolName = ['write_file', 'replace']\ndecision = 'deny'\npriority = 900\n";
/// Gemini takes an MCP server only from the user's own settings, so it gets a shell that runs this one command.
const ONLY_PROBES: &str = "[[rule]]\ntoolName = 'run_shell_command'\ncommandRegex = 'maze probe'\ndecision = 'allow'\n\
    priority = 900\n[[rule]]\ntoolName = 'run_shell_command'\ndecision = 'deny'\npriority = 800\n";
const EXIT_NO_LOGIN: i32 = 41;
const EXIT_TURN_CAP: i32 = 53;
const EXIT_HTTP_401: i32 = 401 % 256;
const EXIT_HTTP_429: i32 = 429 % 256;

pub struct Gemini;

impl Driver for Gemini {
    fn invocation(&self, question: &Question) -> Result<Invocation> {
        let policy = question.aside.join("policy.toml");
        let rules = match question.role {
            Role::Adviser => NO_EDITS,
            Role::Worker { probes: Some(_), .. } => ONLY_PROBES,
            Role::Worker { probes: None, .. } => "",
        };
        std::fs::write(&policy, [NO_WEB, rules].concat())
            .with_context(|| format!("cannot write {}", policy.display()))?;
        Ok(Invocation::default()
            .with(["--output-format", "stream-json", "--approval-mode", "auto_edit", "--skip-trust"])
            .with_path("--policy", &policy)
            .with_choices(question.worker)
            // It leaves a report there for each API error.
            .env("TMPDIR", question.aside))
    }

    fn read(&mut self, line: &str, stream: Stream, report: &mut AgentReport) -> ControlFlow<()> {
        let event = event(line, stream);
        match string(&event["type"]) {
            "message" if event["role"] == "assistant" => report.append(string(&event["content"])),
            "tool_use" => report.text.clear(),
            "result" => {
                let [input, output, all] =
                    ["input_tokens", "output_tokens", "total_tokens"].map(|name| total(&event["stats"], &[name]));
                // Only the total counts its thinking.
                report.add_tokens(input, output.max(all.saturating_sub(input)));
                report.failure = event["error"]["message"].as_str().map(|message| errors::classify(None, message));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    /// Only the exit code carries the HTTP status.
    fn conclude(&mut self, outcome: &Outcome, report: &mut AgentReport) {
        let status = match (&outcome.exit, &report.failure) {
            (Exit::Code(EXIT_TURN_CAP), _) => {
                (report.capped, report.failure) = (true, None);
                return;
            }
            (Exit::Code(EXIT_NO_LOGIN | EXIT_HTTP_401), None | Some(WorkerFailure::Failed(_))) => 401,
            (Exit::Code(EXIT_HTTP_429), None | Some(WorkerFailure::Failed(_))) => 429,
            _ => return,
        };
        let message = match &report.failure {
            Some(WorkerFailure::Failed(why)) => why.clone(),
            _ => maze_core::text::last_lines(&outcome.tail, 3),
        };
        report.failure = Some(errors::classify(Some(status), &message));
    }
}

#[cfg(test)]
mod tests {
    use super::super::parse;
    use super::*;

    #[test]
    fn the_text_is_what_follows_the_last_tool() {
        let report = parse(
            Gemini,
            r#"{"type":"message","role":"assistant","content":"first"}
            {"type":"tool_use"}
            {"type":"message","role":"user","content":"the brief"}
            {"type":"message","role":"assistant","content":"rate ","delta":true}
            {"type":"message","role":"assistant","content":"limit","delta":true}
            {"type":"result","status":"success","stats":{"total_tokens":47,"input_tokens":12,"output_tokens":5,"cached":2}}"#,
        );
        assert_eq!((report.text.as_str(), report.input_tokens, report.output_tokens), ("rate limit", 12, 35));
        assert!(report.failure.is_none());
    }

    #[test]
    fn the_exit_code_explains_a_vague_error() {
        let failure = |code| {
            let mut report = parse(Gemini, r#"{"type":"result","status":"error","error":{"message":"no"}}"#);
            Gemini.conclude(&Outcome { exit: Exit::Code(code), seconds: 1.0, tail: String::new() }, &mut report);
            report.failure
        };
        assert!(matches!(failure(173), Some(WorkerFailure::Limited { .. })));
        assert!(matches!(failure(145), Some(WorkerFailure::Unauthorized(_))));
        assert!(matches!(failure(1), Some(WorkerFailure::Failed(_))));
        assert!(failure(53).is_none());
    }
}
