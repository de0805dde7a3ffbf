"""One coordinate of one track: constant-rate Kalman filters for a ladder of agilities, mixed by how well each predicts.

This is the interacting multiple model filter, with switches between neighbouring rungs and a rare leap for a sharp
turn. It moves on only when a measurement comes, so a pause of any length is one step.
"""

import math

import numpy as np

from arrays.jit.compiled import inlined, routine
from doa_sbl.tracking.kernels.state import Tracks

WEIGHT, PLACE, RATE, PLACE_VAR, COVARIANCE, RATE_VAR = range(6)

# For each rung: the variance that the rate gains in a second, and a new track's odds and spread of rates.
AGILITY = np.array([1e-4, 1e-2, 0.3, 6.0, 120.0, 3e3, 1e5])
_FIRST_WEIGHT = np.array([0.25, 0.25, 0.25, 0.15, 0.07, 0.025, 0.005])
_FIRST_RATE = np.array([0.3, 3.0, 6.0, 15.0, 30.0, 80.0, 200.0])
_UP, _DOWN, _MOST_SWITCHED = 0.03, 0.4, 0.2  # switches a second, and their greatest share in one step
_LEAP, _SHARP = 0.003, 5  # leaps a second, and the rung that they lead to

_OUTLIERS, _OUTLIER_WIDTH = 0.02, 0.05  # their share, and their spread in widths
_SCATTER_GAIN, _MOST_SURPRISE = 0.03, 9.0


@inlined
def offset(tracks: Tracks, axis: int, difference: float) -> float:
    """A difference, the short way round."""
    period = tracks.periods[axis]
    return difference - period * np.rint(difference / period) if period else difference


@inlined
def normal(miss: float, variance: float) -> float:
    return math.exp(-0.5 * miss * miss / variance) / math.sqrt(2 * math.pi * variance)


@inlined
def _outlier_variance(variance: float, width: float) -> float:
    return 9 * variance + (_OUTLIER_WIDTH * width) ** 2


@inlined
def _variance_after(tracks: Tracks, row: int, model: int, step: float) -> float:
    one = tracks.filters[row, model]
    return one[PLACE_VAR] + step * (2 * one[COVARIANCE] + step * (one[RATE_VAR] + step * AGILITY[model] / 3))


@routine
def predict(tracks: Tracks, row: int) -> None:
    """Set the place, rate and variance for now."""
    bank, step = tracks.filters[row], tracks.now - tracks.updated[row]
    place = rate = variance = 0.0
    for model in range(len(AGILITY)):
        place += bank[model, WEIGHT] * (bank[model, PLACE] + step * bank[model, RATE])
        rate += bank[model, WEIGHT] * bank[model, RATE]
    for model in range(len(AGILITY)):
        apart = bank[model, PLACE] + step * bank[model, RATE] - place
        variance += bank[model, WEIGHT] * (_variance_after(tracks, row, model, step) + apart * apart)
    tracks.place[row], tracks.rate[row], tracks.variance[row] = place, rate, variance


@routine
def density(tracks: Tracks, row: int, miss: float, variance: float, width: float) -> float:
    """Of a measurement that lies `miss` from the predicted place."""
    bank, step = tracks.filters[row], tracks.now - tracks.updated[row]
    variance *= tracks.scatter[row]
    total = 0.0
    for model in range(len(AGILITY)):
        own_miss = miss + tracks.place[row] - bank[model, PLACE] - step * bank[model, RATE]
        total += bank[model, WEIGHT] * normal(own_miss, _variance_after(tracks, row, model, step) + variance)
    return total + _OUTLIERS * normal(miss, _outlier_variance(variance + tracks.variance[row], width))


@routine
def measure(tracks: Tracks, row: int, value: float, variance: float, width: float) -> None:
    """Take a measurement, with the variance that it states."""
    if math.isnan(tracks.updated[row]):
        _start(tracks, row, value, variance)
    else:
        miss = offset(tracks, row % len(tracks.periods), value - tracks.place[row])
        _learn_scatter(tracks, row, miss / math.sqrt(variance + tracks.variance[row] / tracks.scatter[row]))
        _mix(tracks, row)
        _correct(tracks, row, tracks.place[row] + miss, variance * tracks.scatter[row], width)
    tracks.updated[row] = tracks.now
    predict(tracks, row)


