//! The API, `ballonet.dev/v1alpha1`: its types, and the checks that need no other object.
//!
//! The doc comments of these types are what `kubectl explain` shows.

#![expect(clippy::duplicated_attributes, reason = "it takes the printer columns of one type for duplicates")]

mod conditions;
mod controls;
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
mod sla;
mod source;
mod status;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

pub use self::conditions::*;
pub use self::controls::*;
pub use self::fleet::*;
pub use self::hypervisor::*;
pub use self::manual::manual;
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

pub const GROUP: &str = "ballonet.dev";
pub const API_VERSION: &str = "ballonet.dev/v1alpha1";

pub fn definitions() -> Vec<CustomResourceDefinition> {
    let mut definitions = vec![
        VirtualMachineSLA::crd(),
        VirtualMachineSLASet::crd(),
        ResourcePrice::crd(),
        MetricSource::crd(),
        DomainGrant::crd(),
        Hypervisor::crd(),
    ];
    // Without a status, Flux and Helm would call a new object healthy before anything has looked at it.
    for definition in &mut definitions[..2] {
        let schemas = definition.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut());
        for status in
            schemas.filter_map(|schema| schema.open_api_v3_schema.as_mut()?.properties.as_mut()?.get_mut("status"))
        {
            status.default = serde_json::from_str(r#"{"observedGeneration": -1}"#).ok();
        }
    }
    // Removing ballonet must not take the users' objects with it.
    for definition in &mut definitions {
        let keep = [("helm.sh/resource-policy", "keep"), ("argocd.argoproj.io/sync-options", "Delete=false")];
        definition.metadata.annotations = Some(keep.map(|(key, value)| (key.into(), value.into())).into());
    }
    definitions
}

/// The definitions as one YAML stream.
pub fn definitions_yaml() -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string_multiple(&definitions())?)
}
