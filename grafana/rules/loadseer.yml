# loadseer's alerts, for Prometheus 2.42 or later. docs/alerts.md has the runbook, and links to the
# evidence for each threshold.
#
# `without (job, pod, ...)` drops the labels in which replicas of the sidecar differ. That leaves
# one alert a host or series, with every label that it has of its own.
groups:
  - name: loadseer
    rules:
      # Judged by Prometheus's clock, because a sidecar that is stuck goes on saying "ok".
      - record: instance:loadseer_forecast_age_seconds:fresh
        expr: |
          time() - loadseer_forecast_data_timestamp_seconds
            <= scalar(clamp_min(3 * (max(loadseer_step_seconds) or vector(300)), 300))

      - record: instance:loadseer_forecast_age_seconds:usable
        expr: |
          instance:loadseer_forecast_age_seconds:fresh
            and ignoring (predictor, state, overload_signal, nodename, exporter_instance)
          loadseer_forecast_info{state="ok"}

      # `loadseer assets --config` writes these three from the config. Untuned, they give nothing.
      - record: instance:loadseer_min_duration_seconds:tuned
        expr: vector(0) > 0
      - record: instance:loadseer_alerts:off
        expr: vector(0) > 0
      - record: exporter:loadseer_alerts:off
        expr: vector(0) > 0

      # The overloads that are worth an alert. One that was announced stays so when it begins.
      - record: instance:loadseer_time_to_overload_seconds:alerting
        expr: |
          (
            loadseer_time_to_overload_seconds
              and ignoring (horizon) loadseer_overload_probability > 0.5
              unless loadseer_overload_length_seconds < instance:loadseer_min_duration_seconds:tuned
            or loadseer_time_to_overload_seconds == 0
              and ignoring (job, pod, replica, prometheus_replica, alertname, alertstate, severity)
            ALERTS{alertname="LoadseerOverloadPredicted", alertstate="firing"}
          ) and instance:loadseer_forecast_age_seconds:usable unless instance:loadseer_alerts:off

      - alert: LoadseerOverloadPredicted
        expr: |
          min without (job, pod, replica, prometheus_replica) (
            instance:loadseer_time_to_overload_seconds:alerting
          )
        for: 2m
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations:
          summary: A host is overloaded, or is expected to be soon.
          description: &overload |-
            {{- define "clock" }}
              {{- $layout := "15:04" }}
              {{- if query (printf "abs(%s - time()) > 43200" .arg0) }}{{ $layout = "Jan 02 15:04" }}{{ end }}
              {{- with query (printf "%s + %s" .arg0 .arg1) }}{{ (first . | value | toTime).Format $layout }}{{ end }}
            {{- end }}
            {{- $host := "" }}
            {{- range $name, $text := $labels }}{{ $host = printf "%s%s=%q," $host $name $text }}{{ end }}
            {{- $usable := printf "and ignoring (horizon, bound) instance:loadseer_forecast_age_seconds:usable{%s}" $host }}
            {{- $signal := "load" }}
            {{- if query (printf "loadseer_forecast_run_queue{%s} %s" $host $usable) }}{{ $signal = "run_queue" }}{{ end }}
            {{- $curve := printf "loadseer_forecast_%s" $signal }}
            {{- $labels.instance }}
            {{- with query (printf "loadseer_forecast_info{%snodename!='',nodename!=%q}" $host $labels.instance) }} ({{ first . | label "nodename" }}){{ end }}
            {{- with $labels.host_cluster }} in {{ . }}{{ end }}
            {{- if eq $value 0.0 }} is overloaded now.
            {{- else }} is expected to be overloaded within {{ humanizeDuration $value | reReplaceAll "( 0[ms])+$" "" }}.
            {{- end }}
            {{- with query (printf "loadseer_overload_info{%s} and ignoring (overload_reason, overload_zone, overload_utc_offset) instance:loadseer_time_to_overload_seconds:alerting{%s} == %f" $host $host $value) }}
              {{- $info := (first .).Labels }}
              {{- $own := "" }}
              {{- range $name, $text := $info }}{{ if not (match "^(__name__|overload_(reason|zone|utc_offset))$" $name) }}{{ $own = printf "%s%s=%q," $own $name $text }}{{ end }}{{ end }}
              {{- $start := printf "max(loadseer_overload_start_timestamp_seconds{%s})" $own }}
              {{- $end := printf "max(loadseer_overload_end_timestamp_seconds{%s})" $own }}
              {{- $ends := query $end }}
              {{- if eq $value 0.0 }} Since {{ template "clock" (args $start $info.overload_utc_offset) }} {{ $info.overload_zone }}
                {{- if $ends }} and expected until {{ template "clock" (args $end $info.overload_utc_offset) }}{{ end }}
              {{- else }} Expected {{ if not $ends }}from {{ end }}{{ template "clock" (args $start $info.overload_utc_offset) }}
                {{- if $ends }} to {{ template "clock" (args $end $info.overload_utc_offset) }}{{ end }} {{ $info.overload_zone }}
                {{- with query (printf "clamp_max(100 * max(loadseer_overload_probability{%s}), 99)" $own) }} ({{ first . | value | printf "%.0f" }}%){{ end }}
              {{- end }}
              {{- if not $ends }} with no end in sight{{ end }}, {{ $info.overload_reason }}
            {{- end }}
            {{- with query (printf "max(%s{%sbound='median',horizon='0m'} %s)" $curve $host $usable) }} Its {{ reReplaceAll "_" " " $signal }} is {{ first . | value | printf "%.1f" }} now.{{ end }}
            {{- with query (printf "max(%s{%sbound='median',horizon!='0m'} %s)" $curve $host $usable) }} The forecast peaks at {{ first . | value | printf "%.1f" }}.{{ end }}
            {{- with query (printf "max(%s{%sbound='upper',horizon!='0m'} %s)" $curve $host $usable) }} Its band reaches {{ first . | value | printf "%.1f" }}.{{ end }}
            {{- with query (printf "max(loadseer_overload_threshold{%s} %s)" $host $usable) }} The threshold is {{ first . | value | printf "%.4g" }}.{{ end }}
          dashboard_url: &host_dashboard |-
            http://localhost:3000/d/loadseer-host?var-instance={{ urlquery $labels.instance }}&var-cluster={{ urlquery $labels.host_cluster }}
            {{- if not $labels.host_cluster }}{{ with or $labels.cluster $externalLabels.cluster }}&var-external_cluster={{ urlquery . }}{{ end }}{{ end }}
          page_url: &host_page |-
            http://localhost:10461/?instance={{ urlquery $labels.instance }}
            {{- range $name, $text := $labels }}{{ if match "^host_" $name }}&{{ $name }}={{ urlquery $text }}{{ end }}{{ end }}
          runbook: docs/alerts.md#loadseeroverloadpredicted
          runbook_url: http://localhost:10461/runbook#loadseeroverloadpredicted

      - alert: LoadseerOverloaded
        expr: |
          min without (job, pod, replica, prometheus_replica) (
            instance:loadseer_time_to_overload_seconds:alerting == 0
          )
        for: 2m
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations:
          summary: A host is overloaded.
          description: *overload
          dashboard_url: *host_dashboard
          page_url: *host_page
          runbook: docs/alerts.md#loadseeroverloaded
          runbook_url: http://localhost:10461/runbook#loadseeroverloaded

      # The one that pages. Ahead of time it asks for near certainty, and for no earlier day like
      # it: otherwise a job that is forecast on its day off would wake someone. A replica that has
      # just started may lack history, so one that knows the routine prevails.
      - alert: LoadseerOverloadUnusual
        expr: |
          min without (job, pod, replica, prometheus_replica) (
            (
              instance:loadseer_time_to_overload_seconds:alerting == 0
              or instance:loadseer_time_to_overload_seconds:alerting
                and ignoring (horizon) loadseer_overload_probability > 0.9
                unless loadseer_overload_precedents > 0
            ) and (
              loadseer_overload_outgrown == 1
              or loadseer_overload_routine == 0
                unless ignoring (job, pod, replica, prometheus_replica) (
                  loadseer_overload_routine == 1 and instance:loadseer_forecast_age_seconds:usable
                )
            )
          )
        for: 2m
        keep_firing_for: 15m
        labels:
          severity: critical
        annotations:
          summary: A host has an overload that is not routine.
          description: *overload
          dashboard_url: *host_dashboard
          page_url: *host_page
          runbook: docs/alerts.md#loadseeroverloadunusual
          runbook_url: http://localhost:10461/runbook#loadseeroverloadunusual

      - alert: LoadseerLoadUnusual
        expr: |
          max without (job, pod, replica, prometheus_replica) (
            loadseer_unusual_score > 1
              and instance:loadseer_forecast_age_seconds:usable unless instance:loadseer_alerts:off
          )
        for: 15m
        keep_firing_for: 1h
        labels:
          severity: warning
        annotations:
          summary: A host's load is far from what is usual for this time.
          description: |-
            {{- $host := "" }}
            {{- range $name, $text := $labels }}{{ $host = printf "%s%s=%q," $host $name $text }}{{ end }}
            {{- $usable := printf "and ignoring (horizon, bound) instance:loadseer_forecast_age_seconds:usable{%s}" $host }}
            {{- $now := printf "max(loadseer_forecast_load{%sbound='median',horizon='0m'} %s)" $host $usable }}
            {{- $usual := printf "max(loadseer_usual_load{%sbound='median'} %s)" $host $usable -}}
            The load of {{ $labels.instance }}{{ with $labels.host_cluster }} in {{ . }}{{ end }} is
            {{- with query (printf "%s - %s" $now $usual) }} unusually {{ if gt (first . | value) 0.0 }}high{{ else }}low{{ end }}{{ else }} unusual{{ end }}.
            {{- with query $now }} It is {{ first . | value | printf "%.1f" }} now.{{ end }}
            {{- with query $usual }} About {{ first . | value | printf "%.1f" }} is usual for this time.{{ end }}
          dashboard_url: *host_dashboard
          page_url: *host_page
          runbook: docs/alerts.md#loadseerloadunusual
          runbook_url: http://localhost:10461/runbook#loadseerloadunusual

      - alert: LoadseerQoSLowPredicted
        expr: |
          min without (horizon, job, pod, replica, prometheus_replica) (
            loadseer_forecast_qos_ratio < 0.4
              and ignoring (horizon) instance:loadseer_forecast_age_seconds:usable
              unless ignoring (horizon) (
                instance:loadseer_alerts:off
                or loadseer_overload_length_seconds < instance:loadseer_min_duration_seconds:tuned
              )
          )
        for: 2m
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations:
          summary: New work on a host is expected to run slowly.
          description: >-
            On {{ $labels.instance }}{{ with $labels.host_cluster }} in {{ . }}{{ end }}, a new task's share of one CPU
            falls as low as {{ humanizePercentage $value }} between now and the end of the forecast.
          dashboard_url: *host_dashboard
          page_url: *host_page
          runbook: docs/alerts.md#loadseerqoslowpredicted
          runbook_url: http://localhost:10461/runbook#loadseerqoslowpredicted

      - alert: LoadseerQoSUnreliable
        expr: |
          min without (job, pod, replica, prometheus_replica) (
            loadseer_qos_trusted == 0
              and instance:loadseer_forecast_age_seconds:usable unless instance:loadseer_alerts:off
          )
        for: 10m
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations:
          summary: A host is swapping, so its QoS figures are too hopeful.
          description: >-
            {{ $labels.instance }}{{ with $labels.host_cluster }} in {{ . }}{{ end }} is short of memory.
            Work there may run far more slowly than its share of a CPU suggests.
          dashboard_url: *host_dashboard
          page_url: *host_page
          runbook: docs/alerts.md#loadseerqosunreliable
          runbook_url: http://localhost:10461/runbook#loadseerqosunreliable

      - alert: LoadseerForecastInaccurate
        expr: |
          max without (signal, job, pod, replica, prometheus_replica) (
            loadseer_forecast_relative_error_ratio > 1.5
              and ignoring (signal) instance:loadseer_forecast_age_seconds:usable
              unless ignoring (signal) instance:loadseer_alerts:off
          )
        for: 3h
        keep_firing_for: 2h
        labels:
          severity: warning
        annotations:
          summary: A host's forecasts have been worse than no forecast.
          description: >-
            On {{ $labels.instance }}{{ with $labels.host_cluster }} in {{ . }}{{ end }}, recent forecasts had
            {{ printf "%.1f" $value }} times the error of repeating the last value.
          dashboard_url: |-
            http://localhost:3000/d/loadseer-trust?var-instance={{ urlquery $labels.instance }}&var-cluster={{ urlquery $labels.host_cluster }}
            {{- if not $labels.host_cluster }}{{ with or $labels.cluster $externalLabels.cluster }}&var-external_cluster={{ urlquery . }}{{ end }}{{ end }}
          page_url: *host_page
          runbook: docs/alerts.md#loadseerforecastinaccurate
          runbook_url: http://localhost:10461/runbook#loadseerforecastinaccurate

      # A host counts as stale only if no replica has a fresh forecast of it. The second case
      # keeps the alert up once the sidecar has given up on every host.
      - alert: LoadseerForecastsStale
        expr: |
          count(
            group without (job, pod, replica, prometheus_replica) (loadseer_forecast_data_timestamp_seconds)
              unless
            group without (job, pod, replica, prometheus_replica) (instance:loadseer_forecast_age_seconds:fresh)
          ) > 0.1 * count(
            group without (job, pod, replica, prometheus_replica) (loadseer_forecast_data_timestamp_seconds)
          )
          or max(loadseer_hosts) == 0
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: Forecasts are out of date, so overload alerts cannot fire.
          description: |-
            {{- if eq $value 0.0 }}The sidecar has no hosts to forecast.
            {{- else }}Hosts without a fresh forecast: {{ printf "%.0f" $value }}.
            {{- end }}
            {{- if query "loadseer_prometheus_up == 0" }} A sidecar cannot reach Prometheus.{{ end }}
          dashboard_url: http://localhost:3000/d/loadseer-trust
          runbook: docs/alerts.md#loadseerforecastsstale
          runbook_url: http://localhost:10461/runbook#loadseerforecastsstale

      # The value is the time to the limit, which exists while the chance is above a half. A long
      # forecast changes only hourly, so a firing alert stays, with the value Inf, down to 0.3.
      - alert: LoadseerLimitPredicted
        expr: |
          min without (horizon, job, pod, replica, prometheus_replica, cluster) (
            (
              loadseer_series_time_to_limit_seconds == 0
              or (
                loadseer_series_time_to_limit_seconds
                or Inf * (loadseer_series_limit_probability > 0.3)
                  and ignoring (horizon, job, pod, replica, prometheus_replica, cluster, alertname, alertstate, severity)
                ALERTS{alertname="LoadseerLimitPredicted", alertstate="firing"}
              ) and ignoring (direction, horizon, state, predictor, value_unit) loadseer_series_info{state="ok"}
            ) and ignoring (direction, horizon) loadseer_series_valid_until_timestamp_seconds > time()
          )
        for: 2m
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations:
          summary: A series is past its limit, or is expected to pass it.
          description: |-
            {{- define "span" }}{{ humanizeDuration . | reReplaceAll "^(\\S+( \\d+[hm])?).*" "$1" | reReplaceAll " 0.$" "" }}{{ end }}
            {{- define "amount" }}
              {{- if eq .arg1 "ratio" }}{{ humanizePercentage .arg0 }}
              {{- else if eq .arg1 "bytes" }}{{ humanize1024 .arg0 | reReplaceAll "ki$" "Ki" | reReplaceAll "(.i)?$" " ${1}B" }}
              {{- else if eq .arg1 "seconds" }}{{ humanizeDuration .arg0 | reReplaceAll "( 0[hms])+$" "" }}
              {{- else if or (ge .arg0 1e6) (le .arg0 -1e6) }}{{ humanize .arg0 }}
              {{- else if or (ge .arg0 1e3) (le .arg0 -1e3) }}{{ printf "%.0f" .arg0 }}
              {{- else }}{{ printf "%.4g" .arg0 }}
              {{- end }}
            {{- end }}
            {{- $own := "" }}
            {{- range $name, $text := $labels }}{{ if not (match "^(series|direction)$" $name) }}{{ $own = printf "%s%s=%q, " $own $name $text }}{{ end }}{{ end }}
            {{- $result := printf "%sseries=%q" $own $labels.series }}
            {{- $side := printf "direction=%q" $labels.direction }}
            {{- $fresh := printf "and ignoring (direction, horizon, bound) loadseer_series_valid_until_timestamp_seconds{%s} > time()" $result }}
            {{- $figure := "max without (horizon, job, pod, replica, prometheus_replica, cluster) (loadseer_series_%s{%s, %s} %s)" }}
            {{- $unit := "" }}
            {{- with query (printf "loadseer_series_info{%s}" $result) }}{{ $unit = first . | label "value_unit" }}{{ end }}
            {{- $labels.series }}{{ with $own }}{{ reReplaceAll ", $" "" . | printf "{%s}" }}{{ end }}
            {{- if eq $value 0.0 }} is {{ $labels.direction }}
            {{- else }} {{ if gt $value 1e9 }}may still{{ else }}is expected to{{ end }} {{ if eq $labels.direction "above" }}rise above{{ else }}fall below{{ end }}
            {{- end }} its limit
            {{- /* Counting labels leaves out another result that has all of this one's, and more. */}}
            {{- range query (printf $figure "limit" $result $side $fresh) }}{{ if eq (len .Labels) (len $labels) }} of {{ template "amount" (args .Value $unit) }}{{ end }}{{ end }}
            {{- if eq $value 0.0 }} now{{ else if lt $value 60.0 }} at any moment{{ else if lt $value 1e9 }} in about {{ template "span" $value }}{{ end }}.
            {{- if gt $value 0.0 }}
              {{- range query (printf $figure "limit_probability" $result $side $fresh) }}{{ if eq (len .Labels) (len $labels) }} The chance
                {{- with query (printf "topk(1, loadseer_series_target_timestamp_seconds{%s})" $result) }} within {{ template "span" (first . | label "horizon" | parseDuration) }}{{ end }} is {{ if gt .Value 0.99 }}over 99%{{ else }}{{ printf "%.2f" .Value | humanizePercentage }}{{ end }}.
              {{- end }}{{ end }}
            {{- end }}
            {{- range query (printf $figure "forecast" $result "horizon='0m', bound='median'" $fresh) }}{{ if eq (len .Labels) (len $labels) }} Its latest value is {{ template "amount" (args .Value $unit) }}.{{ end }}{{ end }}
          page_url: &series_page |-
            http://localhost:10461/?series={{ urlquery $labels.series }}
            {{- with $labels.instance }}&label.instance={{ urlquery . }}{{ end }}
          dashboard_url: &series_dashboard |-
            http://localhost:3000/d/loadseer-series?var-series={{ urlquery $labels.series }}&var-instance={{ urlquery $labels.instance }}
            {{- range $name, $text := $labels }}{{ if not (match "^(series|direction|instance)$" $name) -}}
              &var-labels={{ reReplaceAll "[|]" "__gfp__" $text | reReplaceAll "," "__gfc__" | printf "%s|=|%s" $name | urlquery }}
            {{- end }}{{ end }}
            {{- with query (printf "topk(1, loadseer_series_target_timestamp_seconds{series=%q, instance=%q})" $labels.series $labels.instance) -}}
              &from=now-{{ first . | label "horizon" }}&to=now%2B{{ first . | label "horizon" }}
            {{- end }}
          runbook: docs/alerts.md#loadseerlimitpredicted
          runbook_url: http://localhost:10461/runbook#loadseerlimitpredicted

      - alert: LoadseerSeriesUnusual
        expr: |
          max without (job, pod, replica, prometheus_replica, cluster) (
            loadseer_series_unusual_score > 1
              and loadseer_series_valid_until_timestamp_seconds > time()
          )
        for: 15m
        keep_firing_for: 1h
        labels:
          severity: warning
        annotations:
          summary: A series is far from what is usual for this time.
          description: |-
            {{- $own := "" }}
            {{- range $name, $text := $labels }}{{ if ne $name "series" }}{{ $own = printf "%s%s=%q, " $own $name $text }}{{ end }}{{ end }}
            {{- $result := printf "%sseries=%q" $own $labels.series }}
            {{- $fresh := printf "and ignoring (horizon, bound) loadseer_series_valid_until_timestamp_seconds{%s} > time()" $result }}
            {{- $figure := "max without (horizon, bound, job, pod, replica, prometheus_replica, cluster) (loadseer_series_%s{%s, bound='median'%s} %s)" }}
            {{- $now := printf $figure "forecast" $result ", horizon='0m'" $fresh }}
            {{- $usual := printf $figure "usual" $result "" $fresh }}
            {{- $unit := "" }}
            {{- with query (printf "loadseer_series_info{%s}" $result) }}{{ $unit = first . | label "value_unit" }}{{ end }}
            {{- define "amount" }}
              {{- if eq .arg1 "ratio" }}{{ humanizePercentage .arg0 }}
              {{- else if eq .arg1 "bytes" }}{{ humanize1024 .arg0 | reReplaceAll "ki$" "Ki" | reReplaceAll "(.i)?$" " ${1}B" }}
              {{- else if eq .arg1 "seconds" }}{{ humanizeDuration .arg0 | reReplaceAll "( 0[hms])+$" "" }}
              {{- else if or (ge .arg0 1e3) (le .arg0 -1e3) }}{{ humanize .arg0 }}
              {{- else }}{{ printf "%.4g" .arg0 }}
              {{- end }}
            {{- end }}
            {{- $how := "unusual" }}
            {{- range query (printf "%s - %s" $now $usual) }}{{ if eq (len .Labels) (len $labels) }}{{ $how = "unusually low" }}{{ if gt .Value 0.0 }}{{ $how = "unusually high" }}{{ end }}{{ end }}{{ end }}
            {{- $labels.series }}{{ with $own }}{{ reReplaceAll ", $" "" . | printf "{%s}" }}{{ end }} is {{ $how }}.
            {{- range query $now }}{{ if eq (len .Labels) (len $labels) }} Its latest value is {{ template "amount" (args .Value $unit) }}.{{ end }}{{ end }}
            {{- range query $usual }}{{ if eq (len .Labels) (len $labels) }} About {{ template "amount" (args .Value $unit) }} is usual for this time.{{ end }}{{ end }}
          page_url: *series_page
          dashboard_url: *series_dashboard
          runbook: docs/alerts.md#loadseerseriesunusual
          runbook_url: http://localhost:10461/runbook#loadseerseriesunusual

      # The results that no replica has a fresh forecast of.
      - record: series:loadseer_series_info:stale
        expr: |
          group without (job, pod, replica, prometheus_replica, cluster) (
            loadseer_series_valid_until_timestamp_seconds
              unless ignoring (job, pod, replica, prometheus_replica, cluster)
            loadseer_series_valid_until_timestamp_seconds > time()
          )

      # One alert a query. A stale result that was not in the query's last answer has ended, as a
      # deleted pod does, and counts only when most have. The value is 0 if there is none to count.
      - alert: LoadseerSeriesStale
        expr: |
          count by (series) (series:loadseer_series_info:stale)
            > 0.5 * count by (series) (
              group without (job, pod, replica, prometheus_replica, cluster) (loadseer_series_valid_until_timestamp_seconds)
            )
          or count by (series) (
            series:loadseer_series_info:stale and ignoring (job, pod, replica, prometheus_replica, cluster) (
              loadseer_series_data_timestamp_seconds
                == on (series, job, pod, replica, prometheus_replica, cluster) group_left ()
              max by (series, job, pod, replica, prometheus_replica, cluster) (loadseer_series_data_timestamp_seconds)
            )
          ) > 0.1 * count by (series) (
            group without (job, pod, replica, prometheus_replica, cluster) (loadseer_series_valid_until_timestamp_seconds)
          )
          or max by (series) (loadseer_series_query_successful) == 0
          or max by (series) (loadseer_series_results) == 0
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: A series has no fresh forecasts, so its limit alerts cannot fire.
          description: |-
            {{- $fails := query (printf "loadseer_series_query_successful{series=%q} == 0" $labels.series) }}
            {{- if $fails }}The query of {{ $labels.series }} fails in a sidecar.
            {{- else if eq $value 0.0 }}The query of {{ $labels.series }} gives no results.
            {{- else }}Forecasts of {{ $labels.series }} are out of date.
            {{- end }}
            {{- if gt $value 0.0 }} Results without a fresh forecast: {{ printf "%.0f" $value }}.{{ end }}
            {{- if query "loadseer_prometheus_up == 0" }} A sidecar cannot reach Prometheus.{{ end }}
          dashboard_url: http://localhost:3000/d/loadseer-series?var-series={{ urlquery $labels.series }}
          runbook: docs/alerts.md#loadseerseriesstale
          runbook_url: http://localhost:10461/runbook#loadseerseriesstale

      # A target is ours if it has shown our build_info, whatever its job is called. ALERTS
      # remembers that through a long outage, and the job name covers one that never answered.
      - alert: LoadseerDown
        expr: |
          up == 0 and on (job, instance) (
            last_over_time(loadseer_build_info[1h])
              or last_over_time(ALERTS{alertname="LoadseerDown"}[1h])
              or up{job="loadseer"}
          )
          or on () absent(loadseer_build_info)
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: The loadseer sidecar is down.
          description: |-
            {{- with $labels.instance }}Prometheus cannot scrape the sidecar at {{ . }}.
            {{- else }}Prometheus scrapes no sidecar, so there are no forecasts.
            {{- end }}
          runbook: docs/alerts.md#loadseerdown
          runbook_url: http://localhost:10461/runbook#loadseerdown

      - alert: LoadseerExporterDown
        expr: |
          up == 0 and on (job, instance) (
            last_over_time(loadseer_exporter_build_info[1h])
              or last_over_time(ALERTS{alertname="LoadseerExporterDown"}[1h])
              or up{job="loadseer-exporter"}
          ) unless exporter:loadseer_alerts:off
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: A loadseer-exporter is down.
          description: Prometheus cannot scrape the exporter at {{ $labels.instance }}.
          runbook: docs/alerts.md#loadseerexporterdown
          runbook_url: http://localhost:10461/runbook#loadseerexporterdown
