"""Estimators: frames in, directions out."""
