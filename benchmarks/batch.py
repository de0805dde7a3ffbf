"""Batch runs: rate against estimate_many, gain from a second worker, cost of a small file, and peak memory.

Run: python benchmarks/batch.py [--tiny] [--only rate|files|memory] [--folder DIR]
The memory figure needs 10 GB of free disk in the folder, and reads Linux's /proc.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

import doa_sbl as ds

ELEMENTS = 16
ARRAY = f"ula:{ELEMENTS}"
# The child reads its own peak: the one that the system reports to a parent starts from the parent's.
PEAK = """
import sys, doa_sbl
assert doa_sbl.batch(sys.argv[1], sys.argv[2], array=sys.argv[3]).ok
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def scene(frames, snapshots=1):
    data = ds.simulate(ds.ula(ELEMENTS), [10, 14], snr_db=25, frames=frames, snapshots=snapshots, seed=0)
    return data.reshape(frames, ELEMENTS, snapshots).astype(np.complex64)


def seconds(function, *arguments, **options):
    began = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - began


def batch_seconds(captures, folder, workers):
    """A fresh run in this process, whose imports are done: from the files to results.csv and the figure."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    began = time.perf_counter()
    assert ds.batch(captures, folder / "out", array=ARRAY, workers=workers).ok
    return time.perf_counter() - began


def rate(folder, tiny):
    data, estimator = scene(20_000 if tiny else 1_000_000), ds.Estimator(ds.ula(ELEMENTS))
    np.save(folder / "long.npy", data)
    data.flags.writeable = False  # spares estimate_many a copy

    def both(workers):
        return seconds(estimator.estimate_many, data, workers), batch_seconds(folder / "long.npy", folder, workers)

    batch, rounds = {}, [[both(1), both(2)] for _ in range(3)]  # the median of three, taken in turns
    for workers in (1, 2):
        bare, batch[workers] = np.median(rounds, axis=0)[workers - 1]
        print(
            f"{len(data)} single snapshots, {workers} worker(s): estimate_many {bare:.2f} s, "
            f"batch {batch[workers]:.2f} s, {bare / batch[workers]:.0%} of the rate (goal 70%)"
        )
    print(f"Two workers against one: {batch[1] / batch[2]:.2f}x (goal 1.7x)")


def files(folder, tiny):
    data = scene(10 * (50 if tiny else 1000)).reshape(-1, 10, ELEMENTS, 1)
    (folder / "small").mkdir()
    for index, frames in enumerate(data):
        np.save(folder / "small" / f"{index}.npy", frames)
    bare = seconds(ds.Estimator(ds.ula(ELEMENTS)).estimate_many, data.reshape(-1, ELEMENTS), 1)
    for workers in (1, 2):
        overhead = (batch_seconds(folder / "small", folder, workers) - bare / workers) / len(data)
        print(f"{len(data)} files of 10 frames, {workers} worker(s): {1000 * overhead:.2f} ms each (goal under 5)")


def memory(folder, tiny):
    piece, capture = np.concatenate(scene(64, 1024), axis=1).T.tobytes(), folder / "huge.cf32"
    for gigabytes in (0.01, 0.1) if tiny else (1, 10):
        with capture.open("ab") as file:
            while file.tell() < gigabytes * 1e9:
                file.write(piece)
        command = [sys.executable, "-c", PEAK, capture, folder / f"out-{gigabytes}", ARRAY]
        peak = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) * 1024
        print(f"A capture of {gigabytes} GB: peak memory {peak / 1e6:.0f} MB (goal under 500, whatever the size)")


def main():
    figures = {"rate": rate, "files": files, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    parser.add_argument("--only", choices=figures)
    parser.add_argument("--folder", help="where to put the captures; the system's temporary folder by default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        folder = Path(name)
        np.save(folder / "warm.npy", scene(10))
        batch_seconds(folder / "warm.npy", folder, 1)
        for figure in [options.only] if options.only else figures:
            figures[figure](folder, options.tiny)


if __name__ == "__main__":
    main()
