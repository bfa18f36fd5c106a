# The Compose stack's sidecar. docs/reference/configuration.md lists the other settings.
prometheus:
  url: http://prometheus:9090
