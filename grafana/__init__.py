"""Dashboards, alert rules and provisioning files."""
