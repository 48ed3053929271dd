//! A real API server with the chart's CRDs, roles and admission policy, the manager, and an agent for each host.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use ballonet::controller::cluster::{Kinded, connect};
use ballonet::crd::{API_VERSION, VirtualMachineSLA};
use ballonet::sim::World;
use kube::Client;
use rig::{Cluster, PATIENCE, Process, Sandbox, checkout, free_port, run};
use serde_json::json;

use crate::host;
use crate::relay::Relay;

/// The guests of every host are spread over this many namespaces, each with its grant.
const TENANTS: usize = 20;
/// Of each host's SLAs, this many are tiers of applications that have their other tier on the next host.
const TIERS: usize = 10;

pub struct Stage {
    pub agents: Vec<(Process, Relay)>,
    pub manager: Process,
    pub client: Client,
    pub cluster: Cluster,
    _sandbox: Sandbox,
}

/// Of a domain and of its SLA.
pub fn guest_name(host: usize, guest: usize) -> String {
    format!("{}-{}", host::name(host), World::name(guest))
}

impl Stage {
    pub async fn start(hosts: usize) -> Result<Self> {
        let sandbox = Sandbox::new()?;
        let cluster = Cluster::start(&sandbox)?;
        let names: Vec<_> = (0..hosts).map(host::name).collect();
        let mut helm = cluster.client("helm")?;
        helm.args(["install", "ballonet", "--namespace=ballonet"]).arg(checkout().join("charts/ballonet"));
        run(helm.arg(format!("--set=externalHosts={{{}}}", names.join(","))))?;
        cluster.kubectl(&["wait", "--for=condition=Established", "crd", "--all"])?;
        cluster.apply(&(0..TENANTS).map(tenant).collect::<String>())?;

        let mut manager = Command::new(env!("CARGO_BIN_EXE_ballonet"));
        manager.args(["manager", &format!("--listen=127.0.0.1:{}", free_port()), "--kubeconfig"]);
        let manager = sandbox.spawn("manager", manager.arg(kubeconfig(&cluster, "manager", cluster.port)?))?;
        let mut agents = Vec::new();
        for name in names {
            let (relay, mut agent) = (Relay::start(cluster.port).await?, Command::new(std::env::current_exe()?));
            agent.args(["host", &name]).arg(kubeconfig(&cluster, &format!("host-{name}"), relay.port)?);
            agents.push((sandbox.spawn(&name, agent.arg(sandbox.path().join(&name)))?, relay));
            // Hosts do not tick in step.
            tokio::time::sleep(host::INTERVAL / hosts as u32).await;
        }
        Ok(Self { agents, manager, client: connect(Some(&cluster.kubeconfig())).await?, cluster, _sandbox: sandbox })
    }

    pub async fn create_sla(&self, host: usize, guest: usize) -> Result<()> {
        let (name, pair) = (guest_name(host, guest), guest / 2);
        let application = (guest < TIERS).then(|| format!("app-{}-{pair}", (host + guest % 2) % self.agents.len()));
        let spec = json!({"target": {"name": name}, "mode": "Apply", "application": application, "resources": host::resources()});
        let sla =
            json!({"apiVersion": API_VERSION, "kind": "VirtualMachineSLA", "metadata": {"name": name}, "spec": spec});
        let slas = Kinded::of::<VirtualMachineSLA>(&self.client).api(Some(&format!("tenant-{}", pair % TENANTS)));
        let (sla, start) = (serde_json::from_value(sla)?, Instant::now());
        // An API server that is short of CPU drops requests, some of which it has carried out.
        loop {
            match slas.create(&Default::default(), &sla).await {
                Err(kube::Error::Api(status)) if status.code == 409 => return Ok(()),
                Err(_) if start.elapsed() < PATIENCE => tokio::time::sleep(Duration::from_secs(1)).await,
                outcome => return Ok(outcome.map(drop)?),
            }
        }
    }

    /// The API server's own count of requests to write, by resource, those that it refused included.
    pub async fn write_requests(&self) -> Result<BTreeMap<String, u64>> {
        let request = axum::http::Request::get("/metrics").body(Vec::new())?;
        let (metrics, mut counts) = (self.client.request_text(request).await?, BTreeMap::new());
        for line in metrics.lines().filter(|line| line.starts_with("apiserver_request_total{")) {
            let label = |name: &str| line.split(&format!(",{name}=\"")).nth(1).and_then(|rest| rest.split('"').next());
            if let (Some("POST" | "PUT" | "PATCH" | "APPLY" | "DELETE"), Some(resource)) =
                (label("verb"), label("resource"))
            {
                let count = line.rsplit(' ').next().unwrap_or_default().parse::<f64>()?;
                *counts.entry(resource.into()).or_default() += count as u64;
            }
        }
        Ok(counts)
    }
}

fn tenant(number: usize) -> String {
    let name = format!("tenant-{number}");
    let own = (0..host::SLAS + host::SPARES).filter(|guest| guest / 2 % TENANTS == number);
    let names: Vec<_> = own.map(|guest| format!("*-{}", World::name(guest))).collect();
    let spec = json!({"namespaces": [name], "selector": {"names": names}});
    let grant = json!({"apiVersion": API_VERSION, "kind": "DomainGrant", "metadata": {"name": name}, "spec": spec});
    format!("{}\n{grant}\n", json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
}

/// For one of the chart's accounts.
fn kubeconfig(cluster: &Cluster, account: &str, port: u16) -> Result<PathBuf> {
    let token =
        cluster.kubectl(&["create", "token", "-n", "ballonet", &format!("ballonet-{account}"), "--duration=3h"])?;
    let path = cluster.write_kubeconfig(account, &token)?;
    let address = |port| format!("127.0.0.1:{port}");
    std::fs::write(&path, std::fs::read_to_string(&path)?.replace(&address(cluster.port), &address(port)))?;
    Ok(path)
}
