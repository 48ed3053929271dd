//! Fetches the SLAs' statuses, from the cluster or from this host's agent.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use jiff::{SignedDuration, Timestamp};
use kube::api::DynamicObject;
use serde::Deserialize;

use super::options;
use crate::controller::cluster::{self, Kinded, code, status_of};
use crate::crd::{CostStatus, Hypervisor, HypervisorStatus, SlaStatus, VirtualMachineSLA, is_sla};

/// The agent writes more often than this, even at its longest interval.
const SILENCE: SignedDuration = SignedDuration::from_mins(11);

#[derive(clap::Args)]
pub struct Origin {
    /// Ask this cluster [default: this host's agent if it has written a status, or else kubectl's cluster]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Only the SLAs of this namespace [default: all, or your own if you may not list all]
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    state: options::State,
}

#[derive(Deserialize)]
pub struct Statuses {
    pub items: Vec<DynamicObject>,
    /// When this host's agent wrote them.
    time: Option<Timestamp>,
    #[serde(skip)]
    has_agent_stopped: bool,
}

impl Origin {
    pub async fn fetch(&self) -> Result<Statuses> {
        let (state, namespace) = (self.state.dir(), self.namespace.as_deref());
        let file = state.status();
        if self.kubeconfig.is_none() && file.exists() {
            let read = || anyhow::Ok(serde_json::from_slice::<Statuses>(&std::fs::read(&file)?)?);
            let mut statuses = read().with_context(|| format!("cannot read {}", file.display()))?;
            statuses.items.retain(|item| {
                namespace.is_none_or(|wanted| item.metadata.namespace.as_deref().is_none_or(|own| own == wanted))
            });
            let is_silent = statuses.time.is_some_and(|time| Timestamp::now().duration_since(time) > SILENCE);
            return Ok(Statuses { has_agent_stopped: is_silent || !state.is_locked(), ..statuses });
        }
        let client = cluster::connect(self.kubeconfig.as_deref()).await.with_context(|| match file.try_exists() {
            _ if self.kubeconfig.is_some() => "cannot use --kubeconfig".into(),
            Ok(_) => format!("no agent has written {}", file.display()),
            Err(error) => format!("cannot read {}: {error}; run as root", file.display()),
        })?;
        // A tenant may not list the hosts.
        let hosts = Kinded::of::<Hypervisor>(&client).list(None).await.unwrap_or_default();
        let mut items = [hosts, list_slas(&client, namespace).await?].concat();
        items.iter_mut().for_each(|item| item.metadata.managed_fields = None);
        Ok(Statuses { items, time: None, has_agent_stopped: false })
    }
}

async fn list_slas(client: &kube::Client, namespace: Option<&str>) -> Result<Vec<DynamicObject>> {
    let (slas, own) = (Kinded::of::<VirtualMachineSLA>(client), client.default_namespace());
    let is_forbidden = |listed: &Result<_>| listed.as_ref().is_err_and(|error| code(error) == Some(403));
    let listed = slas.list(namespace).await;
    if namespace.is_some() || !is_forbidden(&listed) {
        return listed;
    }
    let listed = slas.list(Some(own)).await;
    if is_forbidden(&listed) {
        bail!("you may not list the SLAs of all namespaces, nor those of {own}; name your namespace with -n");
    }
    listed
}

impl Statuses {
    pub fn slas(&self) -> impl Iterator<Item = (String, SlaStatus)> {
        self.items
            .iter()
            .filter(|item| item.metadata.namespace.is_some())
            .map(|item| (cluster::id_of(item), status_of(item)))
    }

    pub fn keep_named(&mut self, name: &str) {
        self.items.retain(|item| {
            let (id, status) = (cluster::id_of(item), status_of::<SlaStatus>(item));
            let is_own = |own: &Option<String>| own.as_deref() == Some(name);
            let is_named =
                is_sla(&id, name) || status.is_instance(name) || is_own(&status.project) || is_own(&status.domain);
            item.metadata.namespace.is_some() && is_named
        });
    }

    pub fn hosts(&self) -> impl Iterator<Item = (&str, HypervisorStatus)> {
        let hosts = self.items.iter().filter(|item| item.metadata.namespace.is_none());
        hosts.map(|item| (item.metadata.name.as_deref().unwrap_or_default(), status_of(item)))
    }

    /// For a status that no agent keeps up to date any more.
    pub fn warning(&self) -> Option<String> {
        let time = self.time.filter(|_| self.has_agent_stopped)?;
        let is_stranded = |status: &SlaStatus| {
            status
                .current
                .as_ref()
                .zip(status.original.as_ref())
                .is_some_and(|(current, original)| current.is_below(original))
        };
        let stranded: Vec<_> =
            self.slas().filter(|(_, status)| is_stranded(status)).filter_map(|(_, status)| status.domain).collect();
        let remedy = format!(
            " It left these below their original size, which `ballonet release --all` gives back: {}.",
            stranded.join(", ")
        );
        Some(format!(
            "The agent is not running; this is from {time:.0}.{}",
            if stranded.is_empty() { "" } else { &remedy }
        ))
    }
}

pub fn money(amount: f64, cost: &CostStatus) -> String {
    let digits = if amount.abs() >= 1.0 { 2 } else { 4 };
    format!("{amount:.digits$}{}", cost.currency.as_ref().map(|currency| format!(" {currency}")).unwrap_or_default())
}
