"""Quadrature, root finding and compiled kernels, on plain arrays."""
