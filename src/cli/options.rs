//! Options that several subcommands share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::{SpanRelativeTo, Unit};

use crate::crd::{DomainId, Quantity, Span};
use crate::driver::Driver;
use crate::engine::Settings;
use crate::intent::Site;
#[cfg(feature = "libvirt")]
use crate::libvirt::Libvirt;
use crate::record::StateDir;
use crate::units::{Amount, Resource, Seconds};

#[derive(Args)]
pub struct Hypervisor {
    /// libvirt's URI, such as xen:///system
    #[arg(
        short,
        long,
        alias = "uri",
        env = "LIBVIRT_DEFAULT_URI",
        default_value = "qemu:///system",
        value_name = "URI"
    )]
    pub connect: String,
}

#[cfg(feature = "libvirt")]
impl Hypervisor {
    pub fn driver(&self, interval: Duration) -> Arc<Libvirt> {
        Arc::new(Libvirt::new(&self.connect, interval))
    }

    /// For a command that looks and ends. Its connection may be what starts libvirtd, which takes longer than a call
    /// is given, so this waits for a first answer. A failure shows in the next call.
    pub fn visit(&self) -> Arc<Libvirt> {
        const STARTING: Duration = Duration::from_secs(20);
        let (driver, (answer, answered)) = (self.driver(Duration::from_secs(2)), std::sync::mpsc::channel());
        let first = driver.clone();
        std::thread::spawn(move || answer.send(first.list().is_ok()));
        let _ = answered.recv_timeout(STARTING);
        driver
    }
}

#[derive(Args)]
pub struct Identity {
    /// The name of this host's Hypervisor object [default: the host's name]
    #[arg(long, env = "BALLONET_NAME")]
    name: Option<String>,
    /// A label of this host, for selectors
    #[arg(long = "label", env = "BALLONET_LABELS", value_delimiter = ',', value_parser = label, value_name = "KEY=VALUE")]
    labels: Vec<(String, String)>,
}

impl Identity {
    pub fn site(self) -> Result<Site> {
        let hostname =
            || std::fs::read_to_string("/proc/sys/kernel/hostname").map(|name| name.trim().to_ascii_lowercase());
        let name = self.name.map_or_else(hostname, Ok).context("the host has no name; give --name")?;
        Ok(Site { name, labels: self.labels.into_iter().collect(), ..Site::default() })
    }
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write KEY=VALUE")
}

#[derive(Args)]
pub struct State {
    /// Where the agent keeps what it has learned, its recordings and its status
    #[arg(long, env = "BALLONET_STATE_DIR", default_value = "/var/lib/ballonet", value_name = "DIR")]
    state_dir: PathBuf,
}

impl State {
    pub fn dir(&self) -> StateDir {
        StateDir(self.state_dir.clone())
    }
}

#[derive(Args)]
pub struct Cluster {
    /// The cluster's kubeconfig [default: as for kubectl, or the pod's own credentials]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// ballonet's own namespace, which holds the Leases and the Secrets, and needs no DomainGrant
    #[arg(long, env = "BALLONET_NAMESPACE", default_value = "ballonet")]
    pub namespace: String,
}

#[derive(Args)]
pub struct Capacity {
    /// Memory that is kept for the host itself
    #[arg(long, env = "BALLONET_RESERVE", default_value = "1Gi", value_parser = bytes, value_name = "BYTES")]
    reserve: Amount,
    /// vCPUs that may be handed out for each of the host's CPUs
    #[arg(long, env = "BALLONET_VCPU_OVERCOMMIT", default_value = "4", value_parser = positive, value_name = "RATIO")]
    vcpu_overcommit: f64,
    /// Memory that may be handed out for each byte of the host's, after the reserve
    #[arg(long, env = "BALLONET_MEMORY_OVERCOMMIT", default_value = "1", value_parser = positive, value_name = "RATIO")]
    memory_overcommit: f64,
}

impl Capacity {
    pub fn settings(&self) -> Settings {
        Settings {
            reserve: self.reserve,
            vcpu_overcommit: self.vcpu_overcommit,
            memory_overcommit: self.memory_overcommit,
            ..Settings::default()
        }
    }
}

#[derive(Args)]
pub struct Tuning {
    #[command(flatten)]
    capacity: Capacity,
    /// Shortens every time constant this many times, for demos and tests
    #[arg(long, default_value = "1", value_parser = positive, value_name = "N")]
    time_scale: f64,
    /// Seeds the policies that explore
    #[arg(long, default_value = "0")]
    seed: u64,
}

impl Tuning {
    pub fn settings(&self) -> Settings {
        Settings { time_scale: self.time_scale, seed: self.seed, ..self.capacity.settings() }
    }
}

/// By its name or its UUID, or else by its name in OpenStack.
pub fn find_domain<'a>(domains: &'a [DomainId], name: &str) -> Result<&'a DomainId> {
    let exact = domains.iter().find(|domain| domain.is_domain(name));
    let instances: Vec<_> = domains.iter().filter(|domain| domain.is_instance(name)).collect();
    let names: Vec<_> = instances.iter().map(|domain| domain.name.as_str()).collect();
    ensure!(exact.is_some() || names.len() < 2, "{name} could be {}; give one of those", names.join(" or "));
    exact
        .or(instances.first().copied())
        .with_context(|| format!("no running domain is {name}; compare with `virsh list`"))
}

/// A length of time that may be given in days or weeks.
pub fn length(text: &str) -> Result<Seconds, String> {
    let seconds =
        text.parse::<jiff::Span>().and_then(|span| span.total((Unit::Second, SpanRelativeTo::days_are_24_hours())));
    let length =
        seconds.ok().map(Seconds).filter(|length| (Seconds(10.0)..=Seconds::hours(400.0 * 24.0)).contains(length));
    length.ok_or_else(|| "write a duration from 10s to 400d, such as 14d or 6w".into())
}

pub fn bytes(text: &str) -> Result<Amount, String> {
    if text == "0" { Ok(0.0) } else { Quantity(text.into()).amount(&Resource::Memory) }
}

pub fn positive(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|number| (1e-3..=1e6).contains(number))
        .ok_or_else(|| "write a number from 0.001 to 1000000".into())
}

pub fn interval(text: &str) -> Result<Duration, String> {
    Span(text.into()).within(Seconds(0.1), Seconds::minutes(5.0)).map(|span| Duration::from_secs_f64(span.0))
}
