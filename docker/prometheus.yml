# The Compose stack's Prometheus.
global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files:
  - /etc/prometheus/loadseer-rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: loadseer
    honor_labels: true # so that a forecast keeps its host's `instance`
    static_configs:
      - targets: ["loadseer:10461"]

  - job_name: loadseer-exporter
    static_configs:
      - targets: ["loadseer-exporter:10460"] # add other hosts here
