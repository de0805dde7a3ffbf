"""Errors on real recordings with known directions, beside the peaks of a plain beamformer that is told the count.

Each file is an .npz of `positions` (cases, M, 3) in wavelengths, `data` (cases, M, L) and `truth` (cases, K, 2) in
degrees. With `n_snapshots`, the data are covariances of the open sky.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import doa_sbl as ds
from arrays.angles import unit_vectors

APART = 8  # degrees between the beamformer's peaks


def angles_between(first, second):
    return np.degrees(np.arccos(np.clip(unit_vectors(first) @ unit_vectors(second).T, -1, 1)))


def beam_peaks(result, count):
    power, peaks = result.beam.copy(), []
    for _ in range(count):
        peaks.append(result.grid[power.argmax()])
        power[angles_between(result.grid, peaks[-1][None])[:, 0] < APART] = 0
    return np.array(peaks)


def measure(path):
    stored = dict(np.load(path))
    errors, counts, seconds = {"beamformer": [], "told": [], "blind": []}, [], []
    for positions, data, truth in zip(stored["positions"], stored["data"], stored["truth"], strict=True):
        is_sky, array = "n_snapshots" in stored, ds.SensorArray(positions)
        scored = np.array([1, is_sky or np.ptp(positions[:, 2]) > 0])  # a level array is scored on its azimuth
        found = {}
        for name, count in (("told", len(truth)), ("blind", None)):
            estimator = ds.Estimator(array, n_sources=count, elevation=(0, 90) if is_sky else None, grid=0.5)
            start = time.perf_counter()
            result = (
                estimator.estimate_covariance(data, stored["n_snapshots"].item())
                if is_sky
                else estimator.estimate(data)
            )
            found[name] = result.directions[: len(truth)]
        seconds.append(time.perf_counter() - start)
        counts.append(len(result))
        for name, directions in (found | {"beamformer": beam_peaks(result, len(truth))}).items():
            errors[name].extend(angles_between(directions * scored, truth * scored).min(axis=1))
    cells = ["{} {:.1f} / {:.1f}".format(name, *np.percentile(values, [50, 90])) for name, values in errors.items()]
    tally = (
        f"{np.mean(counts):.1f} sources, {np.mean(np.equal(counts, 0)):.0%} empty, {np.median(seconds) * 1e3:.1f} ms"
    )
    print(f"{path.stem}, median / 90th percentile: {', '.join(cells)}; blind: {tally}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    for file in parser.parse_args().files:
        measure(file)
