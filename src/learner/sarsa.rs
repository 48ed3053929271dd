//! SARSA over a CMAC of four inputs, as in Algorithm 1 of the iBalloon paper.
//!
//! Every tiling cuts each input into equal intervals, from its own offset. A tile holds one weight for each action.
//! Most tiles are never visited, so they are made on first use; past a fixed number they are shared by hashing.

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

pub const INPUTS: usize = 4;
pub const ACTIONS: usize = 27;
pub const MOST_TILINGS: usize = 64;
const MOST_ROWS: usize = 8192;

/// One more than the actions, so that rows add up in whole vectors.
type Row = [f32; ACTIONS + 1];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QTable {
    tilings: usize,
    intervals: usize,
    /// For each tile, its row counted from 1, or 0 if it has none yet.
    places: Vec<u16>,
    rows: Vec<Row>,
}

/// A state, as its row in each tiling, and the action that was taken in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Choice {
    rows: Vec<u16>,
    pub action: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Rates {
    pub epsilon: f64,
    pub alpha: f64,
    pub gamma: f64,
    /// Bad news travels faster.
    pub alpha_on_penalty: f64,
}

impl QTable {
    pub fn new(tilings: usize, intervals: usize) -> Self {
        Self { tilings, intervals, places: vec![0; tilings * intervals.pow(INPUTS as u32)], rows: Vec::new() }
    }

    /// For a table that came from a file.
    pub fn is_sound(&self) -> bool {
        (1..=MOST_TILINGS).contains(&self.tilings)
            && self.intervals.checked_pow(INPUTS as u32).and_then(|tiles| tiles.checked_mul(self.tilings))
                == Some(self.places.len())
            && !self.places.is_empty()
            && self.rows.len() <= MOST_ROWS
            && self.places.iter().all(|&place| usize::from(place) <= self.rows.len())
            && self.rows.iter().flatten().all(|weight| weight.is_finite())
    }

    pub fn bytes(&self) -> usize {
        self.places.capacity() * size_of::<u16>() + self.rows.capacity() * size_of::<Row>()
    }

    /// Chooses an action in a state whose inputs run from 0 to 1. `last` is the previous choice with its reward, which
    /// is learned from.
    pub fn step(
        &mut self,
        state: [f64; INPUTS],
        last: Option<(&Choice, f64)>,
        rates: &Rates,
        random: &mut impl Rng,
    ) -> Choice {
        let rows = self.rows_of(state);
        let mut values: Row = [0.0; ACTIONS + 1];
        for &row in &rows {
            values.iter_mut().zip(&self.rows[usize::from(row)]).for_each(|(value, weight)| *value += weight);
        }
        // Starting from a random action breaks ties at random.
        let first = random.random_range(0..ACTIONS);
        let better = |best: usize, action: usize| if values[action] > values[best] { action } else { best };
        let action = if random.random::<f64>() < rates.epsilon {
            first
        } else {
            (first..ACTIONS).chain(0..first).fold(first, better)
        };

        if let Some((last, reward)) = last {
            let value: f32 = last.rows.iter().map(|&row| self.rows[usize::from(row)][last.action]).sum();
            let delta = reward - f64::from(value) + rates.gamma * f64::from(values[action]);
            let alpha = if reward < 0.0 { rates.alpha_on_penalty } else { rates.alpha };
            let share = (alpha * delta / self.tilings as f64) as f32;
            last.rows.iter().for_each(|&row| self.rows[usize::from(row)][last.action] += share);
        }
        Choice { rows, action }
    }

    fn rows_of(&mut self, state: [f64; INPUTS]) -> Vec<u16> {
        /// Irrational strides through the offsets keep the tilings off the diagonal. They are fixed, so tables can be passed on.
        const STRIDES: [u32; INPUTS] = [0x9E37_79B9, 0x6A09_E667, 0xBB67_AE85, 0x3C6E_F372];
        let (side, tilings, tiles) = (self.intervals as i32, self.tilings, self.places.len() / self.tilings);
        // In units of 1/65536 of an interval, from half an interval below.
        let scaled = state.map(|input| (input.clamp(0.0, 1.0) * f64::from(side) * 65536.0) as i32 - 32768);
        let row = |tiling: usize| {
            let interval = |input: usize| {
                ((scaled[input] + (STRIDES[input].wrapping_mul(tiling as u32 + 1) >> 16) as i32) >> 16)
                    .clamp(0, side - 1)
            };
            let tile = tiling * tiles + (0..INPUTS).fold(0, |tile, input| tile * side + interval(input)) as usize;
            if self.places[tile] == 0 && self.rows.len() < MOST_ROWS {
                self.rows.push(Row::default());
                self.places[tile] = self.rows.len() as u16;
            }
            self.places[tile].checked_sub(1).unwrap_or_else(|| (tile.wrapping_mul(0x9E37_79B9) % MOST_ROWS) as u16)
        };
        (0..tilings).map(row).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    const RATES: Rates = Rates { epsilon: 0.1, alpha: 0.1, gamma: 0.9, alpha_on_penalty: 1.0 };

    fn value(table: &QTable, choice: &Choice) -> f32 {
        choice.rows.iter().map(|&row| table.rows[usize::from(row)][choice.action]).sum()
    }

    #[test]
    fn a_penalty_is_learned_at_once_and_a_reward_by_a_tenth() {
        for (reward, expected) in [(-0.5, -0.5), (0.5, 0.05)] {
            let (mut table, mut random) = (QTable::new(32, 5), Xoshiro256PlusPlus::seed_from_u64(1));
            let first = table.step([0.1; 4], None, &RATES, &mut random);
            table.step([0.9; 4], Some((&first, reward)), &RATES, &mut random);
            assert!((value(&table, &first) - expected).abs() < 1e-6);
        }
    }

    #[test]
    fn learns_the_best_action_of_each_region_within_a_mebibyte() {
        let (mut table, mut random) = (QTable::new(32, 5), Xoshiro256PlusPlus::seed_from_u64(1));
        let (mut last, mut right): (Option<(Choice, f64)>, _) = (None, 0);
        for step in 0..60_000 {
            let state: [f64; 4] =
                std::array::from_fn(|input| if input < 2 || step > 55_000 { random.random() } else { 0.0 });
            let choice = table.step(
                state,
                last.as_ref().map(|(choice, reward)| (choice, *reward)),
                &Rates { gamma: 0.0, ..RATES },
                &mut random,
            );
            let is_right = choice.action == if state[0] < 0.5 { 3 } else { 20 };
            right += usize::from(is_right && (50_000..51_000).contains(&step));
            last = Some((choice, if is_right { 1.0 } else { 0.0 }));
        }
        assert!(right > 820, "{right}");
        assert!(table.is_sound() && table.rows.len() == MOST_ROWS && table.bytes() <= 1 << 20);
    }
}
