{{- $values := .Values.sidecar }}
{{- $objects := include "loadseer.read" (list . "kubernetes/sidecar.yaml") | fromJsonArray }}
{{- $spec := (first $objects).spec }}
{{- $pod := $spec.template }}
{{- $container := first $pod.spec.containers }}

{{- /* A new checksum makes new pods, which read the new config. */}}
{{- $config := include "loadseer.config" . }}
{{- $_ := set $pod.metadata "annotations" (dict "checksum/config" (sha256sum $config)) }}
{{- $objects = append $objects (dict "apiVersion" "v1" "kind" "ConfigMap" "metadata" (dict "name" "loadseer") "data" (dict "loadseer.yml" $config)) }}

{{- with .Values.prometheusUrl }}
  {{- $_ = set $container "args" (append $container.args (print "--prometheus=" .)) }}
{{- end }}

{{- $_ = set $spec "replicas" (int $values.replicas) }}
{{- if gt (int $values.shards) 1 }}
  {{- $index := dict "fieldRef" (dict "fieldPath" "metadata.labels['apps.kubernetes.io/pod-index']") }}
  {{- $_ = set $spec "replicas" (mul $values.replicas $values.shards) }}
  {{- $_ = set $container "env" (list (dict "name" "POD_INDEX" "valueFrom" $index)) }}
  {{- $_ = set $container "args" (append $container.args (printf "--shard=$(POD_INDEX)/%d" (int $values.shards))) }}
{{- end }}

{{- with $values.secretName }}
  {{- $volume := first $pod.spec.volumes }}
  {{- $sources := list (pick $volume "configMap") (dict "secret" (dict "name" .)) }}
  {{- $_ = set (unset $volume "configMap") "projected" (dict "sources" $sources) }}
{{- end }}

{{- $claim := first $spec.volumeClaimTemplates }}
{{- $_ = set $claim.spec.resources.requests "storage" $values.persistence.size }}
{{- with $values.persistence.storageClass }}
  {{- $_ = set $claim.spec "storageClassName" . }}
{{- end }}
{{- if not $values.persistence.enabled }}
  {{- $_ = unset $spec "volumeClaimTemplates" }}
  {{- $_ = set $pod.spec "volumes" (append $pod.spec.volumes (dict "name" $claim.metadata.name "emptyDir" dict)) }}
{{- end }}

{{- $_ = set $pod.spec "containers" (concat $pod.spec.containers ($values.extraContainers | default list)) }}
{{- include "loadseer.setPod" (list . $pod $values) }}
{{- range $objects }}
  {{- include "loadseer.write" (list $ . dict) }}
{{- end }}
