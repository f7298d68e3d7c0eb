# One ClusterClass, its templates, and two Clusters that are made from it.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: standard, namespace: clusters}
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: ExampleClusterTemplate, name: standard}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: standard}
    machineInfrastructure:
      templateRef: &machine {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: ExampleMachineTemplate, name: standard}
    deletion: {nodeDrainTimeoutSeconds: 600}
  workers:
    machineDeployments:
      - class: worker
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: standard}
        infrastructure: {templateRef: *machine}
        rollout:
          strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  variables:
    - name: endpoint
      required: true
      schema:
        openAPIV3Schema:
          type: object
          required: [host]
          properties:
            host:
              type: string
              x-kubernetes-validations: [{rule: self == oldSelf, message: the host cannot change}]
            port: {type: integer, minimum: 1, maximum: 65535, default: 6443}
    - name: size
      required: false
      schema:
        openAPIV3Schema: {type: string, enum: [small, large], default: small}
    - name: maxPods
      required: false
      schema:
        openAPIV3Schema: {type: integer, default: 110}
    - name: timeServers
      required: false
      schema:
        openAPIV3Schema:
          type: array
          maxItems: 8
          items: {type: string, maxLength: 253, x-kubernetes-validations: [{rule: self.contains('.'), message: give its whole name}]}
  patches:
    - name: endpoint
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: ExampleClusterTemplate
            matchResources: {infrastructureCluster: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/controlPlaneEndpoint, valueFrom: {variable: endpoint}}
    - name: machine
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: ExampleMachineTemplate
            matchResources: {controlPlane: true, machineDeploymentClass: {names: ["*"]}}
          jsonPatches:
            - {op: replace, path: /spec/template/spec/size, valueFrom: {variable: size}}
            - op: add
              path: /spec/template/spec/image
              valueFrom:
                template: node-{{ (or .builtin.controlPlane .builtin.machineDeployment).version | trimPrefix "v" }}
    - name: kubelet
      definitions:
        - selector: &workers
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            matchResources: {machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - op: add
              path: /spec/template/spec/joinConfiguration/nodeRegistration/kubeletExtraArgs/-
              valueFrom:
                template: |
                  name: max-pods
                  value: {{ .maxPods | quote }}
    - name: time
      enabledIf: "{{ if .timeServers }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1beta2
            kind: KubeadmControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec/ntp
              valueFrom: &ntp
                template: |
                  enabled: true
                  servers:
                  {{- range .timeServers }}
                    - {{ quote . }}
                  {{- end }}
        - selector: *workers
          jsonPatches:
            - {op: add, path: /spec/template/spec/ntp, valueFrom: *ntp}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: ExampleClusterTemplate
metadata: {name: standard, namespace: clusters}
spec:
  template:
    spec: {region: north}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: ExampleMachineTemplate
metadata: {name: standard, namespace: clusters}
spec:
  template:
    spec: {size: small}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata: {name: standard, namespace: clusters}
spec:
  template:
    spec:
      kubeadmConfigSpec:
        clusterConfiguration:
          apiServer:
            extraArgs: [{name: profiling, value: "false"}]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: standard, namespace: clusters}
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs: [{name: serialize-image-pulls, value: "false"}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: east, namespace: clusters}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
  topology:
    classRef: {name: standard}
    version: v1.34.3
    controlPlane: {replicas: 3}
    workers:
      machineDeployments:
        - {name: web, class: worker, replicas: 2}
        - name: batch
          class: worker
          replicas: 1
          variables:
            overrides: [{name: size, value: large}, {name: maxPods, value: 30}]
    variables:
      - {name: endpoint, value: {host: api.east.example.org}}
      - {name: timeServers, value: [time.example.org]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: west, namespace: clusters}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.245.0.0/16]}
  topology:
    classRef: {name: standard}
    version: v1.33.7
    controlPlane: {replicas: 1}
    workers:
      machineDeployments: [{name: apps, class: worker, replicas: 1}]
    variables:
      - {name: endpoint, value: {host: api.west.example.org, port: 8443}}
