# Merge these sections into your own prometheus.yml, or start Prometheus with this file.
global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files:
  - ../grafana/rules/loadseer.yml # relative to this file

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["localhost:9093"]

scrape_configs:
  - job_name: loadseer
    honor_labels: true # so that a forecast keeps its host's `instance`
    static_configs:
      - targets: ["localhost:10461"]
      # A second replica needs a label of its own, or both would write the same series.
      # - targets: ["other-machine:10461"]
      #   labels: {replica: b}

  # Optional where node_exporter is already scraped. It adds tasks and a measured run queue.
  - job_name: loadseer-exporter
    static_configs:
      - targets: ["localhost:10460"]
