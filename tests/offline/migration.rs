//! What a domain's note brings to the host that it moves to.

use ballonet::engine::Note;
use ballonet::units::GIB;
use ballonet::units::Resource::{Memory, Vcpus};

use crate::bench::{Bench, EVERYTHING, HOUR, MINUTE};
use crate::vm::Vm;

fn note(bench: &Bench) -> Note {
    bench.player.engine.note("web").expect("nothing was resized")
}

#[test]
fn a_guests_peaks_move_with_it_also_back_to_a_host_that_knew_it_calm() {
    let [mut calm, mut stormy] = [(); 2].map(|()| Bench::new(EVERYTHING, Vm::default()));
    calm.run(HOUR);
    stormy.run_with(HOUR, |tick, vm| {
        (vm.cores, vm.used) = if (8..10).contains(&tick) { (6.0, 4.0 * GIB) } else { (1.0, 2.0 * GIB) };
    });
    let brought = note(&stormy);
    for mut host in [calm, Bench::new(EVERYTHING, Vm::default())] {
        *host.vm() = Vm { note: Some(brought.clone()), ..stormy.vm().clone() };
        host.vm().facts.id = Some(2);
        host.run(10 * MINUTE);
        let peaks = note(&host).peaks;
        assert!(peaks[&Vcpus] > 5000, "{peaks:?}");
        assert_eq!(peaks[&Memory], brought.peaks[&Memory]);
        assert!(host.vm().memory >= 4.5 * GIB, "the headroom does not cover the jump");
    }
}
