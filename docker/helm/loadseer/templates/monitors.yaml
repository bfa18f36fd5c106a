{{- if .Values.monitors.enabled }}
  {{- range include "loadseer.read" (list . "monitors.yaml") | fromJsonArray }}
    {{- if or (eq .metadata.name "loadseer") $.Values.exporter.enabled }}
      {{- /* Its own namespace only, or two releases would scrape each other's pods. */}}
      {{- $_ := unset .spec "namespaceSelector" }}
      {{- include "loadseer.write" (list $ . $.Values.monitoringLabels) }}
    {{- end }}
  {{- end }}
{{- end }}
