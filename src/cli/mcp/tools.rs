//! The tools that `maze mcp` offers, and the command line that a call of each becomes.

use std::process::Stdio;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::workers::mailbox;

/// What a command printed, or why it failed.
pub type Answer = Result<String, String>;

/// A tool is the command of the same name, so the two can never disagree, and nothing else can write to stdout.
/// The exceptions are `verdict`, which repeats the answer of the latest `try`, and `probe`.
pub struct ToolSpec {
    pub name: &'static str,
    about: &'static str,
    reads_only: bool,
    parameters: &'static [Parameter],
}

struct Parameter {
    name: &'static str,
    kind: &'static str,
    about: &'static str,
    required: bool,
    /// `None` for the positional argument.
    flag: Option<&'static str>,
}

const fn optional(name: &'static str, kind: &'static str, flag: &'static str, about: &'static str) -> Parameter {
    Parameter { name, kind, about, required: false, flag: Some(flag) }
}

const fn positional(name: &'static str, kind: &'static str, required: bool, about: &'static str) -> Parameter {
    Parameter { name, kind, about, required, flag: None }
}

const RUN: Parameter = optional("run", "string", "--run", "The run's name");
const TOOLS: &[ToolSpec] = &[
    ToolSpec {
        name: "status",
        about: "The best result, gains by category, alerts and running workers",
        reads_only: true,
        parameters: &[RUN],
    },
    ToolSpec {
        name: "next",
        about: "What to try next and why, and what to avoid",
        reads_only: true,
        parameters: &[optional("n", "integer", "--limit", "How many suggestions"), RUN],
    },
    ToolSpec {
        name: "try",
        about: "Measure the working tree against the champion, log the result, and keep it if the gain is real. \
                Runs the benchmark. If the call times out, the try goes on: call verdict",
        reads_only: false,
        parameters: &[
            Parameter { required: true, ..optional("message", "string", "--message", "What you changed") },
            optional("restore", "boolean", "--restore", "Put the champion's files back if the change is not kept"),
            optional("category", "string", "--category", "The kind of idea"),
            RUN,
        ],
    },
    ToolSpec {
        name: "verdict",
        about: "The answer of the latest try, even if that call timed out. While its status is running, call this again",
        reads_only: true,
        parameters: &[],
    },
    ToolSpec {
        name: "history",
        about: "The latest kept experiments, oldest first",
        reads_only: true,
        parameters: &[
            optional("all", "boolean", "--all", "Discards and crashes too"),
            optional("n", "integer", "--limit", "How many; 50 by default"),
            RUN,
        ],
    },
    ToolSpec {
        name: "show",
        about: "One experiment: verdict and why, measurements, diff and log",
        reads_only: true,
        parameters: &[positional("id", "integer", true, "The experiment's id")],
    },
    ToolSpec {
        name: "drop",
        about: "Take keeps off the branch, measure what is left, and tell later workers why. Runs the checks and the benchmark",
        reads_only: false,
        parameters: &[
            positional("ids", "string", true, "The keeps' ids, separated by commas"),
            optional("message", "string", "--message", "Why"),
            RUN,
        ],
    },
    ToolSpec {
        name: "insight",
        about: "Record a general lesson",
        reads_only: false,
        parameters: &[positional("text", "string", true, "The lesson")],
    },
    ToolSpec {
        name: "strategy",
        about: "Show or set the strategy",
        reads_only: false,
        parameters: &[positional("text", "string", false, "The new strategy")],
    },
    ToolSpec {
        name: "idea",
        about: "List the backlog of ideas, or add to it",
        reads_only: false,
        parameters: &[positional("text", "string", false, "An idea for later")],
    },
];

const WORKER_TOOLS: &[ToolSpec] = &[ToolSpec {
    name: "probe",
    about: "Measure your files as they are now, and get the score or the error. Each call uses one of your probes",
    reads_only: false,
    parameters: &[],
}];

pub fn is_inside_a_worker() -> bool {
    std::env::var_os(mailbox::VARIABLE).is_some()
}

pub fn tools() -> &'static [ToolSpec] {
    if is_inside_a_worker() { WORKER_TOOLS } else { TOOLS }
}

impl ToolSpec {
    pub fn describe(&self) -> Tool {
        let properties: JsonObject =
            self.parameters.iter().map(|p| (p.name.into(), json!({"type": p.kind, "description": p.about}))).collect();
        let required: Vec<_> = self.parameters.iter().filter(|p| p.required).map(|p| p.name).collect();
        let schema = JsonObject::from_iter([
            ("type".into(), json!("object")),
            ("properties".into(), properties.into()),
            ("required".into(), json!(required)),
        ]);
        let mut tool = Tool::new(self.name, self.about, schema);
        tool.annotations = Some(ToolAnnotations::new().read_only(self.reads_only));
        tool
    }

    fn command_line(&self, given: &JsonObject) -> Result<Vec<String>, String> {
        let mut flags = vec![self.name.to_owned(), "--json".into()];
        let mut operands = vec!["--".to_owned()];
        if self.name == "history" && !given.contains_key("n") {
            flags.push("--limit=50".into());
        }
        for (name, value) in given {
            let parameter = self
                .parameters
                .iter()
                .find(|p| p.name == name)
                .ok_or(format!("{} takes no argument `{name}`", self.name))?;
            let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
            match (parameter.flag, value) {
                (_, Value::Null | Value::Bool(false)) => {}
                (Some(flag), Value::Bool(true)) => flags.push(flag.into()),
                (Some(flag), _) => flags.push(format!("{flag}={text}")),
                (None, _) => operands.push(text),
            }
        }
        Ok([flags, operands].concat())
    }

    pub async fn call(&self, given: JsonObject) -> Answer {
        let program = std::env::current_exe().map_err(|error| error.to_string())?;
        // Killing a try is as safe as killing a run.
        let output = tokio::process::Command::new(program)
            .args(self.command_line(&given)?)
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output()
            .await;
        let output = output.map_err(|error| format!("cannot run maze: {error}"))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}
