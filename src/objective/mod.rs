//! Reads objectives' figures from Prometheus, or from an application's own `/metrics`.

mod exposition;
mod histogram;
mod http;
mod inside;
mod prometheus;
mod scrape;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;

use self::histogram::Histogram;
use self::http::Http;
pub use self::inside::Exporter;
use self::scrape::History;
use crate::engine::{Goal, Inside, Reading};
use crate::units::Seconds;

/// One figure to read.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub endpoint: Arc<Endpoint>,
    pub measure: Measure,
    pub goal: Goal,
    pub window: Seconds,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Measure {
    Quantile(Series, f64),
    Rate(Series),
    Gauge(Series),
    Query(String),
}

/// All series of a metric that have these labels.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub metric: String,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub url: String,
    pub is_prometheus: bool,
    pub token: Option<Secret>,
    pub basic_auth: Option<(String, Secret)>,
    pub ca: Option<Secret>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Secret {
    Text(String),
    File(PathBuf),
    /// With what is missing.
    Missing(String),
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Secret")
    }
}

/// What a source gave for a probe.
#[derive(Clone, Debug)]
enum Measured {
    Number(f64),
    Histogram(Histogram),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// Or why there is none.
    pub reading: Result<Reading, String>,
    /// From a histogram: the requests a second, and their mean value to Carve.
    pub requests: Option<(f64, f64)>,
}

#[derive(Default)]
pub struct Reader {
    http: Arc<Http>,
    /// What scraping has seen so far, by the caller's key.
    histories: HashMap<String, (Probe, History)>,
}

impl Reader {
    /// The future does not borrow the reader, so that probes can be read meanwhile.
    pub fn read_inside<'a>(
        &self,
        exporter: &'a Exporter,
        deadline: Duration,
    ) -> impl Future<Output = Result<Inside, String>> + use<'a> {
        let http = self.http.clone();
        async move { inside::read(&http, exporter, deadline).await }
    }

    /// Reads all probes at once, each within the deadline. A key names the same probe from call to call.
    pub async fn read(&mut self, probes: &[(String, &Probe)], deadline: Duration) -> Vec<Outcome> {
        let mut scraped: HashMap<&Endpoint, Vec<usize>> = HashMap::new();
        let mut queried = Vec::new();
        for (index, (_, probe)) in probes.iter().enumerate() {
            match probe.endpoint.is_prometheus {
                true => queried.push(index),
                false => scraped.entry(&probe.endpoint).or_default().push(index),
            }
        }

        let (http, until) = (&*self.http, Instant::now() + deadline);
        let queries =
            queried.into_iter().map(|i| async move { (i, prometheus::query(http, probes[i].1, deadline).await) });
        let scrapes = scraped.into_iter().map(|(endpoint, indices)| async move {
            let page = http.get(endpoint, &endpoint.url, &[], deadline).await.and_then(http::Reply::success);
            let (at, mut found) = (Instant::now(), Vec::new());
            for index in indices {
                let points = match &page {
                    Ok(page) => scrape::points(page, probes[index].1, until).await,
                    Err(why) => Err(why.clone()),
                };
                found.push((index, at, points));
            }
            found
        });
        let (mut measured, scrapes) = futures::join!(join_all(queries), join_all(scrapes));

        let mut before = std::mem::take(&mut self.histories);
        for (index, at, points) in scrapes.into_iter().flatten() {
            let (key, probe) = &probes[index];
            let known = before.remove(key).filter(|(known, _)| known == *probe);
            let (probe, mut history) = known.unwrap_or_else(|| ((*probe).clone(), History::default()));
            measured.push((index, points.and_then(|points| history.measure(&probe, at, points))));
            self.histories.insert(key.clone(), (probe, history));
        }
        measured.sort_by_key(|&(index, _)| index);
        let outcome = |(index, measured): (usize, Result<Measured, String>)| {
            let probe = probes[index].1;
            let requests = if let Ok(Measured::Histogram(histogram)) = &measured {
                histogram.requests(probe.goal.threshold())
            } else {
                None
            };
            Outcome { reading: measured.and_then(|measured| reading(probe, measured)), requests }
        };
        measured.into_iter().map(outcome).collect()
    }
}

fn reading(probe: &Probe, measured: Measured) -> Result<Reading, String> {
    match (measured, &probe.measure) {
        (Measured::Histogram(histogram), Measure::Quantile(_, quantile)) => histogram.quantile(*quantile, probe.goal),
        (Measured::Number(value), _) if value.is_finite() && value >= 0.0 => Ok(Reading::Value(value)),
        (Measured::Number(value), _) => Err(format!("the figure is {value}")),
        (Measured::Histogram(_), _) => Err("the source gave a histogram".into()),
    }
}

fn no_series(series: &Series) -> String {
    format!("no series matches {}", prometheus::selector(series))
}
