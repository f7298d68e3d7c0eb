# A Catalog: pass it beside a cluster's manifests to `check`, `plan` and `upgrade`. Give the images your own names.
#
# The images are the component versions of Alauda Container Platform's releases, from Alauda's OS support matrix. The
# add-ons are those of Tencent Kubernetes Engine up to August 2023, from its add-on version notes. Those give no
# Kubernetes ranges and deprecate nothing, so add `kubernetes: {min: "1.30", max: "1.34"}` and `deprecated: true`
# from your own tests. Without a range, an add-on's fit is listed as not checked.
apiVersion: capiler.dev/v1
kind: Catalog
metadata: {name: example}
spec:
  images: # oldest first
    - {name: node-4.0.9, kubernetes: v1.31.14-2, etcd: v3.5.25-251215, coredns: 1.12.4-v4.0.20, addons: {kube-ovn: v4.0.39}}
    - {name: node-4.0.10, kubernetes: v1.31.14-2, etcd: v3.5.25-251215, coredns: 1.12.4-v4.0.20, addons: {kube-ovn: v4.0.46}}
    - {name: node-4.0.11, kubernetes: v1.31.14-2, etcd: v3.5.25-251215, coredns: 1.12.4-v4.0.20, addons: {kube-ovn: v4.0.47}}
    - {name: node-4.1.0, kubernetes: v1.32.7, etcd: v3.5.21, coredns: 1.11.3-v4.1.0, addons: {kube-ovn: v4.1.4}}
    - {name: node-4.1.1, kubernetes: v1.32.7, etcd: v3.5.21, coredns: 1.11.3-v4.1.0, addons: {kube-ovn: v4.1.5}}
    - {name: node-4.1.2, kubernetes: v1.32.7, etcd: v3.5.21, coredns: 1.11.3-v4.1.0, addons: {kube-ovn: v4.1.9}}
    - {name: node-4.1.3, kubernetes: v1.32.7, etcd: v3.5.21, coredns: 1.12.4-v4.1.2, addons: {kube-ovn: v4.1.11}}
    - {name: node-4.1.5, kubernetes: v1.32.11-2, etcd: v3.5.25-251215, coredns: 1.12.4-v4.1.5, addons: {kube-ovn: v4.1.25}}
    - {name: node-4.1.6, kubernetes: v1.32.11-2, etcd: v3.5.25-251215, coredns: 1.12.4-v4.1.5, addons: {kube-ovn: v4.1.32}}
    - {name: node-4.2.0, kubernetes: v1.33.6, etcd: v3.5.21-251117, coredns: 1.12.4-v4.2.3, addons: {kube-ovn: v4.2.6}}
    - {name: node-4.2.1, kubernetes: v1.33.7-1, etcd: v3.5.25-251215, coredns: 1.12.4-v4.2.4, addons: {kube-ovn: v4.2.15}}
    - {name: node-4.2.2, kubernetes: v1.33.7-2, etcd: v3.5.25-251215, coredns: 1.12.4-v4.2.7, addons: {kube-ovn: v4.2.24}}
    - {name: node-4.2.3, kubernetes: v1.33.7-3, etcd: v3.5.27-260305, coredns: 1.12.4-v4.2.8, addons: {kube-ovn: v4.2.26}}
    - {name: node-4.2.4, kubernetes: v1.33.7-3, etcd: v3.5.27-260305, coredns: 1.12.4-v4.2.8, addons: {kube-ovn: v4.2.26}}
    - {name: node-4.2.5, kubernetes: v1.33.7-4, etcd: v3.5.28-260421, coredns: 1.14.3-v4.2.11, addons: {kube-ovn: v4.2.33}}
    - {name: node-4.3.0, kubernetes: v1.34.5, etcd: v3.5.28-260325, coredns: 1.14.2-v4.3.4, addons: {kube-ovn: v4.3.3}}
    - {name: node-4.3.1, kubernetes: v1.34.5-1, etcd: v3.5.28-260421, coredns: 1.14.2-v4.3.9, addons: {kube-ovn: v4.3.5}}
    - {name: node-4.3.2, kubernetes: v1.34.5-3, etcd: v3.5.28-260625, coredns: 1.14.2-v4.3.11, addons: {kube-ovn: v4.3.11}}
    - {name: node-4.4.0, kubernetes: v1.35.6-acp.1, etcd: v3.6.13-acp.0, coredns: 1.14.3-v4.4.6, addons: {kube-ovn: v4.4.1}}
  addons:
    - name: cbs-csi
      versions:
        - {version: v1.0.2, outage: possible}
        - {version: v1.0.3, outage: possible}
        - {version: v1.0.4, outage: possible}
        - {version: v1.0.5, outage: expected}
        - {version: v1.0.6, outage: expected}
        - {version: v1.0.7, outage: expected}
        - {version: v1.1.0, outage: expected}
    - name: cfs-csi
      versions:
        - {version: v1.0.2, outage: possible}
        - {version: v1.0.3, outage: possible}
        - {version: v1.0.4, outage: possible}
        - {version: v1.0.5, outage: possible}
        - {version: v1.0.7, outage: expected}
        - {version: v1.0.8, outage: expected}
        - {version: v1.1.0, outage: expected}
    - name: cos-csi
      versions:
        - {version: v1.0.1, outage: possible}
    - name: qgpu
      versions:
        - {version: v1.0.2, outage: possible}
        - {version: v1.0.3, outage: possible}
        - {version: v1.0.5, outage: expected}
        - {version: v1.0.6, outage: expected}
        - {version: v1.0.7, outage: expected}
        - {version: v1.0.8, outage: expected}
        - {version: v1.0.9, outage: expected}
        - {version: v1.0.10, outage: expected}
        - {version: v1.0.11, outage: expected}
        - {version: v1.0.12, outage: expected}
        - {version: v1.0.13, outage: expected}
    - name: craned
      versions:
        - {version: v1.1.0, outage: expected}
        - {version: v1.2.0, outage: expected}
        - {version: v1.3.0, outage: expected}
    - name: qos-agent
      versions:
        - {version: v1.0.0, outage: expected}
        - {version: v1.0.1, outage: expected}
    - name: descheduler
      versions:
        - {version: v1.0.1, outage: possible}
        - {version: v1.0.2, outage: expected}
    - name: security-group-policy
      versions:
        - {version: v1.0.0, outage: expected}
        - {version: v1.0.5, outage: expected}
    - name: crane-scheduler
      versions:
        - {version: v1.1.3, outage: expected}
    - name: dynamic-scheduler
      versions:
        - {version: v1.0.2, outage: possible}
    - name: cerberus
      versions:
        - {version: v0.0.1}
    - name: nginx-ingress
      versions:
        - {version: v1.1.0, outage: possible}
        - {version: v1.2.0}
    - name: pod-identity-webhook
      versions:
        - {version: v1.0.0, outage: expected}
