# The Compose stack's sidecar. docs/configuration.md lists the other settings.
prometheus:
  url: http://prometheus:9090
