"""FMCW MIMO radar: captures, the front end from chirps to one snapshot a cell, and a simulator."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
