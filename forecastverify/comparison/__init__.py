"""Which forecast is better, and whether the difference is real."""
