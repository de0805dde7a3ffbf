"""Methods whose directions are the peaks of a spectrum: the beamformer, Capon's and MUSIC."""

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Complexes, Reals
from doa_sbl.estimation.candidates import Reduced
from doa_sbl.estimation.classical.lattice import UNIFORM, Smoother, eigenvectors, find_lattice
from doa_sbl.estimation.classical.scanning import ScanningFinder
from doa_sbl.estimation.task import Task
from doa_sbl.model.errors import InputError

_LOADING = 1e-10  # of the largest eigenvalue, so that noise-free data can be inverted


class Bartlett(ScanningFinder):
    """The power a^H R a / |a|^4 of the plain beam."""

    def propose(self, frame: Reduced, count: int) -> Reals:
        return self.highest(frame.columns, frame.live, count)

    def powers(self, frame: Reduced, count: int) -> Reals:
        return self.gain(frame.columns, frame.live) / (self.norms(frame.live) * frame.snapshots)


class _Smoothing(ScanningFinder):
    """Smooths over subarrays that span `fraction` of each side, if the array is uniform."""

    fraction: float

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        lattice = find_lattice(task)
        self._smoother = None if lattice is None else Smoother(lattice, self.fraction)


class Capon(_Smoothing):
    """The power 1 / a^H R^-1 a of the beam that passes one direction and as little else as it can."""

    fraction = 1 / 2

    def check_frames(self, columns: int, snapshots: int) -> None:
        size = len(self.task.array)
        if columns < size and self._smoother is None:
            raise InputError(
                f"capon inverts the covariance, so it needs at least {size} snapshots, not {columns}, or else "
                f"{UNIFORM} to smooth over. Use longer frames, or iaa or sbl."
            )
        if columns < size and self._smoother is not None:
            self.check_count(self._smoother.capacity(columns), "Ask for fewer, or use longer frames.")

    def propose(self, frame: Reduced, count: int) -> Reals:
        values, vectors, mask = self._eigen(frame, count)
        # I - least R^-1 has its peaks where R^-1 has its troughs.
        return self.highest(vectors * np.sqrt(1 - values.min() / values)[:, None], mask, count)

    def powers(self, frame: Reduced, count: int) -> Reals:
        values, vectors, mask = self._eigen(frame, count)
        return 1 / (self.gain(vectors / np.sqrt(values)[:, None], mask) * self.norms(mask) + 1e-150)

    def _eigen(self, frame: Reduced, count: int) -> tuple[Reals, Complexes, Reals]:
        """The loaded covariance's eigenvalues and eigenvectors (P, M), and the mask of the P elements that it spans."""
        is_short = len(frame.columns) < frame.live.sum()
        if self._smoother is not None and (is_short or (frame.rank < count and count > 1)):
            values, vectors, subarray = self._smoother.decompose(frame, count)
            mask = _mask(subarray, len(frame.live))
        else:
            live, mask = frame.live > 0, frame.live
            values, basis = np.linalg.eigh(frame.columns.T[live] @ frame.columns[:, live].conj() / frame.snapshots)
            vectors = np.zeros((len(values), len(live)), complex)
            vectors[:, live] = basis.T
        return np.maximum(values, _LOADING * values.max()), vectors, mask


class Music(_Smoothing):
    """Directions whose atoms lie closest to the subspace of the leading eigenvectors."""

    fraction = 2 / 3

    def check_frames(self, columns: int, snapshots: int) -> None:
        if self._smoother is not None:
            self.check_count(max(columns, self._smoother.capacity(columns)), "Ask for fewer, or use longer frames.")
        elif columns == 1 and self.task.n_sources is None:
            raise InputError(
                f"From one snapshot music can place only one source, unless it has {UNIFORM} to smooth over. "
                "Use longer frames, set the source count to 1, or use iaa or sbl."
            )
        else:
            self.check_count(columns, f"It needs a snapshot for each, or else {UNIFORM} to smooth over.")

    def propose(self, frame: Reduced, count: int) -> Reals:
        return self.highest(*self._subspace(frame, count), count)

    def powers(self, frame: Reduced, count: int) -> Reals:
        """The pseudo-spectrum has no unit, so its top is set to the plain beam's power there."""
        spectrum = 1 / np.maximum(1 - self.gain(*self._subspace(frame, count)), 1e-15)
        top = spectrum.argmax()
        beam = self.gain(frame.columns, frame.live)[top] / (self.norms(frame.live)[top] * frame.snapshots)
        return spectrum * (beam / spectrum[top])

    def _subspace(self, frame: Reduced, count: int) -> tuple[Complexes, Reals]:
        count = max(count, 1)
        if self._smoother is None or frame.rank >= count or count == 1:
            return eigenvectors(frame, count), frame.live
        _, vectors, subarray = self._smoother.decompose(frame, count)
        return vectors[: min(count, len(vectors) - 1)], _mask(subarray, len(frame.live))


def _mask(channels: NDArray[np.intp], size: int) -> Reals:
    mask = np.zeros(size)
    mask[channels] = 1
    return mask
