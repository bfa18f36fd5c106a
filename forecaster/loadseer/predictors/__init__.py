"""One file for each way of forecasting; `base` has the interface that they share."""
