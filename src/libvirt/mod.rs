//! Reads and resizes domains through libvirt. Every call here blocks, and some can block for good.

mod claim;
mod connection;
mod definition;
mod ffi;
mod note;
mod read;
mod write;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use virt::connect::Connect;
use virt::domain::Domain;
use virt::error::ErrorNumber;

pub use self::claim::Claim;
use self::connection::{Connection, Lookup};
pub use self::definition::Definition;
use crate::crd::DomainId;
use crate::driver::{Driver, Error, Interest, Listed, Listing, Work};
use crate::engine::{Host, Sample, Stats, Uuid};
use crate::units::{Kib, Resource};

/// More connections are opened while calls hang, and closed again afterwards.
const IDLE_CONNECTIONS: usize = 2;
const HOST_REFRESH: Duration = Duration::from_secs(60);

pub struct Libvirt {
    uri: String,
    /// How often guests report their memory, in seconds.
    stats_period: u32,
    idle: Mutex<Vec<Connection>>,
    host: Mutex<Option<(Instant, Listing)>>,
    /// Locked only to copy in and out, never across a call.
    memos: Mutex<HashMap<Uuid, Memo>>,
}

/// What is known of a domain from slower calls than its statistics.
#[derive(Clone)]
struct Memo {
    id: u32,
    definition: Arc<Definition>,
    /// `None` once a change has outdated the definition.
    defined_at: Option<Instant>,
    /// The vCPUs that the guest agent last called online.
    online: Option<u64>,
    /// Whether it answered, and when it was asked.
    agent: Option<(bool, Instant)>,
    /// A counter of the guest's own, which starts again when it reboots.
    minor_faults: Option<u64>,
    lacks_bulk_stats: bool,
}

impl From<virt::error::Error> for Error {
    fn from(error: virt::error::Error) -> Self {
        match error.code() {
            ErrorNumber::NoDomain => Self::Gone,
            ErrorNumber::NoSupport => Self::Unsupported(error.message().into()),
            _ => Self::Failed(error.message().into()),
        }
    }
}

impl Libvirt {
    /// Connects on first use. Guests report their memory as often as `interval` needs.
    pub fn new(uri: &str, interval: Duration) -> Self {
        virt::error::clear_error_callback();
        let stats_period = interval.as_secs().clamp(1, 2) as u32;
        Self { uri: uri.into(), stats_period, idle: Mutex::default(), host: Mutex::default(), memos: Mutex::default() }
    }

    /// A call that hangs takes its connection with it, so each has one to itself.
    fn connected<T>(&self, call: impl Fn(&mut Connection) -> Result<T, Error>) -> Result<T, Error> {
        loop {
            let idle = self.idle.lock().unwrap().pop();
            let was_idle = idle.is_some();
            let mut connection = idle.map_or_else(|| Connection::open(&self.uri), Ok)?;
            let result = call(&mut connection);
            if result.is_ok() || connection.is_alive().unwrap_or(false) {
                let mut idle = self.idle.lock().unwrap();
                let surplus = if idle.len() < IDLE_CONNECTIONS {
                    idle.push(connection);
                    None
                } else {
                    Some(connection)
                };
                drop((idle, surplus));
            } else if was_idle {
                // libvirtd was restarted since the connection was last used.
                continue;
            }
            return result;
        }
    }

    fn with_domain<T>(
        &self,
        listed: &Listed,
        lookup: Lookup,
        calls: impl Fn(&Domain, &mut Memo) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.connected(|connection| {
            let domain = connection.domain(listed, lookup)?;
            let mut memo = match self.memo(listed) {
                Some(memo) => memo,
                None => {
                    let (definition, defined_at) =
                        (Arc::new(Definition::parse(&domain.get_xml_desc(0)?)?), Some(Instant::now()));
                    Memo {
                        id: listed.id,
                        definition,
                        defined_at,
                        online: None,
                        agent: None,
                        minor_faults: None,
                        lacks_bulk_stats: false,
                    }
                }
            };
            let result = calls(domain, &mut memo);
            self.memos.lock().unwrap().insert(listed.uuid.clone(), memo);
            result
        })
    }

