//! Where an agent finds its manifests.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{Cluster, Process, Sandbox, built, free_port};

pub enum Intent {
    Cluster(Cluster),
    Folder(PathBuf),
}

impl Intent {
    /// Gives the manager too.
    pub fn cluster(sandbox: &Sandbox) -> Result<(Self, Process)> {
        let cluster = Cluster::start(sandbox)?;
        cluster.install_crds()?;
        let mut manager = Command::new(built("ballonet")?);
        manager.args(["manager", &format!("--listen=127.0.0.1:{}", free_port()), "--kubeconfig"]);
        let manager = sandbox.spawn("manager", manager.arg(cluster.kubeconfig()))?;
        Ok((Self::Cluster(cluster), manager))
    }

    pub fn folder(sandbox: &Sandbox) -> Result<Self> {
        sandbox.folder("manifests").map(Self::Folder)
    }

    pub fn apply(&self, kind: &str, name: &str, spec: &Value) -> Result<()> {
        let metadata = match kind {
            "VirtualMachineSLA" | "VirtualMachineSLASet" => json!({"name": name, "namespace": "ballonet"}),
            _ => json!({"name": name}),
        };
        let object = json!({"apiVersion": "ballonet.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec});
        match self {
            Self::Cluster(cluster) => cluster.apply(&object.to_string()).map(drop),
            Self::Folder(folder) => Ok(fs::write(folder.join(format!("{kind}-{name}.yaml")), object.to_string())?),
        }
    }

    /// An SLA in Apply mode for the domain of the same name, with the fields of `more` over that.
    pub fn sla(&self, name: impl AsRef<str>, mut more: Value) -> Result<()> {
        let spec = more.as_object_mut().context("no object")?;
        spec.entry("target").or_insert(json!({"name": name.as_ref()}));
        spec.entry("mode").or_insert("Apply".into());
        self.apply("VirtualMachineSLA", name.as_ref(), &more)
    }

    pub fn delete_sla(&self, name: impl AsRef<str>) -> Result<()> {
        let name = name.as_ref();
        match self {
            Self::Cluster(cluster) => cluster.kubectl(&["delete", "vmsla", "-n", "ballonet", name]).map(drop),
            Self::Folder(folder) => Ok(fs::remove_file(folder.join(format!("VirtualMachineSLA-{name}.yaml")))?),
        }
    }
}
