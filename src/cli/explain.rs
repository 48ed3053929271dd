use std::fmt::Write;

use anyhow::{Result, bail};

use super::output::print;
use super::statuses::{Origin, money};
use crate::crd::{CostStatus, LIMITED, Outlook, READY, SlaStatus, Step, TrimStatus, condition, is_sla};
use crate::terms::Mode;
use crate::units::Resource;

/// From here on, queues build.
const BOTTLENECK_FILL: f64 = 0.7;

/// Say why a VM has its size, in words and in money
#[derive(clap::Args)]
pub struct Arguments {
    /// The SLA's name, NAMESPACE/NAME, the domain's name, or its name in OpenStack with or without PROJECT/
    name: String,
    #[command(flatten)]
    origin: Origin,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let (statuses, name) = (arguments.origin.fetch().await?, &arguments.name);
    let mut found: Vec<_> = statuses.slas().filter(|(id, _)| is_sla(id, name)).collect();
    // An SLA may have the name of another SLA's domain.
    let is_its_domain = |(_, status): &(String, SlaStatus)| status.domain.as_ref() == Some(name);
    if !found.iter().any(is_its_domain) {
        found.extend(statuses.slas().filter(is_its_domain));
    }
    if found.is_empty() {
        found.extend(statuses.slas().filter(|(_, status)| status.is_instance(name)));
    }
    let describe = |(id, status): &(String, SlaStatus)| match (status.openstack_name(), &status.domain) {
        (Some(instance), _) => format!("{id} (the instance {instance})"),
        (None, Some(domain)) => format!("{id} (the domain {domain})"),
        (None, None) => id.clone(),
    };
    statuses.warning().iter().for_each(|warning| eprintln!("warning: {warning}"));
    match &found[..] {
        [(id, status)] => print(explain(id, status)?),
        [] => bail!("no SLA or managed domain is called {name}; `ballonet status` lists them"),
        _ => bail!("{name} could be {}", found.iter().map(describe).collect::<Vec<_>>().join(" or ")),
    }
}

fn explain(id: &str, status: &SlaStatus) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    let ready = condition(&status.conditions, READY);
    let (Some(cost), Some(recommended), Some(original)) = (&status.cost, &status.recommended, &status.original) else {
        return Ok(format!(
            "{id} is not being sized: {}\n",
            ready.map_or("neither the manager nor an agent has looked at it yet", |ready| &ready.message)
        ));
    };
    let is_advice = status.mode == Some(Mode::Recommend) || ready.is_some_and(|ready| ready.reason == "Released");
    let current = status.current.as_ref().unwrap_or(original);
    let (saves, advice) = match is_advice {
        true => ("would save", format!(" ballonet would give it {recommended}.")),
        false if current != recommended => ("saves", format!(" It is on its way to {recommended}.")),
        false => ("saves", String::new()),
    };
    let origin =
        if current == original { ", its original size".into() } else { format!(". Its original size is {original}") };
    let (domain, host) =
        (status.domain.as_deref().unwrap_or_default(), status.hypervisor.as_deref().unwrap_or_default());
    let domain = status.openstack_name().map_or(domain.into(), |instance| format!("{instance} ({domain})"));
    writeln!(text, "{id}: {domain} on {host} has {current}{origin}.{advice}")?;
    let [saving, price, penalty] =
        [cost.saving_per_hour, cost.original_per_hour, cost.penalty_per_hour].map(|amount| money(amount, cost));
    let miss = if status.objectives.is_empty() { "in which it is too slow" } else { "with a missed objective" };
    writeln!(text, "That {saves} {saving} of {price} an hour. An hour {miss} counts as a loss of {penalty}.")?;
    status
        .resident_memory
        .iter()
        .try_for_each(|resident| writeln!(text, "It really holds {resident} of its host's memory."))?;
    if let Some(TrimStatus { count, freed, exposed_seconds, .. }) = &status.trims {
        let trims = crate::text::count(*count as usize, "trim");
        writeln!(text, "The host got {freed} back in {trims}, with {exposed_seconds} seconds of risk to the guest.")?;
    }
    for objective in &status.objectives {
        let figure = objective
            .reading
            .map(|reading| format!(": it reads {reading}, and its threshold is {}", objective.threshold));
        let why = objective.message.as_ref().map(|why| format!(": {why}"));
        writeln!(
            text,
            "The objective {} is {}{}.",
            objective.name,
            objective.state.to_lowercase(),
            figure.or(why).unwrap_or_default()
        )?;
    }
    // Memory is kept nearly full on purpose, so its fill says nothing.
    let flows = status
        .outlook
        .iter()
        .filter(|outlook| outlook.resource != "memory")
        .filter_map(|outlook| Some((outlook.fill?, outlook.resource.parse::<Resource>().ok()?)));
    if let Some((fill, resource)) = flows.max_by(|a, b| a.0.total_cmp(&b.0)) {
        let verdict = if fill < BOTTLENECK_FILL { "Nothing is a bottleneck; the fullest" } else { "The bottleneck" };
        writeln!(text, "{verdict} is {}: {:.0}% in use.", resource.noun(), 100.0 * fill)?;
    }
    status.outlook.iter().try_for_each(|outlook| resource(&mut text, outlook, cost))?;
    let troubles = [
        ready.filter(|ready| ready.status != "True"),
        condition(&status.conditions, LIMITED).filter(|limited| limited.status == "True"),
    ];
    troubles.iter().flatten().try_for_each(|trouble| writeln!(text, "\n{}: {}.", trouble.reason, trouble.message))?;
    if status.last_change.is_some() {
        writeln!(text, "\nLast changes")?;
    }
    status
        .last_change
        .iter()
        .chain(&status.earlier_changes)
        .try_for_each(|change| writeln!(text, "  {}  {}", change.time.0, change.message))?;
    Ok(text)
}

