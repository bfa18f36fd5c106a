# For `loadseer serve --config`. docs/guides/autoscaling.md explains each series.
prometheus:
  url: http://localhost:9090

source: none # only series; leave this out to forecast hosts too

# No result has a pod's or a node's name, so each keeps its history through a rollout.
series:
  requests:
    query: sum by (service) (rate(http_requests_total[$rate_window]))
    horizon: 15m # the time that a new pod needs, and a step or two more
    range: [0, null]

  # In cores. The second metric is a recording rule of kube-prometheus-stack.
  workload_cpu:
    query: |
      sum by (namespace, workload) (
        max by (namespace, pod, container) (rate(container_cpu_usage_seconds_total{container!=""}[$rate_window]))
          * on (namespace, pod) group_left (workload)
        group by (namespace, pod, workload) (namespace_workload_pod:kube_pod_owner:relabel{workload_type="deployment"})
      )
    horizon: 15m
    range: [0, null]

  # In bytes, since a share would fall when the volume is made larger.
  volumes:
    query: max by (namespace, persistentvolumeclaim) (kubelet_volume_stats_used_bytes)
    above: 0.95 * max by (namespace, persistentvolumeclaim) (kubelet_volume_stats_capacity_bytes)
    horizon: 7d
    reduce: max
    range: [0, null]
    unit: bytes
