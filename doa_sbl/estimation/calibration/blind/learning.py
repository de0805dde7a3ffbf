"""The steps from signatures of unknown sources to a calibration."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.angles import wrap
from arrays.calibration import Calibration
from arrays.kinds import Complexes, Reals
from arrays.sensor_array import SensorArray
from arrays.view import View
from doa_sbl.estimation.calibration.blind.coupling import CouplingPrior
from doa_sbl.estimation.calibration.blind.rotation import unseen_axes, without_slope
from doa_sbl.estimation.calibration.blind.start import starts
from doa_sbl.estimation.calibration.blind.waves import WaveFitter, Waves, unit_length
from doa_sbl.estimation.calibration.fit import FEWEST_FOR_COUPLING, WORTH_IT
from doa_sbl.model.errors import CaptureError, InputError

FEWEST_DIRECTIONS = 3
FEWEST_FRAMES = 40
_FEWEST_ELEMENTS, _MOST_ELEMENTS = 3, 512
_ALIKE, _MOST_ALIKE = 0.9, 48  # no more signatures are used that are this alike, as a squared cosine
_APART = 0.5  # the same for directions that count as two: about half a beamwidth
_CHANCE, _TRIALS = 0.01, 600  # that noise passes for waves, and the draws that set the limit
_WORST_MISFIT = 0.3
_RUNS = 40  # stretches of time that are dealt out, since neighbouring frames would vouch for each other
_ROUGH_FRAMES = 500
_TIE = 0.02  # in the mean log misfit; the given phases win it
_DEAD = 0.1  # of the median channel's gain

Mask = NDArray[np.bool_]


class Learned(NamedTuple):
    calibration: Calibration
    has_new_coupling: bool
    directions: Reals  # (N, 2) of the strongest wave in each frame that was fitted
    n_directions: int
    checked: Reals  # (H, 2) the same for frames that were not
    misfits: Reals  # (2, H) of those, before and after
    unseen: Reals  # as `unseen_axes` gives them
    is_anchored: bool  # whether the given phases settle what is unseen


def learn(signatures: Complexes, array: SensorArray, view: View) -> Learned:
    """From signatures (N, M) in the order of time, as the channels gave them."""
    if not _FEWEST_ELEMENTS <= array.in_use.sum() <= _MOST_ELEMENTS:
        raise InputError(
            f"Blind calibration needs {_FEWEST_ELEMENTS} to {_MOST_ELEMENTS} working channels, not "
            f"{array.in_use.sum()}. Calibrate on a known source."
        )
    fitter = WaveFitter(array, view)
    if fitter.size < _FEWEST_ELEMENTS + len(fitter.free) - 1:
        raise InputError("Three channels fit any phases with two angles. Fix the elevation, or use a known source.")

    # Deal the frames out: half to fit, a quarter to decide on coupling, and a quarter only to report on.
    frames = _thinned(unit_length(signatures * fitter.weights))
    share = np.arange(len(frames)) * _RUNS // len(frames) % 4
    first, deciding, held, both = frames[share % 2 == 0], frames[share == 1], frames[share == 3], frames[share != 3]

    correction = _rough_gains(fitter, first[:: 1 + len(first) // _ROUGH_FRAMES])
    gains = np.linalg.norm(correction @ fitter.atoms.T, axis=1)
    if (is_dead := array.in_use & (gains < _DEAD * np.median(gains[array.in_use]))).any():
        given = array.calibration or Calibration(np.ones(len(array)))
        return learn(signatures, array.calibrated(given.changed(noise=np.where(is_dead, np.inf, given.noise))), view)

    fit = _Refinement(fitter, frames)
    correction = fit.refined(first, correction, None, rounds=2)
    n_directions = fit.count_directions(both, correction)
    unseen = unseen_axes(fitter, fit.chosen(both, correction)[1].directions[:, 0])
    correction, coupling = without_slope(fitter, correction, unseen)[0], None
    if n_directions >= FEWEST_FOR_COUPLING:
        prior = CouplingPrior(array)
        coupled = fit.refined(first, correction, prior, rounds=3)
        plain, better = fit.compare(deciding, correction, coupled)[1]
        if np.median(better / plain) < WORTH_IT and prior.nearest.shape[1] > 1:
            correction, coupling = coupled, prior
    correction, is_anchored = without_slope(fitter, fit.refined(both, correction, coupling, rounds=2), unseen)

    count = fit.count_directions(both, correction)
    checked, misfits = fit.compare(held, np.diag(array.in_use + 0j), correction)
    directions = fit.chosen(both, correction)[1].directions[:, 0]
    calibration = _calibration(fitter, correction, coupling is not None)
    return Learned(calibration, bool(coupling), wrap(directions), count, wrap(checked), misfits, unseen, is_anchored)


def _thinned(signatures: Complexes) -> Complexes:
    """Without most repeats of a pattern, or a source that stands still would outvote all others."""
    is_kept = np.zeros(len(signatures), bool)
    for members in _groups(signatures, _ALIKE):
        is_kept[members[np.linspace(0, len(members) - 1, _MOST_ALIKE).astype(int)]] = True
    return signatures[is_kept]


def _groups(vectors: Complexes, alike: float) -> list[NDArray[np.intp]]:
    """Unit vectors (N, M) in groups, each of those that are like its first."""
    left, groups = np.arange(len(vectors)), []
    while len(left):
        is_member = np.abs(vectors[left] @ vectors[left[0]].conj()) ** 2 > alike
        is_member[0] = True
        groups.append(left[is_member])
        left = left[~is_member]
    return groups


def _rough_gains(fitter: WaveFitter, signatures: Complexes) -> Complexes:
    """From each start, fit one wave to the third of the frames that it suits best. Returns the best correction.

    Where several sources are always on, no frame holds one wave. So the given array is tried with more as well.
    """
    tries = [(gains, 1) for gains in starts(fitter, signatures)]
    tries += [(fitter.array.in_use.astype(complex), count) for count in range(2, fitter.most_waves + 1)]
    scored: list[tuple[float, Complexes]] = []
    for gains, count in tries:
        correction = np.diag(gains)
        for _ in range(5):
            waves = fitter.fit_each_count(signatures, correction, count)[-1]
            is_good = waves.misfit <= np.quantile(waves.misfit, 1 / 3)
            correction = fitter.improve(signatures[is_good], correction, waves.take(is_good), None)
        costs = fitter.costs(fitter.fit(signatures, correction, fitter.most_waves))
        scored.append((np.log(costs).mean() + _TIE * bool(scored), correction))
    return min(scored, key=lambda one: one[0])[1]


class _Refinement:
    """Works with the frames that a few waves explain better than they would explain noise."""

    def __init__(self, fitter: WaveFitter, signatures: Complexes) -> None:
        self._fitter = fitter
        sizes = np.sqrt(np.mean(np.abs(signatures) ** 2, axis=0))  # one loud channel makes anything fit well
        noise = unit_length(np.random.default_rng(0).standard_normal((_TRIALS, len(sizes), 2)) @ [1, 1j] * sizes)
        fits = fitter.fit_each_count(noise, np.diag(sizes / sizes.max() + 0j), fitter.most_waves)
        self._limits = np.minimum([np.quantile(waves.misfit, _CHANCE) for waves in fits], _WORST_MISFIT)

    def clear(self, signatures: Complexes, correction: Complexes) -> tuple[Mask, Waves]:
        """Which frames hold waves, and the fit to all."""
        waves = self._fitter.fit(signatures, correction, self._fitter.most_waves)
        is_clear = waves.misfit < self._limits[waves.counts - 1]
        if is_clear.sum() < 5 + 4 * _CHANCE * len(signatures):
            raise CaptureError(
                "Too few frames hold sources that stand clear of the noise and fit this array, whatever its gains. "
                "Record longer or stronger sources, and check the array's positions, frequency and order of channels."
            )
        return is_clear, waves

    def chosen(self, signatures: Complexes, correction: Complexes) -> tuple[Complexes, Waves]:
        """The clear frames that fit about as well as the best of them, and their waves."""
        is_good, waves = self.clear(signatures, correction)
        levels = self._fitter.levels(waves)
        is_good &= levels < 4 * np.quantile(levels[is_good], 1 / 3)
        return signatures[is_good], waves.take(is_good)

    def refined(
        self, frames: Complexes, correction: Complexes, coupling: CouplingPrior | None, rounds: int
    ) -> Complexes:
        for _ in range(rounds):
            signatures, waves = self.chosen(frames, correction)
            for _ in range(2):
                correction = self._fitter.improve(signatures, correction, waves, coupling)
        return correction

    def compare(self, signatures: Complexes, old: Complexes, new: Complexes) -> tuple[Reals, Reals]:
        """Of the frames that hold waves: directions (N, 2), and misfits (2, N) with the same count of waves in both."""
        is_clear, waves = self.clear(signatures, new)
        waves = waves.take(is_clear)
        fits = self._fitter.fit_each_count(signatures[is_clear], old, int(waves.counts.max()))
        return waves.directions[:, 0], np.stack([np.choose(waves.counts - 1, [f.misfit for f in fits]), waves.misfit])

    def count_directions(self, signatures: Complexes, correction: Complexes) -> int:
        """How many the frames come from. Too few are refused, since their echoes would pass for errors of the array."""
        is_clear, waves = self.clear(signatures, correction)
        is_heard = is_clear[:, None] & (np.arange(self._fitter.most_waves) < waves.counts[:, None])
        groups = _groups(unit_length(self._fitter.steering(waves.directions[is_heard])), _APART)
        least = 3 + _CHANCE * int(np.count_nonzero(~is_clear))
        count = sum(len(group) >= least for group in groups)
        if count < FEWEST_DIRECTIONS:
            raise CaptureError(
                f"The sources come from too few directions: {count}, where blind calibration needs "
                f"{FEWEST_DIRECTIONS} that lie half a beamwidth or more apart. Record while a source moves or the "
                "array turns, or calibrate on a source at a known direction. If there were more, check the array."
            )
        return count


def _calibration(fitter: WaveFitter, correction: Complexes, is_coupled: bool) -> Calibration:
    """The given calibration followed by the correction, which holds for whitened channels."""
    array, used = fitter.array, fitter.array.in_use
    given = array.calibration or Calibration(np.ones(len(array)))
    matrix = (correction * fitter.weights / np.where(used, fitter.weights, np.inf)[:, None]) @ given.matrix
    mixing = matrix if is_coupled or given.has_coupling else matrix.diagonal()
    return given.changed(mixing=mixing, noise=np.where(used, given.noise, np.inf), frequency=array.carrier).normalised()
