//! Figures over time in bounded space: when there are too many, neighbours merge into their highest.

pub const MOST_POINTS: usize = 400;

#[derive(Default)]
pub struct Series<const N: usize> {
    points: Vec<(f64, [f64; N])>,
    /// The seconds that a point stands for.
    width: f64,
}

impl<const N: usize> Series<N> {
    pub fn add(&mut self, at: f64, values: [f64; N]) {
        match self.points.last_mut() {
            Some((start, highest)) if (0.0..self.width).contains(&(at - *start)) => {
                *highest = std::array::from_fn(|i| highest[i].max(values[i]))
            }
            _ => self.points.push((at, values)),
        }
        if self.points.len() > MOST_POINTS {
            let mut points = std::mem::take(&mut self.points);
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            self.width = 2.0 * (points[MOST_POINTS].0 - points[0].0 + 1.0) / MOST_POINTS as f64;
            points.into_iter().for_each(|(at, values)| self.add(at, values));
        }
    }

    /// Whether one of the figures was ever known.
    pub fn has(&self, figure: usize) -> bool {
        self.points.iter().any(|(_, values)| !values[figure].is_nan())
    }

    /// One of the figures in some unit, by the hour since `origin`.
    pub fn line(&self, figure: usize, unit: f64, origin: f64) -> Vec<(f64, f64)> {
        let mut line: Vec<_> =
            self.points.iter().map(|(at, values)| ((at - origin) / 3600.0, values[figure] / unit)).collect();
        line.sort_by(|a, b| a.0.total_cmp(&b.0));
        line
    }
}
