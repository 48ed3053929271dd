//! A domain's accounts: their original sizes, and which of them ballonet owes back.

use super::account::{Account, Owner};
use super::clock::Time;
use super::contract::Contract;
use super::control::{Kind, Setting};
use super::input::{Domain, Power};
use super::note::Note;
use super::reason::Reason;
use crate::units::{Resource, Seconds, UNLIMITED, limit_to_raw};

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub accounts: Vec<Account>,
    /// The SLA that last governed the domain.
    pub sla: String,
    /// That SLA leaves the sizes as they are when it is deleted.
    pub keep: bool,
    /// That SLA lets vCPUs be hot-removed.
    pub unplug: bool,
    /// Which run of the domain all this is about.
    pub run: Option<u32>,
    /// The domain has shown a note of the present debt.
    pub is_noted: bool,
    /// It was saved some time before a crash, so only the debts that the note confirms count.
    pub is_outdated: bool,
}

impl Ledger {
    pub fn account(&self, id: &Resource) -> Option<&Account> {
        self.accounts.iter().find(|account| account.control.id == *id)
    }

    pub fn space(&self) -> Option<&Account> {
        self.accounts.iter().find(|account| account.is_space())
    }

    pub fn owes_anything(&self) -> bool {
        self.accounts.iter().any(Account::is_owed)
    }

    /// A power cycle undoes every change. Says whether there was one. `has_restarted` says that the process is new.
    pub fn notice_power_cycle(&mut self, domain: &Domain, has_restarted: bool) -> bool {
        let run = domain.run.or(self.run);
        // Ids start again when the host reboots, but the note is lost. A migration brings it along, and somebody who
        // removes it leaves the sizes as they are.
        let lacks_note = domain.note.is_none() && domain.unavailable.is_none();
        let has_moved = || if self.is_noted { self.is_undone(domain) } else { self.has_moved_unnoted(domain) };
        let has_same_id_anew = run.is_some() && lacks_note && (has_restarted || has_moved());
        let is_new = domain.power == Power::Off || (self.run.is_some() && run != self.run) || has_same_id_anew;
        (self.run, self.is_noted) = (run, !lacks_note && (self.is_noted || domain.note.is_some()));
        if is_new {
            self.accounts.clear();
        }
        is_new
    }

    /// Whether all that was resized has moved by itself.
    fn is_undone(&self, domain: &Domain) -> bool {
        let is_resized = |account: &&Account| account.size != account.original && account.asked.request().is_none();
        let has_jumped = |account: &Account| {
            let size = domain.setting(&account.control.id).and_then(|setting| setting.size);
            size.is_some_and(|size| !account.is_same(size, account.size))
        };
        let mut resized = self.accounts.iter().filter(is_resized).peekable();
        resized.peek().is_some() && resized.all(has_jumped)
    }

    /// The note is written before the first call, so without one, a size that is neither the old nor the asked is not
    /// ballonet's doing. A balloon passes through those between.
    fn has_moved_unnoted(&self, domain: &Domain) -> bool {
        let is_untouched = |account: &&Account| account.is_owed() && account.size == account.original;
        self.accounts.iter().filter(is_untouched).filter(|account| !account.is_space()).any(|account| {
            let asked = account.asked.request().map(|request| request.amount);
            let asked = asked.or(account.asked.failure().map(|failure| failure.amount));
            let size = domain.setting(&account.control.id).and_then(|setting| setting.size);
            size.zip(asked)
                .is_some_and(|(size, asked)| ![account.size, asked].iter().any(|&known| account.is_same(size, known)))
        })
    }

    /// Whether the domain is new here, and may have started from a definition into which a shrunken size has leaked.
    pub fn may_boot_shrunken(&self, domain: &Domain) -> bool {
        let (Some(note), Some(setting), None) = (domain.note, domain.setting_of(&Kind::Space), self.space()) else {
            return false;
        };
        setting.saved.is_some_and(|saved| note.has_leaked(&setting.control.id, saved))
    }

    /// Refuses a contract that names a control which the domain has never had.
    pub fn check(&self, contract: &Contract, domain: &Domain) -> Result<(), Reason> {
        let is_unknown = |id: &&Resource| domain.setting(id).is_none() && self.account(id).is_none();
        let mut named = contract.bounds.iter().map(|bounds| &bounds.resource);
        let Some(id) = named.find(is_unknown).filter(|_| domain.lists_all_controls) else { return Ok(()) };
        let present = domain.measurements.devices.iter().map(|device| device.name.clone()).collect();
        Err(Reason::NoSuchDisk { resource: id.clone(), present })
    }

