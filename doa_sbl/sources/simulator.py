"""A simulation that runs in real time and can be steered while it does."""

import math
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.angles import wrap
from arrays.layouts import ula
from arrays.view import field_of_view
from doa_sbl.model.frames import Block
from doa_sbl.model.settings import Settings
from doa_sbl.sources.geometry import resolve_array
from doa_sbl.sources.propagation import complex_normal
from doa_sbl.sources.scene import Scene
from doa_sbl.sources.source import BLOCK_VALUES, Source

_TICK_SECONDS = 0.008  # between blocks: shorter than a redraw, and long enough to hide the Python calls
_MOST_BEHIND_SECONDS = 0.5
_CLEARANCE = 1.05  # the least distance of a source, over the array's radius


@dataclass(frozen=True)
class Target:
    """One simulated source. It sways by `sway` degrees about its azimuth, starting there at the time `start_s`."""

    azimuth: float
    elevation: float = 0.0
    power_db: float = 0.0  # on top of the script's SNR
    sway: float = 0.0
    period_s: float = 14.0
    start_s: float = 0.0
    range_m: float = 5.0  # radar only
    velocity_mps: float = 0.0  # radar only
    distance: float = 0.0  # in the array's unit; 0 for far, or where the array is focused. Not radar, as the next two
    spread: float = 0.0  # rms, in degrees
    is_echo: bool = False  # it carries the waveform of the target before it


@dataclass(frozen=True)
class Script:
    """All that can be changed while a simulation runs. The noise variance is 1."""

    targets: tuple[Target, ...] = (
        Target(-35, 15, -4, sway=14, period_s=17),
        Target(12, -10, 0, sway=4, period_s=11),
        Target(27, 25, -2, sway=9, period_s=8),
    )
    snr_db: float = 20.0  # per element and snapshot, of a target at 0 dB
    frame_rate: float = 100.0  # frames a second
    coherent: bool = False
    gain_error: float = 0.0  # rms, of the channels' complex gains
    coupling: float = 0.0  # the amplitude that the nearest two antennas hear of each other


class Stage:
    """A script and its clock, which outlast a change of array. Any one thread may steer while another simulates."""

    def __init__(self, script: Script | None = None, seed: int | None = None) -> None:
        self.script = script or Script()
        self.seed = np.random.SeedSequence(seed)
        self._opened = time.monotonic()

    def now(self) -> float:
        return time.monotonic() - self._opened

    def change(self, **values: Any) -> None:
        """Set fields of the script."""
        self.script = replace(self.script, **values)

    def change_target(self, index: int, **values: Any) -> None:
        targets = list(self.script.targets)
        targets[index] = replace(targets[index], **values)
        self.change(targets=tuple(targets))

    def add(self, target: Target) -> None:
        self.change(targets=(*self.script.targets, target))

    def remove(self, index: int) -> None:
        self.change(targets=self.script.targets[:index] + self.script.targets[index + 1 :])


class Simulator(Source):
    """Frames of the stage's script as they fall due. Those that this machine is too slow to make count as `lost`."""

    def __init__(self, settings: Settings, stage: Stage, name: str = "simulation") -> None:
        super().__init__(name)
        self.stage, self._snapshots = stage, 1 if settings.snapshots is None else settings.snapshots
        self.array = resolve_array(settings, ula(16)).after_alignment()
        self._view = field_of_view(self.array, settings.azimuth, settings.elevation)[0]
        self._gain_errors = complex_normal(np.random.default_rng(stage.seed), len(self.array))
        self._rng = np.random.default_rng(stage.seed.spawn(1)[0])
        self._closed = threading.Event()
        self._frame_values = len(self.array) * max(self._snapshots, 1)

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Block]:
        number, last_s = start, self.stage.now() - 1.001 / self.stage.script.frame_rate
        while (stop is None or number < stop) and not self._closed.is_set():
            script = self.stage.script
            self.frame_seconds = period = 1 / script.frame_rate
            due = math.floor((self.stage.now() - last_s) / period)
            late = max(due - math.ceil(_MOST_BEHIND_SECONDS / period), 0)
            count = min(due - late, max(BLOCK_VALUES // self._frame_values, 1), due if stop is None else stop - number)
            if count:
                times = last_s + period * (late + 1 + np.arange(count))
                self.lost += late
                yield self.draw(script, number, times)
                number, last_s = number + count, times[-1]
            if count == due - late:
                self._closed.wait(_TICK_SECONDS - self.stage.now() % _TICK_SECONDS)

    def close(self) -> None:
        self._closed.set()

    def draw(self, script: Script, first: int, times: NDArray[np.float64]) -> Block:
        """The frames at `times` (F,), in single precision as a receiver gives them."""
        truth = self.directions(script, times)
        data = self._scene(script).draw(self.array, truth, self._rng, self.gains(script))
        return Block(data.astype(np.complex64), self.array, first, time_s=times, truth=truth)

    def _scene(self, script: Script) -> Scene:
        """A source that was put inside the array is kept just outside, since the array can change under a script."""
        targets, distance = script.targets, None
        if any(one.distance for one in targets):
            usual, least = self.array.distance or math.inf, _CLEARANCE * self.array.radius
            distance = [max(one.distance, least) if one.distance else usual for one in targets]
        origins = np.maximum.accumulate([0 if one.is_echo else index for index, one in enumerate(targets)])
        snr_db, spread = [script.snr_db + one.power_db for one in targets], [one.spread for one in targets]
        return Scene(snr_db, self._snapshots, script.coherent, script.coupling, distance, spread, tuple(origins))

    def gains(self, script: Script) -> NDArray[np.complex128]:
        """(M,) factors on the array's response, the same for one stage.

        The script's errors take the place of a calibration's gains, so that calibrating does not add to them.
        """
        gains, calibration = 1 + script.gain_error * self._gain_errors, self.array.calibration
        if (script.gain_error or script.coupling) and calibration is not None:
            known = calibration.matrix.diagonal()
            gains = gains / np.where(known == 0, 1, known)
        return gains

    def directions(self, script: Script, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """(F, K, 2) where the targets are, in degrees, kept within what the array can tell apart."""
        rows = [(one.azimuth, one.elevation, one.sway, one.period_s, one.start_s) for one in script.targets]
        azimuth, elevation, sway, period, start = np.reshape(rows, (-1, 5)).T
        azimuth = azimuth + sway * np.sin(2 * np.pi * (times[:, None] - start) / period)
        low, high, _ = self._view.azimuth
        if high - low < 360:
            azimuth = np.clip((low + high) / 2 + wrap(azimuth - (low + high) / 2), low, high)
        return np.stack(np.broadcast_arrays(wrap(azimuth), np.clip(elevation, *self._view.elevation[:2])), axis=-1)
