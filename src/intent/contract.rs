//! Turns one SLA into a contract and its probes, with the objects that it names.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use smol_str::SmolStr;

use super::catalog::{Catalog, Checked, Refusal, Sla};
use super::document::Kind;
use super::reference::{Owner, Unmet};
use super::site::ModeLimit;
use crate::crd::{
    Allowance, DeletionPolicy, GrantSpec, MemorySpec, ObjectiveSpec, PriceSpec, Problem, Problems, SecretSpec, Size,
    SlaSpec, SourceSpec, VcpuSpec,
};
use crate::engine::{Bounds, Contract, Figures, Goal, Limit, Objective};
use crate::objective::{Endpoint, Exporter, Measure, Probe, Secret, Series};
use crate::prices::Prices;
use crate::terms::{Mode, Shrink};
use crate::units::Resource;

/// A contract, and what else the agent needs to carry it out.
pub struct Terms {
    pub contract: Contract,
    pub probes: Vec<(SmolStr, Probe)>,
    pub exporter: Option<Exporter>,
    /// Where the SLA asks for more than it is allowed.
    pub caps: Vec<String>,
}

fn find<'a, T>(
    objects: &'a BTreeMap<String, Checked<T>>,
    kind: Kind,
    name: &str,
    field: String,
) -> Result<&'a T, Unmet> {
    let [missing, invalid] =
        if kind == Kind::Price { ["NoSuchPrice", "InvalidPrice"] } else { ["NoSuchSource", "InvalidSource"] };
    let (reason, message) = match objects.get(name).map(|object| &object.spec) {
        Some(Ok(spec)) => return Ok(spec),
        Some(Err(problems)) => (invalid, format!("the {kind} {name} is invalid: {problems}")),
        None => (missing, format!("there is no {kind} {name}; create it, or correct the name")),
    };
    Err(Unmet { reason, problem: Problem::new(field, message), is_missing: reason == missing })
}

impl From<Unmet> for Refusal {
    fn from(unmet: Unmet) -> Self {
        Self::new(unmet.reason, unmet.problem)
    }
}

impl Catalog {
    pub(super) fn references(&self, owner: Owner, spec: &SlaSpec, path: &str) -> Vec<Unmet> {
        let price =
            spec.price.as_ref().and_then(|name| find(&self.prices, Kind::Price, name, format!("{path}.price")).err());
        let sources = spec
            .objectives
            .iter()
            .enumerate()
            .filter_map(|(i, objective)| self.source(objective, &format!("{path}.objectives[{i}]")).err());
        let figures = spec.resources.figures().and_then(|figures| {
            find(&self.sources, Kind::Source, &figures.source, format!("{path}.resources.memory.figures.source")).err()
        });
        price.into_iter().chain(sources).chain(figures).chain(self.policy(owner, spec, path).err()).collect()
    }

    fn source(&self, objective: &ObjectiveSpec, path: &str) -> Result<&SourceSpec, Unmet> {
        let source = find(&self.sources, Kind::Source, &objective.source, format!("{path}.source"))?;
        if objective.query.is_some() && !source.allow_queries {
            let message = format!(
                "the MetricSource {} takes no queries; use histogram, rate or gauge, or set its allowQueries",
                objective.source
            );
            return Err(Unmet {
                reason: "QueryNotAllowed",
                problem: Problem::new(format!("{path}.query"), message),
                is_missing: false,
            });
        }
        Ok(source)
    }

