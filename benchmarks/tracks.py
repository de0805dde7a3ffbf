"""Tracks beside Stone Soup's nearest-neighbour and JPDA trackers, on the same detections: GOSPA and speed.

    python benchmarks/tracks.py [--seed 1]

Each scene is 16 s of single snapshots at 25 a second, on a line of 16. Stone Soup gets each detection's error bar,
the true clutter density, and for each scene the best of three process noises. Ours runs with its defaults.
"""

import os
import sys
import time
from datetime import datetime, timedelta

import click

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from scipy.optimize import linear_sum_assignment
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.dataassociator.probability import JPDAwithEHM2
from stonesoup.deleter.time import UpdateTimeDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.hypothesiser.probability import PDAHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import ConstantVelocity
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetMixtureTracker, MultiTargetTracker
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import KalmanUpdater

import doa_sbl as ds

RATE, CUTOFF, SPEED_GOAL, REPEATS = 25, 3.0, 100, 50
TIMES = np.arange(16 * RATE) / RATE
PROCESS_NOISES = (1.0, 10.0, 100.0)  # deg^2 / s^3
ARRAY = ds.ula(16)


def crossings(rng):
    """Five sources on straight courses, each pair of which meets."""
    ends = np.linspace(-48, 48, 5) + rng.uniform(-9, 9, (2, 5))
    return ends[0] + np.outer(TIMES / TIMES[-1], ends[1, ::-1] - ends[0]), 12


def weaving(rng):
    """Four sources that swing through one another."""
    periods, phases = rng.uniform(9, 18, 4), rng.uniform(0, 2 * np.pi, 4)
    return np.linspace(-25, 25, 4) + 25 * np.sin(2 * np.pi * TIMES[:, None] / periods + phases), 15


def sharp_turns(rng):
    """Three faint sources that reverse at once, at 5 to 10 degrees a second."""
    legs = TIMES[:, None] * rng.uniform(5, 10, 3) + rng.uniform(0, 80, 3)
    return np.linspace(-20, 20, 3) + np.abs(legs % 80 - 40) - 20, 4


def gospa(frames, azimuths, truth):
    """The mean over frames, with p = 1 and alpha = 2: a missed or false track costs half the cutoff."""
    total = 0.0
    for frame, true in enumerate(truth):
        costs = np.minimum(np.abs(azimuths[frames == frame, None] - true), CUTOFF)
        total += costs[linear_sum_assignment(costs)].sum() + CUTOFF / 2 * abs(len(costs) - len(true))
    return total / len(truth)


def ours(estimates):
    ds.track(estimates, 1 / RATE)  # compiles
    start = time.process_time()
    for _ in range(REPEATS):
        rows = ds.track(estimates, 1 / RATE).columns
    return rows["frame"], rows["azimuth_deg"], (time.process_time() - start) / REPEATS


def stone_soup(estimates, is_jpda, process_noise):
    def sensor(error):
        return LinearGaussian(2, (0,), np.array([[error**2]]))

    scans = [(datetime(2000, 1, 1) + timedelta(seconds=when), set()) for when in TIMES]
    for frame, azimuth, error in zip(estimates.frame, estimates.azimuth, estimates.azimuth_std, strict=True):
        scans[frame][1].add(Detection([azimuth], timestamp=scans[frame][0], measurement_model=sensor(error)))
    predictor, updater = KalmanPredictor(ConstantVelocity(process_noise)), KalmanUpdater(sensor(0.5))
    nearest = GNNWith2DAssignment(DistanceHypothesiser(predictor, updater, Mahalanobis(), missed_distance=5))
    joint = JPDAwithEHM2(PDAHypothesiser(predictor, updater, 0.01 / 180, prob_detect=0.9, prob_gate=0.99999))
    prior = GaussianState([0, 0], np.diag([0.0, 15.0**2]))
    soon, later = (UpdateTimeDeleter(timedelta(seconds=seconds)) for seconds in (3 / RATE, 0.6))
    initiator = MultiMeasurementInitiator(prior, soon, nearest, updater, sensor(0.5), min_points=3)
    kind, associator = (MultiTargetMixtureTracker, joint) if is_jpda else (MultiTargetTracker, nearest)
    tracker, start = kind(initiator, later, scans, associator, updater), time.process_time()
    rows = [(frame, track.state_vector[0, 0]) for frame, (_, tracks) in enumerate(tracker) for track in tracks]
    return *np.array(rows, float).T, time.process_time() - start


@click.command(help=__doc__)
@click.option("--seed", default=1, show_default=True)
def main(seed):
    rng, is_short = np.random.default_rng(seed), False
    print(f"{'scene':12} {'tracker':18} {'GOSPA':>6} {'us a frame':>11} {'times ours':>11}")
    for scene in (crossings, weaving, sharp_turns):
        truth, snr_db = scene(rng)
        frames = [ds.simulate(ARRAY, true, snr_db=snr_db, seed=rng.integers(1 << 32)) for true in truth]
        estimates = ds.Estimator(ARRAY).estimate_many(np.array(frames))
        runs = {"doa-sbl": [ours(estimates)]}
        for name, is_jpda in (("nearest neighbour", False), ("JPDA", True)):
            runs[name] = [stone_soup(estimates, is_jpda, noise) for noise in PROCESS_NOISES]
        best = {name: min((gospa(*run[:2], truth), run[2]) for run in tried) for name, tried in runs.items()}
        print(f"{scene.__name__:12} {'detections alone':18} {gospa(estimates.frame, estimates.azimuth, truth):6.2f}")
        for name, (score, seconds) in best.items():
            slower = seconds / best["doa-sbl"][1]
            print(f"{'':12} {name:18} {score:6.2f} {1e6 * seconds / len(TIMES):11.1f} {slower:11.0f}", flush=True)
            is_short |= name != "doa-sbl" and (score < best["doa-sbl"][0] or slower < SPEED_GOAL)
    sys.exit(int(is_short))


if __name__ == "__main__":
    main()
