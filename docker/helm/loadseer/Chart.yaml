apiVersion: v2
name: loadseer
description: Load and quality-of-service forecasts for Prometheus, with alerts and dashboards
type: application
version: 0.1.0
appVersion: 0.1.0
