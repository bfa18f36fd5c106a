{{- /* Mistakes that the schema cannot explain. This file makes no object. */}}

{{- if and (gt (int .Values.sidecar.shards) 1) (gt (int .Values.sidecar.replicas) 1) }}
  {{- fail "a shard has one pod; set either sidecar.shards or sidecar.replicas" }}
{{- end }}

{{- if contains "\x00" .Values.config }}
  {{- fail "config is not UTF-8 text, which a ConfigMap needs; save the file as UTF-8" }}
{{- end }}
{{- /* Helm cannot read `.inf`, and then the sidecar is left to judge the file. */}}
{{- $config := include "loadseer.config" . | fromYaml }}
{{- if not $config.Error }}
  {{- if not (or .Values.prometheusUrl ($config.prometheus).url) }}
    {{- fail "config has no prometheus.url; add it there, or set prometheusUrl" }}
  {{- end }}
{{- else if not (contains "unsupported value" $config.Error) }}
  {{- fail (print "config is not the text of a config file; pass one with --set-file config=FILE. " $config.Error) }}
{{- end }}

{{- /* These two keys act through the rules, so the sidecar alone would ignore them. */}}
{{- if and .Values.rules.enabled (not .Values.rules.tuned) $config.overload }}
  {{- range append ($config.overload.overrides | default list) $config.overload }}
    {{- if or (regexMatch "[1-9]" (toString .min_duration)) (regexMatch "(?i)^(false|off|no)$" (toString .alerts)) }}
      {{- fail "config sets min_duration or alerts under overload, which must be written into the rules; run `loadseer assets out --config FILE`, and add --set-file rules.tuned=out/grafana/rules/loadseer.yml" }}
    {{- end }}
  {{- end }}
{{- end }}
