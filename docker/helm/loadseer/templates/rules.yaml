{{- if .Values.rules.enabled }}
  {{- $values := .Values.rules }}
  {{- $rules := include "loadseer.read" (list . "rules.yml") | fromJsonArray | first }}
  {{- with $values.tuned }}
    {{- $rules = fromYaml . }}
    {{- if not $rules.groups }}
      {{- fail "rules.tuned is not the text of a rule file; pass --set-file rules.tuned=out/grafana/rules/loadseer.yml" }}
    {{- end }}
  {{- end }}

  {{- $page := trimSuffix "/" $values.pageUrl }}
  {{- $links := dict
    "dashboard_url" (list "http://localhost:3000/" (print (trimSuffix "/" $values.grafanaUrl) "/"))
    "page_url" (list "http://localhost:10461/" (print $page "/"))
    "runbook_url" (list "http://localhost:10461/runbook" ($values.runbookUrl | default (print $page "/runbook")))
  }}
  {{- range $rules.groups }}
    {{- range $rule := .rules }}
      {{- range $name, $text := $rule.annotations }}
        {{- with get $links $name }}
          {{- $_ := set $rule.annotations $name (replace (first .) (last .) $text) }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}

  {{- $object := dict "apiVersion" "monitoring.coreos.com/v1" "kind" "PrometheusRule" "metadata" (dict "name" "loadseer") "spec" $rules }}
  {{- include "loadseer.write" (list . $object .Values.monitoringLabels) }}
{{- end }}