    /// Reads back every size, and opens an account for each control that the contract or the domain's note names.
    pub fn update(&mut self, domain: &Domain, contract: Option<&Contract>, is_explained: bool, time: Time) {
        if std::mem::take(&mut self.is_outdated) {
            let is_noted = |id: &Resource| domain.note.is_some_and(|note| note.original(id).is_some());
            self.accounts.retain(|account| !account.is_owed() || is_noted(&account.control.id));
        }
        for account in &mut self.accounts {
            let is_watched = account.is_owed() || contract.is_some();
            read_back(account, domain, is_explained || !is_watched, time);
        }
        if let Some(note) = domain.note {
            self.adopt(note, domain, time.now);
        }
        let is_named = |id: &Resource| contract.is_some_and(|contract| contract.bounds(id).is_some());
        self.accounts.retain(|account| account.is_owed() || is_named(&account.control.id));
        if let Some(contract) = contract {
            self.sla.clone_from(&contract.sla);
            (self.keep, self.unplug) = (contract.keep, contract.unplug);
            for setting in contract.bounds.iter().filter_map(|bounds| domain.setting(&bounds.resource)) {
                self.open(setting);
            }
        }
        for account in &mut self.accounts {
            domain.setting(&account.control.id).into_iter().for_each(|setting| account.follow_definition(setting));
        }
    }

    /// The note outlives the agent's own state and follows a migration, so its originals win.
    fn adopt(&mut self, note: &Note, domain: &Domain, now: Seconds) {
        if !self.owes_anything() {
            self.sla.clone_from(&note.sla);
            (self.keep, self.unplug) = (note.keep, note.unplug);
        }
        for setting in &domain.settings {
            let (id, is_pooled) = (&setting.control.id, setting.control.kind.pool().is_some());
            let Some(original) = note.original(id).filter(|&size| size != UNLIMITED || !is_pooled) else { continue };
            let is_new = self.account(id).is_none();
            let Some(account) = self.open(setting) else { continue };
            // A note that has leaked into the saved definition outlives an edit of the maximum.
            (account.original, account.saved) = (original.min(setting.maximum.unwrap_or(UNLIMITED)), note.saved(id));
            if !account.is_owed() {
                account.owner = if now < account.respected_until { Owner::Overridden } else { Owner::Ballonet };
            }
            if is_new {
                account.doubted_at = Some(now);
            }
        }
    }

    fn open(&mut self, setting: &Setting) -> Option<&mut Account> {
        let control = &setting.control;
        if self.account(&control.id).is_none() {
            // A rate that shows no limit has none.
            let size = setting.size.or(matches!(control.kind, Kind::Rate { .. }).then_some(UNLIMITED))?;
            self.accounts.push(Account::new(control.clone(), size));
        }
        self.accounts.iter_mut().find(|account| account.control.id == control.id)
    }

    /// What the domain's metadata should say, short of the peaks.
    pub fn note(&self) -> Option<Note> {
        let mut note = Note { sla: self.sla.clone(), keep: self.keep, unplug: self.unplug, ..Note::default() };
        for account in self.accounts.iter().filter(|account| account.is_owed()) {
            let id = &account.control.id;
            note.original.insert(id.clone(), limit_to_raw(account.original));
            if let Some(saved) = account.saved.filter(|&saved| saved != account.original) {
                note.saved.insert(id.clone(), limit_to_raw(saved));
            }
        }
        self.owes_anything().then_some(note)
    }
}

fn read_back(account: &mut Account, domain: &Domain, is_explained: bool, time: Time) {
    let setting = domain.setting(&account.control.id);
    let is_hidden = account.is_owed() && setting.is_some_and(|setting| setting.is_hidden);
    if is_hidden {
        account.doubted_at = Some(time.now);
    }
    let size = match setting.and_then(|setting| setting.size) {
        Some(size) if !is_hidden => size,
        _ if is_hidden || account.size == UNLIMITED => account.size,
        _ => return,
    };
    let error = domain.failed.iter().find_map(|(id, error)| (*id == account.control.id).then_some(error));
    account.read_back(size, error, is_explained, time);
}
