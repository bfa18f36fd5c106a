# LoadseerLimitPredicted. Samples are a minute apart, so `900+60x120` is always valid for 15 more.
rule_files: [../loadseer.yml]
evaluation_interval: 1m

tests:
  - name: says which disk, when and how surely, and then that it is full
    interval: 1m
    input_series:
      - {series: 'loadseer_series_info{series="filesystem", instance="db:9100", mountpoint="/var", team="data", job="loadseer", state="ok", predictor="auto", value_unit="ratio"}', values: 1x30}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="filesystem", instance="db:9100", mountpoint="/var", team="data", job="loadseer"}', values: &fresh 900+60x240}
      - {series: 'loadseer_series_time_to_limit_seconds{series="filesystem", instance="db:9100", mountpoint="/var", team="data", job="loadseer", direction="above"}', values: 277000x9 1x9 0x9}
      - {series: 'loadseer_series_limit{series="filesystem", instance="db:9100", mountpoint="/var", team="data", job="loadseer", direction="above"}', values: 0.99x30}
      - {series: 'loadseer_series_limit_probability{series="filesystem", instance="db:9100", mountpoint="/var", team="data", job="loadseer", direction="above", horizon="1440m"}', values: 0.1x30}
      - {series: 'loadseer_series_limit_probability{series="filesystem", instance="db:9100", mountpoint="/var", team="data", job="loadseer", direction="above", horizon="10080m"}', values: 0.9312x30}
      - {series: 'loadseer_series_target_timestamp_seconds{series="filesystem", instance="db:9100", mountpoint="/var", team="data", job="loadseer", horizon="1440m"}', values: 86400x30}
      - {series: 'loadseer_series_target_timestamp_seconds{series="filesystem", instance="db:9100", mountpoint="/var", team="data", job="loadseer", horizon="10080m"}', values: 604800x30}
      - {series: 'loadseer_series_forecast{series="filesystem", instance="db:9100", mountpoint="/var", team="data", job="loadseer", horizon="0m", bound="median"}', values: 0.882x19 0.995x9}
      - {series: 'loadseer_series_forecast{series="filesystem", instance="db:9100", mountpoint="/var", team="data", job="loadseer", horizon="10080m", bound="median"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 1m, alertname: LoadseerLimitPredicted, exp_alerts: []}
      - eval_time: 2m
        alertname: LoadseerLimitPredicted
        exp_alerts:
          - exp_labels: &labels {series: filesystem, direction: above, instance: "db:9100", mountpoint: /var, team: data, severity: warning}
            exp_annotations:
              summary: &summary A series is past its limit, or is expected to pass it.
              description: >-
                filesystem{instance="db:9100", mountpoint="/var", team="data"} is expected to rise above its
                limit of 99% in about 3d 4h. The chance within 7d is 93%. Its latest value is 88.2%.
              dashboard_url: &link http://localhost:3000/d/loadseer-series?var-series=filesystem&var-instance=db%3A9100&var-labels=mountpoint%7C%3D%7C%2Fvar&var-labels=team%7C%3D%7Cdata&from=now-10080m&to=now%2B10080m
              page_url: &link_page http://localhost:10461/?series=filesystem&label.instance=db%3A9100
              runbook: &runbook docs/alerts.md#loadseerlimitpredicted
              runbook_url: &runbook_url http://localhost:10461/runbook#loadseerlimitpredicted
      - eval_time: 15m
        alertname: LoadseerLimitPredicted
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: *summary
              description: >-
                filesystem{instance="db:9100", mountpoint="/var", team="data"} is expected to rise above its
                limit of 99% at any moment. The chance within 7d is 93%. Its latest value is 88.2%.
              dashboard_url: *link
              page_url: *link_page
              runbook: *runbook
              runbook_url: *runbook_url
      - eval_time: 25m
        alertname: LoadseerLimitPredicted
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: *summary
              description: >-
                filesystem{instance="db:9100", mountpoint="/var", team="data"} is above its limit of 99% now.
                Its latest value is 99.5%.
              dashboard_url: *link
              page_url: *link_page
              runbook: *runbook
              runbook_url: *runbook_url

  - name: each unit, a limit below, odd text, and no figures of a stuck replica or a result with more labels
    interval: 1m
    input_series:
      - {series: 'loadseer_series_info{series="free", state="ok", value_unit="bytes"}', values: 1x9}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="free"}', values: *fresh}
      - {series: 'loadseer_series_time_to_limit_seconds{series="free", direction="below"}', values: 1513x9}
      - {series: 'loadseer_series_limit{series="free", direction="below"}', values: 2048x9}
      - {series: 'loadseer_series_limit{series="free", direction="above"}', values: 1e12x9}
      - {series: 'loadseer_series_forecast{series="free", horizon="0m", bound="median"}', values: 1610612736x9}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="free", pod="stuck"}', values: 0x9}
      - {series: 'loadseer_series_forecast{series="free", pod="stuck", horizon="0m", bound="median"}', values: 1e11x9}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="free", pool="a"}', values: *fresh}
      - {series: 'loadseer_series_forecast{series="free", pool="a", horizon="0m", bound="median"}', values: 1e11x9}

      - {series: 'loadseer_series_info{series="lag", path="a\"}\\,|", state="warming_up", value_unit="seconds"}', values: 1x9}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="lag", path="a\"}\\,|"}', values: *fresh}
      - {series: 'loadseer_series_time_to_limit_seconds{series="lag", path="a\"}\\,|", direction="above"}', values: 0x9}
      - {series: 'loadseer_series_limit{series="lag", path="a\"}\\,|", direction="above"}', values: 0.25x9}
      - {series: 'loadseer_series_forecast{series="lag", path="a\"}\\,|", horizon="0m", bound="median"}', values: 5400x9}

      - {series: 'loadseer_series_info{series="balance", state="ok"}', values: 1x9}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="balance"}', values: *fresh}
      - {series: 'loadseer_series_time_to_limit_seconds{series="balance", direction="above"}', values: 7200x9}
      - {series: 'loadseer_series_time_to_limit_seconds{series="balance", direction="below"}', values: 5400x9}
      - {series: 'loadseer_series_limit{series="balance", direction="above"}', values: 12345x9}
      - {series: 'loadseer_series_limit{series="balance", direction="below"}', values: -5.25e9+0x9}
      - {series: 'loadseer_series_forecast{series="balance", horizon="0m", bound="median"}', values: -0.5+0x9}
    alert_rule_test:
      - eval_time: 5m
        alertname: LoadseerLimitPredicted
        exp_alerts:
          - exp_labels: {series: free, direction: below, severity: warning}
            exp_annotations:
              summary: *summary
              description: free is expected to fall below its limit of 2 KiB in about 25m. Its latest value is 1.5 GiB.
              dashboard_url: http://localhost:3000/d/loadseer-series?var-series=free&var-instance=
              page_url: http://localhost:10461/?series=free
              runbook: *runbook
              runbook_url: *runbook_url
          - exp_labels: {series: lag, direction: above, path: 'a"}\,|', severity: warning}
            exp_annotations:
              summary: *summary
              description: lag{path="a\"}\\,|"} is above its limit of 250ms now. Its latest value is 1h 30m.
              dashboard_url: http://localhost:3000/d/loadseer-series?var-series=lag&var-instance=&var-labels=path%7C%3D%7Ca%22%7D%5C__gfc____gfp__
              page_url: http://localhost:10461/?series=lag
              runbook: *runbook
              runbook_url: *runbook_url
          - exp_labels: {series: balance, direction: above, severity: warning}
            exp_annotations:
              summary: *summary
              description: balance is expected to rise above its limit of 12345 in about 2h. Its latest value is -0.5.
              dashboard_url: &balance http://localhost:3000/d/loadseer-series?var-series=balance&var-instance=
              page_url: &balance_page http://localhost:10461/?series=balance
              runbook: *runbook
              runbook_url: *runbook_url
          - exp_labels: {series: balance, direction: below, severity: warning}
            exp_annotations:
              summary: *summary
              description: balance is expected to fall below its limit of -5.25G in about 1h 30m. Its latest value is -0.5.
              dashboard_url: *balance
              page_url: *balance_page
              runbook: *runbook
              runbook_url: *runbook_url

  - name: two replicas, a new pod that warms up, and a change of predictor give one unbroken alert
    interval: 1m
    input_series:
      - {series: 'loadseer_series_info{series="s", exported_pod="p", job="a", pod="0", replica="a", cluster="a", prometheus_replica="a", state="ok", predictor="auto"}', values: 1x19 stale}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="s", exported_pod="p", job="a", pod="0", replica="a", cluster="a", prometheus_replica="a"}', values: 900+60x19 stale}
      - {series: 'loadseer_series_time_to_limit_seconds{series="s", exported_pod="p", job="a", pod="0", replica="a", cluster="a", prometheus_replica="a", direction="above"}', values: 3600x19 stale}
      - {series: 'loadseer_series_info{series="s", exported_pod="p", job="b", pod="1", state="ok", predictor="auto"}', values: 1x9 stale}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="s", exported_pod="p", job="b", pod="1"}', values: 900+60x9 stale}
      - {series: 'loadseer_series_time_to_limit_seconds{series="s", exported_pod="p", job="b", pod="1", direction="above"}', values: 3000x9 stale}
      # With no stale marks, so that the old state and predictor overlap the new for 5 minutes.
      - {series: 'loadseer_series_info{series="s", exported_pod="p", pod="2", state="warming_up"}', values: _x25 1x4}
      - {series: 'loadseer_series_info{series="s", exported_pod="p", pod="2", state="ok", predictor="auto"}', values: _x30 1x9}
      - {series: 'loadseer_series_info{series="s", exported_pod="p", pod="2", state="ok", predictor="last"}', values: _x40 1x20}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="s", exported_pod="p", pod="2"}', values: _x25 2400+60x35}
      - {series: 'loadseer_series_time_to_limit_seconds{series="s", exported_pod="p", pod="2", direction="above"}', values: _x30 3600x30}
    promql_expr_test:
      - expr: count_over_time(ALERTS{series="s", alertstate="firing"}[2h])
        eval_time: 1h
        exp_samples:
          - labels: '{alertname="LoadseerLimitPredicted", alertstate="firing", severity="warning", series="s", exported_pod="p", direction="above"}'
            value: 59

  - name: a chance that wavers about a half gives one alert, which ends below 0.3 and does not return at 0.4
    interval: 1m
    input_series:
      - {series: 'loadseer_series_info{series="s", pod="0", state="ok"}', values: 1x240}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="s", pod="0"}', values: *fresh}
      - {series: 'loadseer_series_limit{series="s", pod="0", direction="above"}', values: 5000x240}
      - {series: 'loadseer_series_limit_probability{series="s", pod="0", direction="above", horizon="60m"}', values: 0.6x29 0.4x59 0.6x29 0.2x59 0.4x60}
      - {series: 'loadseer_series_time_to_limit_seconds{series="s", pod="0", direction="above"}', values: 3600x29 stale _x59 3600x29 stale}
    alert_rule_test:
      - eval_time: 80m
        alertname: LoadseerLimitPredicted
        exp_alerts:
          - exp_labels: {series: s, direction: above, severity: warning}
            exp_annotations:
              summary: *summary
              description: s may still rise above its limit of 5000. The chance is 40%.
              dashboard_url: http://localhost:3000/d/loadseer-series?var-series=s&var-instance=
              page_url: http://localhost:10461/?series=s
              runbook: *runbook
              runbook_url: *runbook_url
    promql_expr_test:
      # From 2m to the fall at 120m, and 15 minutes more.
      - expr: sum(count_over_time(ALERTS{series="s", alertstate="firing"}[5h]))
        eval_time: 4h
        exp_samples: [{labels: "{}", value: 133}]

  - name: quiet for a stuck replica, a forecast that warms up, and a minute past the limit
    interval: 1m
    input_series:
      - {series: 'loadseer_series_info{series="s", case="stuck", pod="0", state="ok"}', values: 1x30}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="s", case="stuck", pod="0"}', values: 0x30}
      - {series: 'loadseer_series_time_to_limit_seconds{series="s", case="stuck", pod="0", direction="above"}', values: 0x30}
      - {series: 'loadseer_series_info{series="s", case="stuck", pod="1", state="ok"}', values: 1x30}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="s", case="stuck", pod="1"}', values: *fresh}
      - {series: 'loadseer_series_info{series="s", case="new", state="warming_up"}', values: 1x30}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="s", case="new"}', values: *fresh}
      - {series: 'loadseer_series_time_to_limit_seconds{series="s", case="new", direction="above"}', values: 600x30}
      - {series: 'loadseer_series_info{series="s", case="blip", state="ok"}', values: 1x30}
      - {series: 'loadseer_series_valid_until_timestamp_seconds{series="s", case="blip"}', values: *fresh}
      - {series: 'loadseer_series_time_to_limit_seconds{series="s", case="blip", direction="above"}', values: _x9 0 0 stale}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{series="s", alertstate="firing"}[1h])', eval_time: 30m, exp_samples: []}
