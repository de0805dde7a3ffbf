"""Simulated frames with known sources."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.model.errors import InputError

MAX_VALUES = 1 << 28


@dataclass(frozen=True)
class Scene:
    """What a simulation holds beside its sources' directions.

    Attributes:
        snr_db: per element and snapshot, one for all sources or one each. The noise variance is 1.
        snapshots: in a frame. One snapshot has fixed magnitudes and random phases; more have Gaussian waveforms.
        coherent: whether the sources share one waveform, as in multipath.
    """

    snr_db: float | tuple[float, ...] = 20.0
    snapshots: int = 1
    coherent: bool = False

    def draw(
        self, array: SensorArray, directions: NDArray[np.float64], rng: np.random.Generator, gains: ArrayLike = 1.0
    ) -> NDArray[np.complex128]:
        """Frames (F, M, L) from directions (F, K, 2) in degrees, with complex channel `gains` (M,) on the signal."""
        frames, count, _ = directions.shape
        if np.size(self.snr_db) not in (1, count) or not np.isfinite(self.snr_db).all():
            raise InputError(f"Give one finite SNR for all sources, or one for each of the {count}.")
        if self.snapshots < 1 or frames * len(array) * self.snapshots > MAX_VALUES:
            raise InputError(f"A simulation holds 1 to {MAX_VALUES} samples. Change the frames or the snapshots.")
        phases = np.exp(2j * np.pi * rng.random((frames, count, 1)))
        signals = 10 ** (np.reshape(self.snr_db, (-1, 1)) / 20) * phases
        if self.snapshots > 1:
            signals = signals * complex_normal(rng, frames, 1 if self.coherent else count, self.snapshots)
        distinct = directions[:1] if (directions == directions[:1]).all() else directions  # a still scene steers once
        atoms = array.steering(distinct[..., 0], distinct[..., 1]).swapaxes(0, 1)
        return np.reshape(gains, (-1, 1)) * (atoms @ signals) + complex_normal(rng, frames, len(array), self.snapshots)


def simulate(
    array: SensorArray,
    azimuth: ArrayLike,
    elevation: ArrayLike = 0,
    *,
    snr_db: float | tuple[float, ...] = 20.0,
    snapshots: int = 1,
    frames: int | None = None,
    coherent: bool = False,
    gain_error: float = 0.0,
    seed: int | None = None,
) -> NDArray[np.complex128]:
    """Data from sources at these angles in degrees, in noise of variance 1. See `Scene` for the options.

    Returns (M,) for one snapshot and (M, L) for more; with `frames`, that many of them along a first axis.
    `gain_error` is the rms error of the channels' complex gains, the same in all frames.
    """
    if np.size(elevation) not in (1, np.size(azimuth)):
        raise InputError("Give one elevation for all sources, or one for each azimuth.")
    directions = np.stack(np.broadcast_arrays(np.ravel(azimuth), np.ravel(elevation)), axis=1).astype(float)
    if not np.isfinite(directions).all() or (frames is not None and frames < 1):
        raise InputError("A simulation needs finite angles and at least one frame.")
    rng = np.random.default_rng(seed)
    gains = 1 + gain_error * complex_normal(rng, len(array))
    each = np.broadcast_to(directions, (frames or 1, *directions.shape))
    data = Scene(snr_db, snapshots, coherent).draw(array, each, rng, gains)
    data = data[..., 0] if snapshots == 1 else data
    return data[0] if frames is None else data


def complex_normal(rng: np.random.Generator, *shape: int) -> NDArray[np.complex128]:
    """Circular Gaussian numbers of variance 1."""
    return rng.normal(scale=np.sqrt(0.5), size=(*shape, 2)).view(complex)[..., 0]


def endless_scene(
    array: SensorArray,
    snapshots: int,
    azimuth: ArrayLike,
    elevation: ArrayLike,
    snr_db: float | tuple[float, ...],
    coherent: bool,
    gain_error: float,
    seed: int | None,
) -> Callable[[], NDArray[np.complex128]]:
    """A function that draws the next samples (M, snapshots), with the same gains each time. See `simulate`."""
    simulate(array, azimuth, elevation, snr_db=snr_db)  # refuses a bad scene before anything is served
    directions = np.stack(np.broadcast_arrays(np.ravel(azimuth), np.ravel(elevation)), axis=1).astype(float)
    scene, rng = Scene(snr_db, snapshots, coherent), np.random.default_rng(seed)
    gains = 1 + gain_error * complex_normal(rng, len(array))
    return lambda: scene.draw(array, directions[None], rng, gains)[0]
