{{- if .Values.dashboards.enabled }}
  {{- $labels := merge (dict) (.Values.monitoringLabels | default dict) (dict "grafana_dashboard" "1") }}
  {{- /* One each: `kubectl apply` refuses a ConfigMap of more than 256 KiB, and they add up to more. */}}
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
    {{- $metadata := dict "name" (base $path | replace ".json" "-dashboard") }}
    {{- $object := dict "apiVersion" "v1" "kind" "ConfigMap" "metadata" $metadata "data" (dict (base $path) ($.Files.Get $path)) }}
    {{- include "loadseer.write" (list $ $object $labels) }}
  {{- end }}
{{- end }}
