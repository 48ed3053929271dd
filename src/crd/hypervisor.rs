//! `Hypervisor`.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::conditions::same_conditions;
use super::names::{is_instance, label_value, openstack_name};
use super::problem::{Check, Problems};
use super::status::differ;
use crate::terms::Mode;

/// The UUID of Xen's Domain-0, which is counted and never resized.
pub const HOST_DOMAIN: &str = "00000000-0000-0000-0000-000000000000";
/// What Nova writes for a project's name or ID that it does not know.
pub const UNKNOWN_PROJECT: &str = "N/A";

/// How far ballonet may go on this host.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "ballonet.dev",
    version = "v1alpha1",
    kind = "Hypervisor",
    category = "ballonet",
    status = "HypervisorStatus",
    doc = "One host. Its agent creates it and keeps its status; its spec and labels are for people to set.",
    printcolumn(name = "Max-mode", type_ = "string", json_path = ".status.maxMode"),
    printcolumn(name = "Managed-VMs", type_ = "integer", json_path = ".status.managed"),
    printcolumn(name = "Resized-VMs", type_ = "integer", json_path = ".status.resized"),
    printcolumn(name = "Busy-CPUs", type_ = "number", json_path = ".status.use.busyCpus"),
    printcolumn(name = "Used-memory", type_ = "string", json_path = ".status.use.residentMemory"),
    printcolumn(name = "Spare-memory", type_ = "string", json_path = ".status.use.spareMemory"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Halted", type_ = "string", json_path = ".status.conditions[?(@.type==\"Halted\")].status"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Assigned-vCPUs", type_ = "number", json_path = ".status.allocated.vcpus", priority = 1),
    printcolumn(name = "vCPU-capacity", type_ = "number", json_path = ".status.capacity.vcpus", priority = 1),
    printcolumn(name = "Assigned-memory", type_ = "string", json_path = ".status.allocated.memory", priority = 1),
    printcolumn(name = "Memory-capacity", type_ = "string", json_path = ".status.capacity.memory", priority = 1),
    printcolumn(name = "Saving/hour", type_ = "number", json_path = ".status.savingPerHour", priority = 1),
    printcolumn(name = "Currency", type_ = "string", json_path = ".status.currency", priority = 1),
    printcolumn(name = "Driver", type_ = "string", json_path = ".status.driver", priority = 1)
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HypervisorSpec {
    /// The highest mode on this host. Recommend gives all guests their sizes back. The default is the agent's --default-max-mode, and its --max-mode stays the ceiling.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_mode: Option<Mode>,
    /// While the node is cordoned: Restore, the default, gives all guests their sizes back, and Continue goes on resizing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when_cordoned: Option<WhenCordoned>,
    /// Set it to any new text, such as the date, to let a halted agent shrink guests again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum WhenCordoned {
    Restore,
    Continue,
}

impl Check for HypervisorSpec {
    fn check(&self, _: &str, _: &mut Problems) {}
}

/// What the host's agent last reported.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HypervisorStatus {
    /// libvirt's driver, such as QEMU or Xen.
    pub driver: Option<String>,
    /// What the driver lets ballonet do: vcpus, memory, memoryStats and diskLimits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub capabilities: Vec<String>,
    /// The agent's version.
    pub version: Option<String>,
    /// The active domains, managed or not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub domains: Vec<DomainId>,
    /// How many of them an SLA governs.
    pub managed: Option<i64>,
    /// How many of them ballonet has resized, and not yet given their original sizes back.
    pub resized: Option<i64>,
    /// The highest mode in force, by the spec, a cordon and the agent's options.
    pub max_mode: Option<Mode>,
    /// What may be handed out, after the reserve and with overcommit.
    pub capacity: Option<super::status::Sizes>,
    /// What all domains have now.
    pub allocated: Option<super::status::Sizes>,
    /// How much smaller the managed domains' sizes are than at first. That lowers the bill; `use` has what the host gains.
    pub freed: Option<super::status::Sizes>,
    /// What the domains really take of the host, and what is left. It is absent where the host does not show that.
    pub r#use: Option<HostUse>,
    /// What resizing saves now, summed over the SLAs. It is absent if their currencies differ.
    pub saving_per_hour: Option<f64>,
    /// The currency of that saving.
    pub currency: Option<String>,
    /// Ready says that the agent reaches libvirt, Limited what is in its way, and Halted that it has stopped shrinking.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HostUse {
    /// The CPUs that all domains keep busy.
    pub busy_cpus: f64,
    /// The memory that all domains hold.
    pub resident_memory: Option<String>,
    /// The resident memory that further domains could have: what is left at the recent peak, with room for a burst.
    pub spare_memory: Option<String>,
    /// The domains' sizes over the most memory that they have needed, as for Nova's ram_allocation_ratio. It shows after 26 hours.
    pub safe_memory_ratio: Option<f64>,
}

impl HypervisorStatus {
    /// Whether something has changed that people wait for.
    pub fn has_turned(&self, before: &Self) -> bool {
        let gist = |status: &Self| (status.max_mode, status.resized == Some(0));
        gist(self) != gist(before) || !same_conditions(&self.conditions, &before.conditions)
    }

    /// Whether more than noise differs, so that an idle host writes nothing.
    pub fn has_news_for(&self, stored: &Self) -> bool {
        let has_moved = match (&self.r#use, &stored.r#use) {
            (Some(new), Some(old)) => {
                (new.busy_cpus - old.busy_cpus).abs() > (0.2 * old.busy_cpus).max(1.0)
                    || differ(&new.resident_memory, &old.resident_memory)
                    || differ(&new.spare_memory, &old.spare_memory)
                    || new.safe_memory_ratio != old.safe_memory_ratio
            }
            (new, old) => new != old,
        };
        has_moved || *stored != Self { r#use: stored.r#use.clone(), ..self.clone() }
    }
}

/// What selectors and targets know of a domain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DomainId {
    /// The domain's name.
    pub name: String,
    /// The domain's UUID.
    pub uuid: String,
    /// The name and the ID of its OpenStack project.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub project: Vec<String>,
    /// Its name in OpenStack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    /// Its OpenStack flavor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flavor: Option<String>,
}

impl DomainId {
    pub fn project_id(&self) -> Option<&String> {
        self.project.last().filter(|id| *id != UNKNOWN_PROJECT)
    }

    pub fn project_name(&self) -> Option<&String> {
        self.project.iter().find(|name| *name != UNKNOWN_PROJECT)
    }

    /// Its project and its name in OpenStack, as `project/name`.
    pub fn openstack_name(&self) -> Option<String> {
        openstack_name(self.project_name(), self.instance.as_ref())
    }

    /// Whether that is its name or its UUID.
    pub fn is_domain(&self, name: &str) -> bool {
        self.name == name || self.uuid.eq_ignore_ascii_case(name)
    }

    /// Whether OpenStack calls it so, with or without its project.
    pub fn is_instance(&self, name: &str) -> bool {
        is_instance(self.project_name(), self.instance.as_ref(), name)
    }

    /// For an SLA that is generated for it.
    pub fn labels(&self) -> BTreeMap<String, String> {
        let names = [
            ("domain", Some(&self.name)),
            ("instance", self.instance.as_ref()),
            ("project", self.project_name()),
            ("project-id", self.project_id()),
        ];
        names.into_iter().filter_map(|(key, name)| Some((format!("ballonet.dev/{key}"), label_value(name?)))).collect()
    }
}
