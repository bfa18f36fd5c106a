{{/*
The chart keeps no copy of a manifest, a rule or a dashboard. files/ links to them, and each
template puts the values into what it reads there. Helm does not run those files as templates, so
the braces in Prometheus's alerts arrive unchanged.
*/}}

{{/* The objects in a file, as a JSON list. Takes the chart's context and a path under files/. */}}
{{- define "loadseer.read" }}
  {{- $text := (first .).Files.Get (print "files/" (last .)) }}
  {{- if not (contains "\n" $text) }}
    {{- fail "the links in the chart's files/ are broken; use the chart in a clone that has symbolic links, or the archive from `helm package`" }}
  {{- end }}
  {{- $objects := list }}
  {{- range regexSplit "(?m)^---\\s*$" $text -1 }}
    {{- $objects = append $objects (fromYaml .) }}
  {{- end }}
  {{- toJson $objects }}
{{- end }}

{{/* One object of the release. Takes the chart's context, the object, and more labels for it. */}}
{{- define "loadseer.write" }}
  {{- $object := index . 1 }}
  {{- $labels := merge (dict) (last .) ($object.metadata.labels | default dict) (dict "app.kubernetes.io/part-of" "loadseer") }}
  {{- $_ := set $object.metadata "labels" $labels }}
  {{- $_ = set $object.metadata "namespace" (first .).Release.Namespace }}
  {{- printf "\n---\n%s\n" (toYaml $object) }}
{{- end }}

{{/* Sets what both kinds of pod share. Takes the chart's context, the pod's template, and its values. */}}
{{- define "loadseer.setPod" }}
  {{- $all := (first .).Values }}
  {{- $pod := index . 1 }}
  {{- $values := last . }}
  {{- $container := first $pod.spec.containers }}
  {{- range $values.extraArgs }}
    {{- if regexMatch `^--(web\.config\.file|web\.listen-address|shard)\b` . }}
      {{- fail (printf "extraArgs cannot hold %s, since the chart's probes, monitors and shards would not follow it; use the plain manifests in docker/kubernetes" .) }}
    {{- end }}
  {{- end }}
  {{- if hasKey ($values.podSpec | default dict) "containers" }}
    {{- fail "podSpec.containers would replace loadseer's own container; add yours to sidecar.extraContainers" }}
  {{- end }}
  {{- $_ := set $pod.metadata.labels "app.kubernetes.io/part-of" "loadseer" }}
  {{- $_ = set $container "image" (printf "%s:%s" $all.image.repository $all.image.tag) }}
  {{- $_ = set $container "resources" ($values.resources | default dict) }}
  {{- $_ = set $container "args" (concat $container.args ($values.extraArgs | default list)) }}
  {{- with $all.imagePullSecrets }}
    {{- $_ = set $pod.spec "imagePullSecrets" . }}
  {{- end }}
  {{- $_ = mergeOverwrite $pod.spec ($values.podSpec | default dict) }}
{{- end }}

{{/* The text of the sidecar's config. */}}
{{- define "loadseer.config" }}
  {{- .Values.config | default (.Files.Get "files/kubernetes/loadseer.yml") }}
{{- end }}
