"""The live window. It draws and steers; the numbers come from the pipeline."""
