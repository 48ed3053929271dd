//! What the agent needs of a hypervisor. libvirt is the real one; tests and benchmarks have simulated guests.

use std::sync::LazyLock;
use std::time::Instant;

use jiff::Timestamp;

use crate::crd::{DomainId, HOST_DOMAIN};
use crate::engine::{Host, Note, Sample, Stats, Uuid};
use crate::units::{Amount, Resource, Seconds};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the domain has stopped")]
    Gone,
    #[error("{0}")]
    Unsupported(String),
    #[error("{0}")]
    Failed(String),
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub host: Host,
    pub driver: String,
    pub capabilities: &'static [&'static str],
    pub domains: Vec<Listed>,
}

/// One run of a domain.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub name: String,
    pub uuid: Uuid,
    pub id: u32,
}

impl Listed {
    pub fn is_host(&self) -> bool {
        self.uuid == HOST_DOMAIN
    }
}

/// How much of a domain is to be read. The default is only what it takes of the host.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interest {
    pub is_managed: bool,
    pub vcpus: bool,
    pub memory: bool,
    pub disks: bool,
}

impl Interest {
    pub fn and<'a>(self, resources: impl IntoIterator<Item = &'a Resource>) -> Self {
        resources.into_iter().fold(self, |interest, resource| Self {
            is_managed: true,
            vcpus: interest.vcpus || *resource == Resource::Vcpus,
            memory: interest.memory || *resource == Resource::Memory,
            disks: interest.disks || matches!(resource, Resource::Disk(..)),
        })
    }
}

/// What to do to a domain, in this order.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// The new note, or `Some(None)` to remove it. If that fails, no size is changed.
    pub note: Option<Option<Note>>,
    pub sizes: Vec<(Resource, Amount)>,
}

/// Calls may block for good. The caller makes at most one at a time for each domain.
pub trait Driver: Send + Sync {
    /// The wall clock, and one that never steps while the process runs.
    fn clocks(&self) -> (Timestamp, Seconds) {
        static START: LazyLock<(Timestamp, Instant)> = LazyLock::new(|| (Timestamp::now(), Instant::now()));
        let milliseconds = START.0.as_millisecond() + START.1.elapsed().as_millis() as i64;
        (Timestamp::now(), Seconds(milliseconds as f64 / 1e3))
    }

    /// The host, and its active domains.
    fn list(&self) -> Result<Listing, Error>;

    fn identify(&self, domain: &Listed) -> Result<DomainId, Error>;

    fn sample(&self, domain: &Listed, interest: Interest) -> Result<Sample, Error>;

    /// The balloon's figures alone.
    fn glance(&self, domain: &Listed) -> Result<Stats, Error>;

    /// Whether `apply` has slow facts to refresh, even without work. It does not block.
    fn wants_upkeep(&self, _domain: &Listed) -> bool {
        false
    }

    /// Gives the sizes that failed, each with the cause.
    fn apply(&self, domain: &Listed, work: &Work) -> Result<Vec<(Resource, String)>, Error>;
}
