//! vCPU hot-remove, which QEMU's emulator cannot do.

use anyhow::{Result, ensure};
use rig::{Agent, GuestSpec, Intent, Libvirtd, Sandbox, wait_until};
use serde_json::json;

#[test]
fn added_vcpus_are_removed_again() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let libvirtd = Libvirtd::start(&sandbox, "host")?;
    ensure!(libvirtd.has_kvm, "KVM does not work on this machine, and hot-remove cannot be tested without it");
    let intent = Intent::folder(&sandbox)?;
    let _agent = Agent::start(&sandbox, "one", &libvirtd.uri(), &intent, &[])?;

    for (name, has_agent) in [("bare", false), ("helped", true)] {
        let guest = libvirtd.boot(&GuestSpec { vcpus: 1, has_agent, ..GuestSpec::named(name) })?;
        let declare = |count: u64| {
            intent.sla(&guest, json!({"resources": {"vcpus": {"min": count, "max": count, "unplug": true}}}))
        };
        let await_vcpus = |plugged: u64, online: u64| {
            wait_until(&format!("{name} has {plugged} vCPUs, and {online} online"), || {
                if !has_agent {
                    guest.sh("echo 1 >/sys/devices/system/cpu/cpu1/online")?;
                }
                Ok(guest.virsh("vcpucount", &["--live"])? == plugged.to_string() && guest.online_vcpus()? == online)
            })
        };
        declare(2)?;
        await_vcpus(2, 2)?;
        declare(1)?;
        await_vcpus(if has_agent { 2 } else { 1 }, 1)?;
        declare(2)?;
        await_vcpus(2, 2)?;
        intent.delete_sla(&guest)?;
        await_vcpus(1, 1)?;
        guest.reboot()?;
        assert_eq!(guest.online_vcpus()?, 1);
    }
    Ok(())
}
