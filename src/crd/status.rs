//! The status of SLAs and Sets.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::{is_instance, openstack_name};
use super::quantity::quantity;
use crate::terms::Mode;
use crate::units::{Amount, Resource, Throttle, UNLIMITED};

/// What ballonet sees and does. It is written when a condition changes, and otherwise at most once a minute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SlaStatus {
    /// The generation of the spec that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The host that runs the domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hypervisor: Option<String>,
    /// The domain's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// Its name in OpenStack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    /// The name of its OpenStack project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The mode in force, which a grant or the host may hold below the spec's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// The sizes before ballonet changed anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<Sizes>,
    /// The sizes as they were read back from the domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<Sizes>,
    /// The sizes that are asked for, or that would be under Apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recommended: Option<Sizes>,
    /// The recommended sizes on one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The most memory that the guest could give up, and keeps because its balloon does not deflate by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reclaimable_memory: Option<String>,
    /// What the domain really holds of the host's memory, whatever its size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resident_memory: Option<String>,
    /// The trims since the domain or the agent started. Each frees memory on the host, and leaves the size as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trims: Option<TrimStatus>,
    /// Each objective's latest reading.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objectives: Vec<ObjectiveStatus>,
    /// What the VM costs, and saves against its original size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<CostStatus>,
    /// The last change that was made, or in Recommend mode would have been.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_change: Option<LastChange>,
    /// The few changes before that, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_changes: Vec<LastChange>,
    /// For `ballonet explain`: why each resource has its size.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outlook: Vec<Outlook>,
    /// For the application's other tiers: the share of a request's time that it waits here, or 1 under saturation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strain: Option<f64>,
    /// Accepted, Ready, ObjectivesMet and Limited; LowMemory after the guest has run short behind its balloon; and Stalled while the spec needs an edit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

impl SlaStatus {
    /// As `project/instance`.
    pub fn openstack_name(&self) -> Option<String> {
        openstack_name(self.project.as_ref(), self.instance.as_ref())
    }

    /// Whether OpenStack calls its domain so, with or without the project.
    pub fn is_instance(&self, name: &str) -> bool {
        is_instance(self.project.as_ref(), self.instance.as_ref(), name)
    }

    /// This status, with what `known` says of a domain that is now out of reach.
    pub fn with_last_known(self, known: &Self) -> Self {
        let Self { domain, instance, project, original, current, .. } = known.clone();
        Self { domain, instance, project, original, current, ..self }
    }

    pub fn memory_has_moved(&self, other: &Self) -> bool {
        differ(&self.reclaimable_memory, &other.reclaimable_memory)
            || differ(&self.resident_memory, &other.resident_memory)
            || self.trims != other.trims
    }
}

