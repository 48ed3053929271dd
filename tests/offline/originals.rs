//! Which size is a domain's original, as its definition is edited, saved over and started anew.

use ballonet::engine::{Host, Note};
use ballonet::sample::Facts;
use ballonet::units::Resource::{Memory, Vcpus};
use ballonet::units::{Amount, GIB, Kib, Resource};

use crate::bench::{Bench, HOST, HOUR, MINUTE, sla};
use crate::vm::{Vm, iops};

const HELD: &str = "resources: {memory: {min: 1Gi, shrink: Always}}";

fn save(vm: &mut Vm, resource: &Resource, size: Amount) {
    vm.facts.saved.insert(resource.clone(), size as u64);
}

fn original(bench: &mut Bench) -> Amount {
    bench.run(1).last().sizes[0].original
}

#[test]
fn a_size_that_is_raised_live_and_in_the_saved_definition_is_the_new_original() {
    let disk = "resources: {disks: [{device: vda, iops: {min: 100, max: 4000}}]}";
    for (spec, resource) in [(HELD, Memory), ("resources: {vcpus: {min: 1}}", Vcpus), (disk, iops())] {
        let mut vm = Vm { most_memory: 16.0 * GIB, ..Vm::default() };
        let size = vm.size(&resource);
        save(&mut vm, &resource, size);
        let mut bench = Bench::new(spec, vm);
        bench.run(HOUR);
        bench.vm().set(&resource, 1.5 * size);
        assert_eq!(original(&mut bench), size);
        save(bench.vm(), &resource, 1.5 * size);
        assert_eq!(original(&mut bench), 1.5 * size);
    }
}

#[test]
fn growing_to_the_size_that_the_definition_always_had_changes_no_original() {
    let mut vm = Vm { memory: 4.0 * GIB, ..Vm::default() };
    save(&mut vm, &Memory, 8.0 * GIB);
    let mut bench = Bench::new("resources: {memory: {min: 8Gi}}", vm);
    bench.run(2);
    bench.vm().note = bench.player.engine.note("web");
    bench.player.engine = Default::default();
    assert_eq!((bench.vm().memory, original(&mut bench)), (8.0 * GIB, 4.0 * GIB));
}

#[test]
fn a_shrunken_size_in_the_saved_definition_is_never_the_original() {
    let mut bench = Bench::new(HELD, Vm::default());
    bench.run(HOUR);
    let (size, note) = (bench.vm().memory, bench.player.engine.note("web"));
    // Until its driver loads, a guest that starts shows its maximum.
    let facts = Facts { id: Some(2), ..Facts::default() };
    *bench.vm() = Vm { facts, note, balloon_target: Some(size), ..Vm::default() };
    save(bench.vm(), &Memory, size);
    assert_eq!(original(&mut bench), 8.0 * GIB);
    assert_eq!(bench.vm().balloon_target, Some(8.0 * GIB), "it would boot into its balloon");
}

#[test]
fn a_stale_note_gives_way_to_a_later_edit_of_the_definition() {
    for size in [4.0 * GIB, 16.0 * GIB] {
        let note = Note { sla: "default/web".into(), original: [(Memory, 8 << 30)].into(), ..Note::default() };
        let mut vm = Vm { memory: size, most_memory: size, note: Some(note), ..Vm::default() };
        save(&mut vm, &Memory, size);
        assert_eq!(original(&mut Bench::new(HELD, vm)), size);
    }
}

#[test]
fn a_domain_that_comes_back_with_the_same_id_has_a_new_original() {
    let mut bench = Bench::new("resources: {vcpus: {min: 1}}", Vm { vcpus: 4.0, ..Vm::default() });
    bench.run(HOUR);
    *bench.vm() = Vm { vcpus: 12.0, cores: 8.0, ..Vm::default() };
    assert_eq!(original(&mut bench), 12.0);
}

#[test]
fn so_has_one_that_went_before_its_first_note_was_seen_and_has_run_for_longer_since() {
    for vcpus in [2.0, 6.0] {
        let mut bench = Bench::new("resources: {vcpus: {min: 8, max: 8}}", Vm { vcpus: 4.0, ..Vm::default() });
        assert_eq!(bench.first_change().to, 8.0);
        *bench.vm() = Vm { vcpus, ..Vm::default() };
        bench.vm().advance(3600.0);
        assert_eq!(original(&mut bench), vcpus);
    }
}

#[test]
fn an_overcommitted_host_gives_back_all_that_it_took_whatever_the_neighbours_do() {
    let manifest = sla("web", &format!("mode: Apply, {HELD}"));
    let vms = ["web", "one", "two"].map(Vm::named).into();
    let mut bench = Bench { host: Host { memory: Some(Kib(16 << 20)), ..HOST }, ..Bench::of(&manifest, vms) };
    bench.run(HOUR);
    let neighbour = bench.vms.pop().unwrap();
    bench.run(MINUTE);
    bench.vms.push(neighbour);
    bench.edit(&sla("web", "mode: Apply, resources: {memory: {min: 1Gi}}"));
    assert_eq!(bench.run(HOUR).asked(&Memory), [8.0 * GIB]);
}

#[test]
fn a_note_that_is_removed_while_a_size_moves_loses_no_original() {
    let mut bench = Bench::new(HELD, Vm::default());
    bench.first_change();
    bench.vm().note = bench.player.engine.note("web");
    bench.first_change();
    bench.vm().note = None;
    assert_eq!(original(&mut bench), 8.0 * GIB);
}
