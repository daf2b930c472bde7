"""Forecasts: validated, labelled wrappers, each around a law that does the mathematics."""
