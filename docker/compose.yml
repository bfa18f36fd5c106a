# The whole stack on one Linux host: docker compose -f docker/compose.yml up --build --detach
name: loadseer

x-hardened: &hardened
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-ours: &ours
  <<: *hardened
  build:
    context: ..
    dockerfile: docker/Dockerfile

services:
  loadseer-exporter:
    <<: *ours
    command:
      - loadseer-exporter
      - --path.procfs=/host/proc
      - --collector.tasks.state-file=/var/lib/loadseer/tasks.json
    # The host's processes, their cgroups and its name.
    pid: host
    cgroup: host
    uts: host
    volumes:
      - /proc:/host/proc:ro
      - /sys/fs/cgroup:/host/sys/fs/cgroup:ro
      - /etc/passwd:/etc/passwd:ro
      - type: bind
        source: /etc/machine-id
        target: /etc/machine-id
        read_only: true
        bind: {create_host_path: false} # or a host without the file would get a folder there
      - loadseer-exporter:/var/lib/loadseer

  loadseer:
    <<: *ours
    command:
      - loadseer
      - serve
      - --config=/etc/loadseer/loadseer.yml
      - --state-dir=/var/lib/loadseer
    depends_on: [prometheus]
    ports: ["127.0.0.1:10461:10461"]
    volumes:
      - ./loadseer.yml:/etc/loadseer/loadseer.yml:ro
      - loadseer:/var/lib/loadseer
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:10461/-/healthy")
      interval: 1m
      timeout: 10s

  prometheus:
    <<: *hardened
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d # as far back as the sidecar reads
      - --web.external-url=http://localhost:9090 # for the links in alerts
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../grafana/rules/loadseer.yml:/etc/prometheus/loadseer-rules.yml:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *hardened
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address= # a single one needs no gossip
      - --web.external-url=http://localhost:9093
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    <<: *hardened
    read_only: false # it unpacks its plug-ins in /tmp
    image: grafana/grafana:12.1.1
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:-admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/loadseer-fleet.json
    depends_on: [prometheus]
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/dashboards:/var/lib/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  loadseer-exporter:
  loadseer:
  prometheus:
  alertmanager:
  grafana:
