{{- if .Values.exporter.enabled }}
  {{- $objects := include "loadseer.read" (list . "kubernetes/exporter.yaml") | fromJsonArray }}
  {{- $pod := (first $objects).spec.template }}
  {{- $container := first $pod.spec.containers }}

  {{- if .Values.exporter.tasks }}
    {{- $more := (include "loadseer.read" (list . "kubernetes/tasks/mounts.yaml") | fromJsonArray | first).spec.template.spec }}
    {{- $_ := set $container "args" (prepend (rest $container.args) "--collector.tasks.state-file=/var/lib/loadseer/tasks.json") }}
    {{- $_ = set $container "volumeMounts" (concat (first $more.containers).volumeMounts $container.volumeMounts) }}
    {{- $_ = set $pod.spec "volumes" (concat $more.volumes $pod.spec.volumes) }}
  {{- end }}

  {{- include "loadseer.setPod" (list . $pod .Values.exporter) }}
  {{- range $objects }}
    {{- include "loadseer.write" (list $ . dict) }}
  {{- end }}
{{- end }}
