"""Cramer-Rao bounds on the directions of sources, for any array."""

from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from arrays.kinds import Complexes, Reals
from arrays.sensor_array import SensorArray
from arrays.view import field_of_view
from doa_sbl.model.errors import InputError

Angles = Literal["azimuth", "elevation", "both"]

MAX_SOURCES = 128
MAX_SNR_DB = 200
_FREE = {"azimuth": [0], "elevation": [1], "both": [0, 1]}
_RESOLUTION = 1e-13  # of the information that a lone source would give; less is rounding error


class Bound(NamedTuple):
    """The least standard deviations (K,) in degrees: 0 for a known angle, infinite where the data cannot fix one."""

    azimuth: Reals
    elevation: Reals


def cramer_rao(
    array: SensorArray,
    azimuth: ArrayLike,
    elevation: ArrayLike = 0,
    *,
    snr_db: ArrayLike,
    snapshots: int = 1,
    model: Literal["deterministic", "stochastic"] = "deterministic",
    angles: Angles | None = None,
    correlation: ArrayLike | None = None,
) -> Bound:
    """The least error of any unbiased estimate of K sources that are present together, in white noise.

    Args:
        azimuth, elevation: the sources' directions in degrees, each one number or (K,).
        snr_db: power over noise variance, per element and snapshot; one for all sources, or (K,).
        model: "deterministic" takes the waveforms as unknown numbers. "stochastic" takes them as Gaussian, with an
            unknown covariance; from as many sources as elements on, they are known to be uncorrelated.
        angles: which are unknown: "azimuth", "elevation" or "both". By default, those that `Estimator` always fits.
        correlation: (K, K) of the waveforms, with ones on its diagonal; by default they are uncorrelated. For one
            snapshot whose amplitudes at the origin have the phase factors x, it is `np.outer(x, x.conj())`.
    """
    if model not in ("deterministic", "stochastic"):
        raise InputError(f"Unknown model {model!r}. Choose 'deterministic' or 'stochastic'.")
    if not isinstance(snapshots, Integral) or snapshots < 1:
        raise InputError(f"The number of snapshots must be a whole number from 1, not {snapshots!r}.")
    free = _free_angles(array, angles)
    azimuths, elevations, levels = _sources(azimuth, elevation, snr_db)
    amplitudes = 10 ** (levels / 20)
    covariance = _correlation(correlation, len(levels)) * np.outer(amplitudes, amplitudes)

    response = _response(array, azimuths, elevations)
    atoms, slopes = response[0], np.hstack([response[1 + axis] for axis in free])
    if model == "stochastic" and len(levels) >= len(atoms):
        if correlation is not None:
            raise InputError("So many sources can only be bounded if they are uncorrelated. Leave the correlation out.")
        information, scale = _crowd_information(atoms, slopes, amplitudes**2)
    else:
        if model == "stochastic":
            gram = atoms.conj().T @ atoms
            covariance = covariance @ np.linalg.solve(np.eye(len(gram)) + gram @ covariance, gram @ covariance)
        information, scale = _information(atoms, slopes, covariance)
        # A slope can vanish, as at endfire, so rounding is judged against the steeper angle.
        steepest = np.tile((np.abs(response[1:]) ** 2).sum(axis=(0, 1)), len(free))
        scale *= np.maximum((np.abs(slopes) ** 2).sum(axis=0), 1e-6 * np.maximum(steepest, len(atoms)))
    deviations = np.zeros((2, len(levels)))
    variances = _variances(information, scale)[: slopes.shape[1]] / snapshots
    deviations[free] = np.degrees(np.sqrt(variances)).reshape(len(free), -1)
    return Bound(*deviations)


def _response(array: SensorArray, azimuths: Reals, elevations: Reals) -> Complexes:
    """(3, M, K) with the channels' noise made equal, and each slope without its part along its own atom.

    That part passes for a change of amplitude, so it holds no information, but it grows with a far phase reference.
    """
    weights = array.channel_weights
    response = array.response(azimuths, elevations) * (1 if weights is None else weights[:, None])
    atoms = response[0] / np.maximum(np.linalg.norm(response[0], axis=0), 1e-150)
    response[1:] -= atoms * (atoms.conj() * response[1:]).sum(axis=1, keepdims=True)
    return response


