"""Compiled loops. Each module here imports numba, so import it only where it is called."""
