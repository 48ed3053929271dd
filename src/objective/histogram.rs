//! Quantiles of a classic histogram, computed alike for both kinds of source.

use crate::engine::{Goal, Reading, STAGES};

/// Upper bounds, each with the requests a second at or under it.
#[derive(Clone, Debug)]
pub struct Histogram(Vec<(f64, f64)>);

impl Histogram {
    /// Takes buckets in any order, and sums those with the same bound.
    pub fn new(buckets: impl IntoIterator<Item = (f64, f64)>) -> Result<Self, String> {
        let mut buckets: Vec<_> = buckets.into_iter().collect();
        buckets.sort_by(|a, b| a.0.total_cmp(&b.0));
        let sum = |same: &[(f64, f64)]| (same[0].0, same.iter().map(|bucket| bucket.1).sum());
        let buckets: Vec<(f64, f64)> = buckets.chunk_by(|a, b| a.0 == b.0).map(sum).collect();
        if buckets.iter().any(|(bound, rate)| bound.is_nan() || !rate.is_finite() || *rate < 0.0) {
            return Err("the histogram holds an impossible count".into());
        }
        match buckets[..] {
            [_, .., (f64::INFINITY, _)] => Ok(Self(buckets)),
            _ => Err("the histogram needs a finite bucket and a +Inf bucket".into()),
        }
    }

    /// The requests a second, and their mean value to Carve, if there are any.
    pub fn requests(&self, target: f64) -> Option<(f64, f64)> {
        let total = self.at_most(f64::INFINITY);
        let stage = |(value, faster): (f64, f64), &(up_to, worth): &(f64, f64)| {
            let so_far = self.at_most(up_to * target);
            (value + worth * (so_far - faster), so_far)
        };
        (total > 0.0).then(|| (total, STAGES.iter().fold((0.0, 0.0), stage).0 / total))
    }

    fn at_most(&self, latency: f64) -> f64 {
        let at = self.0.partition_point(|&(bound, _)| bound < latency);
        let ((low, below), (high, count)) = (at.checked_sub(1).map_or((0.0, 0.0), |before| self.0[before]), self.0[at]);
        if latency == high { count } else { below + (count - below) * (latency - low) / (high - low) }
    }

    /// Interpolates within a bucket, as Prometheus does.
    pub fn quantile(&self, quantile: f64, goal: Goal) -> Result<Reading, String> {
        let rank = quantile * self.0.iter().map(|bucket| bucket.1).fold(0.0, f64::max);
        let (mut low, mut below) = (0.0, 0.0);
        for &(high, count) in self.0.iter().filter(|_| rank > 0.0) {
            if count < rank {
                (low, below) = (high, count.max(below));
            } else if high.is_finite() {
                return Ok(Reading::Value(low + (high - low) * (rank - below) / (count - below)));
            } else if low >= goal.threshold() {
                // Prometheus would give the last bound, which can pass for a met objective.
                return Ok(Reading::Value(2.0 * low));
            } else {
                return Err(format!(
                    "the quantile is past the histogram's last bucket, {low}, which is under the threshold"
                ));
            }
        }
        Ok(Reading::NoRequests)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn p95(counts: [f64; 3], threshold: f64) -> Result<Reading, String> {
        Histogram::new([0.1, 0.5, f64::INFINITY].into_iter().zip(counts))?.quantile(0.95, Goal::AtMost(threshold))
    }

    #[test]
    fn quantiles() {
        assert_eq!(p95([90.0, 100.0, 100.0], 1.0), Ok(Reading::Value(0.1 + 0.2)));
        assert_eq!(p95([0.0; 3], 1.0), Ok(Reading::NoRequests));
        assert!(p95([f64::NAN; 3], 1.0).is_err());
    }

    #[test]
    fn requests_are_valued_by_their_stage() {
        let histogram = Histogram::new([(0.6, 7.0), (0.9, 10.0), (f64::INFINITY, 11.0)]).unwrap();
        let (rate, value) = histogram.requests(0.6).unwrap();
        assert!((rate * value - (7.0 - 1.0 - 4.0 - 7.0 - 10.0)).abs() < 1e-9);
    }

    #[test]
    fn a_quantile_past_the_last_bucket_never_meets_the_objective() {
        assert_eq!(p95([0.0, 0.0, 9.0], 0.5), Ok(Reading::Value(1.0)));
        assert!(p95([0.0, 0.0, 9.0], 2.0).is_err());
    }

    fn any_number() -> impl Strategy<Value = f64> {
        prop_oneof![4 => 0.0..3.0, 1 => Just(0.0), 1 => prop::num::f64::ANY]
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 5000, ..crate::seeded() })]
        #[test]
        fn any_buckets_are_refused_or_give_a_quantile_within_their_bounds(
            buckets in prop::collection::vec((any_number(), any_number()), 0..5),
            total in any_number(),
        ) {
            let highest = buckets.iter().map(|bucket| bucket.0).fold(0.0, f64::max);
            let Ok(histogram) = Histogram::new(buckets.into_iter().chain([(f64::INFINITY, total)])) else { return Ok(()) };
            prop_assert_eq!(histogram.requests(0.5).is_some(), histogram.0[histogram.0.len() - 1].1 > 0.0);
            if let Ok(Reading::Value(value)) = histogram.quantile(0.95, Goal::AtMost(0.5)) {
                // A figure that is not finite counts as unreadable.
                prop_assert!(!value.is_finite() || value <= 2.0 * highest);
            }
        }
    }
}
