# promtool test rules grafana/rules/tests/*.yml
# Samples are a minute apart, from time 0. So a data timestamp of `0+60x120` is always fresh.
rule_files: [../loadseer.yml]
evaluation_interval: 1m

tests:
  - name: says who, when and how much, and keeps the routing labels
    interval: 1m
    input_series:
      - series: loadseer_forecast_info{instance="db:9100", host_cluster="eu & us", team="data", pager="night", job="loadseer", state="ok", nodename="db7"}
        values: 1x30
      - series: loadseer_forecast_data_timestamp_seconds{instance="db:9100", host_cluster="eu & us", team="data", pager="night", job="loadseer"}
        values: 0+60x30
      - series: loadseer_time_to_overload_seconds{instance="db:9100", host_cluster="eu & us", team="data", pager="night", job="loadseer"}
        values: 3600x9 1800x9 0x9
      - series: loadseer_overload_probability{instance="db:9100", host_cluster="eu & us", team="data", pager="night", job="loadseer", horizon="60m"}
        values: 0.9x30
      - series: loadseer_overload_threshold{instance="db:9100", host_cluster="eu & us", team="data", pager="night", job="loadseer"}
        values: 6x30
      - series: loadseer_forecast_load{instance="db:9100", host_cluster="eu & us", team="data", pager="night", job="loadseer", horizon="0m", bound="median"}
        values: 99x30
      - series: loadseer_forecast_run_queue{instance="db:9100", host_cluster="eu & us", team="data", pager="night", job="loadseer", horizon="0m", bound="median"}
        values: 2.04x19 7x9
      - series: loadseer_forecast_run_queue{instance="db:9100", host_cluster="eu & us", team="data", pager="night", job="loadseer", horizon="60m", bound="median"}
        values: 8.5x30
      - series: loadseer_forecast_run_queue{instance="db:9100", host_cluster="eu & us", team="data", pager="night", job="loadseer", horizon="60m", bound="upper"}
        values: 11x30
    alert_rule_test:
      - {eval_time: 1m, alertname: LoadseerOverloadPredicted, exp_alerts: []}
      - eval_time: 5m
        alertname: LoadseerOverloadPredicted
        exp_alerts:
          - exp_labels: &labels {instance: "db:9100", host_cluster: eu & us, team: data, pager: night, severity: warning}
            exp_annotations:
              summary: &summary A host is overloaded, or is expected to be soon.
              description: >-
                db:9100 (db7) in eu & us is expected to be overloaded within 1h. Its run queue is 2.0 now.
                The forecast peaks at 8.5. Its band reaches 11.0. The threshold is 6.
              dashboard_url: &link http://localhost:3000/d/loadseer-host?var-instance=db%3A9100&var-cluster=eu+%26+us
              page_url: &link_page http://localhost:10461/?instance=db%3A9100&host_cluster=eu+%26+us
              runbook: &runbook docs/alerts.md#loadseeroverloadpredicted
              runbook_url: &runbook_url http://localhost:10461/runbook#loadseeroverloadpredicted
      - eval_time: 25m
        alertname: LoadseerOverloadPredicted
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: *summary
              description: >-
                db:9100 (db7) in eu & us is overloaded now. Its run queue is 7.0 now.
                The forecast peaks at 8.5. Its band reaches 11.0. The threshold is 6.
              dashboard_url: *link
              page_url: *link_page
              runbook: *runbook
              runbook_url: *runbook_url

  - name: a name with quotes stays text, load stands in, and a stuck replica's figures are not quoted
    interval: 1m
    input_series:
      - {series: 'loadseer_forecast_info{instance="a\"}\\b", pod="0", state="ok"}', values: 1x30}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a\"}\\b", pod="0"}', values: 0+60x30}
      - {series: 'loadseer_time_to_overload_seconds{instance="a\"}\\b", pod="0"}', values: 1800x30}
      - {series: 'loadseer_overload_probability{instance="a\"}\\b", pod="0", horizon="60m"}', values: 0.9x30}
      - {series: 'loadseer_forecast_load{instance="a\"}\\b", pod="0", horizon="0m", bound="median"}', values: 1x30}
      - {series: 'loadseer_forecast_info{instance="a\"}\\b", pod="1", state="ok"}', values: 1x30}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a\"}\\b", pod="1"}', values: 0x30}
      - {series: 'loadseer_time_to_overload_seconds{instance="a\"}\\b", pod="1"}', values: 300x30}
      - {series: 'loadseer_overload_probability{instance="a\"}\\b", pod="1", horizon="60m"}', values: 0.9x30}
      - {series: 'loadseer_forecast_load{instance="a\"}\\b", pod="1", horizon="0m", bound="median"}', values: 5x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: LoadseerOverloadPredicted
        exp_alerts:
          - exp_labels: {instance: 'a"}\b', severity: warning}
            exp_annotations:
              summary: *summary
              description: a"}\b is expected to be overloaded within 30m. Its load is 1.0 now.
              dashboard_url: http://localhost:3000/d/loadseer-host?var-instance=a%22%7D%5Cb&var-cluster=
              page_url: http://localhost:10461/?instance=a%22%7D%5Cb
              runbook: *runbook
              runbook_url: *runbook_url

  - name: with two replicas, of which one is replaced, there is one alert and it does not restart
    interval: 1m
    input_series:
      - {series: 'loadseer_forecast_info{instance="a", pod="0", state="ok"}', values: 1x19 stale}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", pod="0"}', values: 0+60x19 stale}
      - {series: 'loadseer_time_to_overload_seconds{instance="a", pod="0"}', values: 600x19 stale}
      - {series: 'loadseer_overload_probability{instance="a", pod="0", horizon="60m"}', values: 0.9x19 stale}
      - {series: 'loadseer_forecast_info{instance="a", pod="1", state="ok"}', values: 1x60}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", pod="1"}', values: 0+60x60}
      - {series: 'loadseer_time_to_overload_seconds{instance="a", pod="1"}', values: 600x60}
      - {series: 'loadseer_overload_probability{instance="a", pod="1", horizon="60m"}', values: 0.9x60}
      - {series: 'loadseer_forecast_info{instance="a", pod="2", state="ok"}', values: _x25 1x35}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", pod="2"}', values: _x25 1500+60x35}
      - {series: 'loadseer_time_to_overload_seconds{instance="a", pod="2"}', values: _x25 600x35}
      - {series: 'loadseer_overload_probability{instance="a", pod="2", horizon="60m"}', values: _x25 0.9x35}
    promql_expr_test: &one_unbroken_alert
      - expr: count_over_time(ALERTS{alertname="LoadseerOverloadPredicted", alertstate="firing"}[49m30s])
        eval_time: 1h
        exp_samples:
          - labels: '{alertname="LoadseerOverloadPredicted", alertstate="firing", instance="a", severity="warning"}'
            value: 50

  - name: the only sidecar is replaced, and for 10 minutes there is none
    interval: 1m
    input_series:
      - {series: 'loadseer_forecast_info{instance="a", pod="0", state="ok"}', values: 1x19 stale}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", pod="0"}', values: 0+60x19 stale}
      - {series: 'loadseer_time_to_overload_seconds{instance="a", pod="0"}', values: 600x19 stale}
      - {series: 'loadseer_overload_probability{instance="a", pod="0", horizon="60m"}', values: 0.9x19 stale}
      - {series: 'loadseer_forecast_info{instance="a", pod="1", state="ok"}', values: _x30 1x30}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", pod="1"}', values: _x30 1800+60x30}
      - {series: 'loadseer_time_to_overload_seconds{instance="a", pod="1"}', values: _x30 600x30}
      - {series: 'loadseer_overload_probability{instance="a", pod="1", horizon="60m"}', values: _x30 0.9x30}
    promql_expr_test: *one_unbroken_alert

  - name: one low step in an hour of overload does not reset the alert
    interval: 1m
    input_series:
      - &ok {series: 'loadseer_forecast_info{instance="a", state="ok"}', values: 1x120}
      - &fresh {series: 'loadseer_forecast_data_timestamp_seconds{instance="a"}', values: 0+60x120}
      - {series: 'loadseer_time_to_overload_seconds{instance="a"}', values: 0x29 stale _x4 0x25}
      - {series: 'loadseer_overload_probability{instance="a", horizon="60m"}', values: 1x29 0.1x4 1x25}
    promql_expr_test: *one_unbroken_alert

  - name: it ends once the risk has stayed away
    interval: 1m
    input_series:
      - *ok
      - *fresh
      - {series: 'loadseer_time_to_overload_seconds{instance="a"}', values: 0x19 stale}
      - {series: 'loadseer_overload_probability{instance="a", horizon="60m"}', values: 1x19 0.1x100}
    alert_rule_test:
      - {eval_time: 51m, alertname: LoadseerOverloadPredicted, exp_alerts: []}

  - name: the same instance in two clusters, or under another identity label, is another host
    interval: 1m
    input_series:
      - {series: 'loadseer_forecast_info{instance="a", host_cluster="east", state="ok"}', values: 1x10}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", host_cluster="east"}', values: 0+60x10}
      - {series: 'loadseer_time_to_overload_seconds{instance="a", host_cluster="east"}', values: 600x10}
      - {series: 'loadseer_overload_probability{instance="a", host_cluster="east", horizon="60m"}', values: 0.9x10}
      - {series: 'loadseer_forecast_info{instance="a", host_cluster="west", state="ok"}', values: 1x10}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", host_cluster="west"}', values: 0+60x10}
      - {series: 'loadseer_overload_probability{instance="a", host_cluster="west", horizon="60m"}', values: 0.1x10}
      - {series: 'loadseer_forecast_info{instance="a", host_site="lab", state="ok"}', values: 1x10}
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a", host_site="lab"}', values: 0+60x10}
      - {series: 'loadseer_time_to_overload_seconds{instance="a", host_site="lab"}', values: 90x10}
      - {series: 'loadseer_overload_probability{instance="a", host_site="lab", horizon="90s"}', values: 0.9x10}
    promql_expr_test:
      - expr: count by (host_cluster, host_site) (ALERTS{alertname="LoadseerOverloadPredicted", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{host_cluster="east"}', value: 1}
          - {labels: '{host_site="lab"}', value: 1}

  - name: one forecast alone does not fire it
    interval: 1m
    input_series:
      - *ok
      - *fresh
      - {series: 'loadseer_time_to_overload_seconds{instance="a"}', values: _x10 3600 stale}
      - {series: 'loadseer_overload_probability{instance="a", horizon="60m"}', values: 0.1x9 0.9 0.1x100}
    promql_expr_test: &never_fired
      - expr: count_over_time(ALERTS{alertname="LoadseerOverloadPredicted", alertstate="firing"}[2h])
        eval_time: 1h
        exp_samples: []

  - name: a host that is warming up stays quiet
    interval: 1m
    input_series:
      - {series: 'loadseer_forecast_info{instance="a", state="warming_up"}', values: 1x60}
      - *fresh
      - &soon {series: 'loadseer_time_to_overload_seconds{instance="a"}', values: 600x60}
      - &likely {series: 'loadseer_overload_probability{instance="a", horizon="60m"}', values: 0.9x60}
    promql_expr_test: *never_fired

  - name: a host that is stale stays quiet
    interval: 1m
    input_series:
      - {series: 'loadseer_forecast_info{instance="a", state="stale"}', values: 1x60}
      - *fresh
      - *soon
      - *likely
    promql_expr_test: *never_fired

  - name: so does an old forecast that a stuck sidecar still calls ok
    interval: 1m
    input_series:
      - *ok
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a"}', values: -901x60}
      - *soon
      - *likely
    promql_expr_test: *never_fired

  - name: at a step of a minute, 6 minutes is old
    interval: 1m
    input_series:
      - {series: loadseer_step_seconds, values: 60x60}
      - *ok
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a"}', values: -360+60x60}
      - *soon
      - *likely
    promql_expr_test: *never_fired

  - name: at a step of 15 minutes, 20 minutes is not
    interval: 1m
    input_series:
      - {series: loadseer_step_seconds, values: 900x60}
      - *ok
      - {series: 'loadseer_forecast_data_timestamp_seconds{instance="a"}', values: -1200+60x60}
      - *soon
      - *likely
    promql_expr_test: *one_unbroken_alert
