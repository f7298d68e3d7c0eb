# What the provider's controller would supply to its template.
apiVersion: capiler.dev/v1
kind: ClusterSettings
metadata: {name: demo}
spec:
  endpoint: {host: 192.0.2.10}
---
apiVersion: v1
kind: Secret
metadata: {name: demo-control-plane-azure-json}
stringData: {control-plane-azure.json: '{"cloud": "none"}'}
---
apiVersion: v1
kind: Secret
metadata: {name: demo-md-0-azure-json}
stringData: {worker-node-azure.json: '{"cloud": "none"}'}
