# The alerts on loadseer itself.
rule_files: [../loadseer.yml]
evaluation_interval: 1m

tests:
  - name: when the sidecar cannot reach Prometheus for an hour there is one alert, not one a host
    interval: 1m
    input_series:
      - &sidecar {series: 'loadseer_build_info{job="forecasts", instance="s:10461"}', values: 1x120}
      - {series: 'loadseer_prometheus_up{job="forecasts", instance="s:10461"}', values: 1x9 0x59 1x50}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", pod="0"}', values: &outage 0+60x9 540x59 4200+60x50}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", pod="1"}', values: *outage}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="b", pod="0"}', values: *outage}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="c", pod="0"}', values: *outage}
    alert_rule_test:
      - eval_time: 1h
        alertname: LoadseerForecastsStale
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: &summary Forecasts are out of date, so overload alerts cannot fire.
              description: "Hosts without a fresh forecast: 3. A sidecar cannot reach Prometheus."
              dashboard_url: &link http://localhost:3000/d/loadseer-trust
              runbook: &runbook docs/alerts.md#loadseerforecastsstale
              runbook_url: &runbook_url http://localhost:10461/runbook#loadseerforecastsstale
      - {eval_time: 80m, alertname: LoadseerForecastsStale, exp_alerts: []}
    promql_expr_test:
      - expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[2h]))
        eval_time: 2h
        exp_samples: [{labels: '{alertname="LoadseerForecastsStale"}', value: 1}]

  - name: when nothing is scraped for an hour, a ruler elsewhere gives one alert, and none after
    interval: 1m
    input_series:
      - {series: 'loadseer_build_info{job="forecasts", instance="s:10461"}', values: 1x9 _x60 1x50}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a"}', values: &gap 0+60x9 _x60 540 540 4320+60x48}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="b"}', values: *gap}
    promql_expr_test:
      - expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[2h]))
        eval_time: 2h
        exp_samples: [{labels: '{alertname="LoadseerDown"}', value: 1}]

  - name: the alert stays when the sidecar has given up on every host
    interval: 1m
    input_series:
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a"}', values: 0x75 stale}
      - {series: 'loadseer_hosts{state="ok"}', values: 1x15 0x105}
      - {series: 'loadseer_hosts{state="stale"}', values: 0x15 1x59 0x45}
    alert_rule_test:
      - eval_time: 2h
        alertname: LoadseerForecastsStale
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: *summary
              description: The sidecar has no hosts to forecast.
              dashboard_url: *link
              runbook: *runbook
              runbook_url: *runbook_url

  - name: all is quiet with one silent host in ten, a stuck second replica and a stranger down
    interval: 1m
    input_series:
      - *sidecar
      - {series: 'up{job="forecasts", instance="s:10461"}', values: 1x60}
      - {series: 'up{job="forecasts", instance="stranger:80"}', values: 0x60}
      - {series: 'loadseer_hosts{state="ok"}', values: 9x60}
      - {series: 'loadseer_hosts{state="warming_up"}', values: 0x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="0", pod="0"}', values: 0x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="1", pod="1"}', values: 0x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="2", pod="1"}', values: 0x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="1", pod="0"}', values: 0+60x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="2", pod="0"}', values: 0+60x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="3", pod="0"}', values: 0+60x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="4", pod="0"}', values: 0+60x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="5", pod="0"}', values: 0+60x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="6", pod="0"}', values: 0+60x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="7", pod="0"}', values: 0+60x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="8", pod="0"}', values: 0+60x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="9", pod="0"}', values: 0+60x60}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[2h])", eval_time: 1h, exp_samples: []}

  - name: a sidecar under any job name is down for as long as it takes, in one alert
    interval: 1m
    input_series:
      - {series: 'loadseer_build_info{job="forecasts", instance="s:10461"}', values: 1x9 stale _x179 1x20}
      - {series: 'up{job="forecasts", instance="s:10461"}', values: 1x9 0x179 1x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: LoadseerDown, exp_alerts: []}
      - eval_time: 3h
        alertname: LoadseerDown
        exp_alerts:
          - exp_labels: {job: forecasts, instance: "s:10461", severity: warning}
            exp_annotations:
              summary: The loadseer sidecar is down.
              description: Prometheus cannot scrape the sidecar at s:10461.
              runbook: docs/alerts.md#loadseerdown
              runbook_url: http://localhost:10461/runbook#loadseerdown
      - {eval_time: 200m, alertname: LoadseerDown, exp_alerts: []}

  - name: no sidecar is scraped at all
    interval: 1m
    alert_rule_test:
      - eval_time: 5m
        alertname: LoadseerDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The loadseer sidecar is down.
              description: Prometheus scrapes no sidecar, so there are no forecasts.
              runbook: docs/alerts.md#loadseerdown
              runbook_url: http://localhost:10461/runbook#loadseerdown

  - name: exporters that stopped or never answered are down; one that restarted or was removed is not
    interval: 1m
    input_series:
      - {series: 'loadseer_exporter_build_info{job="pods", instance="a:10460", team="ml"}', values: 1x9 stale}
      - {series: 'up{job="pods", instance="a:10460", team="ml"}', values: 1x9 0x170}
      - {series: 'up{job="loadseer-exporter", instance="b:10460"}', values: 0x180}
      - {series: 'loadseer_exporter_build_info{job="pods", instance="restarted"}', values: 1x176 stale}
      - {series: 'up{job="pods", instance="restarted"}', values: 1x176 0x3}
      - {series: 'loadseer_exporter_build_info{job="pods", instance="removed"}', values: 1x150 stale}
      - {series: 'up{job="pods", instance="removed"}', values: 1x150 stale}
      - {series: 'up{job="pods", instance="stranger:80"}', values: 0x180}
    alert_rule_test:
      - eval_time: 3h
        alertname: LoadseerExporterDown
        exp_alerts:
          - exp_labels: {job: pods, instance: "a:10460", team: ml, severity: warning}
            exp_annotations:
              summary: A loadseer-exporter is down.
              description: Prometheus cannot scrape the exporter at a:10460.
              runbook: docs/alerts.md#loadseerexporterdown
              runbook_url: http://localhost:10461/runbook#loadseerexporterdown
          - exp_labels: {job: loadseer-exporter, instance: "b:10460", severity: warning}
            exp_annotations:
              summary: A loadseer-exporter is down.
              description: Prometheus cannot scrape the exporter at b:10460.
              runbook: docs/alerts.md#loadseerexporterdown
              runbook_url: http://localhost:10461/runbook#loadseerexporterdown
