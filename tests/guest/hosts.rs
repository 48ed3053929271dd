//! More than one guest on a short host, and one guest on more than one host.

use anyhow::Result;
use rig::{Agent, Guest, GuestSpec, Intent, Libvirtd, Sandbox, condition, wait_until};
use serde_json::json;

use crate::stage::await_original_size;

/// libvirt learns where a balloon is up to a second late.
fn await_known_memory(guest: &Guest, mib: u64) -> Result<()> {
    let figure = format!("balloon.current={}", mib << 10);
    wait_until("libvirt knows the size", || Ok(guest.virsh("domstats", &["--balloon"])?.contains(&figure)))
}

#[test]
fn a_short_host_gives_one_guest_what_the_other_can_spare() -> Result<()> {
    const ROOM_MIB: u64 = 600;
    let sandbox = Sandbox::new()?;
    let libvirtd = Libvirtd::start(&sandbox, "host")?;
    let guests = [libvirtd.boot(&GuestSpec::named("idle"))?, libvirtd.boot(&GuestSpec::named("busy"))?];
    let [idle, busy] = &guests;
    idle.virsh("setmem", &["400M", "--live"])?;
    busy.virsh("setmem", &["200M", "--live"])?;
    await_known_memory(idle, 400)?;
    await_known_memory(busy, 200)?;
    let info = libvirtd.virsh(&["nodeinfo"])?;
    let host_kib: u64 = info.split_whitespace().rev().nth(1).unwrap_or_default().parse()?;
    let reserve = format!("--reserve={}Ki", host_kib - (ROOM_MIB << 10));
    let intent = Intent::folder(&sandbox)?;
    let agent = Agent::start(&sandbox, "one", &libvirtd.uri(), &intent, &[&reserve])?;
    let declare =
        |guest, least: &str| intent.sla(guest, json!({"resources": {"memory": {"min": least, "max": "512Mi"}}}));

    declare(idle, "400Mi")?;
    declare(busy, "160Mi")?;
    busy.hold(80)?;
    wait_until("the shortage shows", || Ok(condition(&agent.status("busy")?, "Limited")["reason"] == "HostShort"))?;
    assert_eq!((idle.memory_mib()?, busy.memory_mib()?), (400, 200));

    declare(idle, "160Mi")?;
    wait_until("the busy guest grows", || Ok(busy.memory_mib()? > 220))?;
    assert!(busy.memory_mib()? + idle.memory_mib()? <= ROOM_MIB);
    assert_eq!((idle.kills()?, busy.kills()?), (0, 0));
    Ok(())
}

#[test]
fn the_sla_and_the_original_size_follow_a_live_migration() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let (from, to) = (Libvirtd::start(&sandbox, "from")?, Libvirtd::start(&sandbox, "to")?);
    let guest = from.boot(&GuestSpec::named("shop"))?;
    let (intent, _manager) = Intent::cluster(&sandbox)?;
    let Intent::Cluster(cluster) = &intent else { unreachable!() };
    let _first = Agent::start(&sandbox, "one", &from.uri(), &intent, &[])?;
    let second = Agent::start(&sandbox, "two", &to.uri(), &intent, &[])?;
    intent.sla(&guest, json!({"resources": {"memory": {"min": "300Mi", "max": "300Mi"}}}))?;
    await_known_memory(&guest, 300)?;
    wait_until("the SLA is bound", || Ok(cluster.sla("ballonet", "shop")?["status"]["hypervisor"] == "one"))?;

    let guest = guest.migrate(&to)?;
    wait_until("the new host has taken over", || {
        let status = &cluster.sla("ballonet", "shop")?["status"];
        Ok(status["hypervisor"] == "two" && condition(status, "Ready")["status"] == "True")
    })?;
    wait_until("it knows the original size", || Ok(second.status("shop")?["original"]["memory"] == "512Mi"))?;
    assert_eq!(guest.memory_mib()?, 300);
    intent.delete_sla(&guest)?;
    await_original_size(&guest)
}
