//! Who the agent is in the cluster.

use crate::crd::Labels;

#[derive(Clone, Debug)]
pub struct Membership {
    pub hypervisor: String,
    pub labels: Labels,
    /// ballonet's own.
    pub namespace: String,
    /// The DaemonSet that runs the agent, if one does.
    pub daemon_set: Option<String>,
    pub time_scale: f64,
}
