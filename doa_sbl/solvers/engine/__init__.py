"""The off-grid engine behind `sbl` and `sure-z`: it finds, counts and places the sources of a frame."""
