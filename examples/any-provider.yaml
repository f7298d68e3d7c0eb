# Cluster API v1beta2 on a provider without slots. The nodes learn their names at boot.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: studio, namespace: clusters}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.244.0.0/16]}
  controlPlaneEndpoint: {host: api.studio.example.org, port: 6443}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: studio}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: ExampleCluster, name: studio}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: studio, namespace: clusters}
spec:
  version: v1.34.3
  replicas: 3
  rollout:
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: ExampleMachineTemplate, name: large}
      deletion: {nodeDrainTimeoutSeconds: 600}
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer:
        extraArgs: [{name: profiling, value: "false"}]
    initConfiguration: &node
      nodeRegistration: {name: '{{ ds.meta_data["local_hostname"] }}'}
      timeouts: {controlPlaneComponentHealthCheckSeconds: 480}
    joinConfiguration: *node
    files:
      - path: /etc/motd
        contentFormat: Template
        content: Kubernetes {{ .controlPlane.version }}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: studio-flatcar, namespace: clusters}
spec:
  clusterName: studio
  replicas: 2
  deletion: {order: Oldest}
  template:
    spec:
      clusterName: studio
      version: v1.34.3
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: studio-flatcar}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: ExampleMachineTemplate, name: small}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: studio-flatcar, namespace: clusters}
spec:
  template:
    spec:
      format: ignition
      ignition:
        containerLinuxConfig:
          additionalConfig: |
            storage:
              directories: [{path: /opt/studio}]
              links: [{path: /etc/localtime, target: /usr/share/zoneinfo/UTC, overwrite: true}]
              files:
                - path: /etc/node.env
                  mode: 0600
                  contents: {inline: "ZONE=north\n"}
                - path: /opt/studio/licence
                  contents: {remote: {url: "https://files.example.org/licence"}}
            systemd:
              units:
                - {name: locksmithd.service, mask: true}
                - name: kubeadm.service
                  dropins:
                    - name: 10-zone.conf
                      contents: |
                        [Service]
                        EnvironmentFile=/etc/node.env
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs: [{name: node-labels, value: "topology.kubernetes.io/zone=${ZONE}"}]
      preKubeadmCommands:
        - envsubst </etc/kubeadm.yml >/etc/kubeadm.filled
        - mv /etc/kubeadm.filled /etc/kubeadm.yml
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata: {name: studio-burst, namespace: clusters}
spec:
  clusterName: studio
  replicas: 1
  template:
    spec:
      clusterName: studio
      version: v1.34.3
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: studio-burst}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: ExampleMachinePool, name: burst}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata: {name: studio-burst, namespace: clusters}
spec:
  joinConfiguration:
    nodeRegistration:
      taints: [{key: example.org/burst, effect: NoSchedule}]
