# For `loadseer serve --config`. Every key is optional; `loadseer check --config` validates it.
prometheus:
  url: http://localhost:9090

# Which hosts to forecast. Without it, all of them.
# selector: env="prod"

# These go from a host onto its forecasts and alerts, for Alertmanager to route on.
copy_labels: [team, env, node]

# The clock that cron and people follow, their holidays, and a query for times to leave out.
# timezone: Europe/Berlin
# calendar:
#   holidays: DE-BY
#   ignore: maintenance_mode == 1

overload:
  threshold: 1.5 # runnable threads per CPU
  # min_duration: 15m # a shorter overload raises no alert
  overrides: # each key comes from the first that matches a host and gives it
    # - match: instance=~"test-.*"
    #   alerts: off
    - labels: {role: database}
      threshold: 1
    - labels: {role: build}
      threshold: off

# Totals that get a forecast of their own.
groups:
  all:
    labels: {}
