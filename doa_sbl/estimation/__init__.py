"""Estimators: frames in, directions out."""

import lazy_loader

# `doa_sbl.risks` is looked up here, before anything has imported it.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["risks"])
