"""A calibration for known directions, with as much coupling as predicts the captures that it did not see."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from arrays.angles import unit_vectors
from arrays.calibration import Calibration
from arrays.sensor_array import SensorArray
from doa_sbl.estimation.calibration.channels import noise_levels
from doa_sbl.estimation.calibration.mixing import fit_coupling, fit_gains, neighbourhood
from doa_sbl.estimation.calibration.reference import Reference, misfit
from doa_sbl.model.errors import InputError

FEWEST_FOR_COUPLING = 5  # directions
_FOLDS = 5
_STIFFNESSES = (30.0, 3.0, 0.3, 0.03, 1e-3, 1e-5)
WORTH_IT = 0.9  # coupling must leave less than this of the misfit that gains alone leave

Mask = NDArray[np.bool_]


class CalibrationFit:
    """Fits `array`, which is focused on the source, to references at directions (N, 2) in degrees."""

    def __init__(self, references: Sequence[Reference], array: SensorArray, directions: NDArray[np.float64]) -> None:
        self.array, self.directions = array.after_alignment(), directions
        self._plain = array.calibrated(None)
        self._ideal = self._plain.steering(*directions.T).T
        self.noise = noise_levels(references, self._ideal, self._plain.in_use)
        self.signatures = np.array([reference.signature for reference in references])
        self._whitened = self.signatures / np.sqrt(self.noise)
        self._whitened /= np.linalg.norm(self._whitened, axis=1, keepdims=True)
        # Repeats of a direction share a fold, or they would vouch for each other.
        _, first, group = np.unique(unit_vectors(directions).round(4) + 0.0, True, True, axis=0)
        self._fold = np.argsort(np.lexsort(directions[first].T))[group.ravel()] % _FOLDS
        self.n_directions = len(first)
        self._stiffness, self._neighbours = math.inf, None
        if self.n_directions > 2:
            self._check_sense()
        if self.n_directions >= FEWEST_FOR_COUPLING:
            self._neighbours = neighbourhood(array)
            scores = {stiffness: self._score(stiffness) / WORTH_IT for stiffness in _STIFFNESSES}
            scores[math.inf] = self._score(math.inf)
            self._stiffness = min(scores, key=scores.__getitem__)

    @property
    def keeps_coupling(self) -> bool:
        """Whether the array's earlier coupling stays, since it belongs to the antennas and cannot be refitted."""
        earlier = self.array.calibration
        return earlier is not None and earlier.has_coupling and self.n_directions < FEWEST_FOR_COUPLING

    def calibration(self) -> Calibration:
        """From all the captures."""
        return self._fit(np.ones(len(self._fold), bool), self._stiffness)

    def folds(self, stiffness: float | None = None) -> Iterator[tuple[Mask, Calibration]]:
        """Some of the captures at a time, each with the calibration from the others."""
        for fold in np.unique(self._fold):
            yield self._fold == fold, self._fit(self._fold != fold, stiffness or self._stiffness)

    def misfits(self, calibration: Calibration | None) -> NDArray[np.float64]:
        """(N,) the share of each capture's power that the array misses with this calibration."""
        response = self._ideal
        if calibration is not None:
            response = response @ calibration.mixing.T if calibration.has_coupling else response * calibration.gains
        return misfit(self._whitened, response / np.sqrt(self.noise))

    def _score(self, stiffness: float) -> float:
        return sum(self.misfits(calibration)[is_held].sum() for is_held, calibration in self.folds(stiffness))

    def _fit(self, chosen: Mask, stiffness: float) -> Calibration:
        signatures, ideal, is_live = self._whitened[chosen], self._ideal[chosen], np.isfinite(self.noise)
        if self._neighbours is not None and stiffness < math.inf:
            mixing = fit_coupling(signatures, ideal, self._neighbours, stiffness)
        elif self.keeps_coupling and self.array.calibration is not None:
            coupling = self.array.calibration.matrix
            mixing = fit_gains(signatures, ideal @ coupling.T * is_live)[0][:, None] * coupling
        else:
            mixing = fit_gains(signatures, ideal * is_live)[0]
        mixing = (mixing.T * np.sqrt(np.where(is_live, self.noise, 0))).T
        return Calibration(mixing, self.noise, self.array.carrier).normalised()

    def _check_sense(self) -> None:
        """With coupling, a mirrored sweep fits perfectly. With gains alone, it shows."""

        def left(ideal: NDArray[np.complex128]) -> float:
            ideal = ideal * np.isfinite(self.noise)
            return float(misfit(self._whitened, ideal * fit_gains(self._whitened, ideal)[0]).mean())

        given, mirrored = left(self._ideal), left(self._plain.steering(*(self.directions * [-1, 1]).T).T)
        if given > 0.15 and mirrored < given / 3:
            raise InputError(
                "The captures fit the mirrored angles far better than those given. Turning the array by +10 degrees "
                "puts the source at -10, so check which angle was logged; if that is right, the channels' order or "
                "the sign of the phase (--conjugate) is reversed."
            )
