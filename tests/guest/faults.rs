//! Faults, caused for real under a loaded guest, and mended again.

use std::fs;

use anyhow::Result;
use rig::{Agent, Guest, GuestSpec, Intent, Libvirtd, Load, Prometheus, Sandbox, condition, wait_until};
use serde_json::json;

use crate::stage::{await_memory_under, await_original_size, latency};

/// Moves the SLA's bounds to one size, so that the guest shows at once whether it is served.
fn is_served(intent: &Intent, guest: &Guest, mib: u64) -> Result<()> {
    let memory = json!({"min": format!("{mib}Mi"), "max": format!("{mib}Mi")});
    intent.sla(guest, json!({"resources": {"memory": memory}}))?;
    wait_until(&format!("{} has {mib} MiB", guest.name), || Ok(guest.memory_mib()? == mib))
}

#[test]
fn the_agent_resumes_after_each_fault_and_never_forgets_the_original_size() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let mut libvirtd = Libvirtd::start(&sandbox, "host")?;
    let (guest, other) = (libvirtd.boot(&GuestSpec::named("shop"))?, libvirtd.boot(&GuestSpec::named("other"))?);
    let (intent, load) = (Intent::folder(&sandbox)?, Load::on(&guest));
    let mut agent = Agent::start(&sandbox, "one", &libvirtd.uri(), &intent, &[])?;
    load.set(8.0, "cpu=5");
    is_served(&intent, &guest, 300)?;
    is_served(&intent, &other, 300)?;

    println!("a second agent");
    let mut second = Agent::start(&sandbox, "two", &libvirtd.uri(), &intent, &[])?;
    wait_until("the second agent gives up", || Ok(!second.process.is_running()))?;
    assert!(second.process.log().contains("agent"));

    println!("the agent is killed, and its state is damaged");
    agent.process.kill();
    fs::write(agent.state.join("state"), "ballonet state\nnonsense")?;
    agent.restart(&sandbox)?;
    is_served(&intent, &guest, 310)?;
    assert_eq!(agent.status("shop")?["original"]["memory"], "512Mi");

    println!("libvirtd is frozen, then restarted");
    libvirtd.process.signal("STOP")?;
    agent.await_condition("shop", "Ready", "False")?;
    libvirtd.restart(&sandbox)?;
    is_served(&intent, &guest, 320)?;

    println!("one QEMU is frozen");
    other.signal_qemu("STOP")?;
    agent.await_condition("other", "Ready", "False")?;
    is_served(&intent, &guest, 330)?;
    agent.await_condition("shop", "Ready", "True")?;
    other.signal_qemu("CONT")?;
    is_served(&intent, &other, 330)?;

    println!("a guest is paused");
    other.virsh("suspend", &[])?;
    agent.await_condition("other", "Ready", "False")?;
    other.virsh("resume", &[])?;
    is_served(&intent, &other, 340)?;

    println!("a guest is destroyed, and started again");
    other.virsh("destroy", &[])?;
    agent.await_condition("other", "Ready", "False")?;
    other.virsh("start", &[])?;
    other.await_boot()?;
    is_served(&intent, &other, 350)?;

    println!("a manifest is half saved");
    fs::write(sandbox.path().join("manifests/VirtualMachineSLA-shop.yaml"), "{\"apiVersion\": \"ballo")?;
    wait_until("the agent names the file", || Ok(agent.process.log().contains("VirtualMachineSLA-shop.yaml")))?;
    is_served(&intent, &other, 360)?;
    assert_eq!(guest.memory_mib()?, 330);
    is_served(&intent, &guest, 340)?;

    println!("somebody sets a size");
    intent.sla(&guest, json!({"resources": {"memory": {"min": "340Mi"}}}))?;
    is_served(&intent, &other, 370)?;
    guest.virsh("setmem", &["450M", "--live"])?;
    wait_until("the status says so", || Ok(agent.status("shop")?.to_string().contains("ChangedByOthers")))?;
    assert_eq!(guest.memory_mib()?, 450);

    println!("the agent is dead, and its state is lost");
    agent.process.kill();
    fs::remove_dir_all(&agent.state)?;
    agent.command(&["release", "--all"])?;
    for guest in [&guest, &other] {
        await_original_size(guest)?;
        assert_eq!(guest.kills()?, 0);
    }
    agent.restart(&sandbox)?;
    wait_until("the release stands", || Ok(condition(&agent.status("other")?, "Ready")["reason"] == "Released"))?;
    agent.command(&["resume", "--all"])?;
    is_served(&intent, &other, 300)
}

#[test]
fn a_guest_keeps_its_memory_while_it_needs_it_or_its_objective_cannot_be_read() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let libvirtd = Libvirtd::start(&sandbox, "host")?;
    let guest = libvirtd.boot(&GuestSpec::named("shop"))?;
    let (intent, load) = (Intent::folder(&sandbox)?, Load::on(&guest));
    let mut prometheus = Prometheus::start(&sandbox, &[("shop", guest.port)])?;
    let agent = Agent::start(&sandbox, "one", &libvirtd.uri(), &intent, &[])?;
    load.set(8.0, "cpu=5");

    prometheus.process.kill();
    intent.apply("MetricSource", "app", &json!({"prometheus": {"url": prometheus.url}}))?;
    intent.sla(&guest, json!({"objectives": latency(), "resources": {"memory": {"min": "160Mi"}}}))?;
    agent.await_condition("shop", "ObjectivesMet", "Unknown")?;
    wait_until("the warm-up is over", || {
        let status = agent.status("shop")?;
        Ok(status["outlook"][0].is_object() && !status.to_string().contains("WarmingUp"))
    })?;
    assert_eq!(guest.memory_mib()?, 512);
    prometheus.restart(&sandbox)?;
    await_memory_under(&guest, 256)?;

    // A leak: each step is taken once the last has been answered, and a guest that got no answer would be killed.
    for held in (30..=240).step_by(30) {
        guest.hold(held)?;
        wait_until("there is room for more", || Ok(guest.inside_memory_mib()? > held + 90))?;
    }
    guest.hold(0)?;
    await_memory_under(&guest, 300)?;
    assert_eq!(guest.kills()?, 0);
    Ok(())
}
