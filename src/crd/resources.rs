//! What an SLA lets ballonet resize.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::controls::{Allowance, Floor, MOST_FLOORS, ShrinkWindow};
use super::names::{check_labels, is_plain_name};
use super::problem::{Check, Problems};
use super::quantity::{Quantity, Size};
use crate::terms::Shrink;
use crate::units::{Resource, Throttle};

const LONGEST_DEVICE: usize = 32;
pub const MOST_DISKS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.vcpus) || has(self.memory) || has(self.disks)",
    "message": "name at least one of vcpus, memory and disks, such as `vcpus: {}`"
}]))]
pub struct Resources {
    /// CPU, in vCPUs. Auto sizes it by a quota, in fractions, where the hypervisor has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vcpus: Option<VcpuSpec>,
    /// The memory that the balloon leaves the guest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<MemorySpec>,
    /// Each disk's limits: on reads and writes together, or on each of the two.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MOST_DISKS), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["device"]))]
    pub disks: Vec<DiskSpec>,
}

/// Declares the fields that every resource has, around those of its own.
macro_rules! resizable {
    ($name:ident, $min:literal, $max:literal, $shrink:literal, { $($own:tt)* }) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        #[schemars(extend("x-kubernetes-validations" = [{
            "rule": "!has(self.min) || !has(self.max) || !isQuantity(string(self.min)) || !isQuantity(string(self.max)) || quantity(string(self.min)).compareTo(quantity(string(self.max))) <= 0",
            "message": "min is above max; lower min or raise max"
        }]))]
        pub struct $name {
            #[doc = $min]
            #[serde(skip_serializing_if = "Option::is_none")]
            pub min: Option<Quantity>,
            #[doc = $max]
            #[serde(skip_serializing_if = "Option::is_none")]
            pub max: Option<Quantity>,
            #[doc = $shrink]
            #[serde(skip_serializing_if = "Option::is_none")]
            pub shrink: Option<Shrink>,
            /// It shrinks only within this window.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub shrink_window: Option<ShrinkWindow>,
            /// Higher minimums by the calendar, such as for the end of the month. Of those that hold, the highest counts.
            #[serde(default, skip_serializing_if = "Vec::is_empty")]
            #[schemars(length(max = MOST_FLOORS))]
            pub floors: Vec<Floor>,
            /// It has at least this amount for this period after the guest boots.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub after_boot: Option<Allowance>,
            /// It changes by at most this amount in this period, up and down together. Memory that the guest needs is never held back.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub max_change: Option<Allowance>,
            $($own)*
        }

        impl $name {
            fn resizable(&self, resource: Resource, path: String) -> Resizable<'_> {
                let Self { min, max, shrink, shrink_window, floors, after_boot, max_change, .. } = self;
                Resizable { resource, path, min, max, shrink: *shrink, shrink_window, floors, after_boot, max_change }
            }
        }
    };
}

resizable!(
    VcpuSpec,
    "The fewest: a number such as 2 or 500m, or a percentage of the original count. The default is 50%.",
    "The most: a number, or a percentage of the original count. The default is 100%.",
    "Always (the default), WhenHostShort, or Never.",
    {
        /// Takes whole vCPUs offline, and leaves the quota and the weight alone. So do maxChange and shrink: WhenHostShort.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub whole: Option<bool>,
        /// Allows hot-remove, for a guest without qemu-guest-agent. It is never used under emulation.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub unplug: Option<bool>,
    }
);

impl VcpuSpec {
    /// The host's budget and the cap on changes both count vCPUs.
    pub fn needs_whole(&self) -> bool {
        self.whole == Some(true) || self.max_change.is_some() || self.shrink == Some(Shrink::WhenHostShort)
    }
}

