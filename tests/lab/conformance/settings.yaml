# What the harness sets, changes and removes.
#   of       a kind, or `planes` or `workers` for their KubeadmConfigSpec
#   values   sound ones. A cluster may be made with one, unless the setting is `late`
#   refused  for edits alone
#   only     words that must all apply: plain, class, an API version, a release
#   etcd     local or external
- {of: planes, at: clusterConfiguration.apiServer.extraArgs, only: v1beta1, values: [{profiling: "false"}, {profiling: "false", v: "2"}, {}]}
- of: planes
  at: clusterConfiguration.apiServer.extraArgs
  only: v1beta2
  values:
    - [{name: profiling, value: "false"}]
    - [{name: profiling, value: "false"}, {name: v, value: "2"}]
    - [{name: v, value: "2"}, {name: profiling, value: "false"}]
  refused: [[], [{name: v, value: "2"}, {name: v, value: "3"}]]
- {of: planes, at: clusterConfiguration.scheduler.extraArgs, only: v1beta1, values: [{v: "3"}, {v: "4"}]}
- {of: planes, at: clusterConfiguration.scheduler.extraArgs, only: v1beta2, values: [[{name: v, value: "3"}], [{name: v, value: "4"}]]}
- {of: planes, at: clusterConfiguration.controllerManager.extraEnvs, values: [[{name: GOGC, value: "50"}], [{name: GOGC, value: "90"}]]}
- {of: planes, at: clusterConfiguration.apiServer.certSANs, values: [[a.example.org], [a.example.org, b.example.org], [b.example.org, a.example.org]]}
- of: planes
  at: clusterConfiguration.apiServer.extraVolumes
  values:
    - [{name: logs, hostPath: /var/log/api, mountPath: /var/log/api, pathType: DirectoryOrCreate}]
    - [{name: logs, hostPath: /var/log/api, mountPath: /var/log/api, pathType: DirectoryOrCreate, readOnly: false}]
    - [{name: logs, hostPath: /var/log/api, mountPath: /var/log/api, pathType: DirectoryOrCreate, readOnly: true}]
- {of: planes, at: clusterConfiguration.apiServer.timeoutForControlPlane, only: v1beta1, values: [10m0s, 600s, 20m0s]}
- {of: planes, at: clusterConfiguration.imageRepository, values: [registry.k8s.io, mirror.example.org/k8s]}
- {of: planes, at: clusterConfiguration.dns.imageTag, values: [v1.11.3, v1.11.4], late: true, refused: [latest]}
- {of: planes, at: clusterConfiguration.dns.imageRepository, values: [mirror.example.org/dns]}
- {of: planes, at: clusterConfiguration.featureGates, values: [{ControlPlaneKubeletLocalMode: true}, {RootlessControlPlane: false}, {}]}
- {of: planes, at: clusterConfiguration.certificatesDir, values: [/etc/kubernetes/pki]}
- {of: planes, at: clusterConfiguration.controlPlaneEndpoint, values: ["192.0.2.10:6443"]}
- {of: planes, at: clusterConfiguration.networking.podSubnet, only: v1beta1, values: [10.244.0.0/16]}
- {of: planes, at: clusterConfiguration.clusterName, only: v1beta1, values: [lab]}
- {of: planes, at: clusterConfiguration.certificateValidityPeriodDays, only: v1beta2, values: [365, 730], refused: [0, 5000]}
- {of: planes, at: clusterConfiguration.caCertificateValidityPeriodDays, only: v1beta2, values: [3650]}
- {of: planes, at: clusterConfiguration.etcd.local.imageRepository, etcd: local, values: [mirror.example.org/etcd]}
- {of: planes, at: clusterConfiguration.etcd.local.extraEnvs, etcd: local, values: [[{name: GOGC, value: "50"}]]}
- {of: planes, at: clusterConfiguration.etcd.local.extraArgs, etcd: local, only: v1beta1, values: [{log-level: warn}]}
- {of: planes, at: clusterConfiguration.etcd.local.extraArgs, etcd: local, only: v1beta2, values: [[{name: log-level, value: warn}]]}
- {of: planes, at: clusterConfiguration.etcd.external.endpoints, etcd: external, late: true, values: [["https://192.0.2.31:2379"]]}
- {of: planes, at: initConfiguration.nodeRegistration.imagePullPolicy, values: [IfNotPresent, Always], refused: [Sometimes]}
- {of: planes, at: joinConfiguration.nodeRegistration.imagePullPolicy, values: [IfNotPresent, Always]}
- {of: planes, at: initConfiguration.nodeRegistration.ignorePreflightErrors, values: [[NumCPU], [Mem]]}
- {of: planes, at: joinConfiguration.nodeRegistration.ignorePreflightErrors, values: [[NumCPU], [Mem]]}
- {of: planes, at: joinConfiguration.nodeRegistration.kubeletExtraArgs, only: v1beta1, values: [{max-pods: "50"}, {max-pods: "60"}]}
- {of: planes, at: joinConfiguration.nodeRegistration.kubeletExtraArgs, only: v1beta2, values: [[{name: max-pods, value: "50"}], [{name: max-pods, value: "60"}]]}
- {of: planes, at: initConfiguration.nodeRegistration.taints, values: [[]]}
- {of: planes, at: joinConfiguration.nodeRegistration.taints, values: [[]]}
- {of: planes, at: joinConfiguration.nodeRegistration.imagePullSerial, values: [true, false]}
- {of: planes, at: initConfiguration.skipPhases, values: [[addon/kube-proxy]]}
- {of: planes, at: initConfiguration.localAPIEndpoint.bindPort, values: [6443]}
- {of: planes, at: joinConfiguration.controlPlane, values: [{}, {localAPIEndpoint: {bindPort: 6443}}]}
- {of: planes, at: joinConfiguration.caCertPath, values: [/etc/kubernetes/pki/ca.crt]}
- {of: planes, at: joinConfiguration.discovery.timeout, only: v1beta1, values: [10m0s, 20m0s]}
- {of: planes, at: initConfiguration.timeouts.kubeletHealthCheckSeconds, only: v1beta2, values: [300, 400]}
- {of: planes, at: joinConfiguration.timeouts.tlsBootstrapSeconds, only: v1beta2, values: [300, 400]}
- {of: planes, at: initConfiguration.timeouts.controlPlaneComponentHealthCheckSeconds, only: v1beta2, late: true, values: [300]}
- {of: planes, at: initConfiguration, late: true, refused: [{}], only: v1beta2}
- {of: planes, at: joinConfiguration, late: true, values: [{}]}
- of: planes
  at: files
  values: &files
    - [{path: /etc/a, content: "one\n"}]
    - [{path: /etc/a, content: "one\n", append: false}]
    - [{path: /etc/a, content: "one\n", permissions: "0600", owner: "root:adm"}, {path: /etc/b, content: dHdv, encoding: base64}]
    - [{path: /etc/b, content: dHdv, encoding: base64}, {path: /etc/a, content: "one\n", permissions: "0600", owner: "root:adm"}]
    - [{path: /etc/a, content: "{{ local_hostname }}", append: true}]
  refused: [[{path: /etc/a, content: a}, {path: /etc/a, content: b}], [{path: /etc/a, content: a, encoding: hex}]]
