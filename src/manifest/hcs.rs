//! The Huawei Cloud Stack provider's kinds.

use super::common::{ApiEndpoint, Number, Reference};
use crate::yaml::Text;

shapes! {
    struct ClusterSpec {
        control_plane_endpoint: ApiEndpoint = default,
        control_plane_load_balancer: LoadBalancer = default,
        encryption_provider_config_ref: Option<Reference>,
    }
    inert { network, networkType, identityRef, controlPlaneHA }

    struct LoadBalancer {
        vip_address: Option<Text>,
        vip_domain_name: Option<Text>,
    }
    inert {
        vipSubnetName, elbVirsubnetL4Ips, elbVirsubnetL7Ips, id, name, vpcId, vpcName, vipSubnetId, selector,
        publicIpOption, pools, liseners,
    }

    struct MachineSpec {
        config_pool_ref: Option<Reference>,
        data_volumes: Vec<DataVolume> = default,
    }
    inert {
        imageName, flavorName, availabilityZone, rootVolume, keyPairName, adminPassword, serverName, jobId,
        providerID, serverId,
    }

    struct DataVolume {
        size: Number,
        mount_path: Option<Text>,
        format: Option<Text>,
    }
    inert { r#type }

    struct PoolSpec {
        configs: Vec<Slot> = default,
    }

    struct Slot {
        hostname: Text,
        networks: Vec<Nic>,
        persistent_disks: Vec<PersistentDisk> = default,
    }

    struct Nic {
        ip_address: Text,
        subnet_name: Option<Text>,
        /// The provider's own misspelling, deprecated.
        subenet_name: Option<Text>,
    }
    inert { subnetId }

    struct PersistentDisk {
        slot: Number,
        size: Number,
        mount_path: Option<Text>,
        format: Option<Text>,
        mount_options: Vec<Text> = default,
    }
    inert { r#type }
}
