# promtool test rules grafana/rules/tests/*.yml
# What is not routine, and what is not usual. Time 0 is midnight in UTC.
rule_files: [../loadseer.yml]
evaluation_interval: 1m

tests:
  - name: a nightly job is announced with its reason, is told again when it begins, and pages late
    interval: 1m
    input_series:
      - &ok {series: 'loadseer_forecast_info{instance="a", state="ok"}', values: 1x90}
      - &fresh {series: 'loadseer_forecast_data_timestamp_seconds{instance="a"}', values: 0+60x90}
      - {series: 'loadseer_time_to_overload_seconds{instance="a"}', values: 1800x29 0x60}
      - &sure {series: 'loadseer_overload_probability{instance="a", horizon="60m"}', values: 1x90}
      - {series: 'loadseer_overload_start_timestamp_seconds{instance="a"}', values: 1800x90}
      - {series: 'loadseer_overload_end_timestamp_seconds{instance="a"}', values: 3600x59 stale}
      - {series: 'loadseer_overload_routine{instance="a"}', values: 1x90}
      - {series: 'loadseer_overload_outgrown{instance="a"}', values: 0x74 1x15}
      - series: 'loadseer_overload_info{instance="a", overload_zone="IST", overload_utc_offset="19800", overload_reason="as on 14 of the last 14 days. {{ .x }}\" ×4 is due then."}'
        values: 1x29 stale
      - series: 'loadseer_overload_info{instance="a", overload_zone="IST", overload_utc_offset="19800", overload_reason="as usual."}'
        values: _x30 1x44 stale
      - series: 'loadseer_overload_info{instance="a", overload_zone="IST", overload_utc_offset="19800", overload_reason="but for longer."}'
        values: _x75 1x15
    alert_rule_test:
      - eval_time: 10m
        alertname: LoadseerOverloadPredicted
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: A host is overloaded, or is expected to be soon.
              description: >-
                a is expected to be overloaded within 30m. Expected 06:00 to 06:30 IST (99%),
                as on 14 of the last 14 days. {{ .x }}" ×4 is due then.
              dashboard_url: &dashboard http://localhost:3000/d/loadseer-host?var-instance=a&var-cluster=
              page_url: &page http://localhost:10461/?instance=a
              runbook: docs/alerts.md#loadseeroverloadpredicted
              runbook_url: http://localhost:10461/runbook#loadseeroverloadpredicted
      - {eval_time: 29m, alertname: LoadseerOverloaded, exp_alerts: []}
      - eval_time: 33m
        alertname: LoadseerOverloaded
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: A host is overloaded.
              description: a is overloaded now. Since 06:00 IST and expected until 06:30, as usual.
              dashboard_url: *dashboard
              page_url: *page
              runbook: docs/alerts.md#loadseeroverloaded
              runbook_url: http://localhost:10461/runbook#loadseeroverloaded
      - {eval_time: 74m, alertname: LoadseerOverloadUnusual, exp_alerts: []}
      - eval_time: 80m
        alertname: LoadseerOverloadUnusual
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: A host has an overload that is not routine.
              description: a is overloaded now. Since 06:00 IST with no end in sight, but for longer.
              dashboard_url: *dashboard
              page_url: *page
              runbook: docs/alerts.md#loadseeroverloadunusual
              runbook_url: http://localhost:10461/runbook#loadseeroverloadunusual
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{alertname="LoadseerOverloadPredicted", alertstate="firing"}[80m30s]) == 81)
        eval_time: 90m
        exp_samples: [{value: 1}]

  - name: what does not recur pages once it has begun
    interval: 1m
    input_series:
      - *ok
      - *fresh
      - *sure
      - &begun {series: 'loadseer_time_to_overload_seconds{instance="a"}', values: 0x90}
      - &new {series: 'loadseer_overload_routine{instance="a"}', values: 0x90}
    promql_expr_test: &pages
      - expr: count(ALERTS{alertname="LoadseerOverloadUnusual", alertstate="firing"})
        eval_time: 3m
        exp_samples: [{value: 1}]

  - name: and before, if it is nearly certain and has no precedent
    interval: 1m
    input_series:
      - *ok
      - *fresh
      - *sure
      - *new
      - &ahead {series: 'loadseer_time_to_overload_seconds{instance="a"}', values: 600x90}
      - {series: 'loadseer_overload_precedents{instance="a"}', values: 0x90}
    promql_expr_test: *pages

  - name: but not a weekday's job that is forecast for a Saturday
    interval: 1m
    input_series:
      - *ok
      - *fresh
      - *sure
      - *new
      - *ahead
      - {series: 'loadseer_overload_precedents{instance="a"}', values: 10x90}
    alert_rule_test: &no_page
      - {eval_time: 10m, alertname: LoadseerOverloadUnusual, exp_alerts: []}

  - name: nor one that is only likely
    interval: 1m
    input_series:
      - *ok
      - *fresh
      - *new
      - *ahead
      - {series: 'loadseer_overload_probability{instance="a", horizon="60m"}', values: 0.8x90}
    alert_rule_test: *no_page

  - name: nor on a host that is too new to judge
    interval: 1m
    input_series: [*ok, *fresh, *sure, *begun]
    alert_rule_test: *no_page

  - name: nor on the word of a replica that lacks history
    interval: 1m
    input_series:
      - *ok
      - *fresh
      - *sure
      - *begun
      - *new
      - {series: 'loadseer_forecast_info{instance="a", pod="1", state="ok"}', values: 1x90}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", pod="1"}', values: 0+60x90}
      - {series: 'loadseer_overload_routine{instance="a", pod="1"}', values: 1x90}
    alert_rule_test: *no_page

  - name: a load that stays far from usual is told, and a blip is not
    interval: 1m
    input_series:
      - *ok
      - *fresh
      - {series: 'loadseer_unusual_score{instance="a"}', values: 3x4 0.2x14 3x60}
      - {series: 'loadseer_usual_load{instance="a", bound="median"}', values: 6x90}
      - {series: 'loadseer_forecast_load{instance="a", bound="median", horizon="0m"}', values: 0.1x90}
    alert_rule_test:
      - {eval_time: 19m, alertname: LoadseerLoadUnusual, exp_alerts: []}
      - eval_time: 50m
        alertname: LoadseerLoadUnusual
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: A host's load is far from what is usual for this time.
              description: The load of a is unusually low. It is 0.1 now. About 6.0 is usual for this time.
              dashboard_url: *dashboard
              page_url: *page
              runbook: docs/alerts.md#loadseerloadunusual
              runbook_url: http://localhost:10461/runbook#loadseerloadunusual

  - name: a series gives one alert for two replicas, and none from an old score
    interval: 1m
    input_series:
      - {series: 'loadseer_series_unusual_score{series="requests", service="shop", pod="0"}', values: 4x60}
      - {series: 'loadseer_series_unusual_score{series="requests", service="shop", pod="1"}', values: 4x60}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="requests", service="shop", pod="0"}', values: 900+60x60}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="requests", service="shop", pod="1"}', values: 900+60x60}
      - {series: 'loadseer_series_usual{series="requests", service="shop", pod="0", bound="median"}', values: 250x60}
      - {series: 'loadseer_series_forecast{series="requests", service="shop", pod="0", bound="median", horizon="0m"}', values: 900x60}
      - {series: 'loadseer_series_unusual_score{series="requests", service="old"}', values: 4x60}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="requests", service="old"}', values: 60x60}
    alert_rule_test:
      - eval_time: 30m
        alertname: LoadseerSeriesUnusual
        exp_alerts:
          - exp_labels: {series: requests, service: shop, severity: warning}
            exp_annotations:
              summary: A series is far from what is usual for this time.
              description: requests{service="shop"} is unusually high. Its latest value is 900. About 250 is usual for this time.
              dashboard_url: http://localhost:3000/d/loadseer-series?var-series=requests&var-instance=&var-labels=service%7C%3D%7Cshop
              page_url: http://localhost:10461/?series=requests
              runbook: docs/alerts.md#loadseerseriesunusual
              runbook_url: http://localhost:10461/runbook#loadseerseriesunusual
