//! How objects make up a cluster.

use capiler::Code::*;
use capiler::Options;

use crate::manifests::*;
use crate::support::*;

#[test]
#[rustfmt::skip]
fn clusters() {
    let only = |name: &str| diagnose_with(QUICKSTART, &Options::new().cluster(name));
    let config_map = "{apiVersion: v1, kind: ConfigMap}";
    let template = |namespace: &str| format!("Template\nmetadata: {{name: bank-workers, namespace: {namespace}}}");
    let by_name = edit(HCS, "vipSubnetName: nodes", "vipSubnetName: nodes, vipDomainName: api.example.org");
    prove("clusters", [
        Case::of(NoCluster, config_map, &format!("{config_map}\n---\n{QUICKSTART}")),
        Case::new(NoCluster, only("other"), only("quickstart")),
        Case::edit(DanglingReference, QUICKSTART, "quickstart\n  role: worker", "quickstrat\n  role: worker", "'quickstart'\n  role: worker"),
        Case::edit(DanglingReference, HCS, "Ref: {name: bank-cp}", "Ref: {name: bank-pc}", "Ref: {name: bank-cp, namespace: clusters}"),
        Case::edit(DanglingReference, HCS, "kind: HCSCluster, name", "kind: HSCCluster, name", "kind: HCSCluster, name"),
        Case::edit(DanglingReference, HCS, &template("clusters"), &template("b"), &template("null")),
        Case::of(NoControlPlane, &edit(&cluster(""), "role: control-plane", "role: worker"), &cluster("")),
        Case::edit(MissingEndpoint, HCS, "vipAddress: 10.50.0.10, ", "", "vipDomainName: api.example.org, "),
        Case::edit(TooFewSlots, HCS, "replicas: 3", "replicas: 5", "replicas: 1"),
        Case::edit(SharedPool, &vsphere(), "PoolRef: {name: shop-workers}", "PoolRef: {name: shop-cp}", "PoolRef: {name: shop-workers}"),
        Case::with(FormatRefused, cloud_config_worker, "format: ignition", "format: cloud-config"),
        Case::edit(ControlPlaneEdit, &by_name, "      apiServer:", "      apiServer:", "      apiServer:\n        certSANs: [10.50.0.10]"),
    ]);
}
