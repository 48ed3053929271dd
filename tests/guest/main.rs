//! The agent, a real libvirtd and real Linux guests. Sizes are checked with virsh and inside the guest.

mod faults;
mod first_hour;
mod hosts;
mod policies;
mod sizing;
mod stage;