resizable!(
    MemorySpec,
    "The least: bytes such as 1Gi, or a percentage of the original size. The default is 50%.",
    "The most: bytes such as 16Gi, or a percentage of the original size. The default is 100%.",
    "Left out, memory shrinks only where the guest deflates its balloon by itself, or when the host runs out. Always shrinks any guest by price, and a fast allocation can then meet the guest's OOM killer. Also WhenHostShort, or Never.",
    {
        /// Memory to keep free above the guest's use: bytes, or a percentage of that use. The default is 256Mi plus 5%, and more once the guest has shown larger jumps.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub headroom: Option<Quantity>,
        /// The guest's node_exporter. Xen needs it, as does a guest without balloon statistics; it also guards the commit limit.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub figures: Option<FiguresSpec>,
    }
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FiguresSpec {
    /// The name of a MetricSource.
    pub source: String,
    /// Labels that pick this guest's series.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Whether the guest has vm.overcommit_memory=2. The default is what the exporter's sysctl collector says, or else yes until the guest commits more than its limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strict_overcommit: Option<bool>,
}

resizable!(
    LimitSpec,
    "The lowest limit. Required.",
    "The highest limit. Required.",
    "Always (the default), WhenHostShort, or Never.",
    {}
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DiskSpec {
    /// The disk's target, as `virsh domblklist` shows it: vda, for one.
    #[schemars(length(min = 1, max = LONGEST_DEVICE))]
    pub device: String,
    /// The limit on bytes a second, such as 50Mi.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_per_second: Option<LimitSpec>,
    /// The limit on operations a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iops: Option<LimitSpec>,
    /// The limit on bytes read a second, in place of bytesPerSecond.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_bytes_per_second: Option<LimitSpec>,
    /// The limit on bytes written a second, in place of bytesPerSecond.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_bytes_per_second: Option<LimitSpec>,
    /// The limit on reads a second, in place of iops.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_iops: Option<LimitSpec>,
    /// The limit on writes a second, in place of iops.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub write_iops: Option<LimitSpec>,
    /// For all of its limits, unless one has its own: Always (the default), WhenHostShort, or Never.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shrink: Option<Shrink>,
}

impl DiskSpec {
    fn limit(&self, throttle: Throttle) -> Option<&LimitSpec> {
        match throttle {
            Throttle::Bytes => &self.bytes_per_second,
            Throttle::Iops => &self.iops,
            Throttle::ReadBytes => &self.read_bytes_per_second,
            Throttle::WriteBytes => &self.write_bytes_per_second,
            Throttle::ReadIops => &self.read_iops,
            Throttle::WriteIops => &self.write_iops,
        }
        .as_ref()
    }
}

pub(super) const NO_LIMIT: &str = "give bytesPerSecond, iops, or a read or write limit such as readIops";
pub(super) const TOTAL_AND_PART: &str =
    "a disk has either a total limit or read and write limits of one unit; drop one";

/// Any one resource of an SLA.
pub struct Resizable<'a> {
    pub resource: Resource,
    /// Under `spec.resources`.
    path: String,
    min: &'a Option<Quantity>,
    max: &'a Option<Quantity>,
    pub shrink: Option<Shrink>,
    pub shrink_window: &'a Option<ShrinkWindow>,
    pub floors: &'a [Floor],
    pub after_boot: &'a Option<Allowance>,
    pub max_change: &'a Option<Allowance>,
}

impl Resizable<'_> {
    pub fn min(&self) -> Result<Size, String> {
        self.size(self.min, 0.5)
    }

    pub fn max(&self) -> Result<Size, String> {
        self.size(self.max, 1.0)
    }

    fn size(&self, written: &Option<Quantity>, default: f64) -> Result<Size, String> {
        match (written, &self.resource) {
            (Some(quantity), resource) => quantity.size(resource),
            (None, Resource::Disk(..)) => Err("it is missing; a disk limit needs both min and max".into()),
            (None, _) => Ok(Size::Share(default)),
        }
    }

    fn check(&self, path: &str, problems: &mut Problems) {
        let path = format_args!("{path}.{}", self.path);
        self.shrink_window.iter().for_each(|window| window.period().check(&format!("{path}.shrinkWindow"), problems));
        for (field, allowance) in [("afterBoot", self.after_boot), ("maxChange", self.max_change)] {
            allowance
                .iter()
                .for_each(|allowance| _ = allowance.read(&self.resource, &format!("{path}.{field}"), problems));
        }
        let min = problems.take(format_args!("{path}.min"), self.min());
        let max = problems.take(format_args!("{path}.max"), self.max());
        let is_in_order = !is_above(min, max) || self.min.is_none();
        problems.require(is_in_order, format_args!("{path}.min"), "min is above max; lower min or raise max");
        problems.require(self.floors.len() <= MOST_FLOORS, format_args!("{path}.floors"), "give at most 8");
        for (i, floor) in self.floors.iter().enumerate().take(MOST_FLOORS) {
            let path = format!("{path}.floors[{i}]");
            floor.period().check(&path, problems);
            let amount = problems.take(format_args!("{path}.amount"), floor.amount.size(&self.resource));
            problems.require(
                !is_above(amount, max),
                format_args!("{path}.amount"),
                "it is above max; lower it or raise max",
            );
        }
    }
}

