use std::process::Stdio;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

/// Serve status, next, try, history, show, insight, strategy and idea to an agent, over MCP on stdio
#[derive(clap::Args)]
pub struct Args {}

/// A tool is the command of the same name, so the two can never disagree, and nothing else can write to stdout.
struct ToolSpec {
    name: &'static str,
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
        about: "Measure the working tree against the champion, log the result, and keep it if the gain is real. Runs the benchmark",
        reads_only: false,
        parameters: &[
            Parameter { required: true, ..optional("message", "string", "--message", "What you changed") },
            optional("restore", "boolean", "--restore", "Put the champion's files back if the change is not kept"),
            optional("category", "string", "--category", "The kind of idea"),
            RUN,
        ],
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

impl ToolSpec {
    fn describe(&self) -> Tool {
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
        let (mut flags, mut operands) = (vec![self.name.to_owned(), "--json".into()], vec!["--".to_owned()]);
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

    async fn call(&self, given: &JsonObject) -> Result<String, String> {
        let program = std::env::current_exe().map_err(|error| error.to_string())?;
        // Killing a try is as safe as killing a run.
        let output = tokio::process::Command::new(program)
            .args(self.command_line(given)?)
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output()
            .await;
        let output = output.map_err(|error| format!("cannot run maze: {error}"))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }
}

struct Server;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("maze", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "Call next, make one change in the working tree, then call try. Never run the benchmark yourself.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(TOOLS.iter().map(ToolSpec::describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = TOOLS.iter().find(|tool| tool.name == request.name);
        let tool = tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {}", request.name), None))?;
        let outcome = context.ct.run_until_cancelled(tool.call(&request.arguments.unwrap_or_default())).await;
        let result = match outcome.unwrap_or_else(|| Err("cancelled".into())) {
            Ok(json) => CallToolResult::success(vec![ContentBlock::text(json)]),
            Err(why) => CallToolResult::error(vec![ContentBlock::text(why)]),
        };
        Ok(result.into())
    }
}

pub async fn execute(_: Args) -> Result<()> {
    Server.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
