//! Turns two samples of counters into rates. A figure that is absent, stale or impossible becomes `None`.

use serde::{Deserialize, Serialize};

use super::input::{Inside, Sample, Tick};
use super::stats::{DiskStats, Stats};
use crate::learner::queue;
use crate::units::{Amount, Device, Kib, Resource, Seconds, Throttle, UNLIMITED};

/// A resource this full counts as saturated: demand may be anything above its use.
pub const SATURATED: f64 = 0.97;

/// Waits are counted for each CPU second, and an idle guest is taken to use this many cores.
pub const IDLE_CPU: Amount = 0.05;

/// A vCPU that wakes waits for the host, for up to this share of its idle time. A busier vCPU wakes less, so that wait
/// is no demand.
const WAKING: f64 = 0.05;

/// Rates over a longer gap than this say nothing about the present.
const LONGEST_GAP: Seconds = Seconds::minutes(10.0);

/// Even an idle guest takes timer interrupts: counters that stand still for this long are frozen, not zero.
const FROZEN_AFTER: Seconds = Seconds(10.0);

const NANOSECONDS: f64 = 1e9;

#[derive(Clone, Debug)]
pub struct Observation {
    /// Real time since the last sample; 0 when there are no rates.
    pub elapsed: Seconds,
    /// The counters started again, as after a reboot.
    pub restarted: bool,
    pub cpu: Option<Cpu>,
    /// Or why the guest's use is unknown.
    pub memory: Result<Memory, &'static str>,
    pub disks: Vec<Disk>,
}

#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    /// The vCPUs that take work.
    pub working: Amount,
    /// Cores that ran.
    pub ran: Amount,
    /// Cores that were ready, and waited for the host.
    pub waited: Amount,
}

impl Cpu {
    pub fn busy(&self) -> Amount {
        let ready = (self.ran + self.waited).min(self.working);
        ready - self.waited.min(WAKING * (self.working - ready))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub size: Amount,
    /// What the guest could not give up.
    pub used: Amount,
    pub usable: Amount,
    /// Free, and not even cache.
    pub unused: Option<Amount>,
    /// Bytes a second.
    pub swap_in: Option<f64>,
    pub swap_out: Option<f64>,
    pub major_faults: Option<f64>,
    /// The guest's figures date from after the balloon last moved.
    pub is_settled: bool,
}

/// Rates a second. A wait is the seconds that operations took, summed.
#[derive(Clone, Debug)]
pub struct Disk {
    pub device: Device,
    pub read_bytes: f64,
    pub write_bytes: f64,
    pub reads: Option<f64>,
    pub writes: Option<f64>,
    pub read_wait: Option<f64>,
    pub write_wait: Option<f64>,
    pub byte_limit: Amount,
    pub iops_limit: Amount,
}

impl Disk {
    pub fn operations(&self) -> Option<f64> {
        Some(self.reads? + self.writes?)
    }

    pub fn usage(&self, throttle: Throttle) -> Option<Usage> {
        Some(match throttle {
            Throttle::Bytes => Usage { used: self.read_bytes + self.write_bytes, capacity: self.byte_limit },
            Throttle::Iops => Usage { used: self.operations()?, capacity: self.iops_limit },
        })
    }

    /// How full the tighter limit is.
    pub fn fill(&self) -> f64 {
        [Throttle::Bytes, Throttle::Iops].iter().filter_map(|&t| self.usage(t)).map(Usage::fill).fold(0.0, f64::max)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub used: Amount,
    pub capacity: Amount,
}

impl Usage {
    pub fn fill(self) -> f64 {
        (self.used / self.capacity).min(1.0)
    }

    pub fn is_saturated(self) -> bool {
        self.fill() >= SATURATED
    }
}

impl Observation {
    pub fn disk(&self, device: &str) -> Option<&Disk> {
        self.disks.iter().find(|disk| disk.device == device)
    }

