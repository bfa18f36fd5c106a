# docs/guides/kubernetes.md shows how to install the chart. An unknown value is refused.

# There is no published image. Build docker/Dockerfile, and push it to where your nodes can pull it.
image:
  repository: loadseer
  tag: local
imagePullSecrets: [] # such as [{name: registry-login}]

# Where the sidecar finds Prometheus. This replaces the `prometheus.url` of `config`.
# With neither, it is http://prometheus-operated.monitoring:9090.
prometheusUrl: ""

# The text of the sidecar's config file. Write `config: |` and indent the file below it, or pass
# `--set-file config=loadseer.yml`. A change restarts the sidecar.
config: ""

sidecar:
  replicas: 1 # each forecasts every host
  # Each shard forecasts its part of the hosts. More than one needs Kubernetes 1.28 and `replicas: 1`.
  shards: 1
  # A Secret whose files appear beside the config, for `credentials_file: token` and the like.
  secretName: ""
  # Each pod's volume for its history. Without one, a new pod fetches all of it from Prometheus.
  persistence:
    enabled: true
    size: 2Gi
    storageClass: "" # the cluster's default
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {cpu: "2", memory: 2Gi}
  extraArgs: []
  extraContainers: [] # such as a proxy that signs the requests to Prometheus
  podSpec: {} # such as nodeSelector or tolerations; a map is merged, and a list replaces ours

exporter:
  enabled: true # node_exporter alone is enough for forecasts
  # Publish each node's busy processes. Whoever can reach the pods then sees user and program
  # names. Each node must have /etc/machine-id.
  tasks: false
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 192Mi}
  extraArgs: [] # such as [--collector.tasks.hide-users]
  podSpec: {}

# For the monitors, the rules and the dashboards. By default, kube-prometheus-stack reads only
# monitors and rules that carry the name of its own release, as in {release: kube-prometheus-stack}.
monitoringLabels: {}

# ServiceMonitors, for the Prometheus Operator.
monitors:
  enabled: true

# The alerts, as a PrometheusRule for the Prometheus Operator.
rules:
  enabled: true
  # Where the links in an alert lead.
  grafanaUrl: http://localhost:3000
  pageUrl: http://localhost:10461
  runbookUrl: "" # the page's /runbook
  # The text of rules that `loadseer assets out --config loadseer.yml` has tuned. Pass it with
  # `--set-file rules.tuned=out/grafana/rules/loadseer.yml`.
  tuned: ""

# ConfigMaps with the label grafana_dashboard, which kube-prometheus-stack's Grafana loads.
dashboards:
  enabled: true
