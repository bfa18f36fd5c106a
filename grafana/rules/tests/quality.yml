# The alerts on QoS and on accuracy. Host `a` has two replicas, and `new` is warming up.
rule_files: [../loadseer.yml]
evaluation_interval: 1m

tests:
  - name: low QoS ahead fires once a host, and only on a usable forecast
    interval: 1m
    input_series:
      - &a0 {series: 'loadseer_forecast_info{instance="a", team="ml", pod="0", state="ok"}', values: 1x480}
      - &a0_fresh {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", team="ml", pod="0"}', values: 0+60x480}
      - &a1 {series: 'loadseer_forecast_info{instance="a", team="ml", pod="1", state="ok"}', values: 1x480}
      - &a1_fresh {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", team="ml", pod="1"}', values: 0+60x480}
      - &b {series: 'loadseer_forecast_info{instance="b", state="ok"}', values: 1x480}
      - &b_fresh {series: 'loadseer_forecast_data_timestamp_seconds{instance="b"}', values: 0+60x480}
      - &new {series: 'loadseer_forecast_info{instance="new", state="warming_up"}', values: 1x480}
      - &new_fresh {series: 'loadseer_forecast_data_timestamp_seconds{instance="new"}', values: 0+60x480}
      - &stuck {series: 'loadseer_forecast_info{instance="stuck", state="ok"}', values: 1x480}
      - &stuck_old {series: 'loadseer_forecast_data_timestamp_seconds{instance="stuck"}', values: -3600x480}
      - {series: 'loadseer_forecast_qos_ratio{instance="a", team="ml", pod="0", horizon="0m"}', values: 1x90}
      - {series: 'loadseer_forecast_qos_ratio{instance="a", team="ml", pod="0", horizon="30m"}', values: 0.3x19 0.9x4 0.3x15 0.9x50}
      - {series: 'loadseer_forecast_qos_ratio{instance="a", team="ml", pod="0", horizon="60m"}', values: 0.25x19 0.9x4 0.25x15 0.9x50}
      - {series: 'loadseer_forecast_qos_ratio{instance="a", team="ml", pod="1", horizon="60m"}', values: 0.25x19 0.9x4 0.25x15 0.9x50}
      - {series: 'loadseer_forecast_qos_ratio{instance="b", horizon="60m"}', values: 0.49x90} # one busy CPU
      - {series: 'loadseer_forecast_qos_ratio{instance="new", horizon="60m"}', values: 0.1x90}
      - {series: 'loadseer_forecast_qos_ratio{instance="stuck", horizon="60m"}', values: 0.1x90}
    alert_rule_test:
      - eval_time: 24m # the fifth minute of one good step
        alertname: LoadseerQoSLowPredicted
        exp_alerts:
          - exp_labels: &labels {instance: a, team: ml, severity: warning}
            exp_annotations:
              summary: New work on a host is expected to run slowly.
              description: On a, a new task's share of one CPU falls as low as 25% between now and the end of the forecast.
              dashboard_url: http://localhost:3000/d/loadseer-host?var-instance=a&var-cluster=
              page_url: http://localhost:10461/?instance=a
              runbook: docs/alerts.md#loadseerqoslowpredicted
              runbook_url: http://localhost:10461/runbook#loadseerqoslowpredicted
      - {eval_time: 90m, alertname: LoadseerQoSLowPredicted, exp_alerts: []}

  - name: lasting swapping fires, and a burst does not
    interval: 1m
    input_series:
      - *a0
      - *a0_fresh
      - *a1
      - *a1_fresh
      - *b
      - *b_fresh
      - *new
      - *new_fresh
      - {series: 'loadseer_qos_trusted{instance="a", team="ml", pod="0"}', values: 0x11 1x4 0x10 1x60}
      - {series: 'loadseer_qos_trusted{instance="a", team="ml", pod="1"}', values: 0x11 1x4 0x10 1x60}
      - {series: 'loadseer_qos_trusted{instance="b"}', values: 1x9 0x6 1x60}
      - {series: 'loadseer_qos_trusted{instance="new"}', values: 0x60}
    alert_rule_test:
      - eval_time: 16m
        alertname: LoadseerQoSUnreliable
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: A host is swapping, so its QoS figures are too hopeful.
              description: a is short of memory. Work there may run far more slowly than its share of a CPU suggests.
              dashboard_url: http://localhost:3000/d/loadseer-host?var-instance=a&var-cluster=
              page_url: http://localhost:10461/?instance=a
              runbook: docs/alerts.md#loadseerqosunreliable
              runbook_url: http://localhost:10461/runbook#loadseerqosunreliable
      - {eval_time: 1h, alertname: LoadseerQoSUnreliable, exp_alerts: []}

  - name: hours of large errors fire, but not on a host with less history than the window
    interval: 1m
    input_series:
      - *a0
      - *a0_fresh
      - *a1
      - *a1_fresh
      - *b
      - *b_fresh
      - *stuck
      - *stuck_old
      - {series: 'loadseer_forecast_info{instance="young", state="ok"}', values: _x120 1x360}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="young"}', values: _x120 7200+60x360}
      - {series: 'loadseer_forecast_relative_error_ratio{instance="young", signal="load"}', values: _x120 9x130 1x230}
      - {series: 'loadseer_forecast_relative_error_ratio{instance="a", team="ml", pod="0", signal="load"}', values: 2x250 0.8x230}
      - {series: 'loadseer_forecast_relative_error_ratio{instance="a", team="ml", pod="0", signal="run_queue"}', values: 1.8x250 0.8x230}
      - {series: 'loadseer_forecast_relative_error_ratio{instance="a", team="ml", pod="1", signal="load"}', values: 2x250 0.8x230}
      - {series: 'loadseer_forecast_relative_error_ratio{instance="b", signal="load"}', values: 1.05x480}
      - {series: 'loadseer_forecast_relative_error_ratio{instance="stuck", signal="load"}', values: 9x480}
    alert_rule_test:
      - {eval_time: 2h, alertname: LoadseerForecastInaccurate, exp_alerts: []}
      - eval_time: 4h
        alertname: LoadseerForecastInaccurate
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: A host's forecasts have been worse than no forecast.
              description: On a, recent forecasts had 2.0 times the error of repeating the last value.
              dashboard_url: http://localhost:3000/d/loadseer-trust?var-instance=a&var-cluster=
              page_url: http://localhost:10461/?instance=a
              runbook: docs/alerts.md#loadseerforecastinaccurate
              runbook_url: http://localhost:10461/runbook#loadseerforecastinaccurate
      - {eval_time: 8h, alertname: LoadseerForecastInaccurate, exp_alerts: []}

  - name: a link names the external cluster of a host that has no cluster of its own
    interval: 1m
    external_labels: {cluster: eu & us}
    input_series:
      - *b
      - *b_fresh
      - {series: 'loadseer_qos_trusted{instance="b"}', values: 0x60}
      - {series: 'loadseer_forecast_info{instance="b", host_cluster="lab", state="ok"}', values: 1x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="b", host_cluster="lab"}', values: 0+60x60}
      - {series: 'loadseer_qos_trusted{instance="b", host_cluster="lab"}', values: 0x60}
    alert_rule_test:
      - eval_time: 30m
        alertname: LoadseerQoSUnreliable
        exp_alerts:
          - exp_labels: {instance: b, severity: warning}
            exp_annotations:
              summary: A host is swapping, so its QoS figures are too hopeful.
              description: b is short of memory. Work there may run far more slowly than its share of a CPU suggests.
              dashboard_url: http://localhost:3000/d/loadseer-host?var-instance=b&var-cluster=&var-external_cluster=eu+%26+us
              page_url: http://localhost:10461/?instance=b
              runbook: docs/alerts.md#loadseerqosunreliable
              runbook_url: http://localhost:10461/runbook#loadseerqosunreliable
          - exp_labels: {instance: b, host_cluster: lab, severity: warning}
            exp_annotations:
              summary: A host is swapping, so its QoS figures are too hopeful.
              description: b in lab is short of memory. Work there may run far more slowly than its share of a CPU suggests.
              dashboard_url: http://localhost:3000/d/loadseer-host?var-instance=b&var-cluster=lab
              page_url: http://localhost:10461/?instance=b&host_cluster=lab
              runbook: docs/alerts.md#loadseerqosunreliable
              runbook_url: http://localhost:10461/runbook#loadseerqosunreliable
