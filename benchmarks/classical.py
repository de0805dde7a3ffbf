"""Times the classical methods beside doa-py's, both told the count and on a grid of one degree.

Ours is the whole `Estimator.estimate` call, with peaks, powers and standard errors. doa-py's MUSIC stops at the
spectrum. It needs `pip install doa-py`.
"""

import argparse
import functools
import os
import timeit

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from doa_py.algorithm import esprit, music, omp
from doa_py.algorithm.music_based import smoothed_music
from doa_py.arrays import UniformLinearArray

import doa_sbl as ds

GRID = np.arange(-90, 91.0)
AZIMUTHS = [-21.3, 14.6]
SCENES = [(8, 100), (16, 20), (16, 100), (16, 1000), (32, 200), (64, 200)]  # elements, snapshots


def microseconds(calls, repeats):
    """The best of several rounds for each call, taken in turns so that a change of load meets them alike."""
    for call in calls:
        call()
    return np.min([[timeit.timeit(call, number=5) / 5e-6 for call in calls] for _ in range(repeats)], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=30)
    repeats = parser.parse_args().repeats
    print(f"{'method':16} {'elements':>8} {'snapshots':>9} {'ours us':>9} {'doa-py us':>10} {'speed-up':>9}")
    for size, snapshots in SCENES:
        array, line = ds.ula(size), UniformLinearArray(size, 0.5)
        peers = {
            "music": functools.partial(music, angle_grids=GRID),
            "music, coherent": functools.partial(smoothed_music, angle_grids=GRID, subarray_size=-(-2 * size // 3)),
            "esprit": esprit,
            "omp": functools.partial(omp, angle_grids=GRID),
        }
        for name, peer in peers.items():
            data = ds.simulate(array, AZIMUTHS, snr_db=10, snapshots=snapshots, coherent="," in name, seed=0)
            estimator = ds.Estimator(array, method=name.partition(",")[0], n_sources=2, grid=1)
            calls = [functools.partial(estimator.estimate, data), functools.partial(peer, data.conj(), 2, line, 3e8)]
            ours, theirs = microseconds(calls, repeats)
            print(f"{name:16} {size:8} {snapshots:9} {ours:9.0f} {theirs:10.0f} {theirs / ours:9.2f}")


if __name__ == "__main__":
    main()