    fn memo(&self, listed: &Listed) -> Option<Memo> {
        self.memos.lock().unwrap().get(&listed.uuid).filter(|memo| memo.id == listed.id).cloned()
    }

    /// The live definition as it was last read. This makes no call.
    pub fn known_definition(&self, listed: &Listed) -> Option<Arc<Definition>> {
        self.memo(listed).map(|memo| memo.definition)
    }

    pub fn definition(&self, listed: &Listed) -> Result<Arc<Definition>, Error> {
        self.with_domain(listed, Lookup::Kept, |_, memo| Ok(memo.definition.clone()))
    }

    fn describe_host(&self, connection: &Connect) -> Result<Listing, Error> {
        if let Some((_, known)) = self.host.lock().unwrap().as_ref().filter(|(at, _)| at.elapsed() < HOST_REFRESH) {
            return Ok(known.clone());
        }
        let (node, driver) = (connection.get_node_info()?, connection.get_type()?);
        let capabilities: &[_] =
            if driver == "QEMU" { &["vcpus", "memory", "memoryStats", "diskLimits"] } else { &["vcpus", "memory"] };
        let host = Host { cpus: Some(node.cpus), memory: Some(Kib(node.memory)) };
        let listing = Listing { host, driver, capabilities, domains: Vec::new() };
        *self.host.lock().unwrap() = Some((Instant::now(), listing.clone()));
        Ok(listing)
    }
}

impl Driver for Libvirt {
    fn list(&self) -> Result<Listing, Error> {
        self.connected(|connection| {
            let active = connection.list_all_domains(virt::sys::VIR_CONNECT_LIST_DOMAINS_ACTIVE)?;
            let listed = |domain: &Domain| {
                Some(Listed {
                    name: domain.get_name().ok()?,
                    uuid: domain.get_uuid_string().ok()?,
                    id: domain.get_id()?,
                })
            };
            let domains: Vec<_> = active.iter().filter_map(listed).collect();
            let uuids: std::collections::HashSet<_> = domains.iter().map(|domain| &domain.uuid).collect();
            self.memos.lock().unwrap().retain(|uuid, _| uuids.contains(uuid));
            let mut idle = self.idle.lock().unwrap();
            idle.iter_mut().chain([&mut *connection]).for_each(|each| each.keep_only(|uuid| uuids.contains(uuid)));
            drop(idle);
            Ok(Listing { domains, ..self.describe_host(connection)? })
        })
    }

    fn identify(&self, listed: &Listed) -> Result<DomainId, Error> {
        let Definition { project, flavor, .. } = &*self.definition(listed)?;
        Ok(DomainId {
            name: listed.name.clone(),
            uuid: listed.uuid.clone(),
            project: project.clone(),
            flavor: flavor.clone(),
        })
    }

    fn sample(&self, listed: &Listed, interest: Interest) -> Result<Sample, Error> {
        let interest = if listed.is_host() { Interest::default() } else { interest };
        let mut sample = self.with_domain(listed, Lookup::Kept, |domain, memo| {
            read::sample(domain, memo, interest, self.stats_period)
        })?;
        if listed.is_host() {
            sample.unavailable = Some("it is the host's own domain".into());
        }
        Ok(Sample { name: listed.name.clone(), uuid: listed.uuid.clone(), ..sample })
    }

    fn glance(&self, listed: &Listed) -> Result<Stats, Error> {
        self.with_domain(listed, Lookup::Kept, |domain, memo| read::balloon(domain, &memo.definition))
    }

    fn wants_upkeep(&self, listed: &Listed) -> bool {
        self.memo(listed).is_some_and(|memo| memo.agent.is_some() && read::is_agent_due(&memo))
    }

    fn apply(&self, listed: &Listed, work: &Work) -> Result<Vec<(Resource, String)>, Error> {
        self.with_domain(listed, Lookup::Fresh, |domain, memo| write::apply(domain, memo, work))
    }
}
