"""Simulated radar frames: what a mixer puts out for point targets."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.angles import unit_vectors
from arrays.sensor_array import SPEED_OF_LIGHT, SensorArray
from doa_sbl.model.chirp import Chirp
from doa_sbl.model.errors import InputError
from doa_sbl.model.taper import noise_gain
from doa_sbl.sources.propagation import coupling_matrix
from doa_sbl.sources.radar.mounting import corrections, unit_metres

_TARGETS_AT_ONCE = 16


def target_table(
    ranges: ArrayLike, velocities: ArrayLike, azimuth: ArrayLike, elevation: ArrayLike, snr_db: ArrayLike
) -> NDArray[np.float64]:
    """(K, 5) these five for each target. Each is one number for all targets, or a list with one for each."""
    try:
        table = np.stack(np.broadcast_arrays(*map(np.ravel, (ranges, velocities, azimuth, elevation, snr_db))), axis=1)
    except ValueError:
        raise InputError("Give range, velocity, angles and SNR each once for all targets, or once a target.") from None
    if table.dtype.kind not in "iuf" or not np.isfinite(table).all() or (table[:, 4] > 200).any():
        raise InputError("A simulation needs finite ranges, velocities and angles, and SNRs up to 200 dB.")
    return table.astype(float)


def draw_frame(
    chirp: Chirp,
    array: SensorArray,
    targets: NDArray[np.float64],
    rng: np.random.Generator,
    gains: ArrayLike = 1.0,
    coupling: float = 0.0,
) -> NDArray[np.complex64]:
    """One frame (loops, channels, samples) of a `target_table`, in noise of variance 1.

    Ranges hold in the middle of the frame, and SNRs per channel for a target in the middle of its cell. The channels
    have the faults that the chirp's gains or the array's calibration correct, times `gains` (M,), and the
    antennas have that `coupling`. A target outside the chirp's ranges is not heard, as if it were filtered out.
    """
    targets = targets[(targets[:, 0] > 0) & (targets[:, 0] < chirp.max_range)]
    echoes = np.zeros((chirp.samples, len(_moments(chirp)), chirp.elements), np.complex64)
    for start in range(0, len(targets), _TARGETS_AT_ONCE):
        by_loop, by_element = _factors(chirp, array, targets[start : start + _TARGETS_AT_ONCE], rng)
        echoes += by_loop @ by_element
    undone = corrections(chirp, array)
    faults = np.diag(np.divide(gains, undone, out=np.zeros_like(undone), where=undone != 0))
    if array.calibration is not None:
        faults = faults @ array.calibration.matrix
    if coupling:
        faults = faults @ coupling_matrix(array, coupling)
    to_channels = faults.conj()[np.argsort(chirp.channel_order)].astype(np.complex64)
    frame = rng.standard_normal((*chirp.shape, 2), np.float32).view(np.complex64)[..., 0] * np.float32(np.sqrt(0.5))
    heard = to_channels @ np.ascontiguousarray(echoes.transpose(1, 2, 0))
    if chirp.phase_steps is not None:  # each receiver hears the sum of all transmitters
        heard = chirp.code[:, None].astype(np.complex64) @ heard.reshape(chirp.loops, *chirp.code.shape, -1)
    return frame + heard.reshape(chirp.shape)


def _moments(chirp: Chirp) -> NDArray[np.float64]:
    """When the first transmitter sends, in s from the middle of the frame."""
    count = chirp.loops * (1 if chirp.phase_steps is None else chirp.loop_chirps)
    return (np.arange(count) - count / 2) * (chirp.loops * chirp.loop_seconds / count)


def _factors(
    chirp: Chirp, array: SensorArray, targets: NDArray[np.float64], rng: np.random.Generator
) -> tuple[NDArray[np.complex64], NDArray[np.complex64]]:
    """The beat's phase is the frequency sent times the delay. It splits into (samples, loops, K) x (samples, K, M)."""
    ranges, velocities, _, _, snr_db = targets.T
    antennas = (array.coordinates[None] if array.legs is None else array.legs) * unit_metres(chirp, array)
    places = ranges[:, None] * unit_vectors(targets[:, 2:4]) + antennas.mean(axis=(0, 1))
    paths = np.linalg.norm(places[:, None, None] - antennas, axis=3).sum(axis=1) + 2 * chirp.range_bias
    paths += (2 - len(antennas)) * ranges[:, None]  # with no TX positions, the wave leaves from the centre

    in_chirp = np.arange(chirp.samples)[:, None, None] / chirp.sample_rate
    cycles_per_m = (chirp.start_frequency + chirp.slope * (chirp.adc_start + in_chirp)) / SPEED_OF_LIGHT
    in_loop = chirp.slots[chirp.channel_order] * chirp.chirp_seconds * (chirp.phase_steps is None) + in_chirp
    by_element = _phasors(cycles_per_m * (paths + 2 * velocities[:, None] * in_loop) + rng.random((len(ranges), 1)))
    amplitudes = np.sqrt(10 ** (snr_db / 10) * noise_gain(chirp)).astype(np.float32)
    return _phasors(cycles_per_m * np.outer(_moments(chirp), 2 * velocities)) * amplitudes, by_element


def _phasors(cycles: NDArray[np.float64]) -> NDArray[np.complex64]:
    phase = (2 * np.pi * (cycles % 1)).astype(np.float32)
    return np.stack([np.cos(phase), np.sin(phase)], axis=-1).view(np.complex64)[..., 0]
