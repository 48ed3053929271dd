//! The agent's side of the cluster: its intent, which outlasts an outage and a restart.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::Client;
use kube::api::DynamicObject;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

use super::membership::Membership;
use super::publisher::Publisher;
use super::release::Returned;
use super::report::Report;
use super::{cordon, departure};
use crate::controller::Task;
use crate::controller::cluster::mirror::{Mirror, Watches};
use crate::controller::cluster::{Kinded, WRITES_AT_ONCE, status_of};
use crate::controller::health::Pulse;
use crate::crd::{DomainGrant, Hypervisor, MetricSource, ResourcePrice, SlaStatus, VirtualMachineSLA};
use crate::intent::{Catalog, Document, Kind, Sla};
use crate::record::{StateDir, write_atomically};

const INTENT_VERSION: u32 = 1;
/// How often the Secrets and ConfigMaps that are in use are read again.
const DATA_REFRESH: Duration = Duration::from_secs(60);
/// With its jitter, about a tick at the usual interval.
const LONGEST_RETRY: Duration = Duration::from_secs(8);
/// A tick waits no longer for the cluster.
const BRIEF: Duration = Duration::from_secs(1);

pub struct Link {
    client: Client,
    membership: Membership,
    state: StateDir,
    slas: Mirror,
    host: Mirror,
    others: [Mirror; 3],
    daemon_set: Option<Mirror>,
    is_cordoned: watch::Receiver<bool>,
    /// The tiers of each application that has one here, by `namespace/application`.
    tiers: BTreeMap<String, Mirror>,
    /// The Secrets and ConfigMaps that are named, and those that were found.
    wanted: watch::Sender<BTreeSet<(Kind, String)>>,
    data: watch::Receiver<Vec<Document>>,
    seen: Option<Seen>,
    unsaved: watch::Sender<String>,
    watches: Watches,
    reported: Arc<Notify>,
    tasks: Vec<Task>,
}

/// What the last catalog was made from.
struct Seen {
    /// Of the mirrors. The saved intent has none.
    versions: Vec<u64>,
    is_cordoned: bool,
    documents: Vec<Document>,
}

#[derive(Serialize, Deserialize)]
struct SavedIntent {
    version: u32,
    documents: Vec<Document>,
}

impl Link {
    pub fn start(client: Client, membership: Membership, state: StateDir) -> Self {
        let watches = Watches { changed: Arc::default(), longest_retry: LONGEST_RETRY.div_f64(membership.time_scale) };
        let mirror = |kinded, fields: &str| watches.mirror(kinded, None, fields);
        // The saved cordon and models stand until they have been read again.
        let saved = load_intent(&state);
        let (cordon, is_cordoned) =
            watch::channel(membership.daemon_set.is_some() && saved.iter().any(|saved| saved.is_cordoned));
        let models: Vec<_> = saved.into_iter().filter(|saved| saved.kind == Kind::ConfigMap).collect();
        let (wanted, names_wanted) = watch::channel(names(&models));
        let (found, data) = watch::channel(models);
        let (unsaved, intent) = watch::channel(String::new());
        Self {
            slas: mirror(
                Kinded::of::<VirtualMachineSLA>(&client),
                &format!("status.hypervisor={}", membership.hypervisor),
            ),
            host: mirror(Kinded::of::<Hypervisor>(&client), &format!("metadata.name={}", membership.hypervisor)),
            others: [
                Kinded::of::<ResourcePrice>(&client),
                Kinded::of::<MetricSource>(&client),
                Kinded::of::<DomainGrant>(&client),
            ]
            .map(|kinded| mirror(kinded, "")),
            tasks: vec![
                Task::spawn(fetch_data(client.clone(), membership.namespace.clone(), names_wanted, found)),
                Task::spawn(keep_saved(state.intent(), intent)),
                Task::spawn(cordon::follow(client.clone(), membership.clone(), cordon)),
            ],
            daemon_set: departure::watch(&client, &membership, &watches),
            tiers: BTreeMap::new(),
            seen: None,
            reported: Arc::default(),
            client,
            membership,
            state,
            is_cordoned,
            wanted,
            data,
            unsaved,
            watches,
        }
    }

    pub fn start_publishing(&mut self, report: Arc<Mutex<Report>>, pulse: Pulse) {
        let publisher =
            Publisher::new(&self.client, self.membership.clone(), self.slas.clone(), self.host.clone(), report);
        self.tasks.push(Task::spawn(publisher.run(self.reported.clone(), pulse)));
    }