/// Whether two amounts differ by more than a tenth.
pub(super) fn differ(one: &Option<String>, other: &Option<String>) -> bool {
    let [one, other] = [one, other].map(|text| text.as_deref().and_then(quantity).unwrap_or(0.0));
    (one - other).abs() > 0.1 * one.max(other)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrimStatus {
    /// How many there were.
    pub count: i64,
    /// Those that ended early, mostly since the guest began to allocate.
    pub called_off: i64,
    /// What they have given back to the host, summed.
    pub freed: String,
    /// For how long they have left a guest that does not deflate its balloon by itself under its size.
    pub exposed_seconds: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sizes {
    /// vCPUs that are online, or the cores that a quota leaves them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<f64>")]
    pub vcpus: Option<serde_json::Number>,
    /// Memory, to three or four digits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
    /// Disk limits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disks: Vec<DiskSizes>,
    /// Any other limit that the driver has, by its name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub others: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiskSizes {
    /// The disk's target.
    pub device: String,
    /// The byte limit, or "unlimited".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_per_second: Option<String>,
    /// The IOPS limit, or "unlimited".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iops: Option<String>,
    /// The limit on bytes read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_bytes_per_second: Option<String>,
    /// The limit on bytes written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_bytes_per_second: Option<String>,
    /// The limit on reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_iops: Option<String>,
    /// The limit on writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_iops: Option<String>,
}

impl DiskSizes {
    /// By their `Throttle`.
    fn limits(&self) -> [&Option<String>; 6] {
        let Self {
            bytes_per_second, iops, read_bytes_per_second, write_bytes_per_second, read_iops, write_iops, ..
        } = self;
        [bytes_per_second, iops, read_bytes_per_second, write_bytes_per_second, read_iops, write_iops]
    }

    fn limit_mut(&mut self, throttle: Throttle) -> &mut Option<String> {
        match throttle {
            Throttle::Bytes => &mut self.bytes_per_second,
            Throttle::Iops => &mut self.iops,
            Throttle::ReadBytes => &mut self.read_bytes_per_second,
            Throttle::WriteBytes => &mut self.write_bytes_per_second,
            Throttle::ReadIops => &mut self.read_iops,
            Throttle::WriteIops => &mut self.write_iops,
        }
    }
}

impl<'a> FromIterator<(&'a Resource, Amount)> for Sizes {
    fn from_iter<I: IntoIterator<Item = (&'a Resource, Amount)>>(amounts: I) -> Self {
        let mut sizes = Self::default();
        for (resource, amount) in amounts {
            let shown = Some(format!("{}{}", if amount < 0.0 { "-" } else { "" }, resource.show(amount.abs())));
            match resource {
                Resource::Vcpus => sizes.vcpus = shown.and_then(|shown| shown.parse().ok()),
                // Both show in the vCPUs.
                Resource::CpuQuota | Resource::CpuWeight => {}
                Resource::Memory => sizes.memory = shown,
                Resource::Other(name) => sizes.others.extend(shown.map(|shown| (name.to_string(), shown))),
                Resource::Disk(device, throttle) => {
                    let mut disk = sizes.disks.pop_if(|disk| disk.device == *device).unwrap_or_default();
                    disk.device = device.to_string();
                    *disk.limit_mut(*throttle) = shown;
                    sizes.disks.push(disk);
                }
            }
        }
        sizes
    }
}

impl Sizes {
    /// Whether any resource is smaller than in `other`.
    pub fn is_below(&self, other: &Self) -> bool {
        let amounts = |sizes: &Self| {
            let limits = sizes.disks.iter().flat_map(DiskSizes::limits);
            let texts = std::iter::once(&sizes.memory)
                .chain(limits)
                .map(|text| text.as_deref().map(|text| quantity(text).unwrap_or(UNLIMITED)));
            std::iter::once(sizes.vcpus.as_ref().and_then(serde_json::Number::as_f64)).chain(texts).collect::<Vec<_>>()
        };
        amounts(self).into_iter().zip(amounts(other)).any(|(own, theirs)| own.is_some() && own < theirs)
    }
}

impl std::fmt::Display for Sizes {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut parts: Vec<_> =
            self.vcpus.as_ref().map(|vcpus| format!("{vcpus} vCPU")).into_iter().chain(self.memory.clone()).collect();
        for disk in &self.disks {
            let units = ["/s", " IOPS", "/s read", "/s written", " read IOPS", " write IOPS"];
            for (limit, unit) in disk.limits().into_iter().zip(units) {
                let shown = limit.iter().map(|limit| format!("{} {limit}{unit}", disk.device));
                parts.extend(shown.map(|shown| shown.replace("unlimited/s", "unlimited")));
            }
        }
        parts.extend(self.others.iter().map(|(name, limit)| format!("{name} {limit}")));
        f.write_str(&parts.join(", "))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ObjectiveStatus {
    /// The objective's name; `tier/name` for one of another tier.
    pub name: String,
    /// Met, Missed, Unreadable, or Idle: nobody is asking, which counts as met.
    pub state: String,
    /// The figure, to three digits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reading: Option<f64>,
    /// What it is held against.
    pub threshold: f64,
    /// Why it is unreadable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CostStatus {
    /// From the ResourcePrice. The built-in prices are in USD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
    /// At the original size. A disk that had no limit costs nothing, at any size.
    pub original_per_hour: f64,
    /// At the current size.
    pub per_hour: f64,
    /// The original cost less that of the recommended size. In Recommend mode it is an estimate.
    pub saving_per_hour: f64,
    /// The penalty in force.
    pub penalty_per_hour: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LastChange {
    /// When it was decided.
    pub time: Time,
    /// The reason's name.
    pub reason: String,
    /// What changed, and why.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outlook {
    /// vcpus, memory, or a disk's limit such as vda/iops.
    pub resource: String,
    /// What the guest uses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<String>,
    /// The use over the recommended size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fill: Option<f64>,
    /// The penalty to expect at that size. For memory, the cost of cache misses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss_per_hour: Option<f64>,
    /// The least that the SLA and the guest's safety allow.
    pub floor: String,
    /// One step more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub up: Option<Step>,
    /// One step less.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub down: Option<Step>,
    /// What holds the size where it is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held_by: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// The size after the step.
    pub size: String,
    /// How the price would change.
    pub price_per_hour: f64,
    /// How the expected loss would change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss_per_hour: Option<f64>,
    /// Whether the SLA and the guest's safety allow that size.
    pub is_allowed: bool,
}

/// What the manager made of a Set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetStatus {
    /// The generation of the spec that this status is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// How many domains it has an SLA for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domains: Option<i64>,
    /// Accepted and Ready; and Stalled while the spec needs an edit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}
