//! One connection to libvirt, with the domains that it has looked up.

use std::collections::HashMap;
use std::ops::Deref;

use virt::connect::Connect;
use virt::domain::Domain;

use crate::driver::{Error, Listed};
use crate::engine::Uuid;

pub struct Connection {
    connect: Connect,
    domains: HashMap<Uuid, Domain>,
}

/// How a call comes by its domain.
#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    /// For a change, which must not reach a later run than the one that it was decided for.
    Fresh,
    /// For a reading, to which a lookup would add up to a third.
    Kept,
}

impl Connection {
    pub fn open(uri: &str) -> Result<Self, Error> {
        Ok(Self { connect: Connect::open(Some(uri))?, domains: HashMap::new() })
    }

    /// Fails unless the lookup found the run that was listed.
    pub fn domain(&mut self, listed: &Listed, lookup: Lookup) -> Result<&Domain, Error> {
        let is_listed = |domain: &&Domain| domain.get_id() == Some(listed.id);
        if lookup == Lookup::Fresh || self.domains.get(&listed.uuid).filter(is_listed).is_none() {
            self.domains.insert(listed.uuid.clone(), Domain::lookup_by_uuid_string(&self.connect, &listed.uuid)?);
        }
        self.domains.get(&listed.uuid).filter(is_listed).ok_or(Error::Gone)
    }

    pub fn keep_only(&mut self, is_active: impl Fn(&Uuid) -> bool) {
        self.domains.retain(|uuid, _| is_active(uuid));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Each domain would keep the connection open. One that fails to close is gone all the same.
        self.domains.clear();
        let _ = self.connect.close();
    }
}

impl Deref for Connection {
    type Target = Connect;
    fn deref(&self) -> &Connect {
        &self.connect
    }
}
