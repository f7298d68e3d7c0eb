# Small CRDs with the names of Cluster API's, at $version. They take any spec.
# A config's status is spelt out, so that the server drops the other version's fields and refuses a bad condition.
def anything: {type: "object", "x-kubernetes-preserve-unknown-fields": true};
def text: {type: "string"};
def object($properties): {type: "object", properties: $properties};
def conditions($required; $more): {
  type: "array",
  maxItems: 32,
  items: (object({
    type: text,
    status: (text + {enum: ["True", "False", "Unknown"]}),
    reason: (text + {pattern: "^[A-Za-z]+$"}),
    message: (text + {maxLength: 10240}),
    lastTransitionTime: (text + {format: "date-time"})
  } + $more) + {required: (["type", "status", "lastTransitionTime"] + $required)})
};
def current: conditions(["reason", "message"]; {observedGeneration: {type: "integer"}});
def legacy: conditions([]; {severity: text});
def config_status: object({dataSecretName: text, observedGeneration: {type: "integer"}} +
  if $version == "v1beta1" then
    {ready: {type: "boolean"}, conditions: legacy, v1beta2: object({conditions: current})}
  else
    {
      initialization: object({dataSecretCreated: {type: "boolean"}}),
      conditions: current,
      deprecated: object({v1beta1: object({conditions: legacy})})
    }
  end);
def crd($group; $served; $kind): ($kind | ascii_downcase + "s") as $plural | {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: {name: "\($plural).\($group)"},
  spec: {
    group: $group,
    scope: (if $kind | test("Zone|Domain") then "Cluster" else "Namespaced" end),
    names: {kind: $kind, plural: $plural},
    versions: [{
      name: $served, served: true, storage: true, subresources: {status: {}},
      schema: {openAPIV3Schema: object({spec: anything, status: (if $kind == "KubeadmConfig" then config_status else anything end)})}
    }]
  }
};
crd("cluster.x-k8s.io"; $version; "Cluster", "Machine", "MachinePool", "MachineDeployment"),
crd("controlplane.cluster.x-k8s.io"; $version; "KubeadmControlPlane"),
crd("bootstrap.cluster.x-k8s.io"; $version; "KubeadmConfig", "KubeadmConfigTemplate"),
crd("infrastructure.cluster.x-k8s.io"; "v1beta1";
  (("VSphere", "DCS", "HCS") + ("Cluster", "Machine", "MachineTemplate")),
  "VSphereMachineConfigPool", "VSphereDeploymentZone", "VSphereFailureDomain", "DCSIpHostnamePool", "HCSMachineConfigPool")
