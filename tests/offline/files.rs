//! The agent, while its manifests or its state directory are broken.

use std::fs;
use std::time::{Duration, Instant};

use ballonet::controller::agent::Agent;
use ballonet::crd::{LIMITED, condition};
use ballonet::units::GIB;

use crate::bench::{EVERYTHING, MINUTE, sla};
use crate::host::{Host, managing, start};
use crate::vm::Vm;

fn hosts_trouble(agent: &Agent) -> String {
    condition(&agent.report.lock().unwrap().host.conditions, LIMITED).unwrap().reason.clone()
}

#[tokio::test]
async fn a_half_saved_manifest_leaves_the_last_one_in_force_and_only_its_removal_lets_go() {
    let (host, folder) = (Host::new(vec![Vm::default()]), managing(["web"], EVERYTHING));
    let mut agent = start(host.clone(), &folder, 0);
    host.run(&mut agent, 20 * MINUTE).await;
    let whole = fs::read(folder.path("slas.yaml")).unwrap();
    for (length, cores) in [(0, 4.0), (whole.len() - 30, 15.0)] {
        folder.write("slas.yaml", &whole[..length]);
        host.run(&mut agent, 3).await;
        assert_eq!(hosts_trouble(&agent), "BrokenManifest");
        host.state().vms[0].cores = cores;
        host.run(&mut agent, 3).await;
        let vm = &host.state().vms[0];
        assert!(vm.memory < 3.0 * GIB && vm.vcpus > cores, "{vm:?}");
    }

    folder.write("slas.yaml", "# No SLAs.\n");
    host.run(&mut agent, 5).await;
    assert_eq!(hosts_trouble(&agent), "NotLimited");
    let vm = &host.state().vms[0];
    assert_eq!((vm.vcpus, vm.memory, &vm.note), (8.0, 8.0 * GIB, &None));
}

#[tokio::test]
async fn sizing_goes_on_while_the_state_directory_takes_no_writes() {
    let (host, folder) = (Host::new(vec![Vm::default()]), managing(["web"], EVERYTHING));
    let mut agent = start(host.clone(), &folder, 64 << 20);
    // Unlike a permission, a file in the directory's place stops root too.
    fs::remove_dir_all(folder.path("state")).unwrap();
    folder.write("state", "");
    host.run(&mut agent, 20 * MINUTE).await;
    assert_eq!(hosts_trouble(&agent), "StateNotSaved");
    assert!(host.state().vms[0].memory < 3.0 * GIB);
}

#[tokio::test]
async fn sizing_goes_on_while_a_write_to_the_state_directory_hangs() {
    let (host, folder) = (Host::new(vec![Vm::default()]), managing(["web"], EVERYTHING));
    let mut agent = start(host.clone(), &folder, 64 << 20);
    // Opening a pipe waits for its reader.
    let pipe = folder.path("state/status.draft");
    rig::run(std::process::Command::new("mkfifo").arg(&pipe)).unwrap();
    host.run(&mut agent, 20 * MINUTE).await;
    let (memory, began) = (host.state().vms[0].memory, Instant::now());
    while hosts_trouble(&agent) != "StateNotSaved" && began.elapsed() < rig::PATIENCE {
        tokio::time::sleep(Duration::from_millis(200)).await;
        host.tick(&mut agent).await;
    }
    let trouble = hosts_trouble(&agent);
    assert!(fs::read_to_string(pipe).unwrap().contains("Hypervisor"));
    agent.close().await;
    assert!(memory < 3.0 * GIB && trouble == "StateNotSaved", "{memory}, {trouble}");
    assert!(folder.succeeds("replay state").stdout.lines().count() >= 20 * MINUTE);
}

#[tokio::test]
async fn a_copy_of_an_sla_that_keeps_its_name_takes_no_domain_out_of_its_care() {
    let (host, folder) = (Host::new(["web", "db"].map(Vm::named).into()), managing(["web"], EVERYTHING));
    let mut agent = start(host.clone(), &folder, 0);
    host.run(&mut agent, 20 * MINUTE).await;
    let original = sla("web", &format!("mode: Apply, {EVERYTHING}"));
    folder.write("slas.yaml", original.replace("target: {name: web}", "target: {name: db}") + &original);
    host.run(&mut agent, 10).await;
    let vm = &host.state().vms[0];
    assert!(vm.memory < 3.0 * GIB && vm.note.is_some(), "{vm:?}");
}
