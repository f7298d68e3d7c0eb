//! Cluster API's own kinds, in the layout of v1beta1.

pub(crate) mod convert;
pub(crate) mod rollout;
pub(crate) mod schema;
mod status;

pub(crate) use status::Status;

use self::rollout::{Naming, RolloutBefore, Strategy};
use super::common::{ApiEndpoint, Metadata, Number, Reference, Taint, Template};
use super::kubeadm::KubeadmConfigSpec;
use super::selector::Selector;
use crate::yaml::Text;

pub(crate) const CLUSTER_NAME_LABEL: &str = "cluster.x-k8s.io/cluster-name";
pub(crate) const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";
pub(crate) const CONTROL_PLANE_NAME_LABEL: &str = "cluster.x-k8s.io/control-plane-name";
pub(crate) const DEPLOYMENT_LABEL: &str = "cluster.x-k8s.io/deployment-name";
pub(crate) const POOL_LABEL: &str = "cluster.x-k8s.io/pool-name";
pub(crate) const SET_LABEL: &str = "cluster.x-k8s.io/set-name";
/// By one of these a Machine names its control plane, deployment or pool.
pub(crate) const OWNER_LABELS: [&str; 3] = [CONTROL_PLANE_NAME_LABEL, DEPLOYMENT_LABEL, POOL_LABEL];
pub(crate) const SECRET_TYPE: &str = "cluster.x-k8s.io/secret";

shapes! {
    struct ClusterSpec {
        cluster_network: ClusterNetwork = default,
        control_plane_endpoint: ApiEndpoint = default,
        control_plane_ref: Option<Reference>,
        infrastructure_ref: Option<Reference>,
    }
    inert { paused, availabilityGates, topology }

    struct ClusterNetwork {
        pods: Ranges = default,
        services: Ranges = default,
        service_domain: Option<Text>,
    }
    inert { apiServerPort }

    struct Ranges {
        cidr_blocks: Vec<Text> = default,
    }

    struct ControlPlaneSpec {
        replicas: Option<Number>,
        version: Text,
        machine_template: ControlPlaneMachine,
        kubeadm_config_spec: KubeadmConfigSpec = default,
        rollout_strategy: Strategy = default,
        rollout_after: Option<Text>,
        rollout_before: RolloutBefore = default,
        machine_naming_strategy: Naming = default,
    }
    inert { remediationStrategy }

    struct ControlPlaneMachine {
        metadata: Metadata = default,
        infrastructure_ref: Reference,
        taints: Vec<Taint> = default,
    }
    inert { nodeDrainTimeout, nodeDeletionTimeout, nodeVolumeDetachTimeout, readinessGates }

    struct DeploymentSpec {
        cluster_name: Text,
        replicas: Option<Number>,
        template: Template<Option<MachineSpec>>,
        selector: Selector = default,
        rollout_after: Option<Text>,
        strategy: Strategy = default,
        machine_naming_strategy: Naming = default,
    }
    inert { minReadySeconds, revisionHistoryLimit, paused, progressDeadlineSeconds }

    struct SetSpec {
        cluster_name: Text,
        replicas: Option<Number>,
        template: Template<Option<MachineSpec>>,
    }
    inert { selector, minReadySeconds, deletePolicy, machineNamingStrategy }

    struct MachinePoolSpec {
        cluster_name: Text,
        replicas: Option<Number>,
        template: Template<Option<MachineSpec>>,
    }
    inert { minReadySeconds, providerIDList, failureDomains }

    struct MachineSpec {
        /// A template's is its owner's.
        cluster_name: Text = default,
        /// Only a machine that boots from the user's own Secret can do without.
        version: Option<Text>,
        bootstrap: Bootstrap,
        infrastructure_ref: Reference,
        failure_domain: Option<Text>,
        taints: Vec<Taint> = default,
    }
    inert {
        minReadySeconds, providerID, nodeDrainTimeout, nodeDeletionTimeout, nodeVolumeDetachTimeout, readinessGates,
    }

    struct Bootstrap {
        config_ref: Option<Reference>,
        data_secret_name: Option<Text>,
    }
}
