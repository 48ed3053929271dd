//! When, and how fast, a resource may change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::period::{Day, Month, Period};
use super::problem::Problems;
use super::quantity::{Quantity, Size, Span};
use crate::units::{Resource, Seconds};

pub const MOST_FLOORS: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ShrinkWindow {
    /// The days on which the window opens. The default is every day.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub days: Vec<Day>,
    /// By the local clock, such as "22:00-06:00". The default is the whole day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hours: Option<String>,
    /// An IANA time zone, such as Europe/Berlin. The default is UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
}

/// A higher minimum at certain times. Every field that is given must match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Floor {
    /// The minimum at those times, written as min is.
    pub amount: Quantity,
    /// The days of the week on which it begins. The default is all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub days: Vec<Day>,
    /// The days of the month on which it begins. -1 is the last, and -2 the one before. The default is all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub days_of_month: Vec<i32>,
    /// The months in which it begins, such as Dec. The default is all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub months: Vec<Month>,
    /// By the local clock, such as "22:00-06:00". The default is the whole day.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hours: Option<String>,
    /// An IANA time zone, such as Europe/Berlin. The default is UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
}

/// An amount of a resource, over a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    /// In the resource's unit. For vCPUs and memory it may be a percentage of the original size.
    pub amount: Quantity,
    /// From 1s to 24h.
    pub period: Span,
}

impl ShrinkWindow {
    pub fn period(&self) -> Period<'_> {
        let Self { days, hours, time_zone } = self;
        Period { days, hours: hours.as_deref(), time_zone: time_zone.as_deref(), ..Period::default() }
    }
}

impl Floor {
    pub fn period(&self) -> Period<'_> {
        let Self { days, days_of_month, months, hours, time_zone, .. } = self;
        Period { days, days_of_month, months, hours: hours.as_deref(), time_zone: time_zone.as_deref() }
    }
}

impl Allowance {
    pub fn read(&self, resource: &Resource, path: &str, problems: &mut Problems) -> Option<(Size, Seconds)> {
        let amount = problems.take(format_args!("{path}.amount"), self.amount.size(resource));
        amount.zip(problems.take(format_args!("{path}.period"), self.period.within(Seconds(1.0), Seconds::hours(24.0))))
    }
}
