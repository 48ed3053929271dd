//! Times of the day and the week, for tariffs and shrink windows.

use jiff::Timestamp;
use jiff::civil::{Time, Weekday};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

/// A period that comes back every day or every week, by a local clock.
pub struct Period<'a> {
    pub days: &'a [Day],
    pub hours: Option<&'a str>,
}

impl Period<'_> {
    pub fn ends(&self) -> Result<(Time, Time), String> {
        let Some(hours) = self.hours else { return Ok((Time::midnight(), Time::midnight())) };
        let time =
            |text: &str| if text == "24:00" { Some(Time::midnight()) } else { Time::strptime("%H:%M", text).ok() };
        let ends = hours.split_once('-').and_then(|(from, to)| time(from.trim()).zip(time(to.trim())));
        ends.ok_or_else(|| format!("{hours} is not a range of hours, such as \"08:00-18:00\""))
    }

    pub fn contains(&self, moment: Timestamp, zone: &TimeZone) -> bool {
        let local = zone.to_datetime(moment);
        let begins_on =
            |day: Weekday| self.days.is_empty() || self.days.iter().any(|&d| d as i8 == day.to_monday_zero_offset());
        match self.ends() {
            Ok((from, to)) if local.time() >= from => (local.time() < to || to <= from) && begins_on(local.weekday()),
            Ok((from, to)) => to <= from && local.time() < to && begins_on(local.weekday().previous()),
            Err(_) => false,
        }
    }
}

pub fn time_zone(name: Option<&str>) -> Result<TimeZone, String> {
    name.map_or(Ok(TimeZone::UTC), |name| {
        TimeZone::get(name).map_err(|_| format!("{name} is not an IANA time zone, such as Europe/Berlin"))
    })
}
