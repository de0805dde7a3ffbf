"""Time and peak memory of a first frame, set-up included, at a usual size and at ten times that."""

import os
import time
import tracemalloc

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import doa_sbl as ds

# What grows: its usual size, the job's own growth for ten times that, and (elements, snapshots, grid step) for a size.
CASES = {
    "elements, one snapshot": (64, 100, lambda n: (n, 1, None)),
    "elements, 1000 snapshots": (32, 100, lambda n: (n, 1000, None)),
    "snapshots": (10_000, 10, lambda n: (16, n, None)),
    "grid points": (1800, 10, lambda n: (16, 1, 180 / n)),
}


def cost(size, snapshots, step):
    array = ds.ula(size)
    data = ds.simulate(array, [-31, 4, 22], snapshots=snapshots, seed=0)

    def run():
        start = time.perf_counter()
        result = ds.Estimator(array, grid=step).estimate(data)
        _ = result.spectrum, result.beam
        return time.perf_counter() - start

    seconds = min(run() for _ in range(3))
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds * 1e3, peak / 1e6


def main():
    print(f"{'ten times the':26}{'ms':>16}{'growth':>8}{'MB':>16}{'growth':>8}{'the job':>9}")
    for name, (usual, growth, sizes) in CASES.items():
        pairs = zip(cost(*sizes(usual)), cost(*sizes(10 * usual)), strict=True)
        print(f"{name:26}" + "".join(f"{a:8.1f}{b:8.1f}{b / a:8.1f}" for a, b in pairs) + f"{growth:9}")


if __name__ == "__main__":
    main()
