"""Next-hour load forecasts."""
