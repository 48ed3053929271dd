use anyhow::{Result, ensure};

use super::options;
use super::output::print;
use crate::controller::agent::Machine;

/// Let the agent size a released domain again, or shrink guests again after a halt
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    hypervisor: options::Hypervisor,
    #[command(flatten)]
    state: options::State,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Choice {
    /// The domain's name or UUID, or its name in OpenStack
    name: Option<String>,
    /// End this host's halt, and leave released domains as they are
    #[arg(long)]
    host: bool,
    /// End the halt, and every release
    #[arg(long)]
    all: bool,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let state = arguments.state.dir();
    let Some(name) = &arguments.choice.name else {
        let was_halted = state.has_halt().is_ok_and(|is_halted| is_halted);
        state.save_halt(None)?;
        if arguments.choice.host {
            let nothing = format!("no halt is recorded in {}\n", state.0.display());
            return print(if was_halted { "resumed the host\n" } else { &nothing });
        }
        state.mark_released(None, false)?;
        return print(if was_halted { "resumed the host, and all domains\n" } else { "resumed all domains\n" });
    };
    ensure!(
        !state.released().covers(None),
        "all domains are released; resume them with --all, then release those that are to stay so"
    );
    let domains = Machine::new(arguments.hypervisor.visit()).list().await?;
    let uuid = &options::find_domain(&domains, name)?.uuid;
    let was_released = state.released().covers(Some(uuid));
    state.mark_released(Some(uuid), false)?;
    print(if was_released {
        format!("resumed {name}\n")
    } else {
        format!("{name} was not released in {}\n", state.0.display())
    })
}
