//! Keeps one SLA for each domain that a Set selects.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, Preconditions};
use serde::Deserialize;
use serde_json::json;

use super::fallback::{Covered, is_fallback};
use super::hosts::Hosts;
use super::parallel::in_parallel;
use crate::controller::cluster::mirror::Objects;
use crate::controller::cluster::{Kinded, code, in_time, status_of};
use crate::controller::health::Pulse;
use crate::crd::{
    ACCEPTED, API_VERSION, Conditions, Labels, READY, SetSpec, SetStatus, SlaSpec, Target, generated_name, parse_spec,
};
use crate::intent::{Kind, Refusal};

/// The SLA of a domain that no host lists stays this long: the domain may be between two hosts, or restarting.
const GRACE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Sets {
    /// Since when each SLA's domain has been missing.
    missing: HashMap<String, Instant>,
    covered: Covered,
}

/// An SLA that a Set should have.
struct Member {
    spec: SlaSpec,
    labels: Labels,
}

fn owner(sla: &DynamicObject) -> Option<&str> {
    sla.owner_references().iter().find(|owner| owner.kind == Kind::Set.to_string()).map(|owner| owner.uid.as_str())
}

impl Sets {
    pub async fn reconcile(
        &mut self,
        set_kind: &Kinded,
        sla_kind: &Kinded,
        sets: &Objects,
        slas: &Objects,
        hosts: &Hosts,
        pulse: &Pulse,
    ) -> Result<()> {
        let mut owned: HashMap<&str, BTreeMap<&String, &Arc<DynamicObject>>> = HashMap::new();
        for (id, sla) in slas {
            owner(sla).into_iter().for_each(|uid| _ = owned.entry(uid).or_default().insert(id, sla));
        }
        let (mut missing, mut outcome) = (std::mem::take(&mut self.missing), Ok(()));
        for set in sets.values().filter(|set| set.metadata.deletion_timestamp.is_none()) {
            let mut unwanted = owned.remove(set.metadata.uid.as_deref().unwrap_or_default()).unwrap_or_default();
            let stored: SetStatus = status_of(set);
            let mut conditions = Conditions::after(&stored.conditions, set.metadata.generation, Timestamp::now());
            let mut count = unwanted.len();
            match parse_spec::<SetSpec>(&set.data["spec"]) {
                // What it made stays as it is.
                Err(problems) => conditions.refuse(Refusal::INVALID, &problems.to_string(), true),
                Ok(spec) => {
                    let is_anothers = |sla: &&DynamicObject| owner(sla) != set.metadata.uid.as_deref();
                    let is_fallback = is_fallback(set);
                    if is_fallback {
                        self.covered.update(slas.values().map(Arc::as_ref).filter(is_anothers), hosts, GRACE);
                    }
                    let mut wanted = expand(set, &spec, hosts, |uuid| is_fallback && self.covered.contains(uuid));
                    count = wanted.len();
                    // A name that somebody else's SLA has taken is left to it.
                    wanted.retain(|id, member| match unwanted.remove(id) {
                        Some(sla) => !member.is_like(sla),
                        None => slas.get(id).is_none_or(|other| owner(other).is_some()),
                    });
                    unwanted.retain(|id, sla| {
                        let target = Target::deserialize(&sla.data["spec"]["target"]).unwrap_or_default();
                        let since = missing.remove(*id).unwrap_or_else(Instant::now);
                        let may_return = hosts.find(&target).next().is_none() && since.elapsed() < GRACE;
                        self.missing.extend(may_return.then(|| ((*id).clone(), since)));
                        !may_return
                    });
                    let applied =
                        in_parallel(wanted.iter().map(|(id, member)| apply(sla_kind, set, id, member)), pulse).await;
                    let result =
                        applied.and(in_parallel(unwanted.values().map(|sla| delete(sla_kind, sla)), pulse).await);
                    describe(&mut conditions, &set.namespace().unwrap_or_default(), hosts, count, &result);
                    outcome = result.and(outcome);
                }
            }
            let status = SetStatus {
                observed_generation: set.metadata.generation,
                domains: Some(count as i64),
                conditions: conditions.list,
            };
            if status != stored {
                outcome = set_kind.write_status(set, &status).await.map(drop).and(outcome);
            }
        }
        // Kubernetes's garbage collector deletes the SLAs of a Set that is gone.
        outcome
    }
}

