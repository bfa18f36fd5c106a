# Splits the fleet among the sidecar's pods. It needs Kubernetes 1.28, for the pod's index.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - target: {kind: StatefulSet, name: loadseer}
    # Keep the two counts equal.
    patch: |-
      - op: replace
        path: /spec/replicas
        value: 3
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --shard=$(POD_INDEX)/3
      - op: add
        path: /spec/template/spec/containers/0/env
        value:
          - name: POD_INDEX
            valueFrom:
              fieldRef:
                fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
