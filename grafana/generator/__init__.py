"""The code that writes grafana/dashboards/."""
