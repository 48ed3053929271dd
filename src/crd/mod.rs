//! The API, `ballonet.dev/v1alpha1`: its types, and the checks that need no other object.
//!
//! The doc comments of these types are what `kubectl explain` shows.

#![expect(clippy::duplicated_attributes, reason = "it takes the printer columns of one type for duplicates")]

mod conditions;
mod controls;
mod definitions;
mod fleet;
mod hypervisor;
mod manual;
mod names;
mod objective;
mod period;
mod policy;
mod price;
mod problem;
mod quantity;
mod resources;
mod rules;
mod sla;
mod source;
mod status;

pub use self::conditions::*;
pub use self::controls::*;
pub use self::definitions::*;
pub use self::fleet::*;
pub use self::hypervisor::*;
pub use self::manual::manual;
pub use self::names::is_sla;
pub use self::objective::*;
pub use self::period::*;
pub use self::policy::*;
pub use self::price::*;
pub use self::problem::{Check, Problem, Problems, parse_spec};
pub use self::quantity::{Quantity, Size, Span, Threshold};
pub use self::resources::*;
pub use self::sla::*;
pub use self::source::*;
pub use self::status::*;
