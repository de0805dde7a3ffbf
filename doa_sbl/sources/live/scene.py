"""A simulated scene without end."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.sensor_array import SensorArray
from doa_sbl.sources.scene import Scene, complex_normal, simulate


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
