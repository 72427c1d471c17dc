//! The figures at `/metrics`.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    Registry, TextEncoder,
};

/// The upper bounds of the buckets of every time, in seconds.
const BUCKETS: [f64; 14] =
    [0.001, 0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.6, 2.0];

/// How late a tick may be before the server counts as unhealthy.
const GRACE: Duration = Duration::from_secs(10);

/// The Prometheus metrics of a server or a node, and the deadline behind `/healthz`.
pub(crate) struct Metrics {
    registry: Registry,
    /// When the server turns unhealthy unless a tick ends first. It is `None` while the world is being
    /// opened.
    healthy_until: Mutex<Option<Instant>>,
    /// The tick, the entities and the players. On a node they are by area.
    sizes: [IntGaugeVec; 3],
    pub(crate) tick_seconds: Histogram,
    pub(crate) stage_seconds: HistogramVec,
    pub(crate) late_ticks: IntCounter,
    pub(crate) arrivals: IntCounter,
    pub(crate) connections: IntGauge,
    pub(crate) commands: IntCounter,
    pub(crate) refused_commands: IntCounter,
    pub(crate) late_commands: IntCounter,
    pub(crate) chunks: IntCounter,
    pub(crate) sent_bytes: IntCounter,
    pub(crate) closed: IntCounterVec,
    pub(crate) refused_requests: IntCounterVec,
}

fn add<T: Collector + Clone + 'static>(to: &Registry, made: prometheus::Result<T>) -> T {
    let added = made.and_then(|metric| to.register(Box::new(metric.clone())).map(|()| metric));
    added.expect("the names are valid and distinct")
}

impl Metrics {
    pub(crate) fn new(is_node: bool) -> Self {
        let registry = Registry::new();
        let opts = |name: &str, help: &str| Opts::new(name, help).namespace("farwater");
        let gauge = |name, help| add(&registry, IntGauge::with_opts(opts(name, help)));
        let by: &[&str] = if is_node { &["area"] } else { &[] };
        let size = |name, help| add(&registry, IntGaugeVec::new(opts(name, help), by));
        let counter = |name, help| add(&registry, IntCounter::with_opts(opts(name, help)));
        let counters = |name, help, by| add(&registry, IntCounterVec::new(opts(name, help), &[by]));
        let times = |name, help| HistogramOpts::from(opts(name, help)).buckets(BUCKETS.to_vec());
        let whole = times("tick_seconds", "From a tick's start until its updates are queued.");
        let stages = times("stage_seconds", "The parts of a tick, and the work after it.");
        Self {
            sizes: [
                size("tick", "The latest tick."),
                size("entities", "Entities in the world."),
                size("players", "Clients' players in the world, connected or lingering."),
            ],
            tick_seconds: add(&registry, Histogram::with_opts(whole)),
            stage_seconds: add(&registry, HistogramVec::new(stages, &["stage"])),
            late_ticks: counter("late_ticks_total", "Ticks that ended after the next was due."),
            arrivals: counter(
                "arrivals_total",
                "Entities that have come from other areas, without what they carry.",
            ),
            connections: gauge("connections", "Open sockets."),
            commands: counter("commands_total", "Commands from clients."),
            refused_commands: counter("refused_commands_total", "Those that were refused."),
            late_commands: counter("late_commands_total", "Those that came after their tick."),
            chunks: counter("chunks_total", "Chunks made for clients."),
            sent_bytes: counter("sent_bytes_total", "Bytes of messages sent to clients."),
            closed: counters("closed_total", "Connections that the server has ended.", "code"),
            refused_requests: counters(
                "refused_requests_total",
                "HTTP requests turned away.",
                "status",
            ),
            healthy_until: Mutex::default(),
            registry,
        }
    }

    pub(crate) fn of_area(self: &Arc<Self>, area: Option<&str>) -> AreaMetrics {
        AreaMetrics { all: self.clone(), label: area.map(str::to_owned) }
    }

    pub(crate) fn to_text(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap_or_default()
    }

    pub(crate) fn expect_tick(&self, within: Duration) {
        *self.healthy_until.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(Instant::now() + within + GRACE);
    }

    pub(crate) fn is_ticking(&self) -> bool {
        self.healthy_until
            .lock()
            .is_ok_and(|until| until.is_some_and(|until| Instant::now() < until))
    }

    /// Counts `work` as a stage of the tick.
    pub(crate) fn time<T>(&self, stage: &str, work: impl FnOnce() -> T) -> T {
        self.stage_seconds.with_label_values(&[stage]).observe_closure_duration(work)
    }

    /// Counts a stage that has been timed elsewhere.
    pub(crate) fn add_time(&self, stage: &str, time: std::time::Duration) {
        self.stage_seconds.with_label_values(&[stage]).observe(time.as_secs_f64());
    }
}

/// The gauges of one simulation. Dropping it removes them from `/metrics`.
pub(crate) struct AreaMetrics {
    pub(crate) all: Arc<Metrics>,
    label: Option<String>,
}

impl AreaMetrics {
    pub(crate) fn set(&self, tick: u64, entities: usize, players: usize) {
        for (gauges, figure) in
            self.all.sizes.iter().zip([tick.cast_signed(), entities as i64, players as i64])
        {
            gauges.with_label_values(self.label.as_slice()).set(figure);
        }
    }
}

impl Drop for AreaMetrics {
    fn drop(&mut self) {
        for gauges in &self.all.sizes {
            _ = gauges.remove_label_values(self.label.as_slice());
        }
    }
}
