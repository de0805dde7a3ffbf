"""Prepares what the engine needs to know of an array and a field of view."""

import math

import numpy as np
from numpy.typing import NDArray

from arrays.ambiguity import TwinFinder
from arrays.angles import unit_vectors
from arrays.grids import search_grid, view_size
from arrays.jit.lanes import SINGLES
from arrays.jit.structs import zeros
from arrays.sensor_array import SensorArray
from arrays.view import Span, View
from doa_sbl.solvers.engine.problem import Plan

MAX_SOURCES = 64
_MOST_ALIAS_VALUES = 20_000  # of a dictionary that is searched for twins, which takes its size squared
_OUTSIDE_FAVOUR = 0.75  # of two atoms that look alike, the search takes the one in the field of view


def make_plan(
    array: SensorArray,
    searched: View,
    window: View,
    *,
    rule: int,
    capacity: int,
    n_sources: int | None,
    noise_variance: float | None,
    false_alarm: float,
) -> Plan:
    """The engine's plan to search `searched`, with a preference for `window`. The array is centred."""
    directions = search_grid(array, searched)
    favour = np.where(window.contains(directions) & ~_is_alias(array, directions, window), 1, _OUTSIDE_FAVOUR)
    padding = -len(directions) % SINGLES
    directions, favour = np.pad(directions, ((0, padding), (0, 0)), "edge"), np.pad(favour, (0, padding))
    atoms = array.steering(*directions.T)
    blocks = atoms.reshape(len(array), -1, SINGLES).swapaxes(0, 1)
    dictionary = zeros(len(blocks), len(array), 2 * SINGLES, dtype=np.float32)
    dictionary[..., :SINGLES], dictionary[..., SINGLES:] = blocks.real, blocks.imag
    length, area = view_size(array, searched)
    spans = [searched.azimuth, searched.elevation]
    return Plan(
        manifold=array.manifold,
        dictionary=dictionary,
        grid=np.array([*np.radians(directions.T), np.linalg.norm(atoms, axis=0) ** 2, favour], np.float32),
        spans=np.array([[*np.radians(span), _wraps(array, searched, span)] for span in spans]),
        length=length,
        area=area,
        is_even=array.patterns is None,
        rule=rule,
        n_sources=-1 if n_sources is None else n_sources,
        capacity=capacity,
        starts=_count_starts(length, area, len(array)),
        angles=searched.azimuth.is_free + searched.elevation.is_free,
        false_alarm=float(false_alarm),
        noise_variance=float(noise_variance or 0),
    )


def co_array_capacity(array: SensorArray, view: View) -> int:
    """The most uncorrelated sources whose powers and angles the covariance can determine."""
    if len(array) > MAX_SOURCES:
        return MAX_SOURCES
    positions = array.positions
    lags: NDArray[np.float64] = np.round(positions[:, None] - positions, 2).reshape(-1, 3) + 0.0
    numbers = len(np.unique(lags, axis=0)) - 1
    return min(numbers // (1 + view.azimuth.is_free + view.elevation.is_free), MAX_SOURCES)


def _is_alias(array: SensorArray, directions: NDArray[np.float64], window: View) -> NDArray[np.bool_]:
    """Whether each direction has an exact twin in the window that is nearer the front, so that tracks do not flip."""
    if len(directions) * len(array) > _MOST_ALIAS_VALUES or not _is_undersampled(array):
        return np.zeros(len(directions), bool)
    twins = TwinFinder(array, window.azimuth[:2], window.elevation[:2]).twins(directions, alike=0.9999)
    forward = unit_vectors(directions)[:, 0]
    return np.array(
        [(unit_vectors(others)[:, 0] > own + 1e-3).any() for own, others in zip(forward, twins, strict=True)]
    )


def _is_undersampled(array: SensorArray) -> bool:
    gaps = np.linalg.norm(array.positions[:, None] - array.positions, axis=2)
    return bool(gaps[gaps > 0].min(initial=np.inf) > 0.52 and array.patterns is None)


def _count_starts(length: float, area: float, size: int) -> int:
    """The more beams there are to an element, the higher the sidelobes that can trap a greedy search."""
    beams = max(length / 1.8, area / 1.8**2)
    return int(np.clip(round(5 * beams / size), 4, 20))


def _wraps(array: SensorArray, view: View, span: Span) -> bool:
    """Whether the span's two ends meet: a full turn, or the two endfires of a half-wavelength line."""
    if span.high - span.low == 360:
        return True
    if span.high - span.low != 180 or math.isnan(span.broadside) or (view.azimuth.is_free and view.elevation.is_free):
        return False
    first, last = array.steering(view.azimuth[:2], view.elevation[:2]).T
    return bool(abs(np.vdot(first, last)) > 0.99 * np.linalg.norm(first) * np.linalg.norm(last))
