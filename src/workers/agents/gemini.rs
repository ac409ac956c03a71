//! Gemini CLI, with file tools and a shell.

use std::ops::ControlFlow;

use anyhow::Result;
use maze_core::formats::output::Stream;

use super::{
    AgentReport, Driver, Invocation, Outcome, Question, Role, Shell, WorkerFailure, errors, event, string, total,
};
use crate::disk;
use crate::process::Exit;

/// Leaving plan mode would give it every tool.
const FORBIDDEN_TOOLS: [&str; 3] = ["web_fetch", "google_web_search", "enter_plan_mode"];
const EDITS: [&str; 2] = ["write_file", "replace"];
const SHELL: &str = "run_shell_command";
const EXIT_NO_LOGIN: i32 = 41;
const EXIT_TURN_CAP: i32 = 53;
const EXIT_HTTP_401: i32 = 401 % 256;
const EXIT_HTTP_429: i32 = 429 % 256;

pub struct Gemini;

impl Driver for Gemini {
    fn invocation(&self, question: &Question) -> Result<Invocation> {
        let policy = question.aside.join("policy.toml");
        disk::write(&policy, rules(question.role))?;
        // It would paste in any file that an `@word` matches.
        let prompt = question.aside.join("prompt.md");
        disk::write(&prompt, std::fs::read_to_string(question.prompt)?.replace('@', "\\@"))?;
        Ok(Invocation { prompt: Some(prompt), ..Invocation::default() }
            .with(["--output-format", "stream-json", "--approval-mode", "auto_edit", "--skip-trust"])
            .with(["--allowed-mcp-server-names", "none"])
            .with_path("--policy", &policy)
            .with_paths("--include-directories", question.role.other_folders())
            .with(question.session.into_iter().flat_map(|session| ["--resume", session]))
            .with_model_and_args(question.worker)
            // It leaves a report there for each API error.
            .env("TMPDIR", question.aside))
    }

    fn read(&mut self, line: &str, stream: Stream, report: &mut AgentReport) -> ControlFlow<()> {
        let event = event(line, stream);
        match string(&event["type"]) {
            "message" if event["role"] == "assistant" => report.append(string(&event["content"])),
            "init" => report.session = event["session_id"].as_str().map(Into::into),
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
                report.capped = true;
                report.failure = None;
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

/// A later rule gives way to an earlier one.
fn rules(role: &Role) -> String {
    let deny = |tools: &[&str]| format!("toolName = {tools:?}\ndecision = 'deny'");
    let mut rules = vec![deny(&FORBIDDEN_TOOLS)];
    if !role.edits() {
        rules.push(deny(&EDITS));
    }
    if role.shell() != Shell::None {
        rules.push(format!("toolName = '{SHELL}'\ndecision = 'allow'\nallowRedirection = true"));
    } else if role.probes().is_some() {
        // It takes an MCP server only from the user's own settings.
        rules.push(format!("toolName = '{SHELL}'\ncommandRegex = 'maze probe'\ndecision = 'allow'"));
    }
    rules.extend((role.shell() == Shell::None).then(|| deny(&[SHELL])));
    (0..).zip(rules).map(|(rank, rule)| format!("[[rule]]\n{rule}\npriority = {}\n", 900 - rank)).collect()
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
            Gemini.conclude(
                &Outcome { exit: Exit::Code(code), seconds: 1.0, tail: String::new(), load: None },
                &mut report,
            );
            report.failure
        };
        assert!(matches!(failure(173), Some(WorkerFailure::Limited { .. })));
        assert!(matches!(failure(145), Some(WorkerFailure::Unauthorized(_))));
        assert!(matches!(failure(1), Some(WorkerFailure::Failed(_))));
        assert!(failure(53).is_none());
    }
}
