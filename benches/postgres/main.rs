//! `make bench-postgres`: fixed sizes and the three policies, on a real PostgreSQL under a day's load.
//!
//! Each result is kept in `target/postgres`, and only those that are missing are measured.

mod calibration;
mod database;
mod day;
mod exporter;
mod summary;
mod traffic;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use ballonet::plot::Colour;
use ballonet::record::write_atomically;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::calibration::Calibration;
use self::database::{Database, Size};
use self::day::{Contender, Day};
use self::summary::Entry;

const RUNS: u32 = 3;

fn main() -> Result<()> {
    let mut bench = Bench(None);
    let mut calibration = bench.kept("calibration", |database, _| Calibration::measure(database))?;
    calibration.peak_size = with_room_for_writeback(&mut bench, &calibration)?;
    let Calibration { peak_rate, objective, peak_size } = calibration;
    println!("The peak is {peak_rate} a second, the objective {} s, and the peak size {peak_size}", objective.0);

    let [auto, carve, iballoon] = ["Auto", "Carve", "IBalloon"].map(Contender::Policy);
    // They take turns, so that a change in the machine's speed falls on all alike.
    for seed in 1..=RUNS {
        for contender in [Contender::Fixed(peak_size), auto, carve, iballoon] {
            bench.day(&calibration, contender, seed)?;
        }
    }
    let best_size = best_fixed_size(&mut bench, &calibration)?;
    let mut entry = |name, contender, colour| {
        let days = (1..=RUNS).map(|seed| bench.day(&calibration, contender, seed)).collect::<Result<_>>()?;
        anyhow::Ok(Entry { name, days, colour })
    };
    let entries = [
        entry("Peak size", Contender::Fixed(peak_size), Some(Colour::GIVEN))?,
        entry("Best fixed size", Contender::Fixed(best_size), (best_size != peak_size).then_some(Colour(4)))?,
        entry("IBalloon", iballoon, Some(Colour(2)))?,
        entry("Carve", carve, Some(Colour(3)))?,
        entry("Auto", auto, Some(Colour(1)))?,
    ];
    println!("\nThe best fixed size is {best_size}\n\n{}", summary::table(&entries, &calibration));
    Ok(fs::write(rig::checkout().join("docs/postgres.svg"), summary::plot(&entries, &calibration))?)
}

/// Only a whole day shows the guest's writeback, so the peak size gets more IOPS while that holds the objective longer.
fn with_room_for_writeback(bench: &mut Bench, calibration: &Calibration) -> Result<Size> {
    const A_POINT: f64 = 0.01;
    let mut held = |size| anyhow::Ok(bench.day(calibration, Contender::Fixed(size), 1)?.held(calibration));
    let mut size = calibration.peak_size;
    while let Some(larger) = size.step(2, 1)
        && held(size)? < 1.0 - A_POINT
        && held(larger)? > held(size)? + A_POINT
    {
        size = larger;
    }
    Ok(size)
}

/// From the peak size, takes each resource in turn down its ladder, while that lowers the first day's cost plus penalties.
fn best_fixed_size(bench: &mut Bench, calibration: &Calibration) -> Result<Size> {
    let mut total = |size| anyhow::Ok(bench.day(calibration, Contender::Fixed(size), 1)?.total(calibration));
    let (mut best, mut least) = (calibration.peak_size, total(calibration.peak_size)?);
    for part in 0..3 {
        while let Some(size) = best.step(part, -1)
            && let total = total(size)?
            && total < least
        {
            (best, least) = (size, total);
        }
    }
    Ok(best)
}

/// Boots the guest when it is first needed.
struct Bench(Option<Database>);

impl Bench {
    fn day(&mut self, calibration: &Calibration, contender: Contender, seed: u32) -> Result<Day> {
        let name = format!("{}-{seed}", contender.name());
        self.kept(&name, |database, folder| {
            let day = Day::play(database, calibration, contender, seed, folder)?;
            println!("{name} cost {:.4} an hour, and held {:.1}%", day.cost(), 100.0 * day.held(calibration));
            Ok(day)
        })
    }

    /// The result in the folder of this name, which is measured first if it is not there.
    fn kept<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        measure: impl FnOnce(&Database, &Path) -> Result<T>,
    ) -> Result<T> {
        let folder = rig::checkout().join("target/postgres").join(name);
        let file = folder.join("result.json");
        if !file.exists() {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(&folder)?;
            let database = self.0.take().map_or_else(Database::boot, Ok)?;
            let result = measure(self.0.insert(database), &folder)?;
            write_atomically(&file, &serde_json::to_vec(&result)?, false)?;
        }
        serde_json::from_slice(&fs::read(&file)?).with_context(|| file.display().to_string())
    }
}
