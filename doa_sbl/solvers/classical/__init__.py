"""Compiled parts of the classical methods."""
