# For `loadseer assets --format operator`, and for the Helm chart.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: loadseer
spec:
  jobLabel: app.kubernetes.io/name
  namespaceSelector: {any: true}
  selector:
    matchLabels:
      app.kubernetes.io/name: loadseer
  endpoints:
    - port: http
      honorLabels: true # so that a forecast keeps its host's `instance`
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: loadseer-exporter
spec:
  jobLabel: app.kubernetes.io/name
  namespaceSelector: {any: true}
  selector:
    matchLabels:
      app.kubernetes.io/name: loadseer-exporter
  endpoints:
    - port: http
      relabelings:
        # A pod's address changes when it is replaced, which would make its node a new host.
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance, action: replace}
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node, action: replace}
