"""Every method's time for a frame through Python, the command line and a batch run.

The command's start-up, which startup.py measures, is taken off. All run blind, on one core.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import doa_sbl as ds
from doa_sbl.estimation.methods import FINDERS

SCENES = {"ula:12": (ds.ula(12), 1), "ula:24": (ds.ula(24), 200)}
BUDGET = 0.6  # seconds of solving in each measurement


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def command(*arguments):
    subprocess.run([sys.executable, "-m", "doa_sbl", *map(str, arguments)], check=True, capture_output=True)


def measure(method, name, folder):
    array, snapshots = SCENES[name]

    def draw(count):
        data = ds.simulate(array, [-31, 4, 22], snapshots=snapshots, frames=count, seed=count)
        return data.reshape(count, len(array), snapshots)

    estimator = ds.Estimator(array, method=method)
    estimator.estimate_many(draw(2), 1)
    count = max(round(4 * BUDGET / seconds(estimator.estimate_many, draw(4), 1)), 4)
    frames, long, short = draw(count), folder / "long.npy", folder / "short.npy"
    np.save(long, frames)
    np.save(short, frames[:1])
    times = [
        seconds(lambda: [estimator.estimate(frame) for frame in frames]),
        seconds(estimator.estimate_many, frames, 1),
    ]
    options = ["--array", name, "--method", method, "--axes", "fml"]
    runs = [min(seconds(command, "estimate", path, *options) for _ in range(2)) for path in (long, short)]
    times.append(runs[0] - runs[1])
    runs = [
        seconds(
            ds.batch, path, folder / f"{method}-{snapshots}-{index}", array=name, method=method, axes="fml", workers=1
        )
        for index, path in enumerate((short, short, long))
    ]
    return np.array([*times, runs[2] - runs[1]]) / count * 1e6


def main():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print(f"{'us a frame':16}{'array':>7}{'L':>5}{'estimate':>10}{'many':>10}{'command':>10}{'batch':>10}")
    with tempfile.TemporaryDirectory() as folder:
        for method in sys.argv[1:] or FINDERS:
            for name, (_, snapshots) in SCENES.items():
                cells = "".join(f"{value:10.0f}" for value in measure(method, name, Path(folder)))
                print(f"{method:16}{name:>7}{snapshots:5}{cells}", flush=True)


if __name__ == "__main__":
    main()
