//! `initrd FILE` writes the guest's whole system, for the scripts that boot it on a libvirtd of their own.

use std::path::absolute;

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let file = absolute(std::env::args_os().nth(1).context("usage: initrd FILE")?)?;
    rig::build_initrd(tempfile::tempdir()?.path(), &rig::fetched("guest/modules")?, &file)
}
