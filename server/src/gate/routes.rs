//! What is served over HTTP.

use std::sync::Arc;

use axum::Router;
use axum::extract::ws::WebSocketUpgrade;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;

use super::{Shared, access, socket};
use crate::Page;

/// Most clients' messages are small, and there may be thousands of clients.
const READ_BUFFER_BYTES: usize = 2048;

type Refusal = (StatusCode, &'static str);
type Answer = Result<Response, Refusal>;

pub(super) fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/", get(root))
        .route("/frames", get(frames))
        .route("/metrics", get(metrics))
        .route("/healthz", get(health))
        .layer(axum::middleware::map_response_with_state(shared.clone(), finish))
        .with_state(shared)
}

/// A socket serves one request, so that none lies idle and takes a player's place.
async fn finish(State(shared): State<Arc<Shared>>, mut response: Response) -> Response {
    let (status, headers) = (response.status(), response.headers_mut());
    let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
    if status != StatusCode::SWITCHING_PROTOCOLS {
        set(header::CONNECTION, "close");
        set(header::CACHE_CONTROL, "no-store");
        set(header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    }
    if status == StatusCode::UNAUTHORIZED {
        set(header::WWW_AUTHENTICATE, "Basic realm=\"Farwater\"");
    }
    if status.is_client_error() {
        shared.metrics.refused_requests.with_label_values(&[status.as_str()]).inc();
    }
    response
}

impl Shared {
    fn check_source(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        access::check_source(&self.settings, headers)
            .map_err(|cause| (StatusCode::FORBIDDEN, cause))
    }

    fn check_operator(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        self.check_source(headers)?;
        access::check_operator(&self.settings, headers)
            .map_err(|cause| (StatusCode::UNAUTHORIZED, cause))
    }

    fn page(&self, headers: &HeaderMap) -> Result<Arc<dyn Page>, Refusal> {
        self.check_operator(headers)?;
        self.settings.page.clone().ok_or((StatusCode::NOT_FOUND, "this server has no page"))
    }
}

async fn root(
    State(shared): State<Arc<Shared>>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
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
        Err(_) => Ok(Html(shared.page(&headers)?.html()).into_response()),
    }
}

async fn frames(
    State(shared): State<Arc<Shared>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Answer {
    let page = shared.page(&headers)?;
    let after = query.and_then(|query| query.strip_prefix("after=")?.parse().ok());
    let json = tokio::task::spawn_blocking(move || page.frames(after)).await;
    let json = json.map_err(|_| (StatusCode::INTERNAL_SERVER_ERROR, "the page has failed"))?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}

async fn metrics(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Answer {
    shared.check_operator(&headers)?;
    Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], shared.metrics.to_text())
        .into_response())
}

async fn health(State(shared): State<Arc<Shared>>) -> Refusal {
    match shared.metrics.is_ticking() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the world is not ticking\n"),
    }
}