- of: planes
  at: users
  values: &users
    - [{name: ops, sshAuthorizedKeys: [&key ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB]}]
    - [{name: ops, sshAuthorizedKeys: [*key], lockPassword: false}]
    - [{name: ops, sshAuthorizedKeys: [*key], sudo: "ALL=(ALL) NOPASSWD:ALL", shell: /bin/bash, groups: adm, gecos: Operator}]
    - [{name: ops, sshAuthorizedKeys: [*key], inactive: false, homeDir: /srv/ops, passwd: $6$salt$abcdefghijklmnop}]
- {of: planes, at: preKubeadmCommands, values: &commands [[echo one], [echo one, echo "two words"], [echo "two words", echo one]]}
- {of: planes, at: postKubeadmCommands, values: *commands, refused: [[]]}
- {of: planes, at: bootCommands, values: *commands}
- {of: planes, at: ntp, values: &ntp [{enabled: true, servers: [a.example.org]}, {enabled: true, servers: [b.example.org]}, {enabled: false}]}
- {of: planes, at: mounts, values: &mounts [[[LABEL=data, /var/data]]]}
- {of: planes, at: diskSetup, values: &disks [{partitions: [{device: /dev/sdb, layout: true, tableType: gpt, overwrite: false}], filesystems: [{device: /dev/sdb1, filesystem: ext4, label: data}]}]}
- {of: planes, at: verbosity, values: [0, 5]}
- {of: planes, at: format, values: [cloud-config], refused: [yaml]}
- {of: planes, at: ignition.containerLinuxConfig.strict, late: true, refused: [true]}

- {of: workers, at: files, values: *files}
- {of: workers, at: users, values: *users}
- {of: workers, at: preKubeadmCommands, values: *commands}
- {of: workers, at: postKubeadmCommands, values: *commands}
- {of: workers, at: ntp, values: *ntp}
- {of: workers, at: mounts, values: *mounts}
- {of: workers, at: diskSetup, values: *disks}
- {of: workers, at: format, values: [cloud-config]}
- {of: workers, at: joinConfiguration.nodeRegistration.taints, values: [[{key: example.org/a, effect: NoSchedule}]]}
- {of: LabMachineTemplate, at: spec.template.spec.size, values: [small, large]}
- {of: LabMachineTemplate, at: metadata.labels, values: [{team: a}]}

