//! Changes a live domain, and never its saved definition.

use std::sync::Arc;
use std::time::Duration;

use virt::domain::Domain;
use virt::sys;

use super::{Memo, ffi, note, read};
use crate::driver::{Error, Work};
use crate::engine::Note;
use crate::units::{Amount, Kib, Resource, Throttle, limit_to_raw};

const LIVE: u32 = sys::VIR_DOMAIN_AFFECT_LIVE;

pub fn apply(domain: &Domain, memo: &mut Memo, work: &Work) -> Result<Vec<(Resource, String)>, Error> {
    if let Some(why) = read::job(domain, &memo.definition)? {
        return Err(Error::Failed(why));
    }
    let before = memo.definition.note.clone().ok().flatten();
    if let Some(note) = &work.note {
        set_note(domain, memo, note.as_ref())?;
    }
    // Memory is the most urgent, and vCPUs are the slowest.
    let mut sizes: Vec<_> = work.sizes.iter().collect();
    sizes.sort_by_key(|(resource, _)| (*resource != Resource::Memory, *resource == Resource::Vcpus));
    let mut failed = Vec::new();
    for (resource, amount) in sizes {
        let result = match resource {
            Resource::Memory => {
                domain.set_memory_flags(Kib::from_bytes(*amount).0, LIVE).map(drop).map_err(Error::from)
            }
            Resource::Vcpus => set_vcpus(domain, memo, *amount as u32),
            Resource::Disk(device, throttle) => set_limit(domain, memo, device, *throttle, *amount),
        };
        if let Err(error) = result {
            failed.push((resource.clone(), error.to_string()));
            memo.defined_at = None;
        }
    }
    let owes_vcpus = |note: &Note| note.original.contains_key(&Resource::Vcpus);
    let is_let_go = work.note.as_ref().is_some_and(|note| !note.as_ref().is_some_and(owes_vcpus));
    if is_let_go && before.is_some_and(|note| note.unplug && owes_vcpus(&note)) {
        failed.extend(unplug_offline(domain, memo).err().map(|error| (Resource::Vcpus, error.to_string())));
    }
    if memo.agent.is_some() && read::is_agent_due(memo) {
        read::ask_agent(domain, memo);
    }
    Ok(failed)
}

fn set_note(domain: &Domain, memo: &mut Memo, new: Option<&Note>) -> Result<(), Error> {
    let (xml, element) = (new.map(note::to_xml), sys::VIR_DOMAIN_METADATA_ELEMENT as i32);
    domain.set_metadata(element, xml.as_deref(), new.map(|_| note::PREFIX), Some(note::NAMESPACE), LIVE)?;
    Arc::make_mut(&mut memo.definition).note = Ok(new.cloned());
    Ok(())
}

/// The guest agent takes vCPUs on and offline, boot vCPUs too. Hot-plug only makes up what is missing.
fn set_vcpus(domain: &Domain, memo: &mut Memo, count: u32) -> Result<(), Error> {
    read::redefine(domain, memo, false)?;
    if memo.definition.agent == Some(true) && matches!(memo.agent, Some((false, _))) {
        read::ask_agent(domain, memo);
    }
    let (definition, wanted) = (memo.definition.clone(), u64::from(count));
    let has_agent = definition.agent == Some(true) && !matches!(memo.agent, Some((false, _)));
    let has_offline = memo.online.is_some_and(|online| online < definition.plugged_vcpus);
    if !has_agent && (has_offline || (definition.is_emulated && wanted < definition.plugged_vcpus)) {
        return Err(Error::Failed("the guest agent does not answer".into()));
    }
    let is_added = wanted > definition.plugged_vcpus;
    if is_added || !has_agent {
        domain.set_vcpus_flags(count, LIVE)?;
        Arc::make_mut(&mut memo.definition).plugged_vcpus = wanted;
    }
    if !has_agent {
        (memo.online, memo.defined_at) = (None, None);
        return Ok(());
    }
    let mut result = domain.set_vcpus_flags(count, sys::VIR_DOMAIN_VCPU_GUEST);
    // The guest's kernel takes a moment to notice new vCPUs.
    for _ in 0..8 {
        if is_added && result.as_ref().is_err_and(|error| error.code() != virt::error::ErrorNumber::AgentUnresponsive) {
            std::thread::sleep(Duration::from_millis(150));
            result = domain.set_vcpus_flags(count, sys::VIR_DOMAIN_VCPU_GUEST);
        }
    }
    read::ask_agent(domain, memo);
    Ok(result.map(drop)?)
}

/// Added vCPUs that are only offline would come back with the guest's next reboot.
fn unplug_offline(domain: &Domain, memo: &mut Memo) -> Result<(), Error> {
    read::redefine(domain, memo, false)?;
    let definition = &memo.definition;
    let kept = memo.online.unwrap_or(definition.plugged_vcpus).max(definition.fixed_vcpus());
    if kept < definition.plugged_vcpus {
        memo.defined_at = None;
        domain.set_vcpus_flags(kept as u32, LIVE)?;
    }
    Ok(())
}

/// Naming one limit zeroes the others of its group, so all are written back.
fn set_limit(domain: &Domain, memo: &mut Memo, device: &str, throttle: Throttle, amount: Amount) -> Result<(), Error> {
    let key = if throttle == Throttle::Bytes { "total_bytes_sec" } else { "total_iops_sec" };
    let Some((_, known)) = Arc::make_mut(&mut memo.definition).disks.iter_mut().find(|(name, _)| name == device) else {
        return Err(Error::Failed("the disk is gone".into()));
    };
    let read_into = |known: &mut crate::engine::IoTune| {
        ffi::iotune(domain, device).inspect(|limits| limits.iter().for_each(|(key, value)| known.set(key, *value)))
    };
    let expected = known.clone();
    let mut limits = read_into(known)?;
    if *known != expected {
        return Err(Error::Failed("somebody else has just changed the disk's limits".into()));
    }
    limits.iter_mut().filter(|(name, _)| name == key).for_each(|(_, value)| *value = limit_to_raw(amount));
    ffi::set_iotune(domain, device, &limits)?;
    read_into(known)?;
    if limit_to_raw(known.total(throttle)) != limit_to_raw(amount) {
        return Err(Error::Failed(format!(
            "the call succeeded, but {key} reads back as {}",
            limit_to_raw(known.total(throttle))
        )));
    }
    Ok(())
}
