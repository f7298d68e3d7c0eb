# For a clusterctl repository, beside bootstrap-components.yaml.
#
# The controller serves both contracts, but a series can name only one. Cluster API 1.11 and later accept this one
# for as long as they serve v1beta1; after that, write v1beta2.
apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
  - {major: 0, minor: 1, contract: v1beta1}