    /// Has the latest report written, in the background.
    pub fn publish(&self) {
        self.reported.notify_one();
    }

    fn essentials(&self) -> impl Iterator<Item = &Mirror> {
        [&self.slas, &self.host].into_iter().chain(&self.others)
    }

    fn is_synced(&self) -> bool {
        self.essentials().all(|mirror| mirror.version() > 0)
    }

    /// Waits for the objects and for what they name, which the first tick would otherwise report as missing.
    pub async fn await_first_intent(&mut self) {
        let arrived = async {
            while !self.is_synced() {
                self.watches.changed.notified().await;
            }
            self.follow(&Catalog::new(&self.documents(), false));
            let (mut data, wanted) = (self.data.clone(), self.wanted.borrow().clone());
            let _ = data.wait_for(|found| names(found) == wanted).await;
        };
        let _ = tokio::time::timeout(BRIEF * 2, arrived).await;
    }

    /// A new catalog, if anything has changed. Until the cluster has answered, it is the one from the last run.
    pub fn poll(&mut self) -> Option<Catalog> {
        if !self.is_synced() {
            let documents = self.seen.is_none().then(|| load_intent(&self.state))?;
            tracing::warn!(
                objects = documents.len(),
                "the cluster has not answered; going on with the intent that was saved"
            );
            let catalog = Catalog::new(&documents, false);
            self.seen = Some(Seen { versions: Vec::new(), is_cordoned: false, documents });
            return Some(catalog);
        }
        let versions: Vec<_> = self.essentials().chain(self.tiers.values()).map(Mirror::version).collect();
        let is_cordoned = *self.is_cordoned.borrow();
        let is_same = |seen: &Seen| seen.versions == versions && seen.is_cordoned == is_cordoned;
        if self.seen.as_ref().is_some_and(is_same) && !self.data.has_changed().unwrap_or(false) {
            return None;
        }
        let mut documents = self.documents();
        documents.extend(self.data.borrow_and_update().iter().cloned());
        // What the saved intent names has not been followed.
        let is_new = self.seen.as_ref().is_none_or(|seen| seen.versions.is_empty() || seen.documents != documents);
        let catalog = is_new.then(|| Catalog::new(&documents, false));
        if let Some(catalog) = &catalog {
            self.save_intent(&documents);
            self.follow(catalog);
        }
        self.seen = Some(Seen { versions, is_cordoned, documents });
        catalog
    }

    fn documents(&self) -> Vec<Document> {
        let of = |mirror: &Mirror| -> Vec<_> {
            mirror.objects().iter().flatten().filter_map(|(_, object)| mirror.kinded.document(object)).collect()
        };
        let mut documents: Vec<_> = self.essentials().flat_map(of).collect();
        for host in documents.iter_mut().filter(|document| document.kind == Kind::Hypervisor) {
            host.is_cordoned = *self.is_cordoned.borrow();
        }
        let here: BTreeSet<_> = documents
            .iter()
            .filter(|document| document.kind == Kind::Sla)
            .map(|document| document.id.clone())
            .collect();
        let elsewhere = self.tiers.values().flat_map(of).filter(|tier| !here.contains(&tier.id));
        documents.extend(elsewhere.map(|tier| Document { is_elsewhere: true, ..tier }));
        documents
    }

    /// Starts and stops reading what the catalog's objects refer to.
    fn follow(&mut self, catalog: &Catalog) {
        let applications: BTreeSet<_> =
            catalog.slas.values().filter(|sla| !sla.is_elsewhere).filter_map(Sla::application).collect();
        self.tiers.retain(|key, _| key.split_once('/').is_some_and(|key| applications.contains(&key)));
        for (namespace, application) in applications {
            let (kinded, fields) = (self.slas.kinded.clone(), format!("spec.application={application}"));
            let start = || self.watches.mirror(kinded, Some(namespace), &fields);
            self.tiers.entry(format!("{namespace}/{application}")).or_insert_with(start);
        }
        let named = catalog.named_data();
        self.wanted.send_if_modified(|wanted| std::mem::replace(wanted, named.clone()) != named);
    }

