"""Saves each source's signal in a file of its own. Start at `saver.py`."""
