use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::{BoxFuture, FutureExt, Shared};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use crate::mutex::locked;
use crate::workers::mailbox;

const PROGRESS_EVERY: Duration = Duration::from_secs(2);
/// Under the minute that many clients allow a call, whatever progress it reports.
const VERDICT_WAIT: Duration = Duration::from_secs(25);

/// What a command printed, or why it failed.
type Answer = Result<String, String>;

/// Serve status, next, try, verdict, history, show, insight, strategy and idea to an agent, over MCP on stdio
#[derive(clap::Args)]
pub struct Args {}

/// A tool is the command of the same name, so the two can never disagree, and nothing else can write to stdout.
/// The exceptions are `verdict`, which repeats the answer of the latest `try`, and `probe`.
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

fn is_inside_a_worker() -> bool {
    std::env::var_os(mailbox::VARIABLE).is_some()
}

fn tools() -> &'static [ToolSpec] {
    if is_inside_a_worker() { WORKER_TOOLS } else { TOOLS }
}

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

    async fn call(&self, given: JsonObject) -> Answer {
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

#[derive(Default)]
struct Server {
    latest_try: Mutex<Option<Shared<BoxFuture<'static, Answer>>>>,
}

impl Server {
    async fn answer(&self, tool: &'static ToolSpec, given: JsonObject) -> Answer {
        match tool.name {
            "try" => self.start_try(tool, given)?.await,
            "verdict" => {
                let latest = locked(&self.latest_try).clone();
                let latest = latest.ok_or("no try was made since this server started. See history, with all")?;
                let unfinished = |_| Ok(json!({"status": "running"}).to_string());
                tokio::time::timeout(VERDICT_WAIT, latest).await.unwrap_or_else(unfinished)
            }
            // A crash is an answer too, and the command would only say that it gave no value.
            "probe" => mailbox::ask().await.map(|answer| answer.to_string()).map_err(|error| format!("{error:#}")),
            _ => tool.call(given).await,
        }
    }

    /// The try has a task of its own, so that it outlives a call that the client gives up.
    fn start_try(
        &self,
        tool: &'static ToolSpec,
        given: JsonObject,
    ) -> Result<Shared<BoxFuture<'static, Answer>>, String> {
        let mut latest = locked(&self.latest_try);
        if latest.as_ref().is_some_and(|earlier| earlier.peek().is_none()) {
            return Err("the last try is still being measured. Call verdict to wait for it".into());
        }
        let started = tool.call(given).boxed().shared();
        tokio::spawn(started.clone());
        Ok(latest.insert(started).clone())
    }
}

/// Never ends. A client that asks for progress may restart its timeout on each report.
async fn report_progress(context: &RequestContext<RoleServer>) -> Answer {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    let mut waited = Duration::ZERO;
    loop {
        tokio::time::sleep(PROGRESS_EVERY).await;
        waited += PROGRESS_EVERY;
        let message = format!("working for {}", humantime::format_duration(waited));
        let report = ProgressNotificationParam::new(token.clone(), waited.as_secs_f64()).with_message(message);
        // A client that has left needs no report.
        let _ = context.peer.notify_progress(report).await;
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("maze", env!("CARGO_PKG_VERSION")))
            .with_instructions(if is_inside_a_worker() {
                "Make your change, then call probe to check it. Never run the benchmark yourself."
            } else {
                "Call next, make one change in the working tree, then call try. Never run the benchmark yourself."
            })
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools().iter().map(ToolSpec::describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools().iter().find(|tool| tool.name == request.name);
        let tool = tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {}", request.name), None))?;
        let answer = tokio::select! {
            answer = self.answer(tool, request.arguments.unwrap_or_default()) => answer,
            never = report_progress(&context) => never,
            () = context.ct.cancelled() => Err("cancelled".into()),
        };
        let result = match answer {
            Ok(json) => CallToolResult::success(vec![ContentBlock::text(json)]),
            Err(why) => CallToolResult::error(vec![ContentBlock::text(why)]),
        };
        Ok(result.into())
    }
}

pub async fn execute(_: Args) -> Result<()> {
    Server::default().serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
