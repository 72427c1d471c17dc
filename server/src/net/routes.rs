//! What is served over HTTP.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::extract::ws::WebSocketUpgrade;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;

use super::{Shared, access, socket};
use crate::Page;

/// Most clients' messages are small, and there may be thousands of clients.
const READ_BUFFER_BYTES: usize = 2048;

/// A plain-text HTTP response, usually an error: its status and its body.
type TextResponse = (StatusCode, &'static str);
/// What a handler returns: its response, or why the request is refused.
type Answer = Result<Response, TextResponse>;

pub(super) fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/", get(root))
        .route("/frames", get(frames))
        .route("/metrics", get(metrics))
        .route("/healthz", get(health))
        .layer(axum::middleware::map_response_with_state(shared.clone(), finish))
        .with_state(shared)
}

/// Sets the headers of every response. A socket serves one request, so that none lies idle and takes a
/// player's place.
async fn finish(State(shared): State<Arc<Shared>>, mut response: Response) -> Response {
    let status = response.status();
    let headers = response.headers_mut();
    let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
    if status != StatusCode::SWITCHING_PROTOCOLS {
        set(header::CONNECTION, "close");
        set(header::CACHE_CONTROL, "no-store");
        set(header::X_CONTENT_TYPE_OPTIONS, "nosniff");
        // The page's address may hold the key.
        set(header::REFERRER_POLICY, "no-referrer");
    }
    if status == StatusCode::UNAUTHORIZED {
        // A browser asks for a password only under `Basic`. A key comes in a link instead.
        let has_secret = shared.settings.secret.is_some();
        let challenge = if has_secret { "Basic realm=\"Farwater\"" } else { "Bearer" };
        set(header::WWW_AUTHENTICATE, challenge);
    }
    if status.is_client_error() {
        shared.metrics.refused_requests.with_label_values(&[status.as_str()]).inc();
    }
    response
}

/// A value in the URL's query. It is not percent-decoded, as no value that is looked for needs an escape.
fn query_value<'a>(uri: &'a Uri, name: &str) -> Option<&'a str> {
    uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

impl Shared {
    fn check_source(&self, headers: &HeaderMap) -> Result<(), TextResponse> {
        access::check_source(&self.settings, headers)
            .map_err(|cause| (StatusCode::FORBIDDEN, cause))
    }

    fn check_operator(&self, uri: &Uri, headers: &HeaderMap) -> Result<(), TextResponse> {
        self.check_source(headers)?;
        access::check_operator(&self.settings, self.key.get(), headers, query_value(uri, "key"))
            .map_err(|cause| (StatusCode::UNAUTHORIZED, cause))
    }

    fn page(&self, uri: &Uri, headers: &HeaderMap) -> Result<Arc<dyn Page>, TextResponse> {
        self.check_operator(uri, headers)?;
        self.settings.page.clone().ok_or((StatusCode::NOT_FOUND, "this server has no page"))
    }
}

async fn root(
    State(shared): State<Arc<Shared>>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
    uri: Uri,
    headers: HeaderMap,
) -> Answer {
    match upgrade {
        Ok(upgrade) => {
            shared.check_source(&headers)?;
            let most = shared.settings.limits.message_bytes as usize;
            let upgrade = upgrade.max_message_size(most).max_frame_size(most);
            let upgrade = upgrade.read_buffer_size(READ_BUFFER_BYTES).write_buffer_size(0);
            Ok(upgrade.on_upgrade(|socket| socket::converse(socket, shared)))
        }
        Err(rejection) if headers.contains_key(header::SEC_WEBSOCKET_KEY) => {
            Ok(rejection.into_response())
        }
        Err(_) => Ok(Html(shared.page(&uri, &headers)?.html()).into_response()),
    }
}

async fn frames(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap) -> Answer {
    let page = shared.page(&uri, &headers)?;
    let after = query_value(&uri, "after").and_then(|tick| tick.parse().ok());
    let json = tokio::task::spawn_blocking(move || page.frames(after)).await;
    let json = json.map_err(|_| (StatusCode::INTERNAL_SERVER_ERROR, "the page has failed"))?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}

async fn metrics(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap) -> Answer {
    shared.check_operator(&uri, &headers)?;
    Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], shared.metrics.to_text())
        .into_response())
}

async fn health(State(shared): State<Arc<Shared>>) -> TextResponse {
    match shared.metrics.is_ticking() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the world is not ticking\n"),
    }
}
