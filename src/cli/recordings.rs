//! Plays recordings for the commands that sum them up.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::{count, progress};
use crate::engine::{Decision, Engine, Settings, Tick};
use crate::intent::Manifests;
use crate::record::Lines;
use crate::replay::Player;

/// Each host gets an engine of its own. Lines are parsed on one thread while another decides.
pub fn play(
    paths: &[PathBuf],
    manifests: &[PathBuf],
    mut take: impl FnMut(&str, &Player, &Tick, &[Decision]),
) -> Result<()> {
    let Manifests { catalog, errors, .. } = Manifests::read(manifests, true);
    errors.iter().for_each(|error| eprintln!("{error}"));
    ensure!(errors.is_empty(), "the manifests have {}", count(errors.len(), "error"));
    let catalog = (!manifests.is_empty()).then_some(catalog);
    let files = paths.iter().map(|path| Lines::files(path)).collect::<Result<Vec<_>>>()?.concat();
    let bar =
        progress("reading", files.iter().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum());
    let mut players = BTreeMap::new();
    for file in files {
        let mut lines = Lines::open(&file, |file| Box::new(bar.wrap_read(file)))?;
        let (parsed, received) = std::sync::mpsc::sync_channel(8);
        std::thread::spawn(move || {
            std::iter::from_fn(|| lines.next_line().transpose()).try_for_each(|line| parsed.send(line).map_err(drop))
        });
        let mut host = file.display().to_string();
        for line in received {
            let line = line?;
            host = line.start.as_ref().map_or(host, |start| start.hypervisor.clone());
            let new = || Player::new(Engine::default(), Settings::default(), catalog.clone());
            let player = players.entry(host.clone()).or_insert_with(new);
            let (tick, decisions) = player.play(line).with_context(|| file.display().to_string())?;
            take(&host, player, &tick, &decisions);
        }
    }
    bar.finish_and_clear();
    Ok(())
}
