# What the provider's controller would supply to its template.
apiVersion: capiler.dev/v1
kind: ClusterSettings
metadata: {name: demo}
spec:
  endpoint: {host: 192.0.2.10}
