//! Each command on a usual input, and on ten times that. They read what the part `agent` has left.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use ballonet::sim::World;
use rig::usage::childrens_cpu_time;

use crate::guests::slas;
use crate::{HOSTS, folder};

/// `N` stands for the host's domains.
const COMMANDS: [&str; 13] = [
    "doctor -f slas.yaml",
    "init",
    "status",
    "status -o json",
    "explain vm-1",
    "release --all",
    "resume --all",
    "replay state",
    "report state",
    "validate twenty-times.yaml",
    "train --workloads N -o model.json",
    "crds",
    "completions bash",
];

pub fn measure() -> Result<()> {
    let folders = HOSTS.map(|domains| folder(&format!("agent-{domains}")));
    for (folder, domains) in folders.iter().zip(HOSTS) {
        ensure!(folder.exists(), "run the part `agent` first");
        std::fs::write(folder.join("twenty-times.yaml"), slas(20 * domains, "mode: Apply"))?;
        std::fs::write(folder.join("host.xml"), test_host(domains))?;
    }
    println!("With {} domains, then with {}:", HOSTS[0], HOSTS[1]);
    for command in COMMANDS {
        let [usual, large] = [0, 1].map(|i| time(&folders[i], &command.replace('N', &HOSTS[i].to_string())));
        println!("  {command}: {}; {}", usual?, large?);
    }
    println!("simulate leak: {}", time(&folders[0], "simulate leak")?);
    Ok(())
}

/// A host for libvirt's test driver. Without UUIDs, each connection would make up its own.
fn test_host(domains: usize) -> String {
    let domain = |index| {
        format!(
            "<domain type='test'><name>{}</name><memory unit='GiB'>4</memory><vcpu>4</vcpu><os><type>hvm</type></os>
               <uuid>1{index:031}</uuid>
               <devices><disk type='file'><source file='/{index}'/><target dev='vda'/></disk></devices>
             </domain>",
            World::name(index)
        )
    };
    format!("<node>{}</node>", (0..domains).map(domain).collect::<String>())
}

pub fn time(folder: &Path, arguments: &str) -> Result<String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ballonet"));
    command.args(arguments.split(' ')).current_dir(folder).stdout(Stdio::null()).env("BALLONET_STATE_DIR", "state");
    command.env("LIBVIRT_DEFAULT_URI", format!("test://{}/host.xml", folder.display()));
    let (start, before) = (Instant::now(), childrens_cpu_time(std::process::id())?);
    let output = command.output()?;
    ensure!(output.status.success(), "{arguments} failed: {}", String::from_utf8_lossy(&output.stderr));
    let cpu = childrens_cpu_time(std::process::id())? - before;
    Ok(format!("{:.2} s ({:.2} s of CPU)", start.elapsed().as_secs_f64(), cpu.as_secs_f64()))
}
