//! vCPUs that cannot be removed, leave late, or never come online.

use ballonet::engine::Pool;
use ballonet::sample::{Facts, Sample, VcpuStats};
use ballonet::units::Resource::Vcpus;
use jiff::SignedDuration;

use crate::bench::{Bench, HOUR, MINUTE};
use crate::vm::Vm;

const VCPUS: &str = "resources: {vcpus: {min: 1, max: 16, unplug: true}}";

fn booted_with(id: u32, vcpus: u64) -> Vm {
    let facts = Facts { id: Some(id), fixed_vcpus: Some(vcpus), ..Facts::default() };
    Vm { vcpus: vcpus as f64, most_vcpus: 5.0, cores: 0.5, facts, ..Vm::default() }
}

#[test]
fn boot_vcpus_are_a_floor_until_the_next_boot() {
    let mut bench = Bench::new(VCPUS, booted_with(1, 4));
    let story = bench.run(HOUR);
    story.assert_still();
    assert!(story.assert_says("BootVcpus").starts_with("4 vCPUs"));

    let busy_then_calm = |tick, vm: &mut Vm| vm.cores = if tick < 5 * MINUTE { 4.5 } else { 0.5 };
    assert_eq!(bench.run_with(2 * HOUR, busy_then_calm).asked(&Vcpus), [5.0, 4.0]);

    *bench.vm() = booted_with(2, 3);
    bench.run_with(2 * HOUR, busy_then_calm);
    assert_eq!(bench.vm().vcpus, 3.0);
}

#[test]
fn vcpus_are_not_hot_removed_without_leave() {
    let mut bench = Bench::new("resources: {vcpus: {min: 1}}", Vm { vcpus: 5.0, ..booted_with(1, 2) });
    let story = bench.run(HOUR);
    story.assert_still();
    story.assert_says("UnplugNotAllowed");
}

fn unplugging() -> Bench {
    let vm = Vm { vcpus: 6.0, cores: 0.5, ..Vm::default() };
    let mut bench = Bench { obeys: false, ..Bench::new("resources: {vcpus: {min: 4, max: 6}}", vm) };
    assert_eq!(bench.first_change().to, 4.0);
    bench.vm().note = bench.player.engine.note("web");
    bench
}

#[test]
fn an_unplug_that_times_out_counts_only_as_far_as_it_is_seen() {
    let mut error = Some("the unplug timed out".to_string());
    let mut bench = unplugging().distorted(move |sample| sample.failed.extend(error.take().map(|why| (Vcpus, why))));
    assert_eq!(bench.player.engine.held("web", Pool::Cpus), 6.0);
    for count in [5.0, 5.0, 4.0] {
        bench.vm().vcpus = count;
        bench.run(1).assert_still();
        assert_eq!(bench.player.engine.held("web", Pool::Cpus), count);
    }
    let story = bench.run(HOUR);
    story.assert_still();
    assert!(story.0.iter().flat_map(|decision| &decision.reasons).all(|reason| !reason.is_limit()));
}

#[test]
fn an_unplug_that_never_completes_is_tried_ever_more_seldom() {
    let mut bench = unplugging();
    let hours = [(); 3].map(|()| bench.run(HOUR));
    hours[0].assert_says("NotApplied");
    let tries = hours.map(|hour| hour.changes().count());
    assert!((1..=5).contains(&tries[0]) && tries[1] <= 1 && tries[2] <= 1, "{tries:?}");
    assert_eq!(bench.player.engine.held("web", Pool::Cpus), 6.0);
}

#[test]
fn added_vcpus_that_stay_offline_are_neither_slack_nor_added_to() {
    let mut bench = Bench::new(VCPUS, Vm { vcpus: 2.0, most_online: 2.0, cores: 3.0, ..Vm::default() });
    assert!(bench.first_change().to > 2.0);
    let story = bench.run(HOUR);
    story.assert_still();
    assert!(story.assert_says("VcpusOffline").starts_with("only 2 of"));
}

#[test]
fn a_vcpu_that_once_ran_can_still_stay_offline_when_it_is_added_again() {
    let mut bench = Bench::new(VCPUS, Vm { vcpus: 4.0, cores: 0.2, ..Vm::default() });
    bench.run(2 * HOUR);
    let left = bench.vm().vcpus;
    assert!(left < 4.0);
    (bench.vm().most_online, bench.vm().cores) = (left, 6.0);
    let story = bench.run(HOUR);
    assert!(story.assert_says("VcpusOffline").starts_with(&format!("only {left} of")));
    assert_eq!(story.asked(&Vcpus).len(), 1);
}

#[test]
fn without_the_processs_time_the_vcpus_waits_tell_an_idle_guest_from_frozen_figures() {
    let vcpus_left = |wait_a_tick: u64| {
        let mut waited = 1;
        let mut bench = Bench::new("resources: {vcpus: {min: 1}}", Vm::default()).distorted(move |sample| {
            waited += wait_a_tick;
            (sample.stats.cpu_time, sample.stats.last_update) = (None, None);
            sample.stats.each_vcpu.fill(VcpuStats { time: Some(1 << 40), delay: Some(waited), ..VcpuStats::default() });
        });
        bench.run(HOUR);
        bench.vm().vcpus
    };
    assert_eq!([vcpus_left(1000), vcpus_left(0)], [1.0, 8.0]);
}

