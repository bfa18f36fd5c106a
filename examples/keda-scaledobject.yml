# Scales a Deployment ahead of its requests, with the series `requests` of series.yml.
# docs/guides/autoscaling.md explains it.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: checkout
spec:
  scaleTargetRef:
    name: checkout
  minReplicaCount: 2
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        threshold: "100" # requests a second for each pod
        ignoreNullValues: "false" # no data is an error, and not a reason to scale to the minimum
        # The larger of the present value and a fresh forecast of the peak.
        query: |
          max(
            sum(rate(http_requests_total{service="checkout"}[5m]))
            or (
              loadseer_series_peak{series="requests", service="checkout", bound="upper"}
                and ignoring (bound)
              loadseer_series_valid_until_timestamp_seconds{series="requests", service="checkout"} > time()
            )
          )
