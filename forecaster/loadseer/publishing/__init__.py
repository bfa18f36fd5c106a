"""What users see of a forecast: gauges, JSON and the page."""
