"""Bounds and Monte-Carlo runs."""
