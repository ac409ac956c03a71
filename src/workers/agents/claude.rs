//! Claude Code, with file tools and a shell.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use maze_core::formats::output::Stream;
use serde_json::{Value, json};

use super::{
    AgentReport, Driver, Invocation, Outcome, ProbeServer, Question, Role, Shell, Totals, WorkerFailure, errors, event,
    mailbox, string, total,
};

const FILE_TOOLS: [&str; 2] = ["--tools", "Read,Edit,Write,Glob,Grep"];
const FILE_TOOLS_AND_SHELL: [&str; 4] = ["--tools", "Read,Edit,Write,Glob,Grep,Bash", "--allowedTools", "Bash"];
const SEARCH_TOOLS: [&str; 4] = ["--tools", "WebSearch", "--allowedTools", "WebSearch"];
const NO_TOOLS: [&str; 2] = ["--tools", ""];
const INPUT_TOKENS: [&str; 3] = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];

#[derive(Default)]
pub struct Claude {
    /// It has no API key, so it uses a login, which all its processes share and any of them may renew.
    uses_login: bool,
    /// Each block of a message is an event, and repeats the message's usage.
    counted_message: String,
    limit_resets_at: Option<Timestamp>,
}

impl Driver for Claude {
    fn invocation(&self, question: &Question) -> Result<Invocation> {
        let tools: &[&str] = match question.role {
            Role::Worker { task, .. } if task.shell == Shell::None => &FILE_TOOLS,
            Role::Worker { .. } => &FILE_TOOLS_AND_SHELL,
            Role::Adviser if question.worker.search => &SEARCH_TOOLS,
            Role::Adviser => &NO_TOOLS,
        };
        // `--restricted` would drop the project's own instructions.
        let instructions = Some(question.folder.join("CLAUDE.md")).filter(|file| file.is_file());
        let mut invocation = Invocation::default()
            .with(["-p", "--output-format", "stream-json", "--verbose"])
            .with(["--permission-mode", "acceptEdits"])
            .with(tools)
            .with(question.role.probes().into_iter().flat_map(probe_flags))
            .with_paths("--add-dir", question.role.other_folders())
            .with_paths("--append-system-prompt-file", instructions.as_deref())
            .with(["--restricted", "--permission-prompts", "none", "--strict-mcp-config"])
            .with(question.session.into_iter().flat_map(|session| ["--resume", session]))
            .with((!question.role.edits()).then_some("--no-session-persistence"))
            // It would paste in any file that an `@word` names.
            .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        if let Some(task) = question.role.task() {
            // A command that it sent to the background would end with its turn.
            let longest_command = task.timeout.as_millis().to_string();
            invocation = invocation
                .env("BASH_DEFAULT_TIMEOUT_MS", &longest_command)
                .env("BASH_MAX_TIMEOUT_MS", &longest_command);
        }
        if let Some(wrapper) = question.wrapper {
            invocation = invocation.env("CLAUDE_CODE_SHELL", wrapper);
        } else if question.role.shell() == Shell::OwnSandbox {
            let sandbox = json!({
                "enabled": true,
                "failIfUnavailable": true,
                "allowUnsandboxedCommands": false,
                "filesystem": {"denyRead": Vec::from_iter(question.credentials.places())},
            });
            let settings = json!({"sandbox": sandbox}).to_string();
            invocation = invocation.with(["--settings", &settings]).env("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB", "1");
        }
        Ok(invocation.with_model_and_args(question.worker))
    }

