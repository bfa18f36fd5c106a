apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true # Grafana allows one default: remove this line if you have one already
    jsonData:
      httpMethod: POST
      timeInterval: 15s # the scrape interval
