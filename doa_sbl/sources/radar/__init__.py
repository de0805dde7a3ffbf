"""Cubes of an FMCW MIMO radar, from a capture or a simulator."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