@inlined
def _start(tracks: Tracks, row: int, value: float, variance: float) -> None:
    for model in range(len(AGILITY)):
        one = tracks.filters[row, model]
        one[WEIGHT], one[PLACE], one[RATE] = _FIRST_WEIGHT[model], value, 0.0
        one[PLACE_VAR], one[COVARIANCE], one[RATE_VAR] = variance, 0.0, _FIRST_RATE[model] ** 2
    tracks.scatter[row], tracks.surprise[row] = 1.0, 0.0


@inlined
def set_rate(tracks: Tracks, row: int, rate: float) -> None:
    for model in range(len(AGILITY)):
        tracks.filters[row, model, RATE] = rate


@inlined
def _learn_scatter(tracks: Tracks, row: int, surprise: float) -> None:
    """From the change between innovations, in which the lag behind a turn cancels."""
    scatter = tracks.scatter[row]
    sample = min((surprise - tracks.surprise[row]) ** 2 / 2, _MOST_SURPRISE * scatter)
    tracks.scatter[row], tracks.surprise[row] = max(scatter + _SCATTER_GAIN * (sample - scatter), 1.0), surprise


@inlined
def _mix(tracks: Tracks, row: int) -> None:
    """Fill `mixed` with each model's state, given that the source may have come to it from another."""
    bank, last = tracks.filters[row], len(AGILITY) - 1
    step = min(tracks.now - tracks.updated[row], _MOST_SWITCHED / _DOWN)
    for model in range(last + 1):
        stays = 1 - step * (_UP * (model < last) + _DOWN * (model > 0) + _LEAP * (model < _SHARP - 1))
        weight = place = rate = place_var = covariance = rate_var = 0.0
        for origin in range(0 if model == _SHARP else max(model - 1, 0), min(model + 1, last) + 1):
            one, switches = bank[origin], _DOWN if origin > model else _UP if origin == model - 1 else _LEAP
            share = one[WEIGHT] * (stays if origin == model else step * switches) + 1e-30
            apart, faster = one[PLACE] - bank[model, PLACE], one[RATE] - bank[model, RATE]
            weight += share
            place += share * apart
            rate += share * faster
            place_var += share * (one[PLACE_VAR] + apart * apart)
            covariance += share * (one[COVARIANCE] + apart * faster)
            rate_var += share * (one[RATE_VAR] + faster * faster)
        place, rate, mixed = place / weight, rate / weight, tracks.mixed[model]
        mixed[WEIGHT], mixed[PLACE], mixed[RATE] = weight, bank[model, PLACE] + place, bank[model, RATE] + rate
        mixed[PLACE_VAR] = place_var / weight - place * place
        mixed[COVARIANCE] = covariance / weight - place * rate
        mixed[RATE_VAR] = rate_var / weight - rate * rate


@inlined
def _correct(tracks: Tracks, row: int, value: float, variance: float, width: float) -> None:
    """Move the mixed models on to now, and correct each as far as the value is no outlier to it."""
    bank, step, total = tracks.filters[row], tracks.now - tracks.updated[row], 0.0
    for model in range(len(AGILITY)):
        old, new, gained = tracks.mixed[model], bank[model], AGILITY[model] * step
        place_var = old[PLACE_VAR] + step * (2 * old[COVARIANCE] + step * (old[RATE_VAR] + gained / 3))
        covariance = old[COVARIANCE] + step * (old[RATE_VAR] + gained / 2)
        place = old[PLACE] + step * old[RATE]
        miss, usual, wide = value - place, place_var + variance, place_var + _outlier_variance(variance, width)
        fits, strays = normal(miss, usual), _OUTLIERS * normal(miss, wide) + 1e-200
        gain = (fits / usual + strays / wide) / (fits + strays)
        new[WEIGHT] = old[WEIGHT] * (fits + strays)
        new[PLACE], new[RATE] = place + gain * place_var * miss, old[RATE] + gain * covariance * miss
        new[PLACE_VAR], new[COVARIANCE] = place_var * (1 - gain * place_var), covariance * (1 - gain * place_var)
        new[RATE_VAR] = old[RATE_VAR] + gained - gain * covariance * covariance
        total += new[WEIGHT]
    for model in range(len(AGILITY)):
        bank[model, WEIGHT] /= total