    pub fn usage(&self, resource: &Resource) -> Option<Usage> {
        match resource {
            Resource::Vcpus => self.cpu.map(|cpu| Usage { used: cpu.busy(), capacity: cpu.working }),
            Resource::Memory => self.memory.ok().map(|memory| Usage { used: memory.used, capacity: memory.size }),
            Resource::Disk(device, throttle) => self.disk(device)?.usage(*throttle),
        }
    }

    /// The share of a request's time that it waits for a vCPU or a disk, or 1 when one of them is saturated.
    pub fn strain(&self) -> f64 {
        let Some(cpu) = self.cpu.filter(|_| self.fill() < SATURATED) else { return self.fill().round() };
        let disks: f64 =
            self.disks.iter().map(|disk| disk.read_wait.unwrap_or(0.0) + disk.write_wait.unwrap_or(0.0)).sum();
        let wait = queue::waits(cpu.busy() / cpu.working, cpu.working)[0] + disks / cpu.busy().max(IDLE_CPU);
        (wait / (1.0 + wait)).min(0.9)
    }

    /// How full the fullest of the vCPUs and the disk limits is.
    pub fn fill(&self) -> f64 {
        self.disks.iter().map(Disk::fill).fold(self.usage(&Resource::Vcpus).map_or(0.0, Usage::fill), f64::max)
    }
}

/// The last sample's counters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Meter {
    read_at: Option<Seconds>,
    alive_at: Seconds,
    cpu_time: Option<u64>,
    /// The run time and the delay of each vCPU.
    each_vcpu: Vec<[Option<u64>; 2]>,
    /// vCPUs from this index on were added, and have not been seen to run.
    proven_vcpus: Option<usize>,
    minor_faults: Option<u64>,
    paging: [Option<u64>; 3],
    disks: Vec<(Device, [Option<u64>; 6])>,
    balloon: Balloon,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Balloon {
    seen_at: Seconds,
    size: Option<Amount>,
    last_update: Option<u64>,
    /// Figures from before this may not match the size.
    settles_at: Seconds,
    #[serde(default)]
    matched: Option<Matched>,
}

/// The last time that the guest's figures matched the size.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Matched {
    size: Amount,
    used: Amount,
    /// The guest's own.
    total: Option<Amount>,
}

impl Matched {
    /// The least that the guest uses, by figures that may be older than the last move of the balloon.
    fn use_by(self, report: Report, size: Amount) -> Amount {
        let size_then = match report.total.zip(self.total) {
            // Linux's total follows the balloon, and is as old as its other figures.
            Some((total, before)) if total != before => self.size + total - before,
            _ => size.min(self.size),
        };
        (size_then - report.usable).max(self.used).min(size)
    }
}

impl Meter {
    pub fn read(&mut self, tick: &Tick, sample: &Sample) -> Observation {
        let stats = &sample.stats;
        let at = tick.steady_clock() + sample.late;
        let has_fallen =
            |before: Option<u64>, now: Option<u64>| before.zip(now).is_some_and(|(before, now)| now < before);
        // The first vCPU is never removed.
        let first_vcpu = self.each_vcpu.first().zip(stats.each_vcpu.first());
        let restarted = has_fallen(self.cpu_time, stats.cpu_time)
            || first_vcpu.is_some_and(|([before, _], now)| has_fallen(*before, now.time));
        // QEMU outlives a reboot, which only the guest's own counters show.
        let has_rebooted = has_fallen(self.minor_faults, stats.minor_faults);
        self.minor_faults = stats.minor_faults.or(self.minor_faults);
        let elapsed = self.read_at.replace(at).map(|before| at - before);
        let elapsed = elapsed.filter(|&gap| !restarted && gap > Seconds(0.0) && gap <= LONGEST_GAP);
        let each_vcpu = || stats.each_vcpu.iter().map(|vcpu| [vcpu.time, vcpu.delay]);
        let can_tell = stats.cpu_time.is_some() || stats.each_vcpu.iter().any(|vcpu| vcpu.delay > Some(0));
        let has_moved = (stats.cpu_time, stats.last_update) != (self.cpu_time, self.balloon.last_update)
            || !each_vcpu().eq(self.each_vcpu.iter().copied());
        if has_moved || !can_tell {
            self.alive_at = at;
        }
        let counted = elapsed.filter(|_| at - self.alive_at < FROZEN_AFTER);
        let rate = |before: Option<u64>, now: Option<u64>| Some(now?.checked_sub(before?)? as f64 / counted?.0);
        if restarted {
            self.proven_vcpus = None;
        }

        let cpu = self.cpu(sample, rate);
        let paging = match sample.inside.as_ref().filter(|_| stats.usable.is_none()) {
            Some(inside) => [
                inside.swapped_in_pages.map(|pages| 4 * pages as u64),
                None,
                inside.major_faults.map(|count| count as u64),
            ],
            None => [stats.swap_in, stats.swap_out, stats.major_faults],
        };
        let [swap_in, swap_out, major_faults] = std::array::from_fn(|i| rate(self.paging[i], paging[i]));
        let bytes = |kib: Option<f64>| kib.map(|kib| kib * Kib(1).bytes());
        let memory = self.balloon.read(tick, sample);
        let memory =
            memory.map(|memory| Memory { swap_in: bytes(swap_in), swap_out: bytes(swap_out), major_faults, ..memory });
        let disks = stats.disks.iter().filter_map(|disk| self.disk(sample, disk, rate)).collect();

        self.cpu_time = stats.cpu_time;
        self.paging = paging;
        self.each_vcpu.clear();
        self.each_vcpu.extend(each_vcpu());
        self.disks.clear();
        self.disks.extend(stats.disks.iter().map(|disk| (disk.name.clone(), disk_counters(disk))));
        Observation { elapsed: elapsed.unwrap_or_default(), restarted: restarted || has_rebooted, cpu, memory, disks }
    }

