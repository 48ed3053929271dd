//! Serves pgbench's latencies as a histogram, for the agent to scrape.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use axum::Router;
use prometheus::core::Collector;
use prometheus::{Histogram, HistogramOpts, TextEncoder, exponential_buckets};
use tokio::sync::oneshot;

use crate::traffic::Transaction;

pub const METRIC: &str = "transaction_duration_seconds";

/// Serves until it is dropped.
pub struct Exporter {
    pub url: String,
    _stop: oneshot::Sender<()>,
}

impl Exporter {
    pub fn of(log: &Path, objective: f64) -> Result<Self> {
        // The objective is one of the bounds.
        let buckets = exponential_buckets(objective / 32.0, 2f64.sqrt(), 20)?;
        let histogram = Histogram::with_opts(HistogramOpts::new(METRIC, "From the scheduled start").buckets(buckets))?;
        let reader = Arc::new(Mutex::new((BufReader::new(File::open(log)?), String::new())));
        let page = async move || {
            let (log, line) = &mut *reader.lock().unwrap();
            while log.read_line(line).is_ok() && line.ends_with('\n') {
                if let Some(transaction) = Transaction::parse(&std::mem::take(line)) {
                    histogram.observe(transaction.latency.0);
                }
            }
            TextEncoder::new().encode_to_string(&histogram.collect()).unwrap_or_default()
        };

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
        let (url, (stop, stopped)) = (format!("http://{}/metrics", listener.local_addr()?), oneshot::channel());
        runtime.spawn(axum::serve(listener, Router::new().fallback(page)).into_future());
        std::thread::spawn(move || runtime.block_on(stopped));
        Ok(Self { url, _stop: stop })
    }
}
