//! `doctor` and `init` on libvirt's test driver, `status` and `explain` on an agent's state, completions, and the manual.

use std::fs;

use ballonet::record::StateDir;
use serde_json::Value;

use crate::bench::{EVERYTHING, HOUR, LATENCY, MINUTE, sla};
use crate::binary::{Folder, in_repository};
use crate::host::{Host, managing, start};
use crate::vm::Vm;

const BALLOON: &str = "<memballoon model='virtio'/>";

/// Writes a host of domains, each with a name, more of its definition, and its devices. Gives the option for it.
fn connect(folder: &Folder, domains: &[(&str, &str, &str)]) -> String {
    // Without UUIDs, each connection would make up its own.
    let domain = |((name, more, devices), id): (&(&str, &str, &str), u32)| {
        format!(
            "<domain type='test'><name>{name}</name><memory unit='MiB'>256</memory><vcpu>2</vcpu>{more}
             <uuid>{id:032}</uuid><os><type>hvm</type></os><devices>{devices}</devices></domain>"
        )
    };
    let node = format!("<node>{}</node>", domains.iter().zip(1..).map(domain).collect::<String>());
    format!("--connect test://{}", folder.write("host.xml", node).display())
}

fn disk(limits: &str) -> String {
    format!("<disk type='file'><source file='/disk'/><target dev='vda'/><iotune>{limits}</iotune></disk>{BALLOON}")
}

#[test]
fn doctor_gives_a_fix_for_each_limit_of_a_domain() {
    let (folder, split) = (Folder::new(), disk("<read_iops_sec>100</read_iops_sec>"));
    let pinned = "<memoryBacking><hugepages/></memoryBacking>";
    let host = connect(&folder, &[("it's", "", ""), ("pinned", pinned, BALLOON), ("split", "", &split)]);
    folder.write("none.yaml", "");
    folder.succeeds(&format!("release --all --state-dir state {host}"));
    let output = folder.succeeds(&format!("doctor -f none.yaml --state-dir state --reserve 3Gi {host}"));
    output.assert_prints(&[
        "it's: the domain has no balloon device\n       fix: virsh edit 'it'\\''s', make its <memballoon>",
        "pinned: its memory cannot be resized: it is backed by huge pages",
        "pinned: it has no guest agent, so its vCPUs cannot go offline\n       fix: virsh edit 'pinned', put <channel",
        "cannot grow past 2\n       fix: virsh setvcpus 'pinned' 4 --maximum --config",
        "split: vda is in a throttle group, or has read or write limits",
        "it is released\n       fix: ballonet resume --all",
        "may not grow again\n       fix: if that is intended, raise --memory-overcommit",
    ]);
}

#[test]
fn doctor_checks_a_folder_against_this_host() {
    let folder = Folder::new();
    let doctor = format!("doctor -f slas --state-dir state {}", connect(&folder, &[("web", "", BALLOON)]));
    let set = "apiVersion: ballonet.dev/v1alpha1\nkind: VirtualMachineSLASet\nmetadata: {name: east}\n\
        spec: {selector: {hostLabels: {site: east}}, template: {resources: {vcpus: {}}}}";
    folder.write("slas/set.yaml", set);
    folder.write("slas/gone.yaml", sla("gone", EVERYTHING));
    let fixes = ["fix: give the agent and doctor --label site=east", "default/gone: spec.target: no running domain"];
    folder.succeeds(&doctor).assert_prints(&fixes);
    folder.succeeds(&format!("{doctor} --label site=east")).assert_prints(&["default/east: it selects 1 domain"]);

    let source = format!(
        "apiVersion: ballonet.dev/v1alpha1\nkind: MetricSource\nmetadata: {{name: metrics}}\n\
         spec: {{scrape: {{url: 'http://127.0.0.1:{}/'}}}}\n---\n",
        rig::free_port()
    );
    folder.write("slas/web.yaml", source + &sla("web", &format!("{LATENCY}, resources: {{vcpus: {{}}}}")));
    let unreachable = ["FAIL   default/web: latency cannot be read", "refused", "fix: check the MetricSource's URL"];
    folder.fails(&doctor).assert_prints(&unreachable);
}

#[test]
fn doctor_fails_on_a_broken_kubeconfig() {
    let folder = Folder::new();
    let doctor = format!("doctor --state-dir state {}", connect(&folder, &[("web", "", BALLOON)]));
    folder.write("kubeconfig", "clusters: [");
    let broken = ["FAIL   cluster: cannot read kubeconfig", "fix: correct the kubeconfig"];
    folder.fails(&format!("{doctor} --kubeconfig kubeconfig")).assert_prints(&broken);
}

