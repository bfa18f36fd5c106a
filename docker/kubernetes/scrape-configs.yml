# For a Prometheus in the cluster that the Operator does not run: merge this into prometheus.yml.
# Its service account must be allowed to get, list and watch pods in the namespace `loadseer`.
scrape_configs:
  - job_name: loadseer
    honor_labels: true # so that a forecast keeps its host's `instance`
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [loadseer]}
        selectors: [{role: pod, label: app.kubernetes.io/name=loadseer}]
    relabel_configs:
      # Or two replicas would write the same series.
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}

  - job_name: loadseer-exporter
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [loadseer]}
        selectors: [{role: pod, label: app.kubernetes.io/name=loadseer-exporter}]
    relabel_configs:
      # A pod's address changes when it is replaced, which would make its node a new host.
      - {source_labels: [__meta_kubernetes_pod_node_name], target_label: instance}
      - {source_labels: [__meta_kubernetes_pod_node_name], target_label: node}
