//! Line charts over time as SVG, in panels that share their time axis. They take the reader's light or dark colours.

use std::fmt::Write;

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

const WIDTH: f64 = 860.0;
const LEFT: f64 = 48.0;
const RIGHT: f64 = 12.0;
const PANEL: f64 = 96.0;
const TITLE: f64 = 26.0;

/// Colours that tell apart in both schemes, also for the colour-blind.
pub const STYLE: &str = ".plot{font:12px system-ui,sans-serif;fill:#57606a}.plot path{fill:none;stroke-width:1.5;stroke-linejoin:round}\
.plot .grid{stroke:#8884;stroke-width:1}.plot .title{font-weight:600;fill:#24292f}.plot .paper{fill:#fff}\
.plot path.c0{stroke:#8c959f;stroke-width:1}.plot path.c1{stroke:#0072b2}.plot path.c2{stroke:#e69f00}.plot path.c3{stroke:#009e73}\
.plot path.c4{stroke:#cc79a7}.plot path.c5{stroke:#d55e00;stroke-dasharray:4 3}\
.plot .c1:not(path){fill:#0072b2}.plot .c2:not(path){fill:#b87f00}.plot .c3:not(path){fill:#009e73}.plot .c4:not(path){fill:#cc79a7}.plot .c5:not(path){fill:#d55e00}\
@media(prefers-color-scheme:dark){.plot{fill:#9ea7b3}.plot .title{fill:#e6edf3}.plot .paper{fill:#0d1117}.plot path.c1{stroke:#56b4e9}.plot .c1:not(path){fill:#56b4e9}}";

/// Grey, for what is given; then four for what is chosen; then dashed, for a limit.
#[derive(Clone, Copy, PartialEq)]
pub struct Colour(pub usize);

impl Colour {
    pub const GIVEN: Self = Self(0);
    pub const LIMIT: Self = Self(5);
}

pub struct Line {
    pub name: String,
    pub colour: Colour,
    /// A value that is not finite leaves a gap.
    pub points: Vec<(f64, f64)>,
}

pub struct Panel {
    pub title: String,
    pub lines: Vec<Line>,
    /// Higher values are drawn at this one.
    pub ceiling: Option<f64>,
}

pub struct Plot<'a> {
    pub panels: Vec<Panel>,
    /// Puts a place on the time axis into words.
    pub time: &'a dyn Fn(f64) -> String,
    /// The most points of a line. Each stands for the highest value near it.
    pub resolution: usize,
}

pub fn escape(text: &str) -> String {
    html_escape::encode_safe(text).into()
}

impl Plot<'_> {
    /// A file by itself.
    pub fn to_svg(&self) -> String {
        self.draw(&format!("<style>{STYLE}</style><rect class=\"paper\" width=\"100%\" height=\"100%\"/>")) + "\n"
    }

    /// For a page that has [`STYLE`].
    pub fn to_inline_svg(&self) -> String {
        self.draw("")
    }

    fn draw(&self, prelude: &str) -> String {
        let times =
            || self.panels.iter().flat_map(|panel| &panel.lines).flat_map(|line| &line.points).map(|point| point.0);
        let (first, last) = (times().reduce(f64::min).unwrap_or(0.0), times().reduce(f64::max).unwrap_or(1.0));
        let span = (last - first).max(1e-9);
        let x = |time: f64| LEFT + (time - first) / span * (WIDTH - LEFT - RIGHT);
        let height = self.panels.len() as f64 * (TITLE + PANEL) + 24.0;
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"plot\" role=\"img\" viewBox=\"0 0 {WIDTH} {height}\">{prelude}"
        );
        for (index, panel) in self.panels.iter().enumerate() {
            self.draw_panel(&mut svg, panel, index as f64 * (TITLE + PANEL), span, &x);
        }
        for time in RangedCoordf64::from(first..first + span).key_points(9) {
            let anchor = if x(time) > WIDTH - 40.0 { "end" } else { "middle" };
            let _ = write!(
                svg,
                "<text x=\"{:.0}\" y=\"{}\" text-anchor=\"{anchor}\">{}</text>",
                x(time),
                height - 7.0,
                escape(&(self.time)(time))
            );
        }
        svg + "</svg>"
    }

    fn draw_panel(&self, svg: &mut String, panel: &Panel, top: f64, span: f64, x: &dyn Fn(f64) -> f64) {
        let values =
            || panel.lines.iter().flat_map(|line| &line.points).map(|point| point.1).filter(|value| value.is_finite());
        let low = values().fold(0.0, f64::min);
        let high = values().fold(low + 1e-6, f64::max).min(panel.ceiling.unwrap_or(f64::INFINITY)) * 1.03;
        let y = |value: f64| top + TITLE + PANEL * (1.0 - (value.min(high) - low) / (high - low));

        let _ = write!(
            svg,
            "<text x=\"{LEFT}\" y=\"{}\"><tspan class=\"title\">{}</tspan>",
            top + 19.0,
            escape(&panel.title)
        );
        for line in &panel.lines {
            let _ = write!(svg, "<tspan dx=\"14\" class=\"c{}\">— {}</tspan>", line.colour.0, escape(&line.name));
        }
        svg.push_str("</text>");
        for value in RangedCoordf64::from(low..high).key_points(4) {
            let (label, at) = (plotters::data::float::pretty_print_float(value, false), y(value).round());
            let _ = write!(svg, "<path class=\"grid\" d=\"M{LEFT} {at}H{}\"/>", WIDTH - RIGHT);
            let _ = write!(svg, "<text x=\"{}\" y=\"{}\" text-anchor=\"end\">{label}</text>", LEFT - 6.0, at + 4.0);
        }
        for line in &panel.lines {
            let column = |point: &(f64, f64)| (point.0 / span * self.resolution as f64).floor();
            let pixel = |near: &[(f64, f64)]| {
                let highest = near.iter().map(|point| point.1).filter(|value| value.is_finite()).reduce(f64::max);
                highest.map(|value| (x(near[0].0).round() as i32, y(value).round() as i32))
            };
            let path = path(line.points.chunk_by(|a, b| column(a) == column(b)).map(pixel));
            let _ = write!(svg, "<path class=\"c{}\" d=\"{path}\"/>", line.colour.0);
        }
    }
}

/// `None` leaves a gap. A level stretch is one stroke.
fn path(pixels: impl Iterator<Item = Option<(i32, i32)>>) -> String {
    let (mut path, mut last, mut pixels) = (String::new(), None::<(i32, i32)>, pixels.peekable());
    while let Some(at) = pixels.next() {
        let next = pixels.peek().copied().flatten();
        let _ = match (last, at) {
            (Some(from), Some(to)) if from.1 == to.1 && next.is_some_and(|next| next.1 == to.1) => continue,
            (Some(from), Some(to)) => write!(path, "l{} {}", to.0 - from.0, to.1 - from.1),
            (None, Some(to)) => write!(path, "M{} {}h1", to.0 - 1, to.1),
            (_, None) => Ok(()),
        };
        last = at;
    }
    path
}
