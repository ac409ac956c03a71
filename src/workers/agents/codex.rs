//! Codex CLI, whose shell runs in its own sandbox, without a network.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use anyhow::Result;
use maze_core::formats::output::Stream;

use super::{
    AgentReport, Driver, Invocation, ProbeServer, Question, WorkerFailure, errors, event, mailbox, string, total,
};

/// Keeping the key from Codex's shell also drops the variables that hide the GPUs.
const HIDE_GPUS: [&str; 4] = [
    "-c",
    r#"shell_environment_policy.set.CUDA_VISIBLE_DEVICES="""#,
    "-c",
    r#"shell_environment_policy.set.HIP_VISIBLE_DEVICES="-1""#,
];

pub struct Codex;

impl Driver for Codex {
    fn invocation(&self, question: &Question) -> Result<Invocation> {
        let worker = question.worker;
        // Codex refuses a repeated flag.
        let chose_sandbox = worker.args.iter().any(|argument| argument == "-s" || argument.starts_with("--sandbox"));
        let sandbox = if question.role.edits() { "workspace-write" } else { "read-only" };
        Ok(Invocation::default()
            .with(["exec", "--json", "--ephemeral", "--skip-git-repo-check"])
            .with(["--sandbox", sandbox].into_iter().filter(|_| !chose_sandbox))
            .with(["-c", "features.shell_tool=false"].into_iter().filter(|_| !question.role.edits()))
            .with(question.role.probes().into_iter().flat_map(probe_flags))
            .with(["-c", r#"approval_policy="never""#])
            .with(["-c", if worker.search { r#"web_search="live""# } else { r#"web_search="disabled""# }])
            .with(["-c", r#"shell_environment_policy.inherit="core""#])
            .with(HIDE_GPUS.into_iter().filter(|_| !worker.sees_gpu()))
            .with_path("-C", question.folder)
            .with_choices(worker)
            .with(["-"]))
    }

    fn read(&mut self, line: &str, stream: Stream, report: &mut AgentReport) -> ControlFlow<()> {
        let event = event(line, stream);
        match string(&event["type"]) {
            "item.completed" if event["item"]["type"] == "agent_message" => {
                report.text = string(&event["item"]["text"]).into();
            }
            "turn.completed" => {
                report
                    .add_tokens(total(&event["usage"], &["input_tokens"]), total(&event["usage"], &["output_tokens"]));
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

/// Codex's shell could run `maze probe`, but it gives up waiting after seconds, and a login shell forgets the PATH.
fn probe_flags(ProbeServer { program, mailbox, timeout }: &ProbeServer) -> [String; 2] {
    let server = toml::Value::from(BTreeMap::from([
        ("command", toml::Value::from(program.as_str())),
        ("args", vec!["mcp"].into()),
        ("env", BTreeMap::from([(mailbox::VARIABLE, mailbox.as_str())]).into()),
        ("tool_timeout_sec", timeout.as_secs_f64().into()),
        ("default_tools_approval_mode", "approve".into()),
        // Otherwise its first request may go out before the server has started.
        ("required", true.into()),
    ]));
    ["-c".into(), format!("mcp_servers.maze={server}")]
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
        assert_eq!((report.input_tokens, report.output_tokens, report.usd), (12, 5, None));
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
