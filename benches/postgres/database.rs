//! The guest that runs PostgreSQL, and its sizes.

use std::fmt;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ballonet::prices::Prices;
use ballonet::units::{Amount, MIB, PerHour, Resource, Throttle};
use rig::{Guest, GuestSpec, Libvirtd, Sandbox, fetched, free_port, run, wait_until};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

pub const DISK: &str = "vdb";
/// pgbench's scale: two million accounts, in 300 MiB.
const SCALE: u32 = 20;

pub fn resources() -> [Resource; 3] {
    [Resource::Vcpus, Resource::Memory, Resource::Disk(DISK.into(), Throttle::Iops)]
}

pub fn price(amounts: [Amount; 3]) -> PerHour {
    resources().iter().zip(amounts).map(|(resource, amount)| Prices::default().list(resource) * amount).sum()
}

/// vCPUs, MiB and IOPS.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Size(pub [u32; 3]);

impl Size {
    /// The least memory is just above what the guest uses, without any cache.
    const LADDERS: [&[u32]; 3] = [&[1, 2], &[384, 512, 768, 1024], &[50, 100, 200, 400, 800, 1600]];
    pub const SMALLEST: Self = Self([1, 384, 50]);
    pub const LARGEST: Self = Self([2, 1024, 1600]);

    /// The size with one resource so many rungs further up its ladder.
    pub fn step(mut self, part: usize, rungs: isize) -> Option<Self> {
        let rung = Self::LADDERS[part].iter().position(|&amount| amount == self.0[part])?;
        self.0[part] = *Self::LADDERS[part].get(rung.checked_add_signed(rungs)?)?;
        Some(self)
    }

    pub fn price(self) -> PerHour {
        let [vcpus, mib, iops] = self.0.map(f64::from);
        price([vcpus, mib * MIB, iops])
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [vcpus, mib, iops] = self.0;
        write!(f, "{vcpus}cpu-{mib}mib-{iops}iops")
    }
}

pub struct Database {
    pub guest: Guest,
    port: u16,
    pub libvirtd: Libvirtd,
    pub sandbox: Sandbox,
}

impl Database {
    pub fn boot() -> Result<Self> {
        let sandbox = Sandbox::new()?;
        let libvirtd = Libvirtd::start_system(&sandbox, "host", None)?;
        println!("Starting PostgreSQL under {}", if libvirtd.has_kvm { "KVM" } else { "emulation" });
        // The image is in memory, so that the limit sets the disk's speed, and the host's own disk does not.
        // QEMU keeps it open once its name is gone, so it ends with the guest.
        let image = NamedTempFile::new_in("/dev/shm")?.into_temp_path();
        run(Command::new("install").arg("--mode=666").arg(fetched("postgres/system.img")?).arg(&image))?;
        let devices_xml = format!(
            "<disk type='file'><driver name='qemu' type='raw' cache='unsafe'/><source file='{}'/>
              <target dev='{DISK}' bus='virtio'/></disk>",
            image.display()
        );
        let [vcpus, memory_mib, _] = Size::LARGEST.0;
        let spec = GuestSpec { vcpus, most_vcpus: vcpus, memory_mib, devices_xml, ..GuestSpec::named("postgres") };
        let (guest, port) = (libvirtd.boot(&spec)?, free_port());
        guest.virsh("qemu-monitor-command", &["--hmp", &format!("hostfwd_add n tcp:127.0.0.1:{port}-:5432")])?;
        // Starting takes longer than the guest's server may take to answer.
        guest.sh(&format!("({}\necho started) >/run/start.log &", include_str!("start.sh")))?;
        let log = || guest.sh("cat /run/start.log");
        wait_until("PostgreSQL has started", || Ok(log()?.ends_with("\nstarted")))
            .with_context(|| log().unwrap_or_default())?;

        let database = Self { guest, port, libvirtd, sandbox };
        run(database.client("pgbench")?.args(["--initialize", "--init-steps=dtGvp", &format!("--scale={SCALE}")]))?;
        Ok(database)
    }

    fn client(&self, program: &str) -> Result<Command> {
        let mut command = Command::new(fetched(&format!("postgres/bin/{program}"))?);
        command.arg(self.url());
        Ok(command)
    }

    fn url(&self) -> String {
        format!("postgresql://postgres@127.0.0.1:{}/postgres", self.port)
    }

    /// A shell command. Nine transactions in ten sum a range of accounts, and the tenth is pgbench's own transfer.
    pub fn pgbench(&self, options: &str) -> Result<String> {
        let (program, read) = (fetched("postgres/bin/pgbench")?, rig::checkout().join("benches/postgres/read.sql"));
        Ok(format!(
            "'{}' --no-vacuum --protocol=prepared --file='{}@9' --builtin=tpcb-like@1 {options} {}",
            program.display(),
            read.display(),
            self.url()
        ))
    }

    /// Gives the guest a size, with nothing left to write, as warm a cache as fits, and no trace of an agent.
    pub fn reset(&self, Size([vcpus, mib, iops]): Size) -> Result<()> {
        let guest = &self.guest;
        let limit = |iops: u32| guest.virsh("blkdeviotune", &[DISK, "--live", "--total-iops-sec", &iops.to_string()]);
        ensure!(guest.kills()? == 0, "the guest has killed a process for want of memory");
        if guest.has_note()? {
            guest.virsh("metadata", &["https://ballonet.dev/xmlns/note", "--live", "--remove"])?;
        }
        limit(0)?;
        guest.virsh("schedinfo", &["--live", "global_quota=-1", "cpu_shares=1024"])?;
        run(self.client("psql")?.args(["--no-psqlrc", "--command=CHECKPOINT"]))?;
        guest.sh("sync; echo 1 >/proc/sys/vm/drop_caches")?;
        guest.virsh("setvcpus", &[&vcpus.to_string(), "--guest"])?;
        guest.virsh("setmem", &[&format!("{mib}M"), "--live"])?;
        wait_until("the balloon has moved", || Ok(guest.memory_mib()? == u64::from(mib)))?;
        guest.sh("cat /debian/data/base/*/* >/dev/null")?;
        limit(iops).map(drop)
    }
}
