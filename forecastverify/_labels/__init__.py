"""The one place that matches labels: alignment, weights, reduction and valid times."""
