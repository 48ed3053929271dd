//! The whole agent under random faults. `BALLONET_FAULT_TICKS` sets the length, and `BALLONET_FAULT_SEED` the faults.

use std::fs;
use std::sync::Arc;

use ballonet::controller::agent::Agent;
use ballonet::crd::READY;
use ballonet::engine::{Engine, Facts};
use ballonet::record::StateDir;
use ballonet::units::{Amount, GIB, MIB, Resource, Seconds};
use jiff::SignedDuration;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::bench::{EVERYTHING, MINUTE, sla};
use crate::binary::Folder;
use crate::host::{Fault, Host, shown, start};
use crate::vm::{Vm, iops};

const GUESTS: [(&str, &str); 4] = [("a", "Auto"), ("b", "Auto"), ("c", "IBalloon"), ("d", "Carve")];
const FAULTS: [Fault; 7] = [
    Fault::ReadsFail,
    Fault::WritesFail,
    Fault::WritesAreLost,
    Fault::WritesTimeOut,
    Fault::NoMemoryFigures,
    Fault::Paused,
    Fault::Migrating,
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn bounds() -> [(Resource, Amount, Amount); 3] {
    [(Resource::Vcpus, 1.0, 16.0), (Resource::Memory, 512.0 * MIB, 8.0 * GIB), (iops(), 100.0, 10_000.0)]
}

struct Storm {
    host: Arc<Host>,
    folder: Folder,
    random: Xoshiro256PlusPlus,
    /// What a crash would leave on the disk.
    saved: Engine,
    /// The ticks since the last fault was mended.
    calm: usize,
}

impl Storm {
    fn write_manifests(&self, mode: &str) {
        let slas = GUESTS.map(|(name, policy)| sla(name, &format!("mode: {mode}, policy: {policy}, {EVERYTHING}")));
        self.folder.write("slas.yaml", slas.concat());
    }

    fn start(&self) -> Agent {
        let mut state = self.host.state();
        state.steady = Seconds(state.now.as_second() as f64);
        start(self.host.clone(), &self.folder, 0)
    }

    /// Memory moves by less than its headroom within the longest fault, so any kill is the agent's doing.
    fn move_demand(&mut self) {
        for vm in &mut self.host.state().vms {
            let rise = if vm.cores > 6.0 { 16.0 } else { -16.0 } * MIB * self.random.random::<f64>();
            vm.used = (vm.used + rise).clamp(GIB, 3.0 * GIB);
            if self.random.random_bool(0.01) {
                (vm.cores, vm.reads) = (self.random.random_range(0.1..12.0), self.random.random_range(0.0..6000.0));
            }
        }
    }

    fn break_something(&mut self) {
        let (random, state) = (&mut self.random, &mut *self.host.state());
        let vm = &mut state.vms[random.random_range(0..GUESTS.len())];
        match random.random_range(0..40) {
            0 => vm.reboot(),
            1 => {
                let facts = Facts { id: vm.facts.id.map(|id| id + 1), ..Facts::default() };
                *vm = Vm { facts, ..Vm::named(&vm.name) };
            }
            2 => {
                // A size that ballonet has yet to touch would rightly become the original.
                let sizes = [(Resource::Vcpus, 5.0), (Resource::Memory, 5.0 * GIB), (iops(), 2500.0)];
                let (resource, size) = sizes.choose(random).unwrap();
                if vm.note.as_ref().is_some_and(|note| note.original.contains_key(resource)) {
                    vm.set(resource, *size);
                }
            }
            3 | 4 => state.now += SignedDuration::from_secs(random.random_range(-90_000..90_000)),
            5 | 6 => state.is_down = true,
            _ => drop(state.faults.insert(vm.name.clone(), *FAULTS.choose(random).unwrap())),
        }
    }

    /// After a clean stop, a crash, damage to the state, or its loss.
    async fn restart(&mut self, agent: Agent) -> Agent {
        agent.close().await;
        let (state, file) = (StateDir(self.folder.path("state")), self.folder.path("state/state"));
        match self.random.random_range(0..6) {
            0..=1 => self.saved = state.load().unwrap().unwrap(),
            2..=3 => state.save(&self.saved, false).unwrap(),
            4 => fs::write(&file, &fs::read(&file).unwrap()[..40]).unwrap(),
            _ => fs::remove_file(&file).unwrap(),
        }
        self.start()
    }

    /// Gives the number of calls since the last check.
    fn check(&self, agent: &Agent, tick: u64) -> usize {
        let mut state = self.host.state();
        for vm in &state.vms {
            assert!(vm.used < vm.memory, "tick {tick}: out of memory: {vm:?}");
            for (resource, least, most) in bounds() {
                let size = vm.size(&resource);
                assert!((least..=most).contains(&size), "tick {tick}: {resource} is out of bounds: {vm:?}");
                let noted = vm.note.as_ref().and_then(|note| note.original.get(&resource));
                let original = noted.map_or(size, |&noted| noted as f64);
                assert_eq!(original, Vm::default().size(&resource), "tick {tick}: {resource}'s original: {vm:?}");
            }
            let is_out_of_reach =
                matches!(state.faults.get(&vm.name), Some(Fault::ReadsFail | Fault::Paused | Fault::Migrating));
            if is_out_of_reach && !state.is_down {
                assert!(shown(agent, &vm.name, READY).starts_with("False"), "tick {tick}: {}", vm.name);
            } else if self.calm >= 3 {
                // No call hangs here, but a machine that stalls for seconds makes one seem to.
                let ready = shown(agent, &vm.name, READY);
                assert!(ready.starts_with("True") || ready.contains("has not returned"), "tick {tick}: {ready}");
            }
        }
        std::mem::take(&mut state.asked).len()
    }
}

#[tokio::test]
async fn no_fault_kills_a_guest_breaks_a_bound_or_loses_an_original() {
    let ticks = setting("BALLONET_FAULT_TICKS", 3000);
    let mut storm = Storm {
        host: Host::new(GUESTS.map(|(name, _)| Vm::named(name)).into()),
        folder: Folder::new(),
        random: Xoshiro256PlusPlus::seed_from_u64(setting("BALLONET_FAULT_SEED", 1)),
        saved: Engine::default(),
        calm: 0,
    };
    storm.write_manifests("Apply");
    let (mut agent, mut calls, mut mended_at) = (storm.start(), 0, 0);
    for tick in 0..ticks {
        storm.move_demand();
        if storm.calm >= 3 && storm.random.random_bool(0.3) {
            (0..storm.random.random_range(1..4)).for_each(|_| storm.break_something());
            mended_at = tick + storm.random.random_range(1..6);
        }
        if tick >= mended_at {
            storm.host.mend();
        }
        storm.calm = if tick < mended_at { 0 } else { storm.calm + 1 };
        if storm.random.random_bool(0.01) {
            agent = storm.restart(agent).await;
        }
        storm.host.tick(&mut agent).await;
        calls += storm.check(&agent, tick);
    }
    assert!(calls as u64 > ticks / 20, "only {calls} calls were put to the test");

    storm.host.mend();
    agent.close().await;
    storm.write_manifests("Recommend");
    // A shrink that failed may be waiting for its next try.
    storm.host.run(&mut storm.start(), 70 * MINUTE).await;
    for vm in &storm.host.state().vms {
        let sizes = |vm: &Vm| bounds().map(|(resource, ..)| vm.size(&resource));
        assert_eq!((sizes(vm), &vm.note), (sizes(&Vm::default()), &None), "{}", vm.name);
    }
}
