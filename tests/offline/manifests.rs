//! Manifests as people keep them, through `validate` and `replay`.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::bench::{MINUTE, record};
use crate::binary::{Folder, in_repository};

const PRICE: &str = "\
apiVersion: ballonet.dev/v1alpha1
kind: ResourcePrice
metadata:
  name: dear
spec:
  perHour:
    vcpu: 0.5
";

const SLA: &str = "\
apiVersion: ballonet.dev/v1alpha1
kind: VirtualMachineSLA
metadata:
  name: web
spec:
  target:
    name: web
  mode: Apply
  price: dear
  resources:
    vcpus:
      min: 1
      max: 8
    memory:
      min: 2Gi
      max: 8Gi
";

const OTHER_KINDS: &str = "\
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {replicas: 2}
";

fn plain() -> String {
    format!("{PRICE}---\n{SLA}")
}

fn object(yaml: &str) -> Value {
    serde_saphyr::from_str(yaml).unwrap()
}

/// With all that the API server and kubectl add.
fn as_stored(yaml: &str) -> Value {
    let mut stored = object(yaml);
    stored["metadata"] = json!({
        "name": stored["metadata"]["name"],
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": format!("{stored}\n")},
        "creationTimestamp": "2026-11-30T08:00:00Z",
        "generation": 3,
        "managedFields": [{"manager": "kubectl", "fieldsV1": {"f:spec": {".": {}}}}],
        "resourceVersion": "81723",
        "uid": "0b0e3f6c-6a55-4a57-9d0c-3f1f5b7f2a10",
    });
    stored["status"] = json!({"hypervisor": "host-1", "conditions": [{"type": "Ready", "status": "True"}]});
    stored
}

/// Gives a check that the manifests at a path decide as the plain ones do.
fn same_as_plain(folder: &Folder) -> impl Fn(&str) {
    folder.write("lines.jsonl", record(&plain(), &["web"], 20 * MINUTE).concat());
    folder.write("plain.yaml", plain());
    let expected = folder.succeeds("replay -f plain.yaml lines.jsonl");
    assert!(expected.has_calls());
    move |path| {
        assert_eq!(folder.succeeds(&format!("validate {path}")).stdout, "2 objects, no errors\n", "{path}");
        assert!(folder.succeeds(&format!("replay -f {path} lines.jsonl")).stdout == expected.stdout, "{path}");
    }
}

#[test]
fn every_way_of_writing_a_file_gives_the_same_decisions() {
    let list = |items: [Value; 2]| json!({"apiVersion": "v1", "kind": "List", "items": items});
    let utf16 = format!("\u{feff}{}", plain()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(&str, Vec<u8>); 9] = [
        ("crlf.yaml", plain().replace('\n', "\r\n").into()),
        ("bom.yaml", format!("\u{feff}{}", plain()).into()),
        ("utf16.yaml", utf16),
        ("empty-documents.yaml", format!("---\n---\n# Nothing.\n---\n{PRICE}...\n---\n\n---\n{SLA}---").into()),
        ("other-kinds.yaml", format!("{OTHER_KINDS}---\n{}", plain()).into()),
        ("list.json", format!("{:#}", list([PRICE, SLA].map(object))).into()),
        ("tabs.json", format!("{:#}", list([PRICE, SLA].map(object))).replace("  ", "\t").into()),
        ("documents.yaml", format!("{}\n---\n{}", object(PRICE), object(SLA)).into()),
        ("kubectl.yaml", serde_saphyr::to_string(&list([PRICE, SLA].map(as_stored))).unwrap().into()),
    ];
    let folder = Folder::new();
    let check = same_as_plain(&folder);
    for (name, content) in files {
        folder.write(name, content);
        check(name);
    }
}

#[test]
fn a_quantity_is_the_same_quoted_or_not() {
    let folder = Folder::new();
    let check = same_as_plain(&folder);
    for (index, spelling) in ["2147483648", "\"2147483648\"", "2048Mi", "2.147483648e9"].into_iter().enumerate() {
        let name = format!("{index}.yaml");
        folder.write(&name, plain().replace("2Gi", spelling).replace("8Gi", "8589934592"));
        check(&name);
    }
}

#[test]
fn a_mounted_config_map_counts_each_file_once() {
    let folder = Folder::new();
    for (name, content) in [("price.yaml", PRICE), ("sla.yaml", SLA)] {
        folder.write(&format!("mount/..2027_01_04_12_00_00.1/{name}"), content);
        symlink(format!("..data/{name}"), folder.path(&format!("mount/{name}"))).unwrap();
    }
    symlink("..2027_01_04_12_00_00.1", folder.path("mount/..data")).unwrap();
    same_as_plain(&folder)("mount");
}

