"""Frames from anywhere, behind one small interface."""
