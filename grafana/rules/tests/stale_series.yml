# LoadseerSeriesStale. Samples are a minute apart, and a forecast is valid for 15 after its reading.
rule_files: [../loadseer.yml]
evaluation_interval: 1m

tests:
  - name: an outage gives one alert for all of a series' results, and with no hosts no other
    interval: 1m
    input_series:
      - {series: 'loadseer_build_info{instance="s:10461"}', values: 1x120}
      - {series: 'loadseer_prometheus_up{instance="s:10461"}', values: &answers 1x9 0x59 1x50}
      - {series: 'loadseer_series_query_successful{series="disks", instance="s:10461", pod="0"}', values: *answers}
      - {series: 'loadseer_series_query_successful{series="disks", instance="t:10461", pod="1"}', values: *answers}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="disks", instance="a", pod="0"}', values: &outage 900+60x9 1440x59 5100+60x50}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="disks", instance="a", pod="1"}', values: *outage}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="disks", instance="b", pod="0"}', values: *outage}
    alert_rule_test:
      - {eval_time: 14m, alertname: LoadseerSeriesStale, exp_alerts: []}
      - eval_time: 1h
        alertname: LoadseerSeriesStale
        exp_alerts:
          - exp_labels: {series: disks, severity: warning}
            exp_annotations:
              summary: &summary A series has no fresh forecasts, so its limit alerts cannot fire.
              description: "The query of disks fails in a sidecar. Results without a fresh forecast: 2. A sidecar cannot reach Prometheus."
              dashboard_url: &link http://localhost:3000/d/loadseer-series?var-series=disks
              runbook: &runbook docs/alerts.md#loadseerseriesstale
              runbook_url: &runbook_url http://localhost:10461/runbook#loadseerseriesstale
    promql_expr_test:
      # From 15m to the return at 70m, and 5 minutes more.
      - expr: count_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="LoadseerSeriesStale", alertstate="firing", series="disks", severity="warning"}', value: 60}

  - name: a query that gives nothing in any shard, and not one that leaves a shard empty
    interval: 1m
    input_series:
      - {series: 'loadseer_series_query_successful{series="disks", instance="s:10461"}', values: 1x30}
      - {series: 'loadseer_series_results{series="disks", instance="s:10461", state="ok"}', values: 0x30}
      - {series: 'loadseer_series_results{series="total", instance="s:10461", state="ok"}', values: 0x30}
      - {series: 'loadseer_series_results{series="total", instance="t:10461", state="ok"}', values: 0x30}
      - {series: 'loadseer_series_results{series="total", instance="t:10461", state="warming_up"}', values: 1x30}
    alert_rule_test:
      - eval_time: 5m
        alertname: LoadseerSeriesStale
        exp_alerts:
          - exp_labels: {series: disks, severity: warning}
            exp_annotations:
              summary: *summary
              description: The query of disks gives no results.
              dashboard_url: *link
              runbook: *runbook
              runbook_url: *runbook_url

  - name: one stuck shard of two, which goes on saying that all is well
    interval: 1m
    input_series:
      - {series: 'loadseer_series_query_successful{series="disks", pod="0"}', values: 1x30}
      - {series: 'loadseer_series_data_timestamp_seconds{series="disks", instance="a", pod="0"}', values: 0x30}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="disks", instance="a", pod="0"}', values: 900x30}
      - {series: 'loadseer_series_data_timestamp_seconds{series="disks", instance="b", pod="1"}', values: 0+60x30}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="disks", instance="b", pod="1"}', values: 900+60x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: LoadseerSeriesStale
        exp_alerts:
          - exp_labels: {series: disks, severity: warning}
            exp_annotations:
              summary: *summary
              description: "Forecasts of disks are out of date. Results without a fresh forecast: 1."
              dashboard_url: *link
              runbook: *runbook
              runbook_url: *runbook_url

  - name: quiet for an unmounted disk and a failing second replica, until most results have ended
    interval: 1m
    input_series:
      - {series: 'loadseer_series_query_successful{series="disks", pod="0"}', values: 1x90}
      - {series: 'loadseer_series_query_successful{series="disks", pod="1"}', values: 0x90}
      - {series: 'loadseer_series_data_timestamp_seconds{series="disks", mountpoint="/", pod="1"}', values: 0x90}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="disks", mountpoint="/", pod="1"}', values: 900x90}
      - {series: 'loadseer_series_data_timestamp_seconds{series="disks", mountpoint="/", pod="0"}', values: 0+60x90}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="disks", mountpoint="/", pod="0"}', values: 900+60x90}
      - {series: 'loadseer_series_data_timestamp_seconds{series="disks", mountpoint="/usb", pod="0"}', values: 0+60x4 240x85}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="disks", mountpoint="/usb", pod="0"}', values: 900+60x4 1140x85}
      - {series: 'loadseer_series_data_timestamp_seconds{series="disks", mountpoint="/var", pod="0"}', values: 0+60x45 2700x44}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="disks", mountpoint="/var", pod="0"}', values: 900+60x45 3600x44}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{series="disks"}[1h])', eval_time: 59m, exp_samples: []}
    alert_rule_test:
      - eval_time: 65m
        alertname: LoadseerSeriesStale
        exp_alerts:
          - exp_labels: {series: disks, severity: warning}
            exp_annotations:
              summary: *summary
              description: "The query of disks fails in a sidecar. Results without a fresh forecast: 2."
              dashboard_url: *link
              runbook: *runbook
              runbook_url: *runbook_url
