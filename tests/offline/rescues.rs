//! The agent's look at memory between two ticks.

use std::sync::Arc;

use ballonet::controller::agent::Agent;
use ballonet::engine::Facts;
use ballonet::units::{GIB, MIB};

use crate::bench::MINUTE;
use crate::binary::Folder;
use crate::host::{Fault, Host, managing, start};
use crate::vm::Vm;

async fn ballooned() -> (Arc<Host>, Agent, Folder) {
    let (host, folder) =
        (Host::new(vec![Vm::default()]), managing(["web"], "resources: {memory: {min: 1Gi, max: 8Gi}}"));
    let mut agent = start(host.clone(), &folder, 0);
    host.run(&mut agent, 20 * MINUTE).await;
    assert!(host.state().vms[0].memory < 2.5 * GIB);
    host.state().asked.clear();
    (host, agent, folder)
}

#[tokio::test]
async fn a_guest_that_runs_short_does_not_wait_for_the_tick() {
    let (host, mut agent, _folder) = ballooned().await;
    host.state().vms[0].used += 300.0 * MIB;
    host.watch(&mut agent).await;
    let vm = &host.state().vms[0];
    assert!(vm.memory - vm.used >= 256.0 * MIB);
}

#[tokio::test]
async fn a_rescue_leaves_room_for_another_such_rise() {
    let (host, mut agent, _folder) = ballooned().await;
    for rise in [340.0, 400.0, 800.0] {
        host.state().vms[0].used += rise * MIB;
        let vm = host.state().vms[0].clone();
        assert!(vm.used < vm.memory, "{vm:?}");
        host.watch(&mut agent).await;
    }
}

#[tokio::test]
async fn a_rescue_never_takes_what_somebody_else_has_just_given() {
    let (host, mut agent, _folder) = ballooned().await;
    host.state().vms[0].memory = 6.0 * GIB;
    host.state().vms[0].used = 3.0 * GIB;
    host.watch(&mut agent).await;
    host.watch(&mut agent).await;
    assert_eq!(host.state().asked, []);
}

#[tokio::test]
async fn a_new_run_is_not_resized_on_the_books_of_the_last_one() {
    let (host, mut agent, _folder) = ballooned().await;
    let facts = Facts { id: Some(2), ..Facts::default() };
    host.state().vms[0] = Vm { memory: 3.0 * GIB, used: 2.9 * GIB, facts, ..Vm::default() };
    host.state().faults.insert("web".into(), Fault::ReadsFail);
    host.tick(&mut agent).await;
    host.mend();
    host.tick(&mut agent).await;
    let vm = &host.state().vms[0];
    assert!(vm.memory > 3.0 * GIB);
    assert_eq!(Vec::from_iter(vm.note.as_ref().unwrap().original.values()), [&(3 << 30)]);
}
