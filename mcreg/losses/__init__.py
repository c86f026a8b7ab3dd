"""Losses: the smooth part of the objective."""