    /// The memory figures alone, leaving the counters as they are.
    pub fn peek_memory(&self, tick: &Tick, sample: &Sample) -> Option<Memory> {
        { self.balloon }.read(tick, sample).ok()
    }

    /// Forgets the counters, for a domain that was paused or out of reach.
    pub fn interrupt(&mut self) {
        self.read_at = None;
    }

    fn cpu(&mut self, sample: &Sample, rate: impl Fn(Option<u64>, Option<u64>) -> Option<f64>) -> Option<Cpu> {
        let stats = &sample.stats;
        let online = sample.size(&Resource::Vcpus)?;
        let proven = self.proven_vcpus.get_or_insert_with(|| vcpus_that_ever_ran(stats).min(online as usize));
        let (mut ran, mut waited) = ((!stats.each_vcpu.is_empty()).then_some(0.0), 0.0);
        for (index, vcpu) in stats.each_vcpu.iter().enumerate().filter(|(_, vcpu)| vcpu.time.is_some()) {
            // A vCPU that was just added counts from 0.
            let unseen = if self.each_vcpu.is_empty() { [None; 2] } else { [Some(0); 2] };
            let [time, delay] = self.each_vcpu.get(index).copied().unwrap_or(unseen);
            let cores = rate(time, vcpu.time).map(|time| time / NANOSECONDS);
            ran = ran.zip(cores).map(|(sum, cores)| sum + cores);
            waited += rate(delay, vcpu.delay).map_or(0.0, |delay| (delay / NANOSECONDS).min(1.0));
            if cores.is_some_and(|cores| cores > 0.01) {
                *proven = (*proven).max(index + 1);
            }
        }
        let has_each = ran.is_some() && stats.each_vcpu.iter().any(|vcpu| vcpu.time.is_some());
        // The process's time includes QEMU's own threads, so it is the second choice.
        let ran = ran.filter(|_| has_each).or(rate(self.cpu_time, stats.cpu_time).map(|time| time / NANOSECONDS))?;
        // A kernel spreads work, so added vCPUs that stay silent beside busy ones are offline.
        // One that is taken away has to prove itself again.
        *proven = (*proven).clamp(1, online as usize);
        let proven = *proven as f64;
        let are_offline = has_each && sample.facts().online_vcpus.is_none() && ran + waited > 0.5 * proven;
        let is_possible = ran <= 1.5 * stats.most_vcpus.map_or(online, |most| most as f64) + 2.0;
        is_possible.then_some(Cpu { working: if are_offline { proven } else { online }, ran, waited })
    }

