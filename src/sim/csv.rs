//! The user's own load, from a CSV.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::spec::{MOMENT, Moment};
use crate::units::{MIB, Seconds};

const LONGEST: Seconds = Seconds::hours(31.0 * 24.0);

/// Reads rows of a time, a rate and perhaps process memory in MiB. Between two rows the load moves evenly.
pub fn read_csv(path: &Path) -> Result<Arc<[Moment]>> {
    let text = crate::text::read(path).map_err(anyhow::Error::msg).with_context(|| path.display().to_string())?;
    parse_csv(&text).with_context(|| path.display().to_string())
}

fn parse_csv(text: &str) -> Result<Arc<[Moment]>> {
    let mut reader =
        csv::ReaderBuilder::new().trim(csv::Trim::All).flexible(true).comment(Some(b'#')).from_reader(text.as_bytes());
    let headers = reader.headers()?.clone();
    let column =
        |names: &[&str]| headers.iter().position(|header| names.iter().any(|name| header.eq_ignore_ascii_case(name)));
    let (Some(time), Some(rate)) = (column(&["time", "seconds"]), column(&["rate", "requests_per_second"])) else {
        bail!(
            "the first line must name the columns `time` and `rate`, and perhaps `memory_mib`, with commas between; it is `{}`",
            headers.iter().collect::<Vec<_>>().join(",")
        );
    };
    let memory = column(&["memory_mib"]);

    let mut rows: Vec<[f64; 3]> = Vec::new();
    for record in reader.records() {
        let record = record?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        let line = record.position().map_or(0, csv::Position::line);
        ensure!(
            record.iter().skip(headers.len()).all(str::is_empty),
            "line {line}: it has more fields than the first line; write decimals with a point"
        );
        let cell = |column: usize| record.get(column).unwrap_or_default();
        let number = |column: usize| cell(column).parse::<f64>().ok().filter(|number| (0.0..1e13).contains(number));
        let amount = |column: usize| {
            number(column).with_context(|| {
                format!("line {line}: {} is `{}`; write a number, 0 or more", &headers[column], cell(column))
            })
        };
        let civil = || {
            cell(time)
                .parse::<jiff::civil::DateTime>()
                .ok()?
                .to_zoned(jiff::tz::TimeZone::UTC)
                .ok()
                .map(|zoned| zoned.timestamp())
        };
        let at = number(time)
            .or_else(|| cell(time).parse().ok().or_else(civil).map(|moment| moment.as_duration().as_secs_f64()));
        let at = at.with_context(|| {
            format!("line {line}: the time is `{}`; write seconds, or a time such as 2027-01-04T09:00:00Z", cell(time))
        })?;
        ensure!(
            rows.last().is_none_or(|last| last[0] < at),
            "line {line}: the time does not come after that of the line before"
        );
        rows.push([at, amount(rate)?, memory.map_or(Ok(0.0), amount)? * MIB]);
    }
    let length = rows.last().zip(rows.first()).map_or(0.0, |(last, first)| last[0] - first[0]);
    ensure!(
        (600.0..=LONGEST.0).contains(&length),
        "the load must cover from 10 minutes to 31 days, and covers {length} seconds"
    );
    ensure!(rows.iter().any(|row| row[1] > 0.0), "the rate is 0 throughout");
    let moment = |step: usize| {
        let at = rows[0][0] + MOMENT.0 * step as f64;
        let next = rows.partition_point(|row| row[0] <= at);
        let (from, to) = (rows[next - 1], rows[next]);
        let [rate, extra_memory] = [1, 2].map(|i| from[i] + (to[i] - from[i]) * (at - from[0]) / (to[0] - from[0]));
        Moment { extra_memory, ..Moment::at(rate) }
    };
    Ok((0..(length / MOMENT.0) as usize).map(moment).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_and_dates_give_the_same_load() {
        let rates = |text: &str| parse_csv(text).unwrap().iter().map(|moment| moment.rate).collect::<Vec<_>>();
        let plain = rates("time,rate\n0,10\n600,130\n");
        assert_eq!((plain.len(), plain[0], plain[60]), (120, 10.0, 70.0));
        assert_eq!(rates("Rate, Time\r\n10,2027-01-04 09:00\r\n,\r\n\"130\",2027-01-04T10:10:00+01:00\r\n"), plain);
    }

    #[test]
    fn a_bad_row_is_named() {
        let error = |text: &str| parse_csv(text).unwrap_err().to_string();
        assert!(error("time,rate\n0,1\n600,n/a\n").starts_with("line 3: rate is `n/a`"));
        assert!(error("time,rate\n0,1,5\n").starts_with("line 2: it has more fields"));
        assert!(error("time;rate\n0;1\n").contains("commas"));
    }
}
