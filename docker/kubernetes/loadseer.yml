# docs/reference/configuration.md lists the other settings.
prometheus:
  url: http://prometheus-operated.monitoring:9090 # the Operator's, in the namespace `monitoring`