    fn disk(
        &self,
        sample: &Sample,
        disk: &DiskStats,
        rate: impl Fn(Option<u64>, Option<u64>) -> Option<f64>,
    ) -> Option<Disk> {
        /// Far beyond any device, in bytes or in operations.
        const IMPOSSIBLE: f64 = 1e12;
        let (_, before) = self.disks.iter().find(|(name, _)| *name == disk.name)?;
        let now = disk_counters(disk);
        let [read_bytes, write_bytes, reads, writes, read_wait, write_wait] =
            std::array::from_fn(|i| rate(before[i], now[i]).filter(|&rate| i >= 4 || rate < IMPOSSIBLE));
        let limit = |throttle| sample.iotune(&disk.name).map_or(UNLIMITED, |limits| limits.total(throttle));
        Some(Disk {
            device: disk.name.clone(),
            read_bytes: read_bytes?,
            write_bytes: write_bytes?,
            reads,
            writes,
            read_wait: read_wait.map(|time| time / NANOSECONDS),
            write_wait: write_wait.map(|time| time / NANOSECONDS),
            byte_limit: limit(Throttle::Bytes),
            iops_limit: limit(Throttle::Iops),
        })
    }
}

fn disk_counters(disk: &DiskStats) -> [Option<u64>; 6] {
    [disk.read_bytes, disk.write_bytes, disk.reads, disk.writes, disk.read_time, disk.write_time]
}

fn vcpus_that_ever_ran(stats: &Stats) -> usize {
    /// Less than bringing a vCPU online takes.
    const NEVER_RAN: u64 = 20_000_000;
    let has_run = |time: Option<u64>| time.is_none_or(|time| time > NEVER_RAN);
    stats.each_vcpu.iter().rposition(|vcpu| has_run(vcpu.time)).map_or(usize::MAX, |last| last + 1)
}

impl Balloon {
    /// The guest reports every second or two, and the balloon moves within that.
    const REPORTS_WITHIN: Seconds = Seconds(2.0);

    fn read(&mut self, tick: &Tick, sample: &Sample) -> Result<Memory, &'static str> {
        let (stats, now) = (&sample.stats, tick.wall_clock());
        let before = *self;
        *self = Self { seen_at: now, size: sample.size(&Resource::Memory), last_update: stats.last_update, ..before };
        let size = self.size.ok_or("the domain reports no possible size")?;
        if before.size.is_some_and(|before| before != size) {
            self.settles_at = before.seen_at + Self::REPORTS_WITHIN;
        }
        // The clock may have stepped back.
        self.settles_at = self.settles_at.min(now + Self::REPORTS_WITHIN);

