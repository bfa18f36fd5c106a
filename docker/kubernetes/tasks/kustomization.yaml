# Publishes each node's busy processes, by user and program name.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - target: {kind: DaemonSet, name: loadseer-exporter}
    patch: |-
      - op: replace
        path: /spec/template/spec/containers/0/args/0
        value: --collector.tasks.state-file=/var/lib/loadseer/tasks.json
  - path: mounts.yaml