#[test]
fn init_prints_valid_slas_whatever_the_domains_are_called() {
    let (folder, limited) = (Folder::new(), disk("<total_iops_sec>2000</total_iops_sec>"));
    let host = connect(&folder, &[("Web_1", "", &limited), ("web-1", "", BALLOON), ("123", "", ""), ("é: #", "", "")]);
    let output = folder.succeeds(&format!("init {host}"));
    output.assert_prints(&["iops: {min: 200, max: 2000}", "# Memory is left out: the domain has no balloon device."]);
    assert_eq!(output.stdout.matches("mode: Recommend").count(), 4);
    folder.write("slas.yaml", output.stdout);
    let checked = folder.succeeds(&format!("doctor -f slas.yaml --state-dir state {host}"));
    checked.assert_prints(&["manifests: 4 objects"]);
    assert!(!checked.stdout.contains("spec.target"), "{}", checked.stdout);
}

#[tokio::test]
async fn status_and_explain_say_what_a_guest_has_and_why() {
    let (host, folder) = (Host::new(vec![Vm::default()]), managing(["web", "gone"], "resources: {vcpus: {}}"));
    let mut agent = start(host.clone(), &folder, 0);
    let command = |words: &str| folder.succeeds(&format!("{words} --state-dir state"));
    host.run(&mut agent, HOUR).await;

    let table = command("status");
    table.assert_prints(&["default/web", "Applying", "4 vCPU", "0.1264", "NoSuchDomain"]);
    table.assert_complains(&["not running", "below their original size", "web"]);
    let list: Value = serde_json::from_str(&command("status -o json").stdout).unwrap();
    assert_eq!(list["items"][2]["status"]["current"]["vcpus"], 4);
    command("explain web").assert_prints(&[
        "has 4 vCPU. Its original size is 8 vCPU.",
        "That saves 0.1264 of 0.2864 an hour.",
        "Nothing is a bottleneck; the fullest is vcpus: 25% in use.",
        "The risk of a miss before the next decision is",
        "5 would cost 0.0316 an hour and avert",
        "3 would save 0.0316 an hour and risk",
        ", and is not allowed.",
        "Last changes\n  2027-01-04T12:",
    ]);
    command("explain gone").assert_prints(&["default/gone is not being sized: spec.target"]);
    folder.fails("explain other --state-dir state").assert_complains(&["no SLA or managed domain is called other"]);

    StateDir(folder.path("state")).mark_released(None, true).unwrap();
    host.run(&mut agent, 10 * MINUTE).await;
    command("explain web").assert_prints(&["has 8 vCPU, its original size.", "That would save", "Released"]);
}

#[test]
fn completions_complete() {
    let folder = Folder::new();
    let script = folder.succeeds("completions bash").stdout
        + "COMP_WORDS=(ballonet status --w) COMP_CWORD=2; _ballonet ballonet --w status; echo $COMPREPLY";
    assert_eq!(rig::feed(&mut std::process::Command::new("bash"), &script).unwrap(), "--watch");
}

#[test]
fn every_manifest_in_the_manual_is_valid() {
    let pages = fs::read_dir(in_repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let (folder, mut examples) = (Folder::new(), 0);
    for page in pages.filter(|page| page.extension().is_some_and(|it| it == "md")).chain([in_repository("README.md")]) {
        let text = fs::read_to_string(page).unwrap();
        for (example, _) in text.split("```yaml\n").skip(1).filter_map(|rest| rest.split_once("```")) {
            folder.write("example.yaml", example);
            folder.succeeds("validate --partial example.yaml");
            examples += 1;
        }
    }
    assert!(examples > 5);
}

#[test]
fn a_simulation_ends_with_its_load_whatever_the_interval() {
    let folder = Folder::new();
    folder.write("load.csv", "time,rate\n0,20\n660,20\n");
    let cost = |interval: &str| {
        let output = folder.succeeds(&format!("simulate --csv load.csv --policy Auto --json --interval {interval}"));
        let rows = serde_json::from_str::<Value>(&output.stdout).unwrap()[0]["rows"].take();
        rows.as_array().unwrap().iter().find(|row| row["name"] == "best fixed size").unwrap()["cost"].as_f64().unwrap()
    };
    // Three intervals of 220 seconds are the load's length.
    assert!(cost("5m") < 1.15 * cost("220s"), "{} against {}", cost("5m"), cost("220s"));
}
