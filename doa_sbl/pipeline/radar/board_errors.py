"""Learns the gains of an uncalibrated board from the strong cells of one frame.

The errors are the same in every cell, so they mislead all cells alike, and a phase step between the transmitters looks
just like a Doppler wrap. The cells show the gains only up to that step. So it is chosen once for all of them, by the
still world and by where the targets would lie.
"""

import math

import numpy as np

from arrays.kinds import Complexes, Reals
from doa_sbl.pipeline.radar.angles import AngleFinder, Glance
from doa_sbl.pipeline.radar.cells import Cells
from doa_sbl.pipeline.radar.range_doppler import Indices
from doa_sbl.pipeline.radar.wraps import FAN_BEAM, FLAT, Wraps

_FEWEST, _MOST = 12, 48  # cells that are heard
_FAINTEST = 4.0  # power per element over the noise
_HOPELESS = 0.5  # share of the power that the errors may take at most
_SIGNIFICANT = 4.0  # times the misfit that gains would take out of noise
_ERROR_FREEDOM = 2.5  # about half the number of phases that a small board may have wrong
_LEAST_ERROR = 0.01  # share of the power
_STEPS = 3  # that are tried: those that need the smallest errors
_ROUNDS = 3
_SINES = np.linspace(-1, 1, 101)
_ONE_STEP = 0.6  # wavelengths, the height of two rows of elements
_DEVIATIONS = 3.0


def learn_gains(finder: AngleFinder, glance: Glance, wraps: Wraps, workers: int | None) -> Complexes | None:
    """(M,) the gains that the cells have in common, or None if they show none."""
    tries, bound = glance.tries, glance.bound
    turns, count = bound.shape
    power = np.mean(np.abs(tries.snapshots[:count]) ** 2, axis=1) / tries.noise[:count]
    jury = np.sort(np.argsort(-power)[: min(np.count_nonzero(power > _FAINTEST), _MOST)])
    if len(jury) < _FEWEST:
        return None
    # Cells with several targets leave more, so the cleaner ones speak for the board. If they leave only noise, the
    # errors may still be just those of a wrap, but only a still world could show that.
    left = np.sort(bound[:, jury].min(axis=0) - 1 / power[jury])[len(jury) // 4]
    if left > _HOPELESS or (left < 0 and not wraps.move_together(jury)):
        return None

    def fitted(turn: Indices, gains: Complexes) -> Cells:
        cells = tries[turn * count + jury]
        cells.snapshots /= gains
        return finder.fit_roughly(cells, workers)

    positions, exact = finder.focus.array.positions, np.ones(len(finder.focus.array), complex)
    common = _common_gains(finder, fitted(bound[:, jury].argmin(axis=0), exact))
    every = tries[(np.arange(turns)[:, None] * count + jury).ravel()]
    every.snapshots /= (common := exact if common is None else common)
    alike = finder.scan(every).reshape(turns, -1).argmin(axis=0)  # right, but for a step that they all share

    def trial(step: int, gains: Complexes) -> tuple[float, Complexes]:
        fits = fitted(turn := (alike + step) % turns, gains)
        if (tilt := _undue_tilt(fits, gains, positions)) is not None:
            fits = fitted(turn, gains := gains * tilt)
        return _error_cost(gains) + wraps.scene_cost(fits, jury, turn), gains

    stepped = [common, *(_untilted(common * turn, positions) for turn in wraps.steps[1:])]
    likeliest = sorted(enumerate(stepped), key=lambda pair: _error_cost(pair[1]))[:_STEPS]
    if len(likeliest) == 1:
        return None if common is exact else common
    gains = min((trial(*pair) for pair in likeliest), key=lambda pair: pair[0])[1]
    return None if gains is exact else gains


def _error_cost(gains: Complexes) -> float:
    """The negative log likelihood of a board with these gains, whose mean power is 1. Errors may be of any size."""
    return _ERROR_FREEDOM * math.log(1 - abs(gains.mean()) ** 2 + _LEAST_ERROR)


def _untilted(gains: Complexes, positions: Reals) -> Complexes:
    """Without the plane wave in them, which no cell can show. It only moves all directions alike."""
    across, up = (np.exp(-2j * np.pi * np.outer(_SINES, positions[:, axis])) for axis in (1, 2))
    beams = np.abs(across * gains @ up.T) * (1 - 1e-3 * np.hypot(_SINES, _SINES[:, None]))  # of equals, the nearest
    y, z = np.unravel_index(beams.argmax(), beams.shape)
    return gains * across[y] * up[z]


def _undue_tilt(fits: Cells, gains: Complexes, positions: Reals) -> Complexes | None:
    """(M,) further gains that bring the scene back into the antennas' fan, if errors of this size can have moved it.

    Where one raised transmitter gives all of the height, its phase error is just an elevation.
    """
    _, width, height = np.ptp(positions, axis=0)
    if not 0 < height < min(_ONE_STEP, width / FLAT):
        return None
    phase = np.angle(np.mean(np.exp(2j * np.pi * height * fits.toward[:, 0, 2])))
    excess = min(abs(phase) - 2 * np.pi * height * math.sin(math.radians(FAN_BEAM)), _DEVIATIONS * gains.std())
    return np.exp(1j * math.copysign(excess, phase) * positions[:, 2] / height) if excess > 0 else None


def _common_gains(finder: AngleFinder, fits: Cells) -> Complexes | None:
    """From the half of the cells that agree best on how they depart from their one target."""
    atoms = finder.focus.atoms(fits)[:, 0]
    is_heard = fits.snapshots.any(axis=0) & atoms.any(axis=0)
    atoms, snapshots = atoms[:, is_heard], fits.snapshots[:, is_heard]
    snapshots /= np.linalg.norm(snapshots, axis=1, keepdims=True)

    def fit(gains: Complexes) -> tuple[Complexes, Reals]:
        waves = atoms * gains
        amplitudes = np.vecdot(waves, snapshots) / np.vecdot(waves, waves)
        return amplitudes[:, None] * atoms, np.sum(np.abs(snapshots - amplitudes[:, None] * waves) ** 2, axis=1)

    gains = np.ones(len(fits.snapshots.T), complex)
    waves, before = fit(gains[is_heard])
    after = before
    for _ in range(_ROUNDS):
        best = np.argsort(after)[: len(after) // 2]
        gains[is_heard] = np.vecdot(waves[best].T, snapshots[best].T) / np.vecdot(waves[best].T, waves[best].T)
        waves, after = fit(gains[is_heard])
    is_clear = before[best].mean() > after[best].mean() * (1 + _SIGNIFICANT / len(best))
    gains[is_heard] /= np.sqrt(np.mean(np.abs(gains[is_heard]) ** 2))
    return gains if is_clear and fits[best].are_spread else None
