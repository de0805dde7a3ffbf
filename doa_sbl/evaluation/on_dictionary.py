"""Trials of sparse recovery on any dictionary, through `solve`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.estimation.solve import solve
from doa_sbl.evaluation.experiment import Experiment, Point, Scores, timed
from doa_sbl.model.errors import InputError
from doa_sbl.sources.propagation import complex_normal

OPTIONS = ("noise_variance", "init", "max_iter", "tol")

_BOUND_SCENES = 512
_FALSE = 0.1  # of a true atom's power, from which another atom counts as reported

Trial = tuple[NDArray[Any], NDArray[np.intp], NDArray[Any]]  # the data (M, L), the support (K,) and its rows (K, L)


class DictionaryExperiment(Experiment):
    """Each trial has its own support. Errors are in units of a true amplitude, so that 1 is as bad as no answer."""

    unit = ""
    scores = ("rmse", "resolution", "false_alarms", "time_ms")

    def __init__(
        self,
        atoms: NDArray[Any],
        point: Point,
        *,
        sparsity: int,
        coherent: bool,
        positive: bool,
        options: dict[str, Any],
    ) -> None:
        super().__init__(point)
        if unknown := set(options) - set(OPTIONS):
            raise InputError(f"There is no option {min(unknown)!r} for a dictionary. Use: {', '.join(OPTIONS)}.")
        self.size, count = atoms.shape
        gap = point.separation
        if gap is not None and not (gap == int(gap) and gap < count and sparsity == 2):
            raise InputError(f"In a dictionary a separation is that of 2 atoms, in whole columns up to {count - 1}.")
        if not (isinstance(sparsity, int | np.integer) and 0 < sparsity <= min(atoms.shape)):
            raise InputError(f"The sparsity must be a whole number from 1 to {min(atoms.shape)}, not {sparsity!r}.")
        if not atoms.any(axis=0).all():
            raise InputError(f"Column {atoms.any(axis=0).argmin()} (from 0) of the dictionary is all 0. Remove it.")
        self._atoms, self._sparsity, self._options = atoms, sparsity, options
        self._coherent, self._positive = coherent, positive
        self._amplitude = 10 ** (point.snr_db / 20) / np.sqrt(np.mean(np.abs(atoms) ** 2))

    def draw(self, trials: int, rng: np.random.Generator) -> list[Trial]:
        snapshots, drawn = self.point.snapshots, []
        for _ in range(trials):
            support, signs = self._support(rng), self._normal(rng, self._sparsity, 1)
            rows = self._amplitude * signs / np.abs(signs)
            if snapshots > 1:
                rows = rows * self._normal(rng, 1 if self._coherent else self._sparsity, snapshots)
            rows = np.abs(rows) if self._positive else rows
            drawn.append((self._atoms[:, support] @ rows + self._normal(rng, self.size, snapshots), support, rows))
        return drawn

    def score(self, method: str, drawn: list[Trial], notes: list[str]) -> Scores:
        outcomes = []
        for data, support, rows in drawn:
            truth = np.zeros((self._atoms.shape[1], rows.shape[1]), rows.dtype)
            truth[support] = rows
            options = self._options | {"method": method, "truth": truth}
            (found,), (time,) = timed(lambda y, options=options: solve(self._atoms, y, **options), [data])  # type: ignore[misc]
            strongest_other = np.delete(found.power, support).max(initial=0)
            error = np.sum(np.abs(found.mean - truth) ** 2) / (rows.size * self._amplitude**2)
            is_resolved = found.power[support].min() > strongest_other
            outcomes.append((error, is_resolved, strongest_other > _FALSE * self._amplitude**2, time))
        return dict(zip(self.scores, np.array(outcomes, float).T, strict=True))

    def bound(self, rng: np.random.Generator) -> float:
        """The error of least squares on the true support."""
        values = [np.linalg.svd(self._atoms[:, self._support(rng)], compute_uv=False) for _ in range(_BOUND_SCENES)]
        with np.errstate(divide="ignore", over="ignore"):
            return float(np.sqrt(np.mean(1 / np.square(values))) / self._amplitude)

    def _support(self, rng: np.random.Generator) -> NDArray[np.intp]:
        count, gap = self._atoms.shape[1], self.point.separation
        if gap is None:
            return rng.choice(count, self._sparsity, replace=False)
        return rng.integers(count - int(gap)) + np.array([0, int(gap)])

    def _normal(self, rng: np.random.Generator, *shape: int) -> NDArray[Any]:
        return complex_normal(rng, *shape) if np.iscomplexobj(self._atoms) else rng.normal(size=shape)
