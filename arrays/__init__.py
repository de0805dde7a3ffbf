"""Geometry of sensor arrays: layouts, responses, fields of view and grids."""

import lazy_loader

# Names load on first use, so that importing the package does not wait for numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
