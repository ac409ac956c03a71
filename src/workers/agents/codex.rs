//! Codex CLI, whose shell runs in its own sandbox, without a network.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use anyhow::Result;
use maze_core::formats::output::Stream;

use super::{
    Agent, AgentReport, Driver, Invocation, ProbeServer, Question, Shell, Totals, WorkerFailure, errors, event, logins,
    mailbox, string, total,
};
use crate::disk;

pub struct Codex;

impl Driver for Codex {
    fn invocation(&self, question: &Question) -> Result<Invocation> {
        let worker = question.worker;
        let users_settings = users_settings();
        let keys = Vec::from_iter(question.credentials.keys.iter().map(|name| name.to_string_lossy().into_owned()));
        let mut settings = vec![
            r#"approval_policy="never""#.into(),
            format!(r#"web_search="{}""#, if worker.search { "live" } else { "disabled" }),
            // What its subagents spend is not reported.
            "agents.enabled=false".into(),
            // A login shell would forget the PATH.
            "allow_login_shell=false".into(),
            r#"shell_environment_policy.inherit="all""#.into(),
            format!("shell_environment_policy.exclude={}", toml::Value::from(keys)),
        ];
        settings.extend((question.role.shell() == Shell::None).then(|| "features.shell_tool=false".into()));
        // The flag that drops all the user's MCP servers would drop their provider too.
        let servers = users_settings.get("mcp_servers").and_then(toml::Value::as_table);
        settings.extend(
            servers.into_iter().flat_map(toml::Table::keys).map(|name| format!("mcp_servers.{name}.enabled=false")),
        );
        settings.extend(question.role.probes().map(probe_server));
        let task = question.role.task();
        let invocation = Invocation::default()
            .with(["exec", "--json", "--skip-git-repo-check"])
            .with(task.is_none().then_some("--ephemeral"))
            .with(sandbox_flags(question, &users_settings))
            .with(settings.iter().flat_map(|setting| ["-c", setting]))
            .with_paths("--add-dir", task.map(|task| task.scratch))
            .with_path("-C", question.folder)
            .with_model_and_args(worker)
            .with(question.session.into_iter().flat_map(|session| ["resume", session]))
            .with(["-"]);
        Ok(invocation.env("CODEX_SQLITE_HOME", task.map_or(question.aside, |task| &task.conversation.folder)))
    }

    fn read(&mut self, line: &str, stream: Stream, report: &mut AgentReport) -> ControlFlow<()> {
        let event = event(line, stream);
        match string(&event["type"]) {
            "item.completed" if event["item"]["type"] == "agent_message" => {
                report.text = string(&event["item"]["text"]).into();
            }
            "thread.started" => report.session = event["thread_id"].as_str().map(Into::into),
            "turn.completed" => {
                let [input_tokens, output_tokens] =
                    ["input_tokens", "output_tokens"].map(|name| total(&event["usage"], &[name]));
                report.totals = Some(Totals { input_tokens, output_tokens, usd: 0.0 });
            }
            // Events of the type "error" also come in runs that succeed.
            "turn.failed" => {
                let message = string(&event["error"]["message"]);
                let failure = errors::classify(None, message);
                report.capped = matches!(failure, WorkerFailure::Failed(_)) && message.contains("budget reached");
                report.failure = (!report.capped).then_some(failure);
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

fn users_settings() -> toml::Table {
    let text = Agent::Codex.program().map(|program| logins::settings_text(&program.login));
    text.and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// Only a permission profile can keep its commands from its login. A `sandbox_mode` in the user's settings would prevail
/// over one, and only the older flag prevails over that.
fn sandbox_flags(question: &Question, users_settings: &toml::Table) -> Vec<String> {
    if question.worker.args.iter().any(|argument| argument == "-s" || argument.starts_with("--sandbox")) {
        return Vec::new();
    }
    if !question.role.edits() {
        return vec!["--sandbox".into(), "read-only".into()];
    }
    if users_settings.contains_key("sandbox_mode") {
        return vec!["--sandbox".into(), "workspace-write".into()];
    }
    // Its folders hold helper programs that each command needs.
    let files = question.credentials.places().flat_map(|place| disk::entries(&place)).filter(|path| path.is_file());
    let denied = toml::Table::from_iter(files.map(|file| (file.display().to_string(), "deny".into())));
    let profile =
        toml::Table::from_iter([("extends".into(), ":workspace".into()), ("filesystem".into(), denied.into())]);
    ["-c", r#"default_permissions="maze""#, "-c", &format!("permissions.maze={}", toml::Value::from(profile))]
        .map(Into::into)
        .into()
}

/// Codex's shell could run `maze probe`, but it gives up waiting after seconds.
fn probe_server(ProbeServer { program, mailbox, timeout }: &ProbeServer) -> String {
    let server = toml::Value::from(BTreeMap::from([
        ("command", toml::Value::from(program.as_str())),
        ("args", vec!["mcp"].into()),
        ("env", BTreeMap::from([(mailbox::VARIABLE, mailbox.as_str())]).into()),
        ("tool_timeout_sec", timeout.as_secs_f64().into()),
        ("default_tools_approval_mode", "approve".into()),
        // Otherwise its first request may go out before the server has started.
        ("required", true.into()),
        ("enabled", true.into()),
    ]));
    format!("mcp_servers.maze={server}")
}

#[cfg(test)]
mod tests {
    use super::super::parse;
    use super::*;

    #[test]
    fn only_a_failed_turn_is_a_failure() {
        let report = parse(
            Codex,
            r#"{"type":"error","message":"429 Too Many Requests"}
            {"type":"item.completed","item":{"type":"agent_message","text":"401 Unauthorized"}}
            {"type":"turn.completed","usage":{"input_tokens":12,"cached_input_tokens":2,"output_tokens":5}}"#,
        );
        assert_eq!(report.totals, Some(Totals { input_tokens: 12, output_tokens: 5, usd: 0.0 }));
        assert!(report.text == "401 Unauthorized" && report.failure.is_none());
    }

    #[test]
    fn failures_are_told_apart_by_their_prose() {
        let failure = |message: &str| {
            parse(Codex, &format!(r#"{{"type":"turn.failed","error":{{"message":"{message}"}}}}"#)).failure
        };
        assert!(matches!(failure("You’ve hit your usage limit."), Some(WorkerFailure::Limited { .. })));
        assert!(matches!(failure("Quota exceeded. Check your plan"), Some(WorkerFailure::Limited { .. })));
        assert!(matches!(failure("unexpected status 401 Unauthorized: no"), Some(WorkerFailure::Unauthorized(_))));
        assert!(matches!(failure("stream disconnected"), Some(WorkerFailure::Failed(_))));
        assert!(failure("budget reached").is_none());
    }
}
