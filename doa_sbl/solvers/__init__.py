"""The numba engine and its update rules: numbers in, numbers out."""