/// It says nothing of the domains that the namespace is not granted.
fn describe(conditions: &mut Conditions, namespace: &str, hosts: &Hosts, count: usize, written: &Result<()>) {
    if !hosts.has_any_grant(namespace) {
        let message =
            format!("no DomainGrant gives the namespace {namespace} any domain; an administrator can create one");
        return conditions.refuse(Refusal::NOT_GRANTED, &message, false);
    }
    conditions.set(ACCEPTED, Some(true), "Accepted", "");
    match written {
        Err(error) => conditions.set(READY, Some(false), "WriteFailed", format!("{error:#}")),
        Ok(()) if count > 0 => conditions.set(READY, Some(true), "Expanded", "each selected domain has its SLA"),
        Ok(()) => {
            let message =
                "it selects no running domain; outside ballonet's own namespace, a DomainGrant must cover each";
            conditions.set(READY, Some(true), "NoDomains", message);
        }
    }
}

/// By `namespace/name`. `is_left_out` takes a domain's UUID.
fn expand(
    set: &DynamicObject,
    spec: &SetSpec,
    hosts: &Hosts,
    is_left_out: impl Fn(&str) -> bool,
) -> BTreeMap<String, Member> {
    let (namespace, name) = (set.namespace().unwrap_or_default(), set.name_any());
    let domains = hosts.all.values().flat_map(|host| host.domains.iter().map(move |domain| (domain, &host.labels)));
    let selected = domains.filter(|(domain, labels)| {
        spec.selector.matches(domain, labels)
            && hosts.is_granted(&namespace, domain, labels)
            && !is_left_out(&domain.uuid)
    });
    selected
        .map(|(domain, _)| {
            (
                format!("{namespace}/{}", generated_name(&name, domain)),
                Member { spec: spec.sla_for(domain), labels: domain.labels() },
            )
        })
        .collect()
}

async fn apply(slas: &Kinded, set: &DynamicObject, id: &str, Member { spec, labels }: &Member) -> Result<()> {
    let (namespace, name) = id.split_once('/').unwrap_or_default();
    let owner = json!({"apiVersion": API_VERSION, "kind": Kind::Set.to_string(), "name": set.name_any(), "uid": set.uid(), "controller": true});
    let metadata = json!({"name": name, "namespace": namespace, "labels": labels, "ownerReferences": [owner]});
    let sla = json!({"apiVersion": API_VERSION, "kind": Kind::Sla.to_string(), "metadata": metadata, "spec": spec});
    let api = slas.api(Some(namespace));
    let applied = in_time(api.patch(name, &PatchParams::apply("ballonet-manager").force(), &Patch::Apply(sla))).await;
    // Applying leaves the fields that somebody else has added, and is refused if they then make no sense.
    if applied.as_ref().map_or_else(|error| code(error) == Some(422), |applied| !has_spec(applied, spec)) {
        let replacement = serde_json::from_value(json!([{"op": "replace", "path": "/spec", "value": spec}]))?;
        let replaced = in_time(api.patch(name, &PatchParams::default(), &Patch::<()>::Json(replacement))).await;
        return replaced.map(drop).map_err(|error| applied.err().unwrap_or(error));
    }
    applied.map(drop)
}

impl Member {
    fn is_like(&self, sla: &DynamicObject) -> bool {
        has_spec(sla, &self.spec) && self.labels.iter().all(|(key, value)| sla.labels().get(key) == Some(value))
    }
}

fn has_spec(sla: &DynamicObject, spec: &SlaSpec) -> bool {
    SlaSpec::deserialize(&sla.data["spec"]).is_ok_and(|own| own == *spec)
}

async fn delete(slas: &Kinded, sla: &DynamicObject) -> Result<()> {
    let this_one = DeleteParams::default().preconditions(Preconditions { uid: sla.uid(), resource_version: None });
    match in_time(slas.api(sla.metadata.namespace.as_deref()).delete(&sla.name_any(), &this_one)).await {
        Err(error) if !matches!(code(&error), Some(404 | 409)) => Err(error),
        _ => Ok(()),
    }
}
