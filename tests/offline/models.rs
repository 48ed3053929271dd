//! IBalloon's and Carve's model files.

use std::fs;

use serde_json::{Value, json};

use crate::bench::{EVERYTHING, HOUR, LATENCY, SOURCE, record, sla};
use crate::binary::{Folder, Output, in_repository};

fn under(policy: &str, model: &str) -> String {
    sla("web", &format!("mode: Apply, policy: {policy}, {model} {LATENCY}, {EVERYTHING}"))
}

/// A folder with a guest's lines, and with `IBalloon.json` and `Carve.json`.
fn with_models() -> Folder {
    let folder = Folder::new();
    folder.write("lines.jsonl", record(&under("IBalloon", ""), &["web"], 2 * HOUR).concat());
    folder.write("slas.yaml", format!("{SOURCE}{}", under("IBalloon", "")));
    folder.succeeds("replay -f slas.yaml --state-dir state lines.jsonl");
    folder.succeeds("export web --state-dir state -o IBalloon.json");
    fs::copy(in_repository("models/carve.json"), folder.path("Carve.json")).unwrap();
    folder
}

fn replay(folder: &Folder, manifests: &str) -> Output {
    folder.write("slas.yaml", format!("{SOURCE}{manifests}"));
    folder.succeeds("replay -f slas.yaml lines.jsonl")
}

#[test]
fn an_exported_table_guides_another_run_from_a_file_or_a_config_map() {
    let folder = with_models();
    let from_file = replay(&folder, &under("IBalloon", "model: {file: IBalloon.json},"));
    assert!(from_file.has_calls());
    assert!(from_file.stdout != replay(&folder, &under("IBalloon", "")).stdout);

    let data = json!({"table": fs::read_to_string(folder.path("IBalloon.json")).unwrap()});
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "models"}, "data": data});
    let sla = under("IBalloon", "model: {configMap: {name: models, key: table}},");
    assert!(replay(&folder, &format!("{sla}{map}\n")).stdout == from_file.stdout);
}

#[test]
fn carves_model_file_is_the_built_in_model() {
    let folder = with_models();
    folder.write("lines.jsonl", record(&under("Carve", ""), &["web"], HOUR).concat());
    let from_file = replay(&folder, &under("Carve", "model: {file: Carve.json},"));
    assert!(from_file.has_calls());
    assert!(from_file.stdout == replay(&folder, &under("Carve", "")).stdout);
}

#[test]
fn a_damaged_or_foreign_model_is_refused_by_name_and_the_guest_keeps_its_size() {
    let folder = with_models();
    let text_of = |policy: &str| fs::read_to_string(folder.path(&format!("{policy}.json"))).unwrap();
    for (policy, other) in [("IBalloon", "Carve"), ("Carve", "IBalloon")] {
        let text = text_of(policy);
        let with = |key: &str, value: Value| {
            let mut file: Value = serde_json::from_str(&text).unwrap();
            file[key] = value;
            file.to_string()
        };
        let data = serde_json::from_str::<Value>(&text).unwrap()["data"].as_str().unwrap().to_string();
        let middle = data.len() / 2;
        let flaws = [
            (text[..text.len() / 2].to_string(), "damaged".to_string()),
            (with("data", format!("{}AAAAAAAA{}", &data[..middle], &data[middle + 8..]).into()), "damaged".into()),
            (with("version", 9.into()), "version 9".into()),
            (r#"{"weights": [1, 2]}"#.into(), "not a ballonet model".into()),
            (text_of(other), format!("a model for {other}")),
        ];
        folder.write("slas.yaml", format!("{SOURCE}{}", under(policy, "model: {file: flawed.json},")));
        for (content, words) in flaws {
            folder.write("flawed.json", content);
            let output = folder.fails("replay -f slas.yaml lines.jsonl");
            output.assert_complains(&["slas.yaml:9", "spec.model", "flawed.json", &words]);
            assert!(output.stdout.contains("InvalidModel") && !output.has_calls());
        }
    }
}
