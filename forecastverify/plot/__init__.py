"""Figures. Each function takes `fig` or `ax`, returns what it drew on, and never calls `show`."""

from forecastverify.plot._expected_loss import expected_loss

__all__ = ["expected_loss"]
