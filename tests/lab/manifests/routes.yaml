# Machines whose gateways lie outside their own ranges, as some hosting providers have it.
apiVersion: capiler.dev/v1
kind: NodeCluster
metadata: {name: lab}
spec:
  version: "@KUBERNETES_VERSION@"
  endpoint: {host: 192.0.2.11}
---
apiVersion: capiler.dev/v1
kind: NodePool
metadata: {name: control-plane}
spec:
  cluster: lab
  role: control-plane
  network: {gateway: 192.0.2.1, gateway6: "2001:db8::1"}
  machines:
    - {hostname: cp-1, address: 192.0.2.11/32, addresses: ["2001:db8::11/128"]}
