apiVersion: 1
providers:
  - name: loadseer
    folder: loadseer
    type: file
    options:
      path: /var/lib/grafana/dashboards