    /// `shared` are the objectives of its application.
    pub(super) fn terms(
        &self,
        sla: &Sla,
        shared: &SharedObjectives,
        grant: Option<&GrantSpec>,
        host: ModeLimit,
        now: Timestamp,
    ) -> Result<Terms, Refusal> {
        let spec = sla.spec.as_ref().map_err(|problems| Refusal::new(Refusal::INVALID, problems))?;
        if let Some(problem) = grant.and_then(|grant| forbidden(spec, grant)) {
            return Err(Refusal::new(Refusal::NOT_GRANTED, problem));
        }
        if let Some(unmet) = self.references(sla.owner(), spec, "spec").into_iter().next() {
            return Err(unmet.into());
        }
        let price = spec.price.as_ref().or(grant.and_then(|grant| grant.prices.first()));
        let price = price.map(|name| find(&self.prices, Kind::Price, name, "spec.price".into())).transpose()?;

        let mut objectives: Vec<(SmolStr, &ObjectiveSpec)> =
            spec.objectives.iter().map(|own| (own.name.as_str().into(), own)).collect();
        for &(tier, theirs) in &shared.0 {
            let is_allowed = grant.is_none_or(|grant| grant.sources.contains(&theirs.source));
            if is_allowed && objectives.len() < MOST_SHARED && !spec.objectives.contains(theirs) {
                objectives.push((format!("{tier}/{}", theirs.name).into(), theirs));
            }
        }
        let probes: Vec<_> =
            objectives.into_iter().filter_map(|(name, objective)| Some((name, self.probe(objective)?))).collect();

        let figures = spec.resources.figures();
        let exporter = figures.and_then(|figures| {
            let source = self.sources.get(&figures.source)?.spec.as_ref().ok()?;
            Some(Exporter { endpoint: self.endpoint(source)?, labels: confined(&figures.labels, source) })
        });
        let has_no_minimum = |memory: &MemorySpec| {
            memory.min.is_none() && !memory.floors.iter().any(|floor| floor.period().contains(now))
        };
        let contract = Contract {
            sla: sla.id.clone(),
            mode: spec.mode.min(host.mode).min(grant.map_or(Mode::Apply, |grant| grant.max_mode)),
            policy: self.policy(sla.owner(), spec, "spec")?,
            application: spec.application.as_ref().map(|application| format!("{}/{application}", sla.namespace())),
            prices: price.map_or_else(Prices::default, |price| prices(price, now)),
            currency: price.map_or_else(|| Some(Prices::BUILT_IN_CURRENCY.into()), |price| price.currency.clone()),
            penalty: spec.penalty_per_hour,
            most_penalty: grant.and_then(|grant| grant.max_penalty_per_hour),
            objectives: probes
                .iter()
                .map(|(name, probe)| Objective { name: name.clone(), goal: probe.goal, window: probe.window })
                .collect(),
            bounds: bounds(spec, grant, now),
            figures: figures.map(|figures| Figures { is_strict: figures.strict_overcommit }),
            headroom: spec
                .resources
                .memory
                .as_ref()
                .and_then(|memory| memory.headroom.as_ref()?.size(&Resource::Memory).ok())
                .map(limit),
            needs_autodeflate: spec.resources.memory.as_ref().is_some_and(|memory| memory.shrink.is_none()),
            trims_freely: spec.resources.memory.as_ref().is_some_and(has_no_minimum),
            whole_vcpus: spec.resources.vcpus.as_ref().is_some_and(VcpuSpec::needs_whole),
            unplug: spec.resources.vcpus.as_ref().is_some_and(|vcpus| vcpus.unplug == Some(true)),
            keep: spec.deletion_policy == DeletionPolicy::Keep,
            is_halted: false,
        };
        Ok(Terms { caps: caps(spec, &contract, host), contract, probes, exporter })
    }

    fn probe(&self, objective: &ObjectiveSpec) -> Option<Probe> {
        let source = self.source(objective, "").ok()?;
        let series = |metric: &str, labels| Series { metric: metric.into(), labels: confined(labels, source) };
        let measure = match objective {
            ObjectiveSpec { histogram: Some(spec), .. } => {
                let metric = spec.metric.strip_suffix("_bucket").unwrap_or(&spec.metric);
                Measure::Quantile(series(metric, &spec.labels), spec.quantile)
            }
            ObjectiveSpec { rate: Some(spec), .. } => Measure::Rate(series(&spec.metric, &spec.labels)),
            ObjectiveSpec { gauge: Some(spec), .. } => Measure::Gauge(series(&spec.metric, &spec.labels)),
            _ => Measure::Query(objective.query.clone()?),
        };
        let goal = if objective.at_most.is_some() { Goal::AtMost } else { Goal::AtLeast }(objective.threshold()?);
        let (window, assumes_seconds) = (objective.window().ok()?, objective.assumes_seconds());
        Some(Probe { endpoint: self.endpoint(source)?, measure, goal, window, assumes_seconds })
    }

    pub fn endpoint(&self, source: &SourceSpec) -> Option<Arc<Endpoint>> {
        let secret = |spec: &SecretSpec| match &spec.secret {
            Some(secret) => {
                self.text(Kind::Secret, &secret.name, &secret.key).map_or_else(Secret::Missing, Secret::Text)
            }
            None => Secret::File(spec.file.clone().unwrap_or_default().into()),
        };
        let endpoint = Endpoint {
            url: source.prometheus.as_ref().or(source.scrape.as_ref())?.url.clone(),
            is_prometheus: source.prometheus.is_some(),
            headers: source.headers.clone(),
            token: source.token.as_ref().map(secret),
            basic_auth: source.basic_auth.as_ref().map(|auth| (auth.username.clone(), secret(&auth.password))),
            ca: source.ca.as_ref().map(secret),
        };
        Some(Arc::new(endpoint))
    }
}

/// The source's labels come last, so they override a tenant's.
fn confined(labels: &BTreeMap<String, String>, source: &SourceSpec) -> BTreeMap<String, String> {
    labels.clone().into_iter().chain(source.labels.clone()).collect()
}

/// Objectives for one tier, its own and the other tiers' together.
const MOST_SHARED: usize = 32;

/// The different objectives of one application, each with the first tier that has it.
#[derive(Default)]
pub(super) struct SharedObjectives<'a>(Vec<(&'a str, &'a ObjectiveSpec)>);

impl<'a> SharedObjectives<'a> {
    pub fn add(&mut self, tier: &'a Sla) {
        // A tier takes none of its own, nor any that its grant forbids, so more are kept than it can have.
        for objective in tier.spec.iter().flat_map(|spec| &spec.objectives) {
            if self.0.len() < 4 * MOST_SHARED && self.0.iter().all(|(_, known)| *known != objective) {
                self.0.push((tier.name(), objective));
            }
        }
    }
}

/// What an SLA names that a grant does not list.
pub(super) fn forbidden(spec: &SlaSpec, grant: &GrantSpec) -> Option<Problem> {
    let refuse = |field: String, name: &str, list: &str| {
        Problem::new(field, format!("{name} is not among the DomainGrant's {list}; name one that is, or have it added"))
    };
    let price = spec
        .price
        .as_ref()
        .filter(|price| !grant.prices.contains(price))
        .map(|price| refuse("spec.price".into(), price, "prices"));
    let source = spec.sources().find(|(_, source)| !grant.sources.contains(source));
    price.or(source.map(|(field, source)| refuse(format!("spec.{field}"), source, "sources")))
}

fn limit(size: Size) -> Limit {
    match size {
        Size::Amount(amount) => Limit::Amount(amount),
        Size::Share(share) => Limit::Share(share),
    }
}

fn bounds(spec: &SlaSpec, grant: Option<&GrantSpec>, now: Timestamp) -> Vec<Bounds> {
    let each = spec.resources.each().into_iter();
    each.filter_map(|resizable| {
        let allowance = |spec: &Option<Allowance>| {
            spec.as_ref()?
                .read(&resizable.resource, "", &mut Problems::default())
                .map(|(size, period)| (limit(size), period))
        };
        let is_closed = resizable.shrink_window.as_ref().is_some_and(|window| !window.period().contains(now));
        let floors = resizable.floors.iter().filter(|floor| floor.period().contains(now));
        Some(Bounds {
            floors: floors.flat_map(|floor| floor.amount.size(&resizable.resource)).map(limit).collect(),
            after_boot: allowance(resizable.after_boot),
            max_change: allowance(resizable.max_change),
            min: limit(resizable.min().ok()?),
            max: limit(resizable.max().ok()?),
            shrink: if is_closed { Shrink::Never } else { resizable.shrink.unwrap_or_default() },
            granted: grant.and_then(|grant| grant.cap(&resizable.resource).ok()?),
            resource: resizable.resource,
        })
    })
    .collect()
}

pub fn prices(spec: &PriceSpec, now: Timestamp) -> Prices {
    let (rates, built_in) = (&spec.per_hour, Prices::default());
    Prices {
        vcpu: rates.vcpu.unwrap_or(built_in.vcpu),
        memory_gib: rates.memory_gib.unwrap_or(built_in.memory_gib),
        disk_mibps: rates.disk_mibps.unwrap_or(built_in.disk_mibps),
        disk_kilo_iops: rates.disk_kilo_iops.unwrap_or(built_in.disk_kilo_iops),
        multiplier: spec.multiplier(now),
        ..built_in
    }
}

fn caps(spec: &SlaSpec, contract: &Contract, host: ModeLimit) -> Vec<String> {
    let mut caps = Vec::new();
    if contract.mode < spec.mode {
        let by = if contract.mode == host.mode { host.set_by } else { "the DomainGrant" };
        caps.push(format!("spec.mode: {by} allows no more than {:?}", contract.mode));
    }
    if let Some(most) = contract.most_penalty.filter(|&most| contract.penalty.is_some_and(|penalty| penalty > most)) {
        caps.push(format!("spec.penaltyPerHour: the DomainGrant allows no more than {most}"));
    }
    for bounds in &contract.bounds {
        if let (Limit::Amount(max), Some(most)) = (bounds.max, bounds.granted)
            && max > most
        {
            caps.push(format!(
                "spec.resources: the DomainGrant allows no more {} than {}",
                bounds.resource,
                bounds.resource.show(most)
            ));
        }
    }
    caps
}