#[test]
fn the_work_of_giving_up_a_vcpu_does_not_buy_it_back() {
    let mut bench = Bench::new("resources: {vcpus: {min: 1}}", Vm { vcpus: 2.0, ..Vm::default() });
    bench.interval = SignedDuration::from_millis(500);
    bench.player.settings.time_scale = 30.0;
    let mut before = 2.0;
    let story = bench.run_with(HOUR, |_, vm| {
        vm.cores = if std::mem::replace(&mut before, vm.vcpus) == vm.vcpus { 0.16 } else { 0.35 };
    });
    assert_eq!(story.asked(&Vcpus), [1.0]);
}

#[test]
fn the_way_back_from_a_dip_buys_no_vcpu() {
    let mut bench = Bench::new("resources: {vcpus: {min: 1}}", Vm::default());
    let story = bench.run_with(HOUR, |tick, vm| vm.cores = if tick % (10 * MINUTE) == 30 { 0.3 } else { 1.0 });
    assert_eq!(story.asked(&Vcpus), [3.0]);
}

/// Adds a share of a core to a counter of each vCPU.
fn adding(share: f64, mut add: impl FnMut(&mut VcpuStats, u64) + 'static) -> impl FnMut(&mut Sample) {
    let mut counters = Vec::new();
    move |sample| {
        counters.resize(sample.stats.each_vcpu.len(), 0);
        for (vcpu, counter) in sample.stats.each_vcpu.iter_mut().zip(&mut counters) {
            *counter += (share * 15e9) as u64;
            add(vcpu, *counter);
        }
    }
}

#[test]
fn halt_polling_is_no_work() {
    let vm = Vm { vcpus: 2.0, cores: 0.6, ..Vm::default() };
    let polling = adding(0.65, |vcpu, polled| {
        vcpu.time = vcpu.time.map(|time| time + polled);
        (vcpu.polled_and_woke, vcpu.polled_and_slept) = (Some(polled / 2), Some(polled / 2));
    });
    let mut benches = [Bench::new(VCPUS, vm.clone()).distorted(polling), Bench::new(VCPUS, vm)];
    let [polled, plain] = benches.each_mut().map(|bench| bench.run(HOUR).asked(&Vcpus));
    assert_eq!(polled, plain);
}

#[test]
fn waiting_for_the_host_buys_no_vcpus_whoever_causes_it() {
    let waiting = adding(0.45, |vcpu, waited| vcpu.delay = Some(waited));
    let story = Bench::new(VCPUS, Vm { vcpus: 2.0, cores: 1.1, ..Vm::default() }).distorted(waiting).run(HOUR);
    story.assert_still();
    assert!(story.assert_says("CpuContention").contains("45%"));
}

#[test]
fn a_quota_on_each_vcpu_is_no_contention() {
    let facts = Facts { vcpu_quota: Some(0.3), ..Facts::default() };
    let throttled = adding(0.7, |vcpu, waited| vcpu.delay = Some(waited));
    let mut bench = Bench::new(VCPUS, Vm { vcpus: 2.0, cores: 0.6, facts, ..Vm::default() }).distorted(throttled);
    assert!(bench.first_change().to > 2.0);
}

#[test]
fn a_guest_grows_no_further_than_the_cores_that_it_may_use() {
    let facts = Facts { most_cores: Some(2.5), ..Facts::default() };
    let story = Bench::new(VCPUS, Vm { vcpus: 2.0, cores: 9.0, facts, ..Vm::default() }).run(HOUR);
    assert_eq!(story.asked(&Vcpus), [3.0]);
    assert!(story.assert_says("AtMaximum").contains("pinning or quota"));
}

#[test]
fn vcpus_that_only_tick_over_beside_one_busy_thread_are_online() {
    let ticking = adding(0.0005, |vcpu, ticked| vcpu.time = vcpu.time.map(|time| time + ticked));
    let mut bench =
        Bench::new(VCPUS, Vm { vcpus: 1.0, most_online: 1.0, cores: 1.0, ..Vm::default() }).distorted(ticking);
    bench.run(6 * HOUR);
    assert!(bench.run(1).last().reasons.iter().all(|reason| reason.code() != "VcpusOffline"));
    assert!(bench.vm().vcpus <= 3.0, "{}", bench.vm().vcpus);
}

#[test]
fn a_guest_that_must_keep_its_vcpus_gets_back_what_was_taken() {
    let mut bench = Bench::new(VCPUS, Vm::default());
    assert!(bench.run(HOUR).shrinks());
    bench.vm().facts.keeps_vcpus = Some("it has cpusets".into());
    let story = bench.run(HOUR);
    assert_eq!(story.asked(&Vcpus), [8.0]);
    assert!(story.assert_says("NotResizable").contains("cpusets"));
}
