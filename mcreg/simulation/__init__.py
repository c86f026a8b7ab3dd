"""Simulated data with known coefficients."""
