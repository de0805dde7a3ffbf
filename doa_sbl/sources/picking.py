"""The setting `channels`, which picks the array's elements from the channels of a capture or a stream."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.settings import Settings


def check_channels(settings: Settings, size: int | None) -> None:
    """Refuse a choice that fits no capture. `size` is the array's element count, if the settings give it."""
    channels = settings.channels
    if any(not isinstance(channel, int | np.integer) or channel < 0 for channel in channels):
        raise InputError("--channels must be whole numbers, counted from 0, as 1,2,3,4.")
    if len(set(channels)) < len(channels):
        raise InputError("--channels names a channel twice. Give each element its own.")
    if len(channels) and size not in (None, len(channels)):
        raise InputError(f"--channels names {len(channels)}, but the array has {size} elements. Give one for each.")


def check_picked(channels: Sequence[int], count: int) -> None:
    """Refuse channels that a capture of `count` does not have."""
    if max(channels) >= count:
        raise OpenQuestionError(
            f"There is no channel {max(channels)}: the capture has {count}, counted from 0. Correct --channels.",
            "channels",
        )


def pick(samples: NDArray[Any], channels: Sequence[int]) -> NDArray[Any]:
    """The chosen rows of samples (channels, n), or all if none are chosen."""
    if not channels:
        return samples
    check_picked(channels, len(samples))
    return samples[list(channels)]


def picked_array(own: SensorArray | None, settings: Settings) -> SensorArray | None:
    """The chosen elements of a capture's own array, where that is the array in use."""
    if own is None or settings.array or not settings.channels:
        return own
    check_picked(settings.channels, len(own))
    return _selected(own, tuple(settings.channels))


def mismatch(size: int, count: int, suspects: str = "--array") -> CaptureError:
    """The error for a capture of `count` channels and an array of another `size`."""
    text = f"The array has {size} elements, but the capture has {count} channels. Check {suspects}"
    if count < size:
        return CaptureError(f"{text}.")
    return OpenQuestionError(f"{text}, or pick the array's channels with --channels.", "channels")


_selected = functools.lru_cache(maxsize=8)(SensorArray.select)  # the same object each time, which keeps its estimator
