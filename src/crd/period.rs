//! Times of the day, the week and the year, for tariffs, shrink windows and floors.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::problem::Problems;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Month {
    Jan = 1,
    Feb,
    Mar,
    Apr,
    May,
    Jun,
    Jul,
    Aug,
    Sep,
    Oct,
    Nov,
    Dec,
}

/// A period that comes back by a local calendar. An empty list allows any day.
#[derive(Default)]
pub struct Period<'a> {
    pub days: &'a [Day],
    /// -1 is the last.
    pub days_of_month: &'a [i32],
    pub months: &'a [Month],
    pub hours: Option<&'a str>,
    pub time_zone: Option<&'a str>,
}

impl Period<'_> {
    pub fn ends(&self) -> Result<(Time, Time), String> {
        let Some(hours) = self.hours else { return Ok((Time::midnight(), Time::midnight())) };
        let time =
            |text: &str| if text == "24:00" { Some(Time::midnight()) } else { Time::strptime("%H:%M", text).ok() };
        let ends = hours.split_once('-').and_then(|(from, to)| time(from.trim()).zip(time(to.trim())));
        ends.ok_or_else(|| format!("{hours} is not a range of hours, such as \"08:00-18:00\""))
    }

    fn begins_on(&self, date: Date) -> bool {
        let (weekday, day) = (date.weekday().to_monday_zero_offset(), i32::from(date.day()));
        let from_the_end = day - i32::from(date.days_in_month()) - 1;
        (self.days.is_empty() || self.days.iter().any(|&listed| listed as i8 == weekday))
            && (self.days_of_month.is_empty() || [day, from_the_end].iter().any(|day| self.days_of_month.contains(day)))
            && (self.months.is_empty() || self.months.iter().any(|&listed| listed as i8 == date.month()))
    }

    pub fn contains(&self, moment: Timestamp) -> bool {
        let Ok(zone) = time_zone(self.time_zone) else { return false };
        let local = zone.to_datetime(moment);
        let (date, time) = (local.date(), local.time());
        match self.ends() {
            Ok((from, to)) if time >= from => (time < to || to <= from) && self.begins_on(date),
            Ok((from, to)) => to <= from && time < to && date.yesterday().is_ok_and(|date| self.begins_on(date)),
            Err(_) => false,
        }
    }

    pub(super) fn check(&self, path: &str, problems: &mut Problems) {
        problems.take(format_args!("{path}.hours"), self.ends());
        problems.take(format_args!("{path}.timeZone"), time_zone(self.time_zone));
        let are_days = self.days_of_month.iter().all(|day| (1..=31).contains(&day.unsigned_abs()));
        problems.require(are_days, format_args!("{path}.daysOfMonth"), "write 1 to 31, or -1 for the last day");
    }
}

pub fn time_zone(name: Option<&str>) -> Result<TimeZone, String> {
    name.map_or(Ok(TimeZone::UTC), |name| {
        TimeZone::get(name).map_err(|_| format!("{name} is not an IANA time zone, such as Europe/Berlin"))
    })
}
