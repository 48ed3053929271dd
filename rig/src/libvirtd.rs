//! A private, unprivileged libvirtd, which shares nothing with the system's.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{Process, Sandbox, fetched, run, wait_until};

/// Run as root, libvirtd would be the system's own, so it runs as nobody.
const NOBODY: u32 = 65534;

pub struct Libvirtd {
    pub folder: PathBuf,
    pub process: Process,
    pub has_kvm: bool,
    name: String,
}

pub fn is_root() -> bool {
    Path::new("/proc/self").metadata().is_ok_and(|metadata| metadata.uid() == 0)
}

fn unprivileged(program: &str) -> Command {
    if !is_root() {
        return Command::new(program);
    }
    let kvm_group = Path::new("/dev/kvm").metadata().map(|metadata| metadata.gid()).ok().filter(|&group| group != 0);
    let mut command = Command::new("setpriv");
    command.args([
        format!("--reuid={NOBODY}"),
        format!("--regid={NOBODY}"),
        format!("--groups={}", kvm_group.unwrap_or(NOBODY)),
    ]);
    command.arg(program);
    command
}

/// Lets libvirtd's user have a file.
pub(crate) fn hand_over(path: &Path) -> Result<()> {
    if is_root() {
        run(Command::new("chown").arg("-R").arg(format!("{NOBODY}:{NOBODY}")).arg(path))?;
    }
    Ok(())
}

impl Libvirtd {
    pub fn start(sandbox: &Sandbox, name: &str) -> Result<Self> {
        let folder = sandbox.folder(name)?;
        ["config/libvirt", "run", "cache"].iter().try_for_each(|inner| fs::create_dir_all(folder.join(inner)))?;
        fs::write(folder.join("config/libvirt/qemu.conf"), "stdio_handler = \"file\"\nmax_core = 0\n")?;
        // Migration is refused between two hosts with one UUID.
        let uuid = fs::read_to_string("/proc/sys/kernel/random/uuid")?;
        fs::write(folder.join("config/libvirt/libvirtd.conf"), format!("host_uuid = \"{}\"\n", uuid.trim()))?;
        fs::copy(fetched("guest/vmlinuz")?, folder.join("vmlinuz"))?;
        hand_over(&folder)?;
        let process = spawn(sandbox, name, &folder)?;
        let libvirtd = Self { has_kvm: can_boot_with_kvm(&folder), folder, process, name: name.into() };
        libvirtd.await_answer()?;
        Ok(libvirtd)
    }

    /// Kills it if it runs, and starts it again. Its guests go on.
    pub fn restart(&mut self, sandbox: &Sandbox) -> Result<()> {
        self.process.kill();
        self.process = spawn(sandbox, &self.name, &self.folder)?;
        self.await_answer()
    }

    fn await_answer(&self) -> Result<()> {
        wait_until("libvirtd answers", || Ok(self.socket().exists() && self.virsh(&["version"]).is_ok()))
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.join("run/libvirt/libvirt-sock")
    }

    pub fn uri(&self) -> String {
        format!("qemu+unix:///session?socket={}", self.socket().display())
    }

    pub fn virsh(&self, arguments: &[&str]) -> Result<String> {
        virsh(&self.uri(), arguments)
    }
}

pub(crate) fn virsh(uri: &str, arguments: &[&str]) -> Result<String> {
    run(Command::new("virsh").env("LIBVIRT_AUTOSTART", "0").env("LC_ALL", "C").args(["-q", "-c", uri]).args(arguments))
}

fn spawn(sandbox: &Sandbox, name: &str, folder: &Path) -> Result<Process> {
    let mut command = unprivileged("/usr/sbin/libvirtd");
    command
        .arg("-p")
        .arg(folder.join("libvirtd.pid"))
        .current_dir(folder)
        .env_clear()
        .env("PATH", "/usr/sbin:/usr/bin:/bin")
        .env("HOME", folder);
    for (variable, inner) in [("XDG_CONFIG_HOME", "config"), ("XDG_RUNTIME_DIR", "run"), ("XDG_CACHE_HOME", "cache")] {
        command.env(variable, folder.join(inner));
    }
    sandbox.spawn(name, &mut command)
}

/// /dev/kvm can be there and not work, so this boots a kernel, which finds no disk and ends.
fn can_boot_with_kvm(folder: &Path) -> bool {
    let mut command = unprivileged("timeout");
    command.args([
        "10",
        "qemu-system-x86_64",
        "-accel",
        "kvm",
        "-nodefaults",
        "-display",
        "none",
        "-no-reboot",
        "-append",
        "panic=-1",
        "-kernel",
    ]);
    run(command.arg(folder.join("vmlinuz"))).is_ok()
}
