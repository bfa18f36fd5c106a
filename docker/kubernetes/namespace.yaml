apiVersion: v1
kind: Namespace
metadata:
  name: loadseer
  labels:
    # No stricter level allows the exporter's hostPID and hostPath.
    pod-security.kubernetes.io/enforce: privileged
