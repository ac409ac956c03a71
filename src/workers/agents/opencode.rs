//! opencode, with file tools and a shell.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use maze_core::formats::output::Stream;
use serde_json::{Map, Value, json};

use super::{
    AgentReport, Driver, Invocation, ProbeServer, Question, Role, WorkerFailure, errors, event, mailbox, string, total,
};

const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

pub struct Opencode;

impl Driver for Opencode {
    fn invocation(&self, question: &Question) -> Result<Invocation> {
        let store = question.role.task().map_or(question.aside, |task| &task.conversation.folder);
        let inherited = std::env::var(CONFIG_VARIABLE).unwrap_or_default();
        Ok(Invocation::default()
            // Without a title it pays a model to write one.
            .with(["run", "--format", "json", "--title", "maze", "--agent", "maze"])
            .with_path("--dir", question.folder)
            .with(question.session.into_iter().flat_map(|session| ["--session", session]))
            .with_model_and_args(question.worker)
            // Runs that share a database fail on its lock.
            .env("OPENCODE_DB", store.join("opencode.db"))
            .env(CONFIG_VARIABLE, config(&inherited, question.role, question.wrapper).to_string()))
    }

    fn read(&mut self, line: &str, stream: Stream, report: &mut AgentReport) -> ControlFlow<()> {
        let event = event(line, stream);
        let part = &event["part"];
        report.session = event["sessionID"].as_str().map(Into::into).or(report.session.take());
        match string(&event["type"]) {
            "text" => report.text = string(&part["text"]).into(),
            "step_finish" => {
                let tokens = &part["tokens"];
                report.add_tokens(total(tokens, &["input"]), total(tokens, &["output", "reasoning"]));
                report.add_tokens(total(&tokens["cache"], &["read", "write"]), 0);
                report.add_cost(part["cost"].as_f64());
                report.failure = None;
            }
            "error" => report.failure = Some(failure(&event["error"])),
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

/// The user's own inline settings, with an agent of maze's, whose permissions no other setting can widen.
fn config(inherited: &str, role: &Role, wrapper: Option<&Path>) -> Value {
    let mut config: Map<String, Value> = serde_json::from_str(inherited).unwrap_or_default();
    let mut permission = json!({"*": "deny"});
    if role.edits() {
        let tools = ["read", "edit", "glob", "grep", "list", "todowrite", "maze_probe"].into_iter();
        for tool in tools.chain(wrapper.map(|_| "bash")) {
            permission[tool] = "allow".into();
        }
        for folder in role.other_folders() {
            permission["external_directory"][folder.join("*").display().to_string()] = "allow".into();
        }
    }
    config.insert("agent".into(), json!({"maze": {"mode": "primary", "permission": permission}}));
    config.insert("snapshot".into(), false.into());
    config.extend(wrapper.map(|wrapper| ("shell".into(), json!(wrapper))));
    if let Some(ProbeServer { program, mailbox, timeout }) = role.probes()
        && let Value::Object(servers) = config.entry("mcp").or_insert(json!({}))
    {
        let env = json!({mailbox::VARIABLE: mailbox});
        let timeout = timeout.as_millis() as u64;
        let server = json!({"type": "local", "command": [program, "mcp"], "environment": env, "timeout": timeout});
        servers.insert("maze".into(), server);
    }
    config.into()
}

fn failure(error: &Value) -> WorkerFailure {
    let data = &error["data"];
    let message = format!("{}: {}", string(&error["name"]), string(&data["message"]));
    let mut failure = errors::classify(data["statusCode"].as_u64(), &message);
    if let WorkerFailure::Limited { retry_after, .. } = &mut failure {
        let asked = string(&data["responseHeaders"]["retry-after"]).parse().ok();
        *retry_after = asked.map(Duration::from_secs).or(*retry_after);
    }
    failure
}

#[cfg(test)]
mod tests {
    use super::super::parse;
    use super::*;

    #[test]
    fn steps_add_up_and_a_cost_of_zero_is_unknown() {
        let steps = |cost: f64| {
            let tokens = json!({"input": 10, "output": 4, "reasoning": 1, "cache": {"read": 2, "write": 0}});
            parse(
                Opencode,
                &format!("{}\n", json!({"type": "step_finish", "part": {"cost": cost, "tokens": tokens}})).repeat(2),
            )
        };
        let report = steps(0.25);
        assert_eq!((report.input_tokens, report.output_tokens, report.usd), (24, 10, Some(0.5)));
        assert_eq!(steps(0.0).usd, None);
    }

    #[test]
    fn a_limit_says_how_long_to_wait() {
        let line = r#"{"type":"error","error":{"data":{"statusCode":429,"responseHeaders":{"retry-after":"7"}}}}"#;
        let failure = parse(Opencode, line).failure;
        assert!(matches!(failure, Some(WorkerFailure::Limited { retry_after: Some(wait), .. }) if wait.as_secs() == 7));
    }

    #[test]
    fn inline_settings_survive_but_cannot_allow_the_shell() {
        let merged = config(r#"{"model":"a/b","permission":"allow"}"#, &Role::Adviser, None);
        assert!(merged["model"] == "a/b" && merged["agent"]["maze"]["permission"] == json!({"*": "deny"}));
    }
}
