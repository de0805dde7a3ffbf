"""Plain data that every layer shares."""

from arrays.errors import InputError
from doa_sbl.model.frame import Frame
from doa_sbl.model.settings import Settings

__all__ = ["Frame", "InputError", "Settings"]
