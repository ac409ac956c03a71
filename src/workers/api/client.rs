//! A client for OpenAI-compatible endpoints. Dropping one of its futures abandons the request at once.

use std::time::Duration;

use anyhow::Result;
use backon::{ExponentialBuilder, Retryable};
use maze_core::model::experiment::Usage;
use maze_core::text;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::usage;
use crate::error::refuse;
use crate::http;
use crate::secrets;
use crate::settings::WorkerSettings;

/// Three pauses, of about 12 seconds in all. Jitter keeps workers that failed together from returning together.
const BACK_OFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(400))
    .with_factor(4.0)
    .with_max_times(3)
    .with_jitter();
const MAX_ERROR_CHARS: usize = 400;
/// Anything shorter is a placeholder, and hiding it would garble ordinary words.
const SHORTEST_SECRET: usize = 4;
/// Gemini's endpoint says this with a 400.
const BAD_KEY: [&str; 3] = ["api key not valid", "api_key_invalid", "pass a valid api key"];
const NO_CREDIT: [&str; 2] = ["credit balance", "billing_hard_limit"];
/// OpenRouter's 402, for credit that other requests hold until they end.
const CREDIT_IS_HELD: [&str; 2] = ["in_flight_budget", "in-flight requests"];
/// What maze itself sets in a request, or relies on.
const OWN_FIELDS: [&str; 3] = ["model", "messages", "stream"];
const OVERFLOW: [&str; 7] = [
    "context_length",
    "context length",
    "context_size",
    "context size",
    "context window",
    "prompt is too long",
    "maximum number of tokens",
];

pub struct Client {
    agent: ureq::Agent,
    endpoint: String,
    host: String,
    key: Option<String>,
    model: String,
    worker: WorkerSettings,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Message {
    pub role: String,
    pub content: String,
}

impl Message {
    pub fn new(role: &str, content: String) -> Self {
        Self { role: role.into(), content }
    }
}

pub struct Completion {
    /// As the model wrote it. Pass it through [`Client::redact`] before showing it.
    pub text: String,
    pub truncated: bool,
    pub usage: Usage,
    /// How many tokens of the prompt the server read, if that cannot have been all of it.
    pub prompt_cut_to: Option<u64>,
}

/// Each holds a clause that is safe to show.
#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{why}")]
    Limited { why: String, retry_after: Option<Duration> },
    /// A bad key, or no credit left.
    #[error("{0}")]
    Unauthorized(String),
    /// The request does not fit the model's context.
    #[error("{0}")]
    Overflow(String),
    /// A server error or a lost connection.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Rejected(String),
}

struct Response {
    status: u16,
    retry_after: Option<Duration>,
    body: String,
}

