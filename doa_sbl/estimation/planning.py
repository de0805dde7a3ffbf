"""Prepares what the engine needs to know of an array and a field of view."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from arrays.ambiguity import TwinFinder
from arrays.angles import unit_vectors
from arrays.grids import view_size
from arrays.sectors import cut_sectors
from arrays.sensor_array import SensorArray
from arrays.view import Span, View
from doa_sbl.estimation.task import Task
from doa_sbl.solvers.engine.dictionary import new_dictionary
from doa_sbl.solvers.engine.noise_terms import new_terms
from doa_sbl.solvers.engine.problem import Plan
from doa_sbl.solvers.rules import SBL, SURE_Z

MAX_SOURCES = 64
_MOST_ALIAS_VALUES = 20_000  # of a dictionary that is searched for twins, which takes its size squared
_OUTSIDE_FAVOUR = 0.75  # of two atoms that look alike, the search takes the one in the field of view
_SKY_SHARES = 0.75, 0.25  # of the false-alarm rate, for a level array's horizon and for its sky
_NEAREST = 0.7  # the array's radius over a source's distance, at most
_FEWEST_TO_FOCUS = 4  # elements; with fewer, a distance would fit any error


def make_plan(task: Task, searched: View, capacity: int, *, is_engine: bool) -> Plan:
    """The plan to search `searched`, with a preference for the task's window.

    Only the engine's own search learns the noise, lets sources come near, and looks into a level array's sky.
    """
    array, sky = task.seen, task.sky if is_engine else None
    views = [searched] if sky is None else [searched, replace(searched, elevation=sky)]
    window = task.window if sky is None else replace(task.window, elevation=sky)
    grid, dictionaries = np.empty((0, 4)), []
    rows: list[tuple[int, int, float, float, float]] = []
    for view, share in zip(views, (1.0,) if sky is None else _SKY_SHARES, strict=True):
        sectors = cut_sectors(array, view)
        dictionary, is_kept = new_dictionary(sectors, len(grid))
        points, norms = sectors.directions[is_kept], sectors.energies[is_kept.nonzero()[1]]
        is_favoured = window.contains(points) & ~_is_alias(array, points, window if rows else task.window)
        favour = np.where(is_favoured, 1, _OUTSIDE_FAVOUR) * sectors.is_inside[is_kept]
        grid = np.vstack([grid, np.column_stack([np.radians(points), norms, favour])])
        dictionaries.append(dictionary)
        rows.append((len(grid), view.azimuth.is_free + view.elevation.is_free, *view_size(array, view), share))

    antennas = array.positions[None] if array.legs is None else array.legs
    antennas = antennas - antennas.mean(axis=(0, 1))
    may_focus = is_engine and array.distance is None and task.refine and len(array) >= _FEWEST_TO_FOCUS
    nearest = may_focus * _NEAREST / np.linalg.norm(antennas, axis=2).max()
    spans = [[*np.radians(span), _wraps(array, views[-1], span)] for span in (views[-1].azimuth, views[-1].elevation)]
    return Plan(
        manifold=array.manifold,
        legs=np.concatenate(antennas.swapaxes(1, 2)),
        moments=np.cov(2 * np.pi * array.positions.T, bias=True),
        terms=new_terms(array if is_engine else None),
        dictionary=dictionaries[0],
        sky=dictionaries[-1],
        grid=grid.T.astype(np.float32),
        spans=np.array([*spans, [-nearest, nearest, math.nan, 0]]),
        views=np.array(rows),
        size=len(array),
        is_even=array.patterns is None,
        rule=SURE_Z if task.method == "sure-z" else SBL,
        n_sources=-1 if task.n_sources is None else task.n_sources,
        capacity=capacity,
        starts=_count_starts(*rows[0][2:4], len(array)),
        false_alarm=float(task.false_alarm),
        noise_variance=float(task.noise_variance or 0),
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
