"""Directions of arrival from one snapshot, on any array, by sparse Bayesian learning."""

import lazy_loader

# Names load on first use, so that the command line starts without waiting for numba or matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