/// As far as that can be told without the domain.
fn is_above(one: Option<Size>, other: Option<Size>) -> bool {
    match one.zip(other) {
        Some((Size::Amount(one), Size::Amount(other)) | (Size::Share(one), Size::Share(other))) => one > other,
        _ => false,
    }
}

impl Resources {
    pub fn figures(&self) -> Option<&FiguresSpec> {
        self.memory.as_ref()?.figures.as_ref()
    }

    pub fn each(&self) -> Vec<Resizable<'_>> {
        let mut all = Vec::new();
        all.extend(self.vcpus.iter().map(|spec| spec.resizable(Resource::Vcpus, "vcpus".into())));
        all.extend(self.memory.iter().map(|spec| spec.resizable(Resource::Memory, "memory".into())));
        for (i, disk) in self.disks.iter().enumerate() {
            for throttle in Throttle::ALL {
                let Some(spec) = disk.limit(throttle) else { continue };
                let path = format!("disks[{i}].{}", throttle.field());
                let limit = spec.resizable(Resource::Disk(disk.device.as_str().into(), throttle), path);
                all.push(Resizable { shrink: limit.shrink.or(disk.shrink), ..limit });
            }
        }
        all
    }
}

impl Check for Resources {
    fn check(&self, path: &str, problems: &mut Problems) {
        if self.disks.len() > MOST_DISKS {
            return problems.add(format_args!("{path}.disks"), format!("give at most {MOST_DISKS}"));
        }
        let each = self.each();
        let is_given = !each.is_empty() || !self.disks.is_empty();
        problems.require(is_given, path, "name at least one of vcpus, memory and disks, such as `vcpus: {}`");
        each.iter().for_each(|resizable| resizable.check(path, problems));
        if let Some(headroom) = self.memory.as_ref().and_then(|memory| memory.headroom.as_ref()) {
            problems.take(format_args!("{path}.memory.headroom"), headroom.size(&Resource::Memory));
        }
        self.figures()
            .iter()
            .for_each(|figures| check_labels(&figures.labels, &format!("{path}.memory.figures.labels"), problems));
        for (i, disk) in self.disks.iter().enumerate() {
            let has = |throttle: &Throttle| disk.limit(*throttle).is_some();
            problems.require(Throttle::ALL.iter().any(has), format_args!("{path}.disks[{i}]"), NO_LIMIT);
            let has_both = Throttle::ALL.iter().any(|throttle| has(throttle) && throttle.excludes().iter().any(has));
            problems.require(!has_both, format_args!("{path}.disks[{i}]"), TOTAL_AND_PART);
            let device = format_args!("{path}.disks[{i}].device");
            problems.require(
                is_plain_name(&disk.device) && disk.device.len() <= LONGEST_DEVICE,
                device,
                "write the target that `virsh domblklist` shows, such as vda",
            );
            let is_first = self.disks[..i].iter().all(|other| other.device != disk.device);
            problems.require(is_first, device, "this disk is listed twice; give its limits in one entry");
        }
    }
}
