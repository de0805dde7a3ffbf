"""Settings that make sense only together, and are typed one at a time."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from doa_sbl.model.errors import InputError
from doa_sbl.model.settings import Settings
from doa_sbl.sources.geometry import resolve_array

_LINKED = {
    *("array", "unit", "frequency", "speed", "tune"),
    *("channel_offset", "channel_bandwidth", "sample_rate", "channels", "channel_count", "scan", "scan_channels"),
}


class Waiting:
    """A value that does not fit the others yet is kept, and tried again with each later change to one of them."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}

    def clear(self) -> None:
        self.values = {}

    def change(self, settings: Settings, new: dict[str, Any], apply: Callable[[Settings], None]) -> None:
        """Apply all that was typed. Failing that, `new` alone; failing that too, keep it. Raises what is in the way."""
        earlier = {name: value for name, value in self.values.items() if name not in new}
        self.values = earlier
        if not _may_wait(new):
            apply(replace(settings, **new))
            return
        try:
            apply(replace(settings, **earlier | new))
        except InputError as error:
            if not (earlier and _succeeds(apply, replace(settings, **new))):
                self.values = earlier | new
            raise InputError(
                f"{error} What you typed in italics is not in use until it fits; Esc takes it back."
            ) from None
        self.values = {}


def _succeeds(apply: Callable[[Settings], None], settings: Settings) -> bool:
    with contextlib.suppress(InputError):
        apply(settings)
        return True
    return False


def _may_wait(new: dict[str, Any]) -> bool:
    """Whether other settings could make these right. None can for a name that is no array's."""
    try:
        if new.get("array"):
            resolve_array(Settings(array=new["array"]))
    except InputError:
        with contextlib.suppress(OSError):
            return Path(new["array"]).exists()
        return False
    return bool(new) and new.keys() <= _LINKED
