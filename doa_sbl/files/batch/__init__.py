"""The folder of a batch run."""