        let from_balloon = || {
            let bytes = |kib: Option<u64>| kib.map(|kib| Kib(kib).bytes());
            let usable = bytes(stats.usable).ok_or(match sample.facts().hides_memory_use {
                true => "the hypervisor shows nothing of the guest's use; set memory.figures",
                false => "the guest reports no usable memory; it needs a balloon driver, or memory.figures",
            })?;
            let tolerated = if stats.last_update == before.last_update { Seconds(5.0) } else { Seconds(60.0) };
            let report =
                Report { usable, unused: bytes(stats.unused), total: bytes(stats.total), at: stats.last_update };
            report.fresh(now, tolerated)
        };
        let from_inside = |inside: &Inside| {
            let report =
                Report { usable: inside.available, unused: inside.free, total: inside.total, at: Some(inside.at) };
            // Prometheus may scrape only once a minute.
            report.fresh(now, Seconds(90.0))
        };
        let report = from_balloon().or_else(|why| sample.inside.as_deref().map_or(Err(why), from_inside))?;
        let is_settled = report.at.is_none_or(|at| Seconds(at as f64) >= self.settles_at);
        let used = match self.matched {
            Some(matched) if !is_settled => matched.use_by(report, size),
            _ if report.usable >= size => return Err("the guest reports more usable memory than it has"),
            _ => size - report.usable,
        };
        if is_settled {
            self.matched = Some(Matched { size, used, total: report.total });
        }
        let (usable, unused) = (size - used, report.unused);
        Ok(Memory { size, used, usable, unused, swap_in: None, swap_out: None, major_faults: None, is_settled })
    }
}

/// What the guest said of its memory, and when.
#[derive(Clone, Copy)]
struct Report {
    usable: Amount,
    unused: Option<Amount>,
    total: Option<Amount>,
    at: Option<u64>,
}

impl Report {
    fn fresh(self, now: Seconds, tolerated: Seconds) -> Result<Self, &'static str> {
        let is_stale = self.at.is_some_and(|at| now - Seconds(at as f64) > tolerated);
        if is_stale { Err("the guest's memory figures are stale") } else { Ok(self) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::VcpuStats;
    use crate::units::MIB;

    /// The use in MiB, for a size, a total and a usable amount each second.
    fn uses<const N: usize>(samples: [[u64; 3]; N]) -> [f64; N] {
        let (mut balloon, mut second) = (Balloon::default(), 100);
        samples.map(|sample| {
            second += 1;
            let [memory, total, usable] = sample.map(|mib| Some(mib << 10));
            let stats = Stats { memory, total, usable, last_update: Some(second), ..Stats::default() };
            let tick = Tick { time: jiff::Timestamp::from_second(second as i64).unwrap(), ..Tick::default() };
            balloon.read(&tick, &Sample { stats, ..Sample::default() }).unwrap().used / MIB
        })
    }

    #[test]
    fn use_that_rises_while_the_balloon_moves_is_seen() {
        // The second report is from before the first move, and the third from after the second.
        assert_eq!(uses([[200, 160, 60], [240, 160, 40], [280, 240, 100]]), [140.0, 160.0, 180.0]);
        assert_eq!(uses([[400, 360, 300], [300, 360, 300], [200, 160, 70]]), [100.0, 100.0, 130.0]);
        // The second report is from halfway.
        assert_eq!(uses([[400, 360, 300], [200, 260, 185]]), [100.0, 115.0]);
    }

    #[test]
    fn waiting_is_demand_beyond_what_waking_explains() {
        let busy = |ran, waited| (100.0 * Cpu { working: 2.0, ran, waited }.busy()).round();
        assert_eq!([busy(0.25, 0.0), busy(0.25, 0.08), busy(0.5, 0.5), busy(1.0, 1.0)], [25.0, 25.0, 95.0, 200.0]);
    }

    #[test]
    fn the_first_vcpus_time_shows_a_restart() {
        let mut meter = Meter::default();
        let restarts = [5, 6, 1].map(|time| {
            let stats = Stats { each_vcpu: vec![VcpuStats { time: Some(time), delay: None }], ..Stats::default() };
            meter.read(&Tick::default(), &Sample { stats, ..Sample::default() }).restarted
        });
        assert_eq!(restarts, [false, false, true]);
    }

    #[test]
    fn a_shrink_is_not_use_where_the_guest_counts_its_balloon() {
        assert_eq!(uses([[400, 360, 300], [300, 360, 200], [200, 360, 70]]), [100.0, 100.0, 130.0]);
    }
}
