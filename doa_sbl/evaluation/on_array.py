"""Trials of direction finding with an array. Each frame is solved twice: told the source count, and blind."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.angles import unit_vectors
from arrays.kinds import Reals
from arrays.sensor_array import SensorArray
from doa_sbl.estimation.candidates import SAME_BEAM
from doa_sbl.estimation.estimator import Estimator
from doa_sbl.estimation.task import Task
from doa_sbl.evaluation.bounds import Angles, cramer_rao
from doa_sbl.evaluation.experiment import Experiment, Point, Scores, timed
from doa_sbl.model.errors import InputError
from doa_sbl.sources.scene import Each, Scene, uneven_gains

OPTIONS = ("false_alarm", "noise_variance", "azimuth", "elevation", "grid", "refine")

_BOUND_SCENES = 128
_MISSED = 90.0  # degrees charged for a source that a method does not place although it is told to


class ArrayExperiment(Experiment):
    unit = "_deg"
    scores = ("rmse", "resolution", "detection", "false_alarms", "time_ms", "blind_time_ms")

    def __init__(
        self,
        array: SensorArray,
        point: Point,
        *,
        azimuth: ArrayLike,
        elevation: ArrayLike,
        relative_db: ArrayLike,
        coherent: bool,
        jitter: float,
        options: dict[str, Any],
        gain_error: float,
        coupling: float,
        distance: Each | None,
        spread: Each,
        echoes: Sequence[Any],
    ) -> None:
        super().__init__(point)
        if unknown := set(options) - set(OPTIONS):
            raise InputError(f"There is no option {min(unknown)!r} for the estimators. Use: {', '.join(OPTIONS)}.")
        if not 0 <= jitter <= 180:
            raise InputError(f"The jitter must be 0 to 180 degrees, not {jitter}.")
        view = options.get("azimuth"), options.get("elevation")
        window = Task.of(array, azimuth=view[0], elevation=view[1]).window
        self._array, self._options, self.size = array, options, len(array)
        self._is_free = np.array([window.azimuth.is_free, window.elevation.is_free])
        directions, levels = _sources(azimuth, elevation, relative_db, point.separation, self._is_free)
        scene = Scene(tuple(point.snr_db + levels), point.snapshots, coherent, coupling, distance, spread)
        self._scene, self._directions = scene.with_echoes(directions, echoes)
        self._gain_error = gain_error
        self._jitter = jitter * self._is_free
        if not all(window.contains(self._directions + sign * self._jitter).all() for sign in (-1, 1)):
            raise InputError(
                f"The sources {self._directions.tolist()}, moved by up to {jitter:g} degrees of jitter, must lie in "
                f"the field of view: azimuth {window.azimuth.low:g} to {window.azimuth.high:g}, elevation "
                f"{window.elevation.low:g} to {window.elevation.high:g}. Move them, or set the field of view."
            )

    def draw(self, trials: int, rng: np.random.Generator) -> tuple[NDArray[np.complex128], Reals]:
        truth = self._directions + self._jitter * rng.uniform(-1, 1, (trials, 1, 2))
        weights = self._array.channel_weights
        gains = uneven_gains(self._gain_error, rng, trials, self.size) if self._gain_error else 1.0
        if weights is None:
            return self._scene.draw(self._array, truth, rng, gains), truth
        # Each channel gets the noise level that its calibration records.
        frames = self._scene.draw(self._array, truth, rng, gains * weights)
        return frames / np.where(weights > 0, weights, 1)[:, None], truth

    def score(self, method: str, drawn: tuple[NDArray[np.complex128], Reals], notes: list[str]) -> Scores:
        frames, truth = drawn
        count = len(self._directions)
        told, times = timed(Estimator(self._array, method=method, n_sources=count, **self._options).estimate, frames)
        errors, is_resolved, _ = self._compare(told, truth)
        scores = {"rmse": errors, "resolution": is_resolved, "time_ms": times}
        try:
            blind, times = timed(Estimator(self._array, method=method, **self._options).estimate, frames)
        except InputError as error:
            notes.append(f"{method} ran only with the source count given. {error}")
            return scores
        _, is_resolved, has_false = self._compare(blind, truth)
        return scores | {"detection": is_resolved * (1 - has_false), "false_alarms": has_false, "blind_time_ms": times}

    def bound(self, rng: np.random.Generator) -> float:
        """That of point sources and the array as the methods know it, so the gap to it shows what its errors cost."""
        scene, count = self._scene, len(self._directions)
        waveforms = scene.waveform_of(count) * (scene.snapshots > 1)
        are_alike = waveforms[:, None] == waveforms
        has_alike = are_alike.sum() > count or scene.coherent
        angles: Angles = "both" if self._is_free.all() else "azimuth" if self._is_free[0] else "elevation"
        # The bound depends on the sources' phases, steeply so for a close pair. Each is spread evenly over its range.
        spread = rng.permuted(np.tile((np.arange(_BOUND_SCENES) + 0.5) / _BOUND_SCENES, (count + 2, 1)), axis=1).T
        variances = []
        for draws in spread:
            azimuth, elevation = (self._directions + self._jitter * (2 * draws[:2] - 1)).T
            phases = np.exp(2j * np.pi * np.r_[0, draws[3:]])
            bound = cramer_rao(
                self._array,
                azimuth,
                elevation,
                snr_db=scene.snr_db,
                snapshots=scene.snapshots,
                model="deterministic" if scene.snapshots == 1 or (has_alike and count >= self.size) else "stochastic",
                angles=angles,
                correlation=np.outer(phases, phases.conj()) * are_alike if has_alike else None,
            )
            variances.append((bound.azimuth * np.cos(np.radians(elevation))) ** 2 + bound.elevation**2)
        return float(np.sqrt(np.mean(variances)))

    def _compare(self, estimates: list[Any], truth: Reals) -> Reals:
        """For each trial (3, F): the mean squared error, whether all sources are resolved, whether any is false."""
        from scipy.optimize import linear_sum_assignment

        count, seen = truth.shape[1], self._array.centred()
        # A source is resolved if its estimate is in its beam, and nearer than half the way to the next source.
        reach = (_angles_between(self._directions, self._directions) + np.diag([np.inf] * count)).min(axis=1) / 2
        everything = [np.concatenate([true, found.directions]) for true, found in zip(truth, estimates, strict=True)]
        atoms = seen.steering(*np.concatenate(everything).T).T
        atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
        outcomes = []
        for both, own in zip(everything, np.split(atoms, np.cumsum([len(both) for both in everything])), strict=False):
            angles = _angles_between(both[:count], both[count:])
            in_beam = np.abs(own[:count].conj() @ own[count:].T) ** 2 > SAME_BEAM
            true, found = linear_sum_assignment(angles**2)
            errors = np.full(count, _MISSED)
            errors[true] = angles[true, found]
            is_resolved = len(true) == count and (errors < reach).all() and in_beam[true, found].all()
            has_false = in_beam[linear_sum_assignment(in_beam, maximize=True)].sum() < len(both) - count
            outcomes.append((np.mean(errors**2), is_resolved, has_false))
        return np.array(outcomes, float).T


def _angles_between(first: Reals, second: Reals) -> Reals:
    """(K1, K2) degrees along great circles."""
    chords = np.linalg.norm(unit_vectors(first)[:, None] - unit_vectors(second), axis=2)
    return np.degrees(2 * np.arcsin(np.minimum(chords / 2, 1)))


def _sources(
    azimuth: ArrayLike, elevation: ArrayLike, relative_db: ArrayLike, separation: float | None, is_free: NDArray[Any]
) -> tuple[Reals, Reals]:
    """Directions (K, 2) and levels (K,). A separation adds a second source along the first free angle."""
    try:
        directions = np.stack(np.broadcast_arrays(np.ravel(azimuth), np.ravel(elevation)), axis=1).astype(float)
        given = len(directions)
        if separation is not None and given:
            directions = np.vstack([directions, directions[0] + separation * np.eye(2)[is_free.argmax()]])
        levels = np.broadcast_to(np.asarray(relative_db, float), len(directions))
    except (TypeError, ValueError):
        raise InputError(
            "Give each source's azimuth, elevation and level as numbers: one each, or one for all."
        ) from None
    if separation is not None and given != 1:
        raise InputError("A separation puts a second source beside the first, so give the direction of only one.")
    if not (given and np.isfinite(directions).all() and np.isfinite(levels).all()):
        raise InputError("A comparison needs at least one source, with finite angles and levels.")
    return directions, levels