#[test]
fn a_mistake_is_refused_by_name_with_its_file_and_line() {
    let objective = "  objectives:\n    - name: latency\n      atMost: 1s\n      source: nowhere\n      \
        gauge: {metric: latency}\n  resources:";
    let mistakes: [(&str, &str, u32, &[&str]); 11] = [
        ("  mode:", "  mdoe:", 16, &["mdoe"]),
        ("min: 1\n", "mni: 1\n", 20, &["spec.resources.vcpus", "mni"]),
        ("Apply", "apply", 16, &["spec.mode", "Apply"]),
        ("min: 1\n", "min: 12\n", 20, &["spec.resources.vcpus.min"]),
        ("price: dear", "price: cheap", 17, &["spec.price", "cheap"]),
        ("  resources:", objective, 21, &["spec.objectives[0].source", "nowhere"]),
        ("2Gi", "2048", 23, &["spec.resources.memory.min", "Mi"]),
        ("2Gi", "512m", 23, &["spec.resources.memory.min", "512m"]),
        ("8Gi", "8GB", 24, &["spec.resources.memory.max", "8GB"]),
        ("vcpu: 0.5", "vcpu: -0.5", 7, &["spec.perHour.vcpu"]),
        ("kind: VirtualMachineSLA", "kind: VirtualMachineSla", 10, &["kind", "VirtualMachineSLA"]),
    ];
    let folder = Folder::new();
    for (right, wrong, line, words) in mistakes {
        for ending in ["\n", "\r\n"] {
            folder.write("slas.yaml", plain().replace(right, wrong).replace('\n', ending));
            let place = format!("slas.yaml:{line}: ");
            folder.fails("validate slas.yaml").assert_complains(&[words, &[&place]].concat());
        }
    }
}

#[test]
fn a_document_that_is_no_object_is_refused_with_its_line() {
    let folder = Folder::new();
    folder.write("slas.yaml", format!("---\n---\n{PRICE}---\n# Nothing.\n---\nstray words\n---\n{SLA}"));
    folder.fails("validate slas.yaml").assert_complains(&["slas.yaml:13: ", "not an object"]);
}

#[test]
fn a_bad_sla_fails_alone() {
    let folder = Folder::new();
    let bad = SLA.replace("name: web", "name: odd").replace("min: 1\n", "min: -5\n");
    folder.write("slas.yaml", format!("{}---\n{bad}", plain()));
    folder.write("lines.jsonl", record(&plain(), &["web", "odd"], 20 * MINUTE).concat());
    let output = folder.fails("replay -f slas.yaml lines.jsonl");
    output.assert_complains(&["default/odd", "spec.resources.vcpus.min"]);
    assert!(output.has_calls());
    for answer in output.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let odd = &answer["domains"][1];
        assert_eq!((&odd["reasons"][0]["reason"], &odd["set"]), (&json!("InvalidSpec"), &Value::Null));
    }
}

#[test]
fn every_example_is_valid() {
    let folder = Folder::new();
    let validate = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        fs::copy(entry.path(), folder.path(&name)).unwrap();
        folder.succeeds(&format!("validate {name}")).stdout
    };
    let summaries: Vec<_> = fs::read_dir(in_repository("manifests/examples")).unwrap().map(validate).collect();
    assert!(!summaries.is_empty() && summaries.iter().all(|summary| !summary.starts_with("0 ")), "{summaries:?}");
}

#[test]
fn a_manifest_past_the_limits_is_refused() {
    let folder = Folder::new();
    File::create(folder.path("large.yaml")).unwrap().set_len(65 << 20).unwrap();
    folder.fails("validate large.yaml").assert_complains(&["large.yaml", "over 64 MiB"]);

    folder.write("deep.yaml", "[".repeat(100_000));
    folder.fails("validate deep.yaml").assert_complains(&["deep.yaml"]);

    let level = |level: usize| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9));
    folder.write("aliases.yaml", format!("a0: &a0 x\n{}", (1..20).map(level).collect::<String>()));
    folder.fails("validate aliases.yaml").assert_complains(&["aliases.yaml"]);

    let query = format!("  objectives: [{{name: q, atMost: 1, source: s, query: {}}}]\n", "x".repeat(8193));
    let disk = format!("    disks: [{{device: {}, iops: {{min: 1, max: 2}}}}]\n", "d".repeat(33));
    let schedule = format!("  schedule: [{}]\n", "{multiplier: 1}, ".repeat(169));
    for (object, more, field) in [(SLA, query, ".query"), (SLA, disk, ".device"), (PRICE, schedule, ".schedule")] {
        folder.write("long.yaml", object.to_string() + &more);
        folder.fails("validate --partial long.yaml").assert_complains(&["long.yaml", field]);
    }
}