fn resource(text: &mut String, outlook: &Outlook, cost: &CostStatus) -> std::fmt::Result {
    let unit = outlook.resource.parse::<Resource>().map_or("", |resource| resource.unit());
    writeln!(text, "\n{}", outlook.resource)?;
    let used = outlook.used.as_ref().map_or("an unknown amount".into(), |used| format!("{used}{unit}"));
    writeln!(text, "  The guest uses {used}. The least that it may have is {}{unit}.", outlook.floor)?;
    match outlook.loss_per_hour {
        Some(loss) if outlook.resource == "memory" => {
            writeln!(text, "  Reads that a larger cache would avoid cost about {} an hour.", money(loss, cost))?
        }
        Some(loss) => {
            let (risk, loss) = (100.0 * loss / cost.penalty_per_hour.max(f64::MIN_POSITIVE), money(loss, cost));
            writeln!(
                text,
                "  The chance that this soon makes it too slow is {risk:.2}%, an expected loss of {loss} an hour."
            )?;
        }
        None => {}
    }
    let steps = [
        (&outlook.up, "Growing", "cost", "lower", "above what the SLA or the domain allows"),
        (&outlook.down, "Shrinking", "save", "raise", "under the least that it may have"),
    ];
    for (step, moving, pays, moves, beyond) in steps {
        let Some(Step { size, price_per_hour, loss_per_hour, is_allowed }) = step else { continue };
        if !is_allowed {
            writeln!(text, "  {moving} to {size}{unit} is not possible: that is {beyond}.")?;
            continue;
        }
        let stake = loss_per_hour.map(|amount| match amount.abs() {
            ..0.00005 => ", and leave the expected loss as it is".into(),
            amount => format!(", and {moves} the expected loss by {}", money(amount, cost)),
        });
        let price = money(price_per_hour.abs(), cost);
        writeln!(text, "  {moving} to {size}{unit} would {pays} {price} an hour{}.", stake.unwrap_or_default())?;
    }
    outlook.held_by.iter().try_for_each(|reason| writeln!(text, "  Held back: {reason}."))
}