def _information(atoms: Complexes, slopes: Complexes, moments: Complexes) -> tuple[Reals, Reals]:
    """One snapshot's 2 Re(D^H Pi D * moments^T), with Pi the projection off the atoms, and its size per unit slope."""
    basis = np.linalg.qr(atoms)[0]
    unexplained = slopes - basis @ (basis.conj().T @ slopes)
    moments = np.tile(moments, (slopes.shape[1] // len(moments),) * 2)
    information = 2 * (unexplained.conj().T @ unexplained * moments.T).real
    if np.linalg.matrix_rank(atoms) < atoms.shape[1]:  # two sources look the same
        information[:] = 0
    return information, 2 * moments.diagonal().real


def _crowd_information(atoms: Complexes, slopes: Complexes, powers: Reals) -> tuple[Reals, Reals]:
    """One snapshot's tr(C^-1 dC C^-1 dC) over the angles, the powers and the noise of uncorrelated sources."""
    size, count = atoms.shape
    whiten = np.linalg.pinv(np.linalg.cholesky((atoms * powers) @ atoms.conj().T + np.eye(size) * _floor(powers)))
    atoms, slopes = whiten @ atoms, whiten @ slopes
    owners = np.arange(slopes.shape[1] + count) % count
    halves = np.einsum("mp,np->pmn", np.hstack([slopes, atoms / 2]) * powers[owners], atoms[:, owners].conj())
    changes = np.concatenate([halves + halves.conj().swapaxes(1, 2), [whiten @ whiten.conj().T]]).reshape(-1, size**2)
    information = (changes.conj() @ changes.T).real
    return information, np.maximum(information.diagonal(), 1e-12 * information.diagonal()[:-1].max())


def _floor(powers: Reals) -> float:
    """The noise variance, kept above the rounding error of the covariance."""
    return max(1.0, 1e-13 * powers.sum())


def _variances(information: Reals, scale: Reals) -> Reals:
    """The diagonal of the inverse, infinite for a parameter that takes part in a change which the data cannot see."""
    roots = np.sqrt(np.maximum(scale, 1e-150))
    values, vectors = np.linalg.eigh(information / np.outer(roots, roots))
    is_seen = values > _RESOLUTION
    variances = (vectors[:, is_seen] ** 2 / values[is_seen]).sum(axis=1) / roots**2
    return np.where((vectors[:, ~is_seen] ** 2).sum(axis=1) > 1e-8, np.inf, variances)


def _free_angles(array: SensorArray, angles: str | None) -> list[int]:
    if not isinstance(array, SensorArray):
        raise InputError(f"The array must be a SensorArray, not {type(array).__name__}. Pass it before the angles.")
    if angles is None:
        view = field_of_view(array)[0]
        return [axis for axis, span in enumerate((view.azimuth, view.elevation)) if span.is_free]
    if angles not in _FREE:
        raise InputError(f"The unknown angles must be 'azimuth', 'elevation' or 'both', not {angles!r}.")
    return _FREE[angles]


def _sources(*columns: ArrayLike) -> Reals:
    """Azimuths, elevations and SNRs as (3, K)."""
    try:
        table = np.array(np.broadcast_arrays(*map(np.ravel, columns)), float)
    except (TypeError, ValueError):
        raise InputError("Give the azimuth, elevation and SNR as numbers: one for all sources, or one each.") from None
    if not (0 < table.shape[1] <= MAX_SOURCES and np.isfinite(table).all() and abs(table[2]).max() <= MAX_SNR_DB):
        raise InputError(
            f"A bound needs 1 to {MAX_SOURCES} sources, finite angles and SNRs within {MAX_SNR_DB} dB of 0."
        )
    return table


def _correlation(given: ArrayLike | None, count: int) -> Complexes:
    matrix = np.eye(count, dtype=complex) if given is None else np.asarray(given, complex)
    if given is not None and not (
        matrix.shape == (count, count)
        and np.allclose(matrix, matrix.conj().T)
        and np.allclose(matrix.diagonal(), 1)
        and np.linalg.eigvalsh(matrix)[0] > -1e-8
    ):
        raise InputError(
            f"The correlation must be ({count}, {count}), positive semidefinite, with ones on its diagonal."
        )
    return matrix
