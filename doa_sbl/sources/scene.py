"""Simulated frames with known sources."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.kinds import Complexes, Reals
from arrays.sensor_array import SensorArray
from doa_sbl.model.errors import InputError
from doa_sbl.sources.propagation import MAX_SPREAD, complex_normal, coupled, scattered

MAX_VALUES = 1 << 28

Each = float | Sequence[float]  # one number for all sources, or one for each


class Echo(NamedTuple):
    """A second path of a simulated source. It has the source's waveform, distance and spread.

    Attributes:
        azimuth: from which it arrives, in degrees.
        level_db: its power over the source's.
        elevation: in degrees; the source's by default.
        source: which source it repeats, counted from 0.
    """

    azimuth: float
    level_db: float = -6.0
    elevation: float | None = None
    source: int = 0


@dataclass(frozen=True)
class Scene:
    """What a simulation holds beside the directions of its paths. `simulate` describes the fields.

    `origins` gives, for each path, the one whose waveform it carries. By default each has its own.
    """

    snr_db: Each = 20.0
    snapshots: int = 1
    coherent: bool = False
    coupling: float = 0.0
    distance: Each | None = None
    spread: Each = 0.0
    origins: tuple[int, ...] | None = None

    def with_echoes(self, directions: Reals, echoes: Iterable[Any]) -> tuple["Scene", Reals]:
        """The scene of sources at `directions` (K, 2), and those directions, with a further path for each echo."""
        count = len(directions)
        snr_db, distance, spread = self._each(count)
        table = _echo_table(echoes, directions)
        origins = np.r_[np.arange(count), table[:, 3]].astype(int)
        scene = replace(
            self,
            snr_db=tuple(snr_db[origins] + np.r_[np.zeros(count), table[:, 2]]),
            distance=None if self.distance is None else tuple(distance[origins]),
            spread=tuple(spread[origins]),
            origins=tuple(origins.tolist()),
        )
        return scene, np.vstack([directions, table[:, :2]])

    def waveform_of(self, count: int) -> NDArray[np.intp]:
        """(count,) a number for each path, the same for those that share a waveform."""
        return np.zeros(count, np.intp) if self.coherent else np.array(self.origins or range(count), np.intp)

    def draw(
        self, array: SensorArray, directions: Reals, rng: np.random.Generator, gains: ArrayLike = 1.0
    ) -> Complexes:
        """Frames (F, M, L) from directions (F, K, 2) in degrees, with `gains`, (M,) or (F, M), on the signal."""
        frames, count, _ = directions.shape
        snr_db, distance, spread = self._each(count)
        if self.snapshots < 1 or frames * len(array) * self.snapshots > MAX_VALUES:
            raise InputError(f"A simulation holds 1 to {MAX_VALUES} samples. Change the frames or the snapshots.")
        amplitudes = 10 ** (snr_db / 20)
        signals = amplitudes[:, None] * np.exp(2j * np.pi * rng.random((frames, count, 1)))
        if self.snapshots > 1:
            carried = self.waveform_of(count)
            waveforms = complex_normal(rng, frames, carried.max(initial=-1 + self.coherent) + 1, self.snapshots)
            signals = signals * waveforms[:, carried]
        noise = complex_normal(rng, frames, len(array), self.snapshots)

        array = coupled(array, self.coupling)
        distinct = directions[:1] if (directions == directions[:1]).all() else directions  # a still scene steers once
        atoms = array.steering(distinct[..., 0], distinct[..., 1]).swapaxes(0, 1)
        seen = [array] * count if self.distance is None else [array.focused(each) for each in distance]
        for path in np.flatnonzero([each is not array for each in seen]):
            atoms[..., path] = seen[path].steering(*distinct[:, path].T).T
        heard = (atoms * (spread == 0)) @ signals
        for path in np.flatnonzero(spread):
            heard += scattered(seen[path], distinct[:, path], spread[path], signals[:, path], amplitudes[path], rng)
        if (lags := array.lags) is not None:
            heard = np.stack([np.roll(heard[:, channel], lag, axis=1) for channel, lag in enumerate(lags)], axis=1)
        return np.asarray(gains)[..., None] * heard + noise

    def _each(self, count: int) -> tuple[Reals, Reals, Reals]:
        """The SNR, distance and spread of each path."""
        snr_db = _for_each("SNR", self.snr_db, count)
        distance = _for_each("distance", np.inf if self.distance is None else self.distance, count)
        spread = _for_each("spread", self.spread, count)
        if not np.isfinite(snr_db).all():
            raise InputError(f"Give one finite SNR for all sources, or one for each of the {count}.")
        if not (distance > 0).all():
            raise InputError("A distance must be above 0, in the array's own unit. Give inf for a far source.")
        if not ((spread >= 0) & (spread <= MAX_SPREAD)).all():
            raise InputError(f"A spread is an rms angle from 0 to {MAX_SPREAD:g} degrees, not {self.spread}.")
        return snr_db, distance, spread


def simulate(
    array: SensorArray,
    azimuth: ArrayLike,
    elevation: ArrayLike = 0,
    *,
    snr_db: Each = 20.0,
    snapshots: int = 1,
    frames: int | None = None,
    coherent: bool = False,
    gain_error: float = 0.0,
    coupling: float = 0.0,
    distance: Each | None = None,
    spread: Each = 0.0,
    echoes: Iterable[Echo | tuple[float, ...]] = (),
    seed: int | None = None,
) -> Complexes:
    """Data from sources at these angles in degrees, in noise of variance 1.

    `snr_db`, `distance` and `spread` are each one number for all sources, or one for each.

    Args:
        snr_db: per element and snapshot.
        snapshots: in a frame. One snapshot has fixed magnitudes and random phases; more have Gaussian waveforms.
        coherent: whether all sources share one waveform.
        gain_error: the rms error of the channels' complex gains, the same in all frames.
        coupling: the amplitude that the nearest two antennas hear of each other, as 0.1 for -20 dB. Other pairs
            couple by one over their distance.
        distance: from the array's centre, in the array's own unit; infinity for a far source. By default the sources
            are far, or where the array is `focused`.
        spread: the rms width in azimuth, in degrees, of a cloud of scatterers that takes the place of a point.
        echoes: further paths, each an `Echo` or a tuple of its fields, as `[(40, -6)]`. Each frame gives them new
            phases.

    Returns:
        (M,) for one snapshot and (M, L) for more; with `frames`, that many of them along a first axis.
    """
    if frames is not None and frames < 1:
        raise InputError("A simulation needs at least one frame.")
    scene = Scene(snr_db, snapshots, coherent, coupling, distance, spread)
    data = frame_drawer(array, azimuth, elevation, scene, echoes, gain_error, seed)(frames or 1)
    data = data[..., 0] if snapshots == 1 else data
    return data[0] if frames is None else data


def frame_drawer(
    array: SensorArray,
    azimuth: ArrayLike,
    elevation: ArrayLike,
    scene: Scene,
    echoes: Iterable[Any],
    gain_error: float,
    seed: int | None,
) -> Callable[[int], Complexes]:
    """A function that draws the next so many frames (F, M, L), with the same gains each time. See `simulate`."""
    if np.size(elevation) not in (1, np.size(azimuth)):
        raise InputError("Give one elevation for all sources, or one for each azimuth.")
    directions = np.stack(np.broadcast_arrays(np.ravel(azimuth), np.ravel(elevation)), axis=1).astype(float)
    if not np.isfinite(directions).all():
        raise InputError("A simulation needs finite angles.")
    scene, directions = scene.with_echoes(directions, echoes)
    rng = np.random.default_rng(seed)
    gains = uneven_gains(gain_error, rng, len(array))
    return lambda frames: scene.draw(array, np.broadcast_to(directions, (frames, *directions.shape)), rng, gains)


def uneven_gains(error: float, rng: np.random.Generator, *shape: int) -> Complexes:
    """Complex gains about 1, with the rms `error`."""
    if not 0 <= error < np.inf:
        raise InputError(f"The gain error is an rms share of the gain, from 0, as 0.1 for 10%, not {error}.")
    return 1 + error * complex_normal(rng, *shape)


def _for_each(name: str, values: Each, count: int) -> Reals:
    try:
        return np.broadcast_to(np.ravel(np.asarray(values, float)), count)
    except (TypeError, ValueError):
        raise InputError(f"Give one {name} for all sources, or one for each of the {count}, as numbers.") from None


def _echo_table(echoes: Iterable[Any], directions: Reals) -> Reals:
    """(E, 4) each echo's azimuth, elevation, level and source."""
    try:
        given = [Echo(*echo) for echo in echoes]
        if stray := [echo.source for echo in given if echo.source not in range(len(directions))]:
            raise InputError(f"An echo repeats source {stray[0]}, but the {len(directions)} sources count from 0.")
        rows = [
            (azimuth, directions[int(source), 1] if elevation is None else elevation, level, source)
            for azimuth, level, elevation, source in given
        ]
        table = np.array(rows, float).reshape(-1, 4)
    except InputError:
        raise
    except (TypeError, ValueError):
        table = np.full((1, 4), np.nan)
    if not np.isfinite(table).all():
        raise InputError("Give the echoes as a list of (azimuth, level in dB), such as [(40, -6)], in finite numbers.")
    return table
