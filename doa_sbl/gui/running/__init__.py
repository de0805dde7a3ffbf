"""The threads behind the window. Nothing here knows Qt."""
