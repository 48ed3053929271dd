//! What the chart renders, and what its accounts may do.

use std::process::Command;

use anyhow::Result;
use rig::{Sandbox, feed, run, tool, wait_for, wait_until};
use serde_json::{Value, json};

use crate::fleet::{User, shared, sla};
use crate::{assert_refused, assert_says, path};

const OWN_HOST: &[&str] = &["an agent may write only its own host's objects"];

#[test]
fn the_chart_lints_and_its_schema_refuses_wrong_values() -> Result<()> {
    let home = Sandbox::new()?;
    let helm = |verb: &str, values: &str| {
        let mut helm = tool("helm")?;
        helm.env_clear().env("HOME", home.path()).args(verb.split(' ')).arg(path("charts/ballonet"));
        run(helm.args(["--kube-version=1.32.0", "--set", values]))
    };
    let all = "monitoring.podMonitor=true,monitoring.alerts=true,monitoring.dashboard=true,externalHosts={a,b}";
    helm("lint --strict", all)?;
    let rendered: Vec<Value> = serde_saphyr::from_multiple(&helm("template", all)?)?;
    let of = |kind: &str| rendered.iter().find(|object| object["kind"] == kind).unwrap_or(&Value::Null);
    assert_eq!(of("PrometheusRule")["spec"]["groups"][0]["name"], "ballonet");
    assert_eq!(
        of("ConfigMap")["data"]["ballonet.json"],
        std::fs::read_to_string(path("charts/ballonet/files/dashboard.json"))?
    );
    let (monitor, pod) = (&of("PodMonitor")["spec"], &of("DaemonSet")["spec"]["template"]);
    assert_eq!(monitor["selector"]["matchLabels"], pod["metadata"]["labels"]);
    assert_eq!(monitor["podMetricsEndpoints"][0]["port"], pod["spec"]["containers"][0]["ports"][0]["name"]);

    assert_refused(helm("template", "agent.maxMode=Sometimes"), &["maxMode"]);
    assert_refused(helm("template", "agent.intervall=1s"), &["intervall"]);
    Ok(())
}

#[test]
fn an_agent_writes_only_its_own_hosts_objects() -> Result<()> {
    let fleet = shared();
    let (left, _right) = (fleet.host("left", &["left-vm"])?, fleet.host("right", &["right-vm"])?);
    fleet.apply(&[sla("left-vm", "left-vm", ""), sla("right-vm", "right-vm", ""), sla("no-vm", "no-vm", "")])?;
    fleet.await_reason("left-vm", "Recommending")?;
    fleet.await_reason("right-vm", "Recommending")?;
    fleet.await_reason("no-vm", "NoSuchDomain")?;

    // Each is tried as a dry run, and anew if the object's own writer came between.
    let write = |what: &str, hypervisor: Option<&str>| {
        wait_for("no other write conflicts", || {
            let mut object = fleet.get(&format!("-n ballonet {what}"))?;
            hypervisor.iter().for_each(|host| object["status"]["hypervisor"] = json!(host));
            let mut replace = left.user.command("replace --subresource=status --dry-run=server -f -")?;
            let outcome = feed(&mut replace, &object.to_string());
            Ok(Some(outcome)
                .filter(|outcome| !outcome.as_ref().is_err_and(|error| error.to_string().contains("Conflict"))))
        })?
    };
    write("vmsla/left-vm", None)?;
    write("hypervisor/left", None)?;
    assert_refused(write("vmsla/right-vm", None), OWN_HOST);
    assert_refused(write("vmsla/right-vm", Some("left")), OWN_HOST);
    assert_refused(write("vmsla/left-vm", Some("right")), OWN_HOST);
    assert_refused(write("vmsla/no-vm", Some("left")), OWN_HOST);
    assert_refused(write("hypervisor/right", None), OWN_HOST);
    assert_confined(&left.user, "left", "right")?;

    for (question, is_allowed) in [
        ("get secret/metrics", true),
        ("get secret/ballonet-host-outside", false),
        ("list secrets", false),
        ("get configmap/kube-root-ca.crt", false),
        ("list configmaps", false),
        ("list nodes", false),
        ("patch vmsla", false),
        ("delete vmsla", false),
        ("create domaingrants", false),
        ("create metricsources", false),
        ("create pods", false),
    ] {
        assert_eq!(left.user.kubectl(&format!("auth can-i -n ballonet {question}")).is_ok(), is_allowed, "{question}");
    }
    Ok(())
}

fn assert_confined(agent: &User, own: &str, other: &str) -> Result<()> {
    let objects = |host: &str| {
        let lease = json!({"name": format!("ballonet-host-{host}"), "namespace": "ballonet"});
        [
            json!({"apiVersion": "ballonet.dev/v1alpha1", "kind": "Hypervisor", "metadata": {"name": host}}),
            json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": lease}),
        ]
    };
    let apply =
        |object: Value| feed(&mut agent.command("apply --server-side --dry-run=server -f -")?, &object.to_string());
    objects(own).into_iter().try_for_each(|object| apply(object).map(drop))?;
    objects(other).into_iter().for_each(|object| assert_refused(apply(object), OWN_HOST));
    Ok(())
}

#[test]
fn an_agent_reads_a_model_only_under_a_name_that_the_chart_lists() -> Result<()> {
    let fleet = shared();
    let _agent = fleet.host("modelled", &["ballonet-models", "unlisted"])?;
    for name in ["ballonet-models", "unlisted"] {
        fleet.kubectl(&format!("create configmap -n ballonet {name} --from-file={}", path("models/carve.json")))?;
        fleet.apply(&[sla(
            name,
            name,
            &format!("policy: Carve, model: {{configMap: {{name: {name}, key: carve.json}}}}"),
        )])?;
    }
    fleet.await_reason("ballonet-models", "Recommending")?;
    assert_says(rig::message(&fleet.await_reason("unlisted", "NoSuchModel")?, "Ready"), &["the agent may not read it"]);
    Ok(())
}

#[test]
fn a_host_that_is_no_node_works_with_the_kubeconfig_that_is_printed_for_it() -> Result<()> {
    let fleet = shared();
    let mut script = Command::new(path("packaging/ballonet-host-kubeconfig"));
    script.arg("outside").env_clear().env("KUBECONFIG", fleet.cluster.kubeconfig()).env("HOME", &fleet.cluster.folder);
    script.env("PATH", format!("{}:/usr/bin:/bin", rig::fetched("tools/bin")?.display()));
    let file = fleet.cluster.folder.join("outside.kubeconfig");
    std::fs::write(&file, wait_for("the token is issued", || run(&mut script).map(Some))?)?;

    let agent = fleet.agent_as(fleet.user(&file), "outside", &fleet.test_driver("outside", &["outside-vm"])?)?;
    fleet.apply(&[sla("outside-vm", "outside-vm", "")])?;
    assert_eq!(fleet.await_reason("outside-vm", "Recommending")?["hypervisor"], "outside");
    wait_until("it holds its Lease", || fleet.get("-n ballonet lease/ballonet-host-outside").map(|_| true))?;
    assert_confined(&agent.user, "outside", "outside-2")?;
    assert_says(&fleet.kubectl("get hypervisor outside")?, &["outside", "True"]);
    Ok(())
}
