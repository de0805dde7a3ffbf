"""Radar cubes: ADC samples that are already an array, in whatever order of axes."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.files.captures import read_capture
from doa_sbl.files.captures.contents import Contents, Segment, reading
from doa_sbl.files.captures.stored import to_complex
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import CaptureError, InputError, OpenQuestionError
from doa_sbl.model.notes import NoteKind
from doa_sbl.model.settings import Settings

_LAYOUTS = ("lms", "crs", "ltrs")  # each in the order of time
_TIME_ORDER = "flctmrsq"
_EXCHANGED = 20.0  # times the still power, which the power at range 0 must have
_LETTERS = "f frames, l loops, t chirps of a loop, c all chirps, r receivers, m channels, s samples, q I and Q"
_IN_TIME_ORDER = NoteKind("Took the axes as {letters}, the order of time; `axes` sets another.")
_UNSIGNED = "The samples are int16 words that were stored unsigned, and were read as signed."


class Axes:
    """Which axis of a cube is which. Axes of length 1 need no letter."""

    def __init__(self, shape: tuple[int, ...], is_real: bool, chirp: Chirp, given: str | None, is_matlab: bool) -> None:
        self._chirp, self.notes = chirp, []
        self._kept = [axis for axis, size in enumerate(shape) if size != 1]
        fitting = _fitting([shape[axis] for axis in self._kept], is_real, chirp)
        if not fitting:
            raise CaptureError(
                f"The cube is {shape}, but the chirps make frames of {chirp.shape} (loops, channels, samples). "
                "Check that they are the ones that made it."
            )
        self._fitting = fitting
        natural = [letters for letters in fitting if list(letters) == sorted(letters, key=_TIME_ORDER.index)]
        if given is not None:
            asked = given.lower() if len(given) != len(shape) else "".join(given.lower()[axis] for axis in self._kept)
            if asked not in fitting:
                raise OpenQuestionError(f"--axes {given} does not fit {shape}. {_choose(fitting)}", "axes", fitting)
            self.letters = asked
        elif len(orders := {_arrangement(letters) for letters in fitting}) == 1 or (natural and not is_matlab):
            self.letters = (natural or fitting)[0]
            if len(orders) > 1:
                self.notes.append(_IN_TIME_ORDER(letters=self.letters))
        else:
            raise OpenQuestionError(f"The sizes {shape} leave the axes open. {_choose(fitting)}", "axes", fitting)
        self.frame_axis = self._kept[self.letters.index("f")] if "f" in self.letters else None
        self.is_real = is_real and "q" not in self.letters

    def frames(self, values: NDArray[Any]) -> NDArray[Any]:
        """The cube, or a slice of its frames, as (F, loops, channels, samples)."""
        values = values.reshape([values.shape[axis] for axis in self._kept]).transpose(_arrangement(self.letters)[1:])
        if "q" in self.letters:
            values = to_complex(values[..., 0], values[..., 1])
        return values.reshape(-1, *self._chirp.shape)

    def check(self, frame: NDArray[Any]) -> None:
        """Refuse an assumed order if a frame (loops, channels, samples) speaks against it.

        What stands still is the same in every loop. With loops and samples exchanged it would be the same in every
        sample: a target at range 0 that moves.
        """
        if not self.notes or self._chirp.loops != self._chirp.samples:
            return
        with np.errstate(all="ignore"):  # a frame that is not finite fails later
            changes = frame - frame.mean(axis=(0, 2), keepdims=True)
            still, at_zero, whole = (np.mean(np.abs(changes.mean(axis=axis)) ** 2) for axis in (0, 2, ()))
        if at_zero > max(_EXCHANGED * still, whole / _EXCHANGED):
            raise OpenQuestionError(
                f"Its loops and samples seem to be exchanged. {_choose(self._fitting)}", "axes", self._fitting
            )


class CubeFile:
    """The frames of a file of cubes."""

    def __init__(self, name: str, chirp: Chirp, settings: Settings) -> None:
        contents = read_capture(name, settings)
        self.close = contents.close
        try:
            segment = _choose_variable(contents, settings.variable)
            self._stored = stored = segment.samples
            self._axes = Axes(stored.shape, stored.dtype.kind != "c", chirp, settings.axes, segment.facts.is_matlab)
            self.n_frames = 1 if self._axes.frame_axis is None else stored.shape[self._axes.frame_axis]
            self._is_unsigned = _is_unsigned(self._as_stored(0, 1))
            self._axes.check(self.read(0, 1)[0])
        except CaptureError:
            self.close()
            raise
        self.chirp = replace(chirp, half_band=True) if self._axes.is_real else chirp
        self.notes = self._axes.notes + [_UNSIGNED] * self._is_unsigned

    def read(self, start: int, stop: int) -> NDArray[Any]:
        return (_signed if self._is_unsigned else _centred)(self._as_stored(start, stop))

    def _as_stored(self, start: int, stop: int) -> NDArray[Any]:
        axis = self._axes.frame_axis
        with reading():
            values = (
                self._stored.read(0, 0, self._stored.shape[0]) if axis is None else self._stored.read(axis, start, stop)
            )
        return self._axes.frames(values)


def as_frame(cube: NDArray[Any], chirp: Chirp, axes: str | None) -> tuple[NDArray[Any], Chirp, list[str]]:
    """One frame (loops, channels, samples), the chirp as far as its samples can show it, and notes."""
    order = Axes(cube.shape, cube.dtype.kind != "c", chirp, axes, is_matlab=False)
    if order.frame_axis is not None:
        raise InputError(f"The cube {cube.shape} holds several frames of {chirp.shape}. Pass them one by one.")
    frame, chirp = order.frames(cube)[0], replace(chirp, half_band=True) if order.is_real else chirp
    frame, notes = (_signed(frame), [_UNSIGNED]) if _is_unsigned(frame) else (_centred(frame), [])
    order.check(frame)
    return frame, chirp, notes


def _fitting(shape: list[int], is_real: bool, chirp: Chirp) -> list[str]:
    """Every way to name the axes that agrees with their sizes."""
    slots = chirp.loop_chirps
    sizes = {"l": chirp.loops, "t": slots, "c": chirp.loops * slots, "r": len(chirp.receivers), "q": 2}
    sizes |= {"m": chirp.channels, "s": chirp.samples}
    names = [
        [letter for letter in frames + layout + parts if sizes.get(letter) != 1]
        for layout, parts, frames in itertools.product(_LAYOUTS, ("q", "") if is_real else ("",), ("", "f"))
    ]
    orders = (order for letters in names if len(letters) == len(shape) for order in itertools.permutations(letters))
    fitting = (order for order in orders if 0 not in shape and list(map(sizes.get, order, shape)) == shape)
    return list(dict.fromkeys(map("".join, fitting)))


def _arrangement(letters: str) -> tuple[int, ...]:
    """Whether there is an axis of I and Q, and then the axes in the order of time."""
    return "q" in letters, *sorted(range(len(letters)), key=lambda axis: _TIME_ORDER.index(letters[axis]))


def _choose(fitting: list[str]) -> str:
    return f"Give --axes {' or '.join(fitting[:6])} ({_LETTERS})."


def _choose_variable(contents: Contents, name: str | None) -> Segment:
    if not contents.variables and contents.segments:
        return contents.segments[0]
    cubes = [key for key, segment in contents.variables.items() if sum(n > 1 for n in segment.samples.shape) > 1]
    cubes = [key for key in cubes if "+" in key] or cubes  # an I and a Q array are one cube
    if name in contents.variables or (name is None and len(cubes) == 1):
        return contents.variables[name or cubes[0]]
    if not cubes:
        raise CaptureError("The file holds no array that could be a radar cube. Save the ADC samples as numbers.")
    raise OpenQuestionError(f"Give --variable, one of: {', '.join(cubes[:20])}.", "variable", cubes)


def _is_unsigned(frames: NDArray[Any]) -> bool:
    """Whether the samples are whole numbers at both ends of 0 to 65535, as small signed words look when so stored."""
    probe = frames.real[..., 0, :].flat[:4096]
    if not (0 <= probe.min() < 1 << 13 and 7 << 13 <= probe.max() < 1 << 16):
        return False
    return bool((probe % 1 == 0).all() and np.mean(np.abs(probe - 32768.0) < 1 << 14) < 0.1)


def _centred(frames: NDArray[Any]) -> NDArray[Any]:
    """An unsigned ADC rests at half its scale. That offset would pass for a huge echo, and hide the near ones."""
    if frames.dtype.kind == "c" or not 0 <= frames.min() <= frames.max() < np.inf:
        return frames
    return (frames - frames.mean(axis=(-3, -1), keepdims=True, dtype=float)).astype(np.float32)


def _signed(frames: NDArray[Any]) -> NDArray[np.complex64]:
    parts = np.array(frames, np.complex64, order="C").view(np.float32)
    return (parts - np.float32(65536) * (parts >= 32768)).view(np.complex64)
