"""Observed and expected losses, and the reports that minimise them."""
