//! Serves a page and its data to this machine alone. No request changes anything.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, HOST, X_CONTENT_TYPE_OPTIONS};
use axum::http::{StatusCode, uri::Authority};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

const DEFAULT_PORT: u16 = 6293;

#[derive(Clone, Copy)]
pub enum Resource {
    Page,
    Data,
    /// Small enough to ask for every second: the workers, and a version that changes with the data.
    Pulse,
}

type Asker = mpsc::Sender<(Resource, oneshot::Sender<Result<String>>)>;

/// Without a choice, the usual port, or any free one if that is taken.
pub async fn listen(port: Option<u16>) -> Result<TcpListener> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    match (bind(port.unwrap_or(DEFAULT_PORT)).await, port) {
        (Err(_), None) => bind(0).await.context("cannot listen on 127.0.0.1"),
        (bound, _) => bound.context("cannot listen on that port. Choose another with --port, or leave it out"),
    }
}

/// Answers requests for ever, one at a time, so that `produce` can own the database.
pub async fn serve(listener: TcpListener, mut produce: impl AsyncFnMut(Resource) -> Result<String>) -> Result<()> {
    let (asker, mut requests) = mpsc::channel(16);
    let route = |resource| get(move |State(asker): State<Asker>| respond(asker, resource));
    let routes = Router::new()
        .route("/", route(Resource::Page))
        .route("/data.json", route(Resource::Data))
        .route("/pulse.json", route(Resource::Pulse))
        .layer(middleware::from_fn(refuse_foreign_hosts))
        .with_state(asker);
    let server = tokio::spawn(axum::serve(listener, routes).into_future());
    while let Some((resource, reply)) = requests.recv().await {
        let _ = reply.send(produce(resource).await);
    }
    Ok(server.await??)
}

async fn respond(asker: Asker, resource: Resource) -> Response {
    let (reply, answer) = oneshot::channel();
    let _ = asker.send((resource, reply)).await;
    let kind = if matches!(resource, Resource::Page) { "text/html; charset=utf-8" } else { "application/json" };
    match answer.await.map_err(Into::into).and_then(|body| body) {
        Ok(body) => ([(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")], body)
            .into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}")).into_response(),
    }
}

/// Another site can point its own name at 127.0.0.1 and so read this server, but its requests still carry that name.
/// Any port will do, since an SSH tunnel may change it.
async fn refuse_foreign_hosts(request: Request, next: Next) -> Response {
    let host = request.headers().get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_local = |host: Authority| ["127.0.0.1", "localhost", "[::1]"].contains(&host.host().to_lowercase().as_str());
    if host.is_some_and(is_local) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "maze answers only to 127.0.0.1 and localhost\n").into_response()
    }
}
