# Turns data/yaml-cases.json into a cluster whose one node has each string as an annotation and as a file.
.stringsThatMustRoundTrip | to_entries as $cases |
{
  apiVersion: "capiler.dev/v1",
  kind: "NodeCluster",
  metadata: {name: "strings"},
  spec: {version: "v1.34.3", endpoint: {host: "192.0.2.11"}}
},
{
  apiVersion: "capiler.dev/v1",
  kind: "NodePool",
  metadata: {name: "strings"},
  spec: {
    cluster: "strings",
    role: "control-plane",
    network: {gateway: "192.0.2.1"},
    annotations: $cases | map({key: "lab.test/case-\(.key)", value}) | from_entries,
    kubeadm: {files: $cases | map({path: "/etc/cases/\(.key)", content: .value})},
    machines: [{hostname: "node", address: "192.0.2.11/24"}]
  }
}
