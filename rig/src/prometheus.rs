//! A Prometheus that scrapes every second.

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Process, Sandbox, fetched, free_port, http_client, wait_until};

pub struct Prometheus {
    pub url: String,
    pub port: u16,
    pub process: Process,
}

impl Prometheus {
    /// Takes each job's name and its port on loopback.
    pub fn start(sandbox: &Sandbox, jobs: &[(&str, u16)]) -> Result<Self> {
        let job = |(name, port): &(&str, u16)| json!({"job_name": name, "static_configs": [{"targets": [format!("127.0.0.1:{port}")]}]});
        let config =
            json!({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs.iter().map(job).collect::<Vec<_>>()});
        std::fs::write(sandbox.folder("prometheus")?.join("config.json"), config.to_string())?;
        Self::listen(sandbox, free_port())
    }

    /// Kills it if it runs, and starts it again.
    pub fn restart(&mut self, sandbox: &Sandbox) -> Result<()> {
        self.process.kill();
        *self = Self::listen(sandbox, self.port)?;
        Ok(())
    }

    fn listen(sandbox: &Sandbox, port: u16) -> Result<Self> {
        let url = format!("http://127.0.0.1:{port}");
        let mut command = Command::new(fetched("prometheus/usr/bin/prometheus")?);
        command.args([
            "--config.file=config.json",
            "--storage.tsdb.path=data",
            "--web.listen-address",
            url.trim_start_matches("http://"),
        ]);
        let prometheus = Self {
            process: sandbox.spawn("prometheus", command.current_dir(sandbox.folder("prometheus")?))?,
            url,
            port,
        };
        wait_until("Prometheus answers", || prometheus.query("1").map(|_| true))?;
        Ok(prometheus)
    }

    /// The `result` of an instant query.
    pub fn query(&self, query: &str) -> Result<Value> {
        let answer = http_client()
            .get(format!("{}/api/v1/query", self.url))
            .query("query", query)
            .call()?
            .body_mut()
            .read_to_string()?;
        Ok(serde_json::from_str::<Value>(&answer)?["data"]["result"].take())
    }
}
