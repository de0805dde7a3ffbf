"""Calibration from ordinary frames of unknown sources. `learning.py` lists the steps."""