impl Client {
    /// Refuses incomplete settings, and sends nothing.
    pub fn new(worker: &WorkerSettings) -> Result<Self> {
        let variable = |name: &str| Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty());
        let Some(model) = worker.model.clone().filter(|model| !model.is_empty()) else {
            refuse!("an endpoint needs a model. Set `model` to a name that the endpoint knows");
        };
        let Some(endpoint) = worker.endpoint.clone().or_else(|| variable("OPENAI_BASE_URL")) else {
            refuse!("the model needs an endpoint. Set `endpoint` or OPENAI_BASE_URL to the server's base URL");
        };
        let Some(host) = http::host_of(&endpoint) else {
            refuse!("the endpoint must be a URL, such as http://localhost:11434/v1");
        };
        if let Some(field) = OWN_FIELDS.iter().find(|&&field| worker.request.contains_key(field)) {
            refuse!("`request` sets `{field}`, which maze decides itself. Remove it");
        }
        let key = variable(worker.key_env.as_deref().unwrap_or("OPENAI_API_KEY"));
        // The name stays out of the message, in case the key itself was pasted into `key_env`.
        if key.is_none() && worker.key_env.is_some() {
            refuse!("the variable that `key_env` names is not set. Export it, or remove `key_env` if no key is needed");
        }
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            refuse!("the endpoint's key holds spaces or unusual characters. Export it again");
        }
        Ok(Self { agent: http::agent(&host, worker.timeout()), endpoint, host, key, model, worker: worker.clone() })
    }

    pub async fn chat(&self, messages: &[Message]) -> Result<Completion, ApiError> {
        let mut request = self.worker.request.clone();
        request.extend([("model".into(), json!(self.model)), ("messages".into(), json!(messages))]);
        let answer = self.post("chat/completions", &request.into()).await?;
        let choice = &answer["choices"][0];
        let text = match &choice["message"]["content"] {
            _ if !choice["message"].is_object() => {
                return Err(ApiError::Rejected(format!("{} answered with no chat completion", self.host)));
            }
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            content => content.as_str().unwrap_or_default().into(),
        };
        let truncated = matches!(choice["finish_reason"].as_str(), Some("length" | "content_filter" | "error"));
        let usage = &answer["usage"];
        let texts = messages.iter().map(|message| message.content.as_str());
        let prompt_cut_to = usage::prompt_cut_to(usage, texts);
        Ok(Completion { text, truncated, usage: usage::read(usage, self.worker.price), prompt_cut_to })
    }

    /// Posts to a path under the endpoint, and retries server errors and lost connections.
    pub async fn post(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        let request = async || self.interpret(self.send(path, body).await?);
        request.retry(BACK_OFF).when(|error| matches!(error, ApiError::Unavailable(_))).await
    }

    /// Hides the key, whatever its variable is called, and other credentials from the environment.
    pub fn redact(&self, text: &str) -> String {
        let key = self.key.as_ref().filter(|key| key.len() >= SHORTEST_SECRET);
        secrets::hide(&key.map_or(text.into(), |key| text.replace(key, "[redacted]"))).into()
    }

    async fn send(&self, path: &str, body: &Value) -> Result<Response, ApiError> {
        let (base, query) = self.endpoint.split_at(self.endpoint.find('?').unwrap_or(self.endpoint.len()));
        let url = format!("{}/{path}{query}", base.trim_end_matches('/'));
        let mut request = self.agent.post(url).header("Content-Type", "application/json");
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let body = body.to_string();
        let exchange = move || -> Result<Response, ureq::Error> {
            let mut response = request.send(body)?;
            let retry_after = response.headers().get("retry-after").and_then(|value| delay(value.to_str().ok()?));
            let body = String::from_utf8_lossy(&response.body_mut().read_to_vec()?).into_owned();
            Ok(Response { status: response.status().as_u16(), retry_after, body })
        };
        let lost = |error: &dyn std::error::Error| {
            ApiError::Unavailable(self.redact(&format!("the request to {} failed: {error}", self.host)))
        };
        http::off_thread(exchange).await.map_err(|error| lost(&error))?.map_err(|error| lost(&error))
    }

    fn interpret(&self, Response { status, retry_after, body }: Response) -> Result<Value, ApiError> {
        let answer: Value = serde_json::from_str(&body).unwrap_or_default();
        let error = &answer["error"];
        let status = match status {
            200..300 if answer.is_object() && error.is_null() => return Ok(answer),
            // Gateways send 200 early, and then report the provider's failure in the body.
            200..300 => error["code"].as_u64().unwrap_or(status.into()),
            _ => status.into(),
        };
        let message = error["message"].as_str().or(error.as_str()).or(answer["message"].as_str()).unwrap_or(&body);
        let message = text::clip(&text::one_line(&self.redact(message)), MAX_ERROR_CHARS);
        let why = format!("{} answered {status}: {message}", self.host);
        let body = body.to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        // To OpenAI this code means an empty account. Qwen uses it, with the same sentence, for tokens per minute.
        let is_openai_unpaid = mentions(&["insufficient_quota"]) && why.contains("openai.com");
        Err(match status {
            402 if retry_after.is_some() || mentions(&CREDIT_IS_HELD) => ApiError::Limited { why, retry_after },
            _ if (401..=403).contains(&status) || mentions(&BAD_KEY) || mentions(&NO_CREDIT) || is_openai_unpaid => {
                ApiError::Unauthorized(why)
            }
            // A request above the allowance per minute would never pass, however long it waited.
            429 if mentions(&["request too large"]) => ApiError::Overflow(why),
            429 | 529 => ApiError::Limited { why, retry_after },
            _ if status == 413 || mentions(&OVERFLOW) => ApiError::Overflow(why),
            500.. if retry_after.is_some() => ApiError::Limited { why, retry_after },
            200..300 | 408 | 500.. => ApiError::Unavailable(why),
            _ => ApiError::Rejected(why),
        })
    }
}

/// Reads `Retry-After`, which holds seconds or a date.
fn delay(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
    Some(date.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
}
