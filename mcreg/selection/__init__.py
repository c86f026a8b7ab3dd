"""Choosing one fit of the path."""
