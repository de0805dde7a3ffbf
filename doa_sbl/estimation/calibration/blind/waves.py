"""Plane waves fitted to signatures, and the Gauss-Newton step that corrects the array by what they leave.

A signature y is a frame's strongest pattern, whitened and of unit length. It is modelled as X A(directions) s, where A
is the response of the array as it was given, and the correction X (M, M) is the same in every frame.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from arrays.grids import search_grid
from arrays.kinds import Complexes, Reals
from arrays.sensor_array import SensorArray
from arrays.view import View
from doa_sbl.estimation.calibration.blind.coupling import CouplingPrior

_MOST_WAVES = 3
_ELEMENTS_A_WAVE = 3
_WORTH_A_WAVE = 4.0  # times by which a further wave must lower the misfit per degree of freedom
_LONGEST_STEP = 4.0  # degrees
_DAMPING = 1e-5  # of the mean curvature; it holds still what no data can show
_ROUNDING = 1e-9
_PIECE = 1 << 22  # values in a work array


class Waves(NamedTuple):
    """The fit to N signatures. The first wave of each is the one that explains most of it alone."""

    directions: Reals  # (N, K, 2) in degrees
    counts: NDArray[np.intp]  # (N,) how many of the K are in use
    misfit: Reals  # (N,) the share of the power that they leave

    def take(self, which: NDArray[np.bool_]) -> "Waves":
        return Waves(self.directions[which], self.counts[which], self.misfit[which])


class _Linearised(NamedTuple):
    ideal: Complexes  # (N, M) A s
    rest: Complexes  # (N, M) y - X A s
    tangents: Complexes  # (N, M, Q) what amplitudes and directions can change, orthonormal over the reals
    steps: Reals  # (N, K, free angles) in degrees, toward the best directions


class WaveFitter:
    """Fits waves within `view` to signatures of `array`."""

    def __init__(self, array: SensorArray, view: View) -> None:
        self.array, self.size = array, int(array.in_use.sum())
        self.weights = np.ones(len(array)) if array.channel_weights is None else array.channel_weights
        spans = (view.azimuth, view.elevation)
        self.free = np.flatnonzero([span.is_free for span in spans])
        self._limits = np.array([(-np.inf, np.inf) if span.high - span.low == 360 else span[:2] for span in spans]).T
        self.grid = search_grid(array, view)
        self.atoms = self.steering(self.grid).astype(np.complex64)
        self.most_waves = int(np.clip(self.size // _ELEMENTS_A_WAVE, 1, _MOST_WAVES))

    def steering(self, directions: Reals) -> Complexes:
        """(N, M) whitened responses to directions (N, 2), with no correction."""
        return self.array.steering(*directions.T).T * self.weights

    def levels(self, waves: Waves) -> Reals:
        """(N,) the misfit per complex degree of freedom, which compares fits of different counts."""
        return waves.misfit / (self.size - waves.counts * (1 + len(self.free) / 2))

    def costs(self, waves: Waves) -> Reals:
        """(N,) the levels, with a toll for each wave."""
        return self.levels(waves) * _WORTH_A_WAVE**waves.counts

    def fit(self, signatures: Complexes, correction: Complexes, most: int) -> Waves:
        """For each signature, as many waves as it calls for, up to `most`."""
        fits = self.fit_each_count(signatures, correction, most)
        best, frames = np.argmin([self.costs(waves) for waves in fits], axis=0), np.arange(len(signatures))
        return Waves(*(np.array(part)[best, frames] for part in zip(*fits, strict=True)))

    def fit_each_count(self, signatures: Complexes, correction: Complexes, most: int) -> list[Waves]:
        """The fits with 1 to `most` waves. Each new wave starts at the peak of what the others leave."""
        atoms = unit_length(self.atoms @ correction.T.astype(np.complex64)).conj().T
        directions, rest, fits = np.zeros((len(signatures), most, 2)), signatures, []
        for count in range(1, most + 1):
            pieces = np.array_split(rest.astype(np.complex64), 1 + len(rest) * len(self.grid) // _PIECE)
            peaks = np.concatenate([np.abs(piece @ atoms).argmax(axis=1) for piece in pieces])
            directions[:, count - 1] = self.grid[peaks]
            counts, placed = np.full(len(signatures), count), directions[:, :count]
            for _ in range(1 + 2 * count):
                fit = self._linearise(signatures, correction, placed, counts)
                placed[:] = self._moved(placed, fit.steps)
            rest = fit.rest
            fits.append(Waves(directions.copy(), counts, np.sum(np.abs(rest) ** 2, axis=1) + _ROUNDING))
        return fits

    def improve(
        self, signatures: Complexes, correction: Complexes, waves: Waves, coupling: CouplingPrior | None
    ) -> Complexes:
        """A better correction, which is diagonal unless `coupling` is given.

        Amplitudes and directions are projected out of the step. Solving for them in turn would creep wherever a
        change of the array looks much like a change of the directions.
        """
        size, levels = len(correction), self.levels(waves)
        nearest = coupling.nearest if coupling else np.arange(size)[:, None]
        trust = 1 / np.sqrt(np.maximum(levels, np.median(levels)))[:, None]
        fit = self._linearise(signatures, correction, waves.directions, waves.counts)
        fit = self._linearise(signatures, correction, self._moved(waves.directions, fit.steps), waves.counts)
        design = (fit.ideal * trust)[:, nearest].conj() * self.array.in_use[:, None]  # (N, M, neighbours)
        rest = fit.rest - np.einsum("nmq,nq->nm", fit.tangents, _overlaps(fit.tangents, fit.rest))

        own = np.einsum("nmi,nmj->mij", design, design.conj())
        curvature = _as_real_matrix(block_diag(*own))
        typical = curvature.diagonal().mean()
        for tangent in np.moveaxis(fit.tangents, 2, 0):
            absorbed = _as_reals(design * tangent[..., None]).reshape(len(design), -1)
            curvature -= absorbed.T @ absorbed

        entries = np.take_along_axis(correction, nearest, axis=1)
        slope = np.einsum("nmi,nm->mi", design, rest * trust).ravel()
        if coupling:
            prior = coupling.precision(entries[:, 0])
            curvature += _as_real_matrix(prior)
            slope -= prior @ entries.ravel()
        # No frame shows the common gain, so it is held, or the prior would be met by shrinking everything.
        common = unit_length((entries * (np.arange(nearest.shape[1]) == 0)).ravel())
        curvature += typical * _as_real_matrix(size * np.outer(common, common.conj()) + _DAMPING * np.eye(len(common)))
        step = np.linalg.solve(curvature, _as_reals(slope))
        better = np.zeros_like(correction)
        np.put_along_axis(better, nearest, entries + step.view(complex).reshape(entries.shape), axis=1)
        return better * np.sqrt(self.size) / np.linalg.norm(better)

    def _moved(self, directions: Reals, steps: Reals) -> Reals:
        moved = directions.copy()
        moved[..., self.free] += np.clip(steps, -_LONGEST_STEP, _LONGEST_STEP)
        return np.clip(moved, *self._limits)

    def _linearise(
        self, signatures: Complexes, correction: Complexes, directions: Reals, counts: NDArray[np.intp]
    ) -> _Linearised:
        frames, most, _ = directions.shape
        response = self.array.response(directions[..., 0], directions[..., 1])[[0, *(1 + self.free)]]
        response *= self.weights[:, None, None] * (np.arange(most) < counts[:, None])
        atoms, *slopes = (correction @ response.reshape(len(response), len(correction), -1)).reshape(response.shape)
        atoms = atoms.swapaxes(0, 1)  # (N, M, K)
        adjoint = atoms.conj().swapaxes(1, 2)
        amplitudes = np.linalg.solve(_steadied(adjoint @ atoms), adjoint @ signatures[..., None])
        rest = signatures - (atoms @ amplitudes)[..., 0]
        turning = [slope.swapaxes(0, 1) * amplitudes.swapaxes(1, 2) for slope in slopes]
        changes = np.concatenate([*turning, atoms, 1j * atoms], axis=2)
        whitening = np.linalg.inv(np.linalg.cholesky(_steadied((changes.conj().swapaxes(1, 2) @ changes).real)))
        tangents = changes @ whitening.swapaxes(1, 2)
        steps = np.einsum("nqp,nq->np", whitening, _overlaps(tangents, rest))[:, : most * len(slopes)]
        ideal = np.einsum("mnk,nk->nm", response[0], amplitudes[..., 0])
        return _Linearised(ideal, rest, tangents, np.degrees(steps).reshape(frames, -1, most).swapaxes(1, 2))


def unit_length(vectors: NDArray[Any]) -> NDArray[Any]:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def _overlaps(tangents: Complexes, rest: Complexes) -> Reals:
    return np.einsum("nmq,nm->nq", tangents.conj(), rest).real


def _steadied(grams: NDArray[np.inexact]) -> NDArray[np.inexact]:
    """Solvable even where two waves coincide, or one is not in use."""
    return grams + np.eye(grams.shape[1]) * (_ROUNDING * (grams + 1))


def _as_real_matrix(matrix: Complexes) -> Reals:
    """The same map for vectors that `_as_reals` gives."""
    return np.kron(matrix.real, np.eye(2)) + np.kron(matrix.imag, [[0, -1], [1, 0]])


def _as_reals(values: Complexes) -> Reals:
    return np.ascontiguousarray(values).view(float)
