# capiler-controller, for `kubectl apply` or clusterctl. See docs/controller.md.
apiVersion: v1
kind: Namespace
metadata:
  name: capiler-system
  labels:
    cluster.x-k8s.io/provider: bootstrap-capiler
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustersettings.capiler.dev
  labels:
    cluster.x-k8s.io/provider: bootstrap-capiler
    # `clusterctl move` takes these objects along, though no Cluster owns them.
    clusterctl.cluster.x-k8s.io: ""
    clusterctl.cluster.x-k8s.io/move: ""
spec:
  group: capiler.dev
  scope: Namespaced
  names:
    kind: ClusterSettings
    listKind: ClusterSettingsList
    plural: clustersettings
    singular: clustersettings
    categories: [cluster-api]
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: What the manifests of the Cluster of the same name cannot say.
          type: object
          required: [spec]
          properties:
            spec:
              # A schema here would have a misspelt field dropped, where the controller reports it.
              description: "`capiler schema ClusterSettings` lists the fields. Mistakes show in the KubeadmConfigs' conditions."
              type: object
              x-kubernetes-preserve-unknown-fields: true
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: capiler-controller
  namespace: capiler-system
  labels: {cluster.x-k8s.io/provider: bootstrap-capiler}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capiler-controller
  labels: {cluster.x-k8s.io/provider: bootstrap-capiler}
rules:
  - apiGroups: [bootstrap.cluster.x-k8s.io]
    resources: [kubeadmconfigs]
    verbs: [get, list, watch, patch]
  - apiGroups: [bootstrap.cluster.x-k8s.io]
    resources: [kubeadmconfigs/status]
    verbs: [patch]
  # Read by name only. The patch mends owner references, and rewrites a MachinePool's data.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch]
  # The init lock, and the marker of a standby cluster.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machines, machinepools]
    verbs: [get, list, watch]
  # For `.controlPlane.version` in a file's template, whichever provider runs the control plane.
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [get, list, watch]
  - apiGroups: [capiler.dev]
    resources: [clustersettings]
    verbs: [get, list, watch]
  # Those of providers that you do not have can go.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources:
      - vsphereclusters
      - vspheremachines
      - vspheremachineconfigpools
      - vsphereresourcepools
      - vspheredeploymentzones
      - vspherefailuredomains
      - dcsclusters
      - dcsmachines
      - dcsiphostnamepools
      - hcsclusters
      - hcsmachines
      - hcsmachineconfigpools
      - baremetalmachines
    verbs: [get, list, watch]
  # Only to warn when Cluster API's own bootstrap controller is not idle.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capiler-controller
  labels: {cluster.x-k8s.io/provider: bootstrap-capiler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capiler-controller}
subjects:
  - {kind: ServiceAccount, name: capiler-controller, namespace: capiler-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: capiler-leader-election
  namespace: capiler-system
  labels: {cluster.x-k8s.io/provider: bootstrap-capiler}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: capiler-leader-election
  namespace: capiler-system
  labels: {cluster.x-k8s.io/provider: bootstrap-capiler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: capiler-leader-election}
subjects:
  - {kind: ServiceAccount, name: capiler-controller, namespace: capiler-system}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: capiler-controller
  namespace: capiler-system
  labels: {cluster.x-k8s.io/provider: bootstrap-capiler}
spec:
  replicas: 2
  selector:
    matchLabels: {cluster.x-k8s.io/provider: bootstrap-capiler}
  template:
    metadata:
      labels: {cluster.x-k8s.io/provider: bootstrap-capiler}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      serviceAccountName: capiler-controller
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {cluster.x-k8s.io/provider: bootstrap-capiler}
      containers:
        - name: manager
          # release/build writes the name here. One under registry.invalid cannot be pulled.
          image: registry.invalid/capiler-controller:unpublished
          args:
            # The scope: configs labelled cluster.x-k8s.io/watch-filter=capiler. Or --namespace, or --all-clusters.
            - --watch-filter=capiler
            # Or "--listen=[::]:8080" where pods have IPv6 addresses.
            - --listen=0.0.0.0:8080
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
