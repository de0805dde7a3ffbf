"""Feeds the engine a million random and degenerate frames. None may crash it, hang it or give NaN."""

import itertools
import sys
from pathlib import Path

import numpy as np
from random_scenes import KINDS, random_array

import doa_sbl as ds

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import plain

OPTIONS = [{}, {"method": "sure-z"}, {"n_sources": 1}, {"n_sources": 3}, {"noise_variance": 1e-3}]
FRAMES = {1: 12_000, 3: 2000, 40: 1000}  # by snapshots


def main():
    rng, total, bad = np.random.default_rng(0), 0, 0
    for kind, size, options in itertools.product(KINDS, (4, 6, 12), OPTIONS):
        estimator = ds.Estimator(random_array(rng, kind, size), **options)
        for snapshots, count in FRAMES.items():
            found = estimator.estimate_many(plain.degenerate(rng, count, size, snapshots))
            values = [*found.directions.T, found.azimuth_std, found.elevation_std, found.power, found.snr_db]
            total, bad = total + count, bad + np.count_nonzero(~np.isfinite(values).all(axis=0)) + found.failed.sum()
    print(f"{total} frames, {bad} failed or not finite")
    sys.exit(bool(bad))


if __name__ == "__main__":
    main()
