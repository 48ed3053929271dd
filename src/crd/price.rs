//! `ResourcePrice`.

use jiff::Timestamp;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::period::{Day, Period, time_zone};
use super::problem::{Check, Problems};

const MOST_TARIFFS: usize = 168;

/// What resources cost.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "ballonet.dev",
    version = "v1alpha1",
    kind = "ResourcePrice",
    category = "ballonet",
    doc = "A price list that SLAs can name.",
    printcolumn(name = "Per-vCPU", type_ = "number", json_path = ".spec.perHour.vcpu"),
    printcolumn(name = "Per-GiB", type_ = "number", json_path = ".spec.perHour.memoryGiB"),
    printcolumn(name = "Per-MiB/s", type_ = "number", json_path = ".spec.perHour.diskMiBps"),
    printcolumn(name = "Currency", type_ = "string", json_path = ".spec.currency"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PriceSpec {
    /// The price of one unit for one hour. A price that is left out is the built-in one.
    pub per_hour: Rates,
    /// Shown beside costs. Nothing is converted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
    /// The IANA time zone of the schedule, such as Europe/Berlin. The default is UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    /// Times at which all prices are multiplied. The first entry that matches counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MOST_TARIFFS))]
    pub schedule: Vec<Tariff>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rates {
    /// One vCPU. Built in: 0.0316.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub vcpu: Option<f64>,
    /// One GiB of memory. Built in: 0.0042.
    #[serde(rename = "memoryGiB", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub memory_gib: Option<f64>,
    /// One MiB a second of a disk's limit. Built in: 0.0004.
    #[serde(rename = "diskMiBps", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub disk_mibps: Option<f64>,
    /// A thousand operations a second of a disk's limit. Built in: 0.007.
    #[serde(rename = "diskKiloIops", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub disk_kilo_iops: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tariff {
    /// The days on which the period begins. The default is every day.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub days: Vec<Day>,
    /// By the local clock, such as "08:00-18:00" or "22:00-06:00". The default is the whole day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hours: Option<String>,
    /// 1 is the list price.
    #[schemars(range(min = 0))]
    pub multiplier: f64,
}

impl Tariff {
    fn period(&self) -> Period<'_> {
        Period { days: &self.days, hours: self.hours.as_deref(), ..Period::default() }
    }
}

impl PriceSpec {
    pub fn multiplier(&self, moment: Timestamp) -> f64 {
        let time_zone = self.time_zone.as_deref();
        let applies = |tariff: &&Tariff| Period { time_zone, ..tariff.period() }.contains(moment);
        self.schedule.iter().find(applies).map_or(1.0, |tariff| tariff.multiplier)
    }
}

impl Check for PriceSpec {
    fn check(&self, path: &str, problems: &mut Problems) {
        let is_money = |amount: f64| (0.0..1e12).contains(&amount);
        let Rates { vcpu, memory_gib, disk_mibps, disk_kilo_iops } = self.per_hour;
        for (field, rate) in
            [("vcpu", vcpu), ("memoryGiB", memory_gib), ("diskMiBps", disk_mibps), ("diskKiloIops", disk_kilo_iops)]
        {
            problems.require(
                rate.is_none_or(is_money),
                format_args!("{path}.perHour.{field}"),
                "write an amount of money, 0 or more",
            );
        }
        problems.take(format_args!("{path}.timeZone"), time_zone(self.time_zone.as_deref()));
        problems.require(self.schedule.len() <= MOST_TARIFFS, format_args!("{path}.schedule"), "give at most 168");
        for (i, tariff) in self.schedule.iter().enumerate() {
            tariff.period().check(&format!("{path}.schedule[{i}]"), problems);
            problems.require(
                is_money(tariff.multiplier),
                format_args!("{path}.schedule[{i}].multiplier"),
                "write a factor, 0 or more",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_follows_the_local_clock_across_its_change() {
        let price: PriceSpec = serde_saphyr::from_str(
            "{perHour: {}, timeZone: Europe/Berlin, schedule: [{days: [Sat], hours: '22:00-06:00', multiplier: 0.5}]}",
        )
        .unwrap();
        let at = |moment: &str| price.multiplier(moment.parse().unwrap());
        // The night of 27 March 2027 is an hour short.
        let moments =
            ["2027-03-27T20:59Z", "2027-03-27T21:00Z", "2027-03-28T03:59Z", "2027-03-28T04:00Z", "2027-03-28T22:00Z"];
        assert_eq!(moments.map(at), [1.0, 0.5, 0.5, 1.0, 1.0]);
        // That of 30 October is an hour long.
        assert_eq!(["2027-10-30T20:00Z", "2027-10-31T04:59Z", "2027-10-31T05:00Z"].map(at), [0.5, 0.5, 1.0]);
    }
}