    /// The highest strain that the application's tiers on other hosts last reported.
    pub fn strain_elsewhere(&self, application: &str) -> Option<f64> {
        let tiers = self.tiers.get(application)?.objects()?;
        let statuses = tiers
            .values()
            .map(|tier| &tier.data["status"])
            .filter(|status| status["hypervisor"] != self.membership.hypervisor);
        statuses.filter_map(|status| status["strain"].as_f64()).map(|strain| strain.clamp(0.0, 1.0)).reduce(f64::max)
    }

    /// Asks the API server itself. An SLA also leaves the mirror when it is bound to another host.
    pub async fn read_sla(&self, id: &str) -> Result<Option<Sla>> {
        ensure!(self.is_synced(), "the grants are not known yet");
        Ok(tokio::time::timeout(BRIEF, self.slas.kinded.read(id, "default")).await??.as_ref().map(Sla::new))
    }

    /// Whether the agent is stopping for good: ballonet is uninstalled, or this node is to run it no more.
    pub async fn is_leaving(&self) -> bool {
        departure::is_for_good(&self.client, &self.membership, self.daemon_set.as_ref()).await
    }

    /// Corrects the status of domains that have their original size back, lest the manager call them stranded.
    pub async fn report_returned(&self, returned: &[Returned]) {
        let whole = returned.iter().filter(|domain| domain.obstacle.is_none() && !domain.changes.is_empty());
        let whole: BTreeSet<_> = whole.map(|domain| &domain.name).collect();
        let correct = async |object: Arc<DynamicObject>| {
            let stored: SlaStatus = status_of(&object);
            if stored.domain.as_ref().is_some_and(|name| whole.contains(name)) {
                let status = SlaStatus { current: stored.original.clone(), ..stored };
                // After an uninstall the right to write is gone, and so is the manager.
                let _ = self.slas.kinded.write_status(&object, &status).await;
            }
        };
        let slas = stream::iter(self.slas.objects().unwrap_or_default().into_values());
        let _ = tokio::time::timeout(BRIEF * 5, slas.for_each_concurrent(WRITES_AT_ONCE, correct)).await;
    }

    /// Secrets stay off the disk. Without them objectives are unreadable, so that nothing shrinks.
    fn save_intent(&self, documents: &[Document]) {
        let documents = documents.iter().filter(|document| document.kind != Kind::Secret).cloned().collect();
        let json = serde_json::json!(SavedIntent { version: INTENT_VERSION, documents }).to_string();
        self.unsaved.send_replace(json);
    }
}

fn names(documents: &[Document]) -> BTreeSet<(Kind, String)> {
    documents.iter().map(|document| (document.kind, document.id.clone())).collect()
}

fn load_intent(state: &StateDir) -> Vec<Document> {
    let saved = std::fs::read(state.intent()).ok().and_then(|bytes| serde_json::from_slice::<SavedIntent>(&bytes).ok());
    saved.filter(|saved| saved.version == INTENT_VERSION).map(|saved| saved.documents).unwrap_or_default()
}

/// Writes the latest intent, off the agent's loop.
async fn keep_saved(path: PathBuf, mut intent: watch::Receiver<String>) {
    while intent.changed().await.is_ok() {
        let (path, json) = (path.clone(), intent.borrow_and_update().clone());
        if let Ok(Err(error)) =
            tokio::task::spawn_blocking(move || write_atomically(&path, json.as_bytes(), false)).await
        {
            tracing::warn!("cannot save the intent: {error}");
        }
    }
}

/// Reads the named objects one by one: a watch would need the right to list every Secret and ConfigMap.
async fn fetch_data(
    client: Client,
    namespace: String,
    mut wanted: watch::Receiver<BTreeSet<(Kind, String)>>,
    found: watch::Sender<Vec<Document>>,
) {
    loop {
        let (names, mut documents) = (wanted.borrow_and_update().clone(), Vec::new());
        for (kind, id) in &names {
            let kinded =
                if *kind == Kind::Secret { Kinded::of::<Secret>(&client) } else { Kinded::of::<ConfigMap>(&client) };
            let known = |_| found.borrow().iter().find(|known| known.kind == *kind && known.id == *id).cloned();
            documents.extend(kinded.read(id, &namespace).await.unwrap_or_else(known));
        }
        let wait = if documents.len() == names.len() { DATA_REFRESH } else { DATA_REFRESH / 12 };
        found.send_if_modified(|known| std::mem::replace(known, documents.clone()) != documents);
        if let Ok(Err(_closed)) = tokio::time::timeout(wait, wanted.changed()).await {
            return;
        }
    }
}
