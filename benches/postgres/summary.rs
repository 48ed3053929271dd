//! The days of all contenders, as a table and a plot.

use ballonet::plot::{Colour, Line, Panel, Plot};
use ballonet::units::MIB;

use crate::calibration::Calibration;
use crate::day::{Day, LENGTH, Moment};

pub struct Entry {
    pub name: &'static str,
    pub days: Vec<Day>,
    pub colour: Option<Colour>,
}

/// Each figure is the mean, then each run's. Money is a share of the peak size's price.
pub fn table(entries: &[Entry], calibration: &Calibration) -> String {
    let price = calibration.peak_size.price();
    let row = |Entry { name, days, .. }: &Entry| {
        let cell = |digits: usize, figure: &dyn Fn(&Day) -> f64| {
            let each: Vec<_> = days.iter().map(|day| format!("{:.digits$}", 100.0 * figure(day))).collect();
            let mean = 100.0 * days.iter().map(figure).sum::<f64>() / days.len() as f64;
            format!("{mean:.digits$}% ({})", each.join(", "))
        };
        let (cost, held) = (cell(0, &|day| day.cost() / price), cell(1, &|day| day.held(calibration)));
        format!("| {name} | {cost} | {held} | {} |\n", cell(0, &|day| day.total(calibration) / price))
    };
    let head = "| | Resource cost | Time within the objective | Cost plus penalties |\n|---|--:|--:|--:|\n";
    head.to_string() + &entries.iter().map(row).collect::<String>()
}

/// Of each entry that has a colour, the run with the median cost plus penalties.
pub fn plot(entries: &[Entry], calibration: &Calibration) -> String {
    let mut shown = Vec::new();
    for entry in entries {
        let mut days: Vec<_> = entry.days.iter().collect();
        days.sort_by(|a, b| a.total(calibration).total_cmp(&b.total(calibration)));
        shown.extend(entry.colour.map(|colour| (entry.name, colour, days[days.len() / 2])));
    }
    let line = |(name, colour, day): (&str, Colour, &Day), value: &dyn Fn(&Moment) -> f64| Line {
        name: name.into(),
        colour,
        points: day.0.iter().map(|moment| (24.0 * (moment.at / LENGTH), value(moment))).collect(),
    };
    let panel = |title: &str, value: &dyn Fn(&Moment) -> f64| Panel {
        title: title.into(),
        lines: shown.iter().map(|&run| line(run, value)).collect(),
        ceiling: None,
    };
    let (any_day, objective) = (shown[0].2, 1e3 * calibration.objective.0);
    let arrivals = vec![line(("scheduled", Colour::GIVEN, any_day), &|moment| moment.rate)];
    let mut latency = panel("p95 latency, ms", &|moment| moment.p95.map_or(f64::NAN, |p95| 1e3 * p95.0));
    latency.lines.push(line(("objective", Colour::LIMIT, any_day), &|_| objective));
    let panels = vec![
        Panel { title: "Transactions a second".into(), lines: arrivals, ceiling: None },
        panel("vCPUs", &|moment| moment.size[0]),
        panel("Memory, MiB", &|moment| moment.size[1] / MIB),
        panel("Disk limit, IOPS", &|moment| moment.size[2]),
        Panel { ceiling: Some(2.0 * objective), ..latency },
    ];
    Plot { panels, time: &|hour| format!("{hour:02.0}:00"), resolution: any_day.0.len() }.to_svg()
}