    fn read(&mut self, line: &str, stream: Stream, report: &mut AgentReport) -> ControlFlow<()> {
        let event = event(line, stream);
        match string(&event["type"]) {
            "assistant" if event["error"].is_null() => self.read_message(&event["message"], report),
            "system" if event["subtype"] == "init" => {
                self.uses_login = event["apiKeySource"] == "none";
                report.session = event["session_id"].as_str().map(Into::into);
            }
            "system" if event["subtype"] == "api_retry" => return self.read_retry(&event, report),
            "rate_limit_event" => {
                let limit = &event["rate_limit_info"];
                let reset = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected");
                self.limit_resets_at = reset.and_then(|second| Timestamp::from_second(second).ok());
            }
            "result" => read_result(&event, report),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn conclude(&mut self, _: &Outcome, report: &mut AgentReport) {
        if let (Some(WorkerFailure::Limited { retry_after, .. }), Some(reset)) =
            (&mut report.failure, self.limit_resets_at)
        {
            *retry_after = Duration::try_from(Timestamp::now().duration_until(reset)).ok();
        }
    }
}

impl Claude {
    /// Keeps a running count, since a run that is killed prints no result.
    fn read_message(&mut self, message: &Value, report: &mut AgentReport) {
        report.failure = None;
        if message["id"] != self.counted_message.as_str() {
            self.counted_message = string(&message["id"]).into();
            report.add_tokens(total(&message["usage"], &INPUT_TOKENS), total(&message["usage"], &["output_tokens"]));
        }
        let blocks = message["content"].as_array().into_iter().flatten();
        if let Some(text) = blocks.rev().find_map(|block| block["text"].as_str()) {
            report.text = text.into();
        }
    }

    /// Claude would retry a bad key for three minutes. Its other retries are useful: they keep its work, and pick up a
    /// login that another process has renewed.
    fn read_retry(&self, event: &Value, report: &mut AgentReport) -> ControlFlow<()> {
        let cause = string(&event["error"]);
        if cause == "authentication_failed" {
            report.failure = Some(WorkerFailure::Unauthorized("the API refused its credentials".into()));
            return if self.uses_login { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        }
        report.failure =
            (cause == "rate_limit").then(|| errors::classify(Some(429), "the API's rate limit was reached"));
        ControlFlow::Continue(())
    }
}

fn probe_flags(ProbeServer { program, mailbox, timeout }: &ProbeServer) -> [String; 4] {
    let env = json!({mailbox::VARIABLE: mailbox});
    let server = json!({"command": program, "args": ["mcp"], "env": env, "timeout": timeout.as_millis() as u64});
    let config = json!({"mcpServers": {"maze": server}}).to_string();
    ["--mcp-config", &config, "--allowedTools", "mcp__maze__probe"].map(Into::into)
}

fn read_result(event: &Value, report: &mut AgentReport) {
    if event["usage"].is_object() {
        report.input_tokens = total(&event["usage"], &INPUT_TOKENS);
        report.output_tokens = total(&event["usage"], &["output_tokens"]);
    }
    // After a crash it reports a cost of zero, which is no reset.
    let usd = event["total_cost_usd"].as_f64().filter(|&usd| usd > 0.0);
    report.totals = usd.map(|usd| Totals { usd, ..Totals::default() });
    report.capped = string(&event["subtype"]).starts_with("error_max_");
    report.failure = None;
    // The subtype of an API error is "success".
    if event["is_error"] == true && !report.capped {
        let message = [&event["result"], &event["errors"][0], &event["subtype"]].into_iter().find_map(Value::as_str);
        report.failure = Some(errors::classify(event["api_error_status"].as_u64(), message.unwrap_or_default()));
    } else if let Some(text) = event["result"].as_str() {
        report.text = text.into();
    }
}

#[cfg(test)]
mod tests {
    use super::super::parse;
    use super::*;

    const MESSAGE: &str = r#"{"type":"assistant","message":{"id":"a","content":[{"text":"so far"}],"usage":{"input_tokens":9,"cache_read_input_tokens":1,"output_tokens":2}}}"#;
    const RETRY: &str = r#"{"type":"system","subtype":"api_retry","error":"rate_limit"}"#;

    #[test]
    fn the_result_replaces_the_running_count_and_its_words_are_no_error() {
        let result = r#"{"type":"result","is_error":false,"result":"rate limit","total_cost_usd":0.5,"usage":{"input_tokens":30,"output_tokens":4}}"#;
        let report = parse(Claude::default(), &["noise", "[1]", RETRY, MESSAGE, result].join("\n"));
        assert_eq!((report.input_tokens, report.output_tokens, report.totals.unwrap().usd), (30, 4, 0.5));
        assert!(report.text == "rate limit" && report.failure.is_none());
    }

    #[test]
    fn a_run_killed_while_retrying_is_limited_and_counts_each_message_once() {
        let report = parse(Claude::default(), &[MESSAGE, MESSAGE, RETRY].join("\n"));
        assert_eq!((report.input_tokens, report.output_tokens), (10, 2));
        assert!(matches!(report.failure, Some(WorkerFailure::Limited { .. })));
    }

    #[test]
    fn a_cap_is_no_failure_and_a_missing_login_is() {
        let capped = parse(Claude::default(), r#"{"type":"result","subtype":"error_max_turns","is_error":true}"#);
        assert!(capped.capped && capped.failure.is_none());
        let line = r#"{"type":"result","subtype":"success","is_error":true,"result":"Not logged in"}"#;
        assert!(matches!(parse(Claude::default(), line).failure, Some(WorkerFailure::Unauthorized(_))));
    }
}
