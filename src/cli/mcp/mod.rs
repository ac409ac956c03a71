mod tools;

use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::{BoxFuture, FutureExt, Shared};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

use crate::mutex::locked;
use crate::workers::mailbox;
use tools::{Answer, ToolSpec, is_inside_a_worker, tools};

const PROGRESS_EVERY: Duration = Duration::from_secs(2);
/// Under the minute that many clients allow a call, whatever progress it reports.
const VERDICT_WAIT: Duration = Duration::from_secs(25);

/// Serve status, next, try, verdict, history, show, insight, strategy, idea and drop to an agent, over MCP on stdio
#[derive(clap::Args)]
pub struct Args {}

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