- {of: KubeadmControlPlane, only: plain, at: spec.version, late: true, values: [v1.32.4, v1.33.1, 1.32.3], refused: [v1.34.1, latest]}
- {of: KubeadmControlPlane, only: plain, at: spec.replicas, etcd: local, refused: [2, 0]}
- {of: KubeadmControlPlane, only: plain, at: spec.machineTemplate.metadata.labels, values: &labels [{team: a}, {team: b}], refused: [{"a b": c}]}
- {of: KubeadmControlPlane, only: plain v1beta1, at: spec.machineTemplate.nodeDrainTimeout, values: [5m0s, 9m0s]}
- {of: KubeadmControlPlane, only: plain v1beta2, at: spec.machineTemplate.spec.deletion.nodeDrainTimeoutSeconds, values: [300, 540]}
- {of: KubeadmControlPlane, only: plain v1beta2, at: spec.machineTemplate.spec.taints, values: &taints [[{key: example.org/a, effect: NoSchedule, propagation: Always}]]}
- {of: KubeadmControlPlane, only: plain v1beta1, at: spec.rolloutAfter, late: true, values: [NOW]}
- {of: KubeadmControlPlane, only: plain v1beta2, at: spec.rollout.after, late: true, values: [NOW]}
- {of: KubeadmControlPlane, only: plain v1beta1, at: spec.rolloutStrategy.rollingUpdate.maxSurge, values: [1], refused: [0, 2]}
- {of: KubeadmControlPlane, only: plain v1beta2, at: spec.rollout.strategy, late: true, values: [{type: RollingUpdate, rollingUpdate: {maxSurge: 1}}], refused: [{type: RollingUpdate, rollingUpdate: {maxSurge: 2}}]}
- {of: MachineDeployment, only: plain, at: spec.template.spec.version, late: true, values: [v1.32.2, 1.32.3], refused: [newest]}
- {of: MachineDeployment, only: plain, at: spec.template.spec.failureDomain, late: true, values: [north]}
- {of: MachineDeployment, only: plain, at: spec.template.metadata.annotations, values: *labels}
- {of: MachineDeployment, only: plain, at: spec.clusterName, refused: [other]}
- {of: MachineDeployment, only: plain v1beta1, at: spec.minReadySeconds, late: true, values: [5]}
- {of: MachineDeployment, only: plain v1beta2, at: spec.template.spec.minReadySeconds, late: true, values: [5]}
- {of: MachineDeployment, only: plain v1beta2, at: spec.template.spec.taints, values: *taints}
- {of: MachineDeployment, only: plain v1beta1, at: spec.rolloutAfter, late: true, values: [NOW]}
- {of: MachineDeployment, only: plain v1beta2, at: spec.rollout.after, late: true, values: [NOW]}
- {of: MachineDeployment, only: plain v1beta1, at: spec.template.spec.infrastructureRef.apiVersion, late: true, values: [infrastructure.cluster.x-k8s.io/v1beta2]}

- {of: Cluster, only: class, at: spec.topology.version, late: true, values: [v1.32.4, v1.33.1], refused: [v1.34.1, v1.31.9]}
- of: Cluster
  only: class
  at: spec.topology.variables
  values:
    - [{name: size, value: large}]
    - [{name: size, value: small}]
    - [{name: greeting, value: hello}]
    - [{name: greeting, value: bye}, {name: unused, value: 3}]
    - [{name: unused, value: 4}]
  refused: [[{name: size, value: huge}], [{name: unknown, value: 1}], [{name: unused, value: three}]]
- of: Cluster
  only: class
  at: spec.topology.workers.machineDeployments.0.variables.overrides
  values: [[{name: size, value: large}], [{name: greeting, value: hello}], [{name: unused, value: 5}]]
  refused: [[{name: size, value: 7}]]
- {of: Cluster, only: class, at: spec.topology.workers.machineDeployments.0.failureDomain, late: true, values: [north]}
- {of: Cluster, only: class, at: spec.topology.workers.machineDeployments.0.metadata.labels, values: *labels}
- {of: Cluster, only: class, at: spec.topology.workers.machineDeployments.0.class, refused: [other]}
- {of: Cluster, only: class, at: spec.topology.controlPlane.metadata.labels, values: *labels}
- {of: Cluster, only: class v1beta2, at: spec.topology.controlPlane.rollout.after, late: true, values: [NOW]}
- {of: Cluster, only: class v1beta2, at: spec.topology.workers.machineDeployments.0.rollout.after, late: true, values: [NOW]}
- {of: ClusterClass, only: class, at: spec.patches.0.enabledIf, values: ["false", "{{ if .greeting }}true{{ end }}"], refused: ["{{ if }}"]}
- {of: ClusterClass, only: class, at: spec.patches.1.definitions.0.jsonPatches.0.valueFrom.template, late: true, values: ['["echo {{ .greeting | upper }}"]']}
- {of: ClusterClass, only: class, at: spec.patches.1.description, values: [Greets.]}
