# Routing for loadseer's alerts: one of them pages, and the rest are tickets. They show on
# Alertmanager's page, and go nowhere else until the receivers have somewhere to send them.
route:
  receiver: ticket
  group_by: [alertname, host_cluster]
  routes:
    - matchers: ['alertname="LoadseerOverloadUnusual"']
      receiver: page
      group_interval: 1m # or a second host's page waits for up to 5 minutes behind the first
    # One group, so that an overload that begins updates the ticket that announced it.
    - matchers: ['alertname=~"LoadseerOverloadPredicted|LoadseerOverloaded"']
      group_by: [host_cluster]
    # Filling disks and a busy service are different problems, so each series gets its own notice.
    # LoadseerSeriesStale stays above, where one outage is one notice for all series.
    - matchers: ['alertname=~"LoadseerLimitPredicted|LoadseerSeriesUnusual"']
      group_by: [alertname, series, host_cluster]

receivers:
  - name: ticket
    # webhook_configs:
    #   - url: https://tickets.example.org/hooks/loadseer
  - name: page
    # pagerduty_configs:
    #   - routing_key: YOUR-KEY

# One overload is one message: the gravest alert of a host stands for those that follow from it.
inhibit_rules:
  - source_matchers: ['alertname="LoadseerOverloadUnusual"']
    target_matchers: ['alertname=~"Loadseer(Overloaded|OverloadPredicted|LoadUnusual|QoSLowPredicted)"']
    equal: [instance, host_cluster]
  - source_matchers: ['alertname="LoadseerOverloaded"']
    target_matchers: ['alertname=~"Loadseer(OverloadPredicted|LoadUnusual|QoSLowPredicted)"']
    equal: [instance, host_cluster]
  - source_matchers: ['alertname="LoadseerOverloadPredicted"']
    target_matchers: ['alertname="LoadseerQoSLowPredicted"']
    equal: [instance, host_cluster]
