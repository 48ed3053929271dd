//! The Set that has ballonet recommend sizes for every domain that no other SLA covers.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use kube::ResourceExt;
use kube::api::{DeleteParams, DynamicObject, PostParams};
use serde::Deserialize;
use serde_json::json;

use super::hosts::Hosts;
use crate::controller::cluster::mirror::Objects;
use crate::controller::cluster::{Kinded, code, in_time};
use crate::crd::{API_VERSION, Target};
use crate::intent::Kind;

const NAME: &str = "all";
const MARK: &str = "ballonet.dev/recommend-all";

pub fn is_fallback(set: &DynamicObject) -> bool {
    set.labels().contains_key(MARK)
}

/// Creates or deletes it. In between it is the administrator's to edit.
pub async fn keep(kinded: &Kinded, sets: &Objects, namespace: &str, is_wanted: bool) -> Result<()> {
    let api = kinded.api(Some(namespace));
    let result = match sets.get(&format!("{namespace}/{NAME}")) {
        None if is_wanted => {
            let template = json!({"mode": "Recommend", "resources": {"vcpus": {}, "memory": {}}});
            let set = serde_json::from_value(json!({
                "apiVersion": API_VERSION,
                "kind": Kind::Set.to_string(),
                "metadata": {"name": NAME, "labels": {MARK: "true"}},
                "spec": {"selector": {"names": ["*"]}, "template": template},
            }))?;
            in_time(api.create(&PostParams::default(), &set)).await.map(drop)
        }
        Some(set) if !is_wanted && is_fallback(set) => {
            in_time(api.delete(NAME, &DeleteParams::default())).await.map(drop)
        }
        _ => Ok(()),
    };
    // The mirror may be behind.
    result.or_else(|error| if matches!(code(&error), Some(404 | 409)) { Ok(()) } else { Err(error) })
}

/// When each domain, by its UUID, last had an SLA beside the fallback's.
#[derive(Default)]
pub struct Covered(HashMap<String, Instant>);

impl Covered {
    /// A domain stays covered for `grace`: its agent must see the other SLA go first, for `deletionPolicy`.
    pub fn update<'a>(&mut self, slas: impl Iterator<Item = &'a DynamicObject>, hosts: &Hosts, grace: Duration) {
        let domain = |sla: &DynamicObject| {
            let (bound, target) =
                (&sla.data["status"]["hypervisor"], Target::deserialize(&sla.data["spec"]["target"]).ok()?);
            hosts.find(&target).find(|(host, ..)| bound == *host).map(|(.., domain)| domain.uuid.clone())
        };
        self.0.extend(slas.filter_map(domain).map(|uuid| (uuid, Instant::now())));
        self.0.retain(|_, at| at.elapsed() < grace);
    }

    pub fn contains(&self, uuid: &str) -> bool {
        self.0.contains_key(uuid)
    }
}
