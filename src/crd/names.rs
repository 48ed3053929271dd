//! Which texts can be names. What passes here is safe in PromQL, in selectors and in keys.

use std::collections::BTreeMap;

use super::problem::Problems;

pub const MOST_LABELS: usize = 64;

pub fn check_labels(labels: &BTreeMap<String, String>, path: &str, problems: &mut Problems) {
    problems.require(labels.len() <= MOST_LABELS, path, "give at most 64");
    for name in labels.keys().filter(|name| !is_identifier(name) || name.starts_with("__") || *name == "le") {
        problems.add(format_args!("{path}.{name}"), "this cannot be a label to select by");
    }
}

pub const PLAIN_NAME: &str = "write 1 to 63 letters, digits, dots, dashes and underscores";

pub fn is_plain_name(text: &str) -> bool {
    (1..=63).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

pub fn openstack_name(project: Option<&String>, instance: Option<&String>) -> Option<String> {
    instance.map(|instance| project.map_or_else(|| instance.clone(), |project| format!("{project}/{instance}")))
}

/// With or without the project.
pub fn is_instance(project: Option<&String>, instance: Option<&String>, name: &str) -> bool {
    instance.is_some_and(|instance| instance == name)
        || openstack_name(project, instance).is_some_and(|both| both == name)
}

/// Whether the SLA with the ID `namespace/name` is called so, with or without the namespace.
pub fn is_sla(id: &str, name: &str) -> bool {
    id == name || id.split_once('/').is_some_and(|(_, own)| own == name)
}

/// The nearest text that Kubernetes takes as a label's value.
pub fn label_value(text: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || "._".contains(c) { c } else { '-' };
    let value: String = text.chars().take(63).map(allowed).collect();
    value.trim_matches(['.', '_', '-']).into()
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}
