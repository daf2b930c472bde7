"""Stage 2: find the cases, and make the forecasts."""
