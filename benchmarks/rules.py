"""Times each rule of `solve` beside its plain NumPy version: 16 elements, 181 directions, one snapshot.

Both get the noise variance, the same start and the same tolerance, and run to their own end; the objective that each
reached is shown, since the two take the atoms in a different order. NumPy's run is cut at --max-iter sweeps, which
can only lower the speed-up. The rules that do one iteration by default do one on both sides.
Our sbl-l2 extrapolates, and NumPy's does not.
"""

import argparse
import os
import sys
import time
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
import plain
import plain_rules

import doa_sbl as ds
from doa_sbl.estimation.methods import SOLVERS

ATOMS = plain.steering(ds.ula(16).positions, np.arange(-90, 91))
TOLERANCE = 1e-4


def compare(method, seed, max_iter):
    """Seconds and final objective, ours and NumPy's."""
    rng, truth = np.random.default_rng(seed), np.zeros((181, 1), complex)
    phases = 1 if method == "sbl-nonneg" else np.exp(2j * np.pi * rng.random((3, 1)))
    truth[rng.choice(np.arange(30, 151, 10), 3, replace=False)] = 10 ** (15 / 20) * phases
    data = ATOMS @ truth + plain.noise(rng, 16, 1)
    start = np.full(181, np.mean(np.abs(data) ** 2) / 181 * (method == "sbl-l2"))
    if method in ("sure-z", *plain_rules.ONE_ITERATION):
        start = ds.solve(ATOMS, data, noise_variance=1.0).variances
    max_iter = 1 if method in plain_rules.ONE_ITERATION else 50 * max_iter if method == "sbl-l2" else max_iter

    def ours():
        return ds.solve(
            ATOMS, data, method=method, noise_variance=1.0, init=start, tol=TOLERANCE, truth=truth
        ).variances

    def theirs():
        return plain_rules.solve(method, ATOMS, data, 1.0, start, max_iter, TOLERANCE, truth)

    ours()
    results = []
    for call in (ours, theirs):
        began = time.perf_counter()
        variances = np.minimum(call(), plain_rules.LARGEST)
        results += [time.perf_counter() - began, plain_rules.objective(method, ATOMS, data, variances, 1.0, truth)]
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=5)
    parser.add_argument("--max-iter", type=int, default=200, help="50 times as many for sbl-l2")
    options = parser.parse_args()
    print(f"{'method':15} {'ours ms':>9} {'NumPy ms':>9} {'speed-up':>9} {'objective':>10} {'NumPy':>10}")
    for method in SOLVERS:
        runs = np.array([compare(method, seed, options.max_iter) for seed in range(options.problems)])
        ours, reached, theirs, their_reached = np.median(runs, axis=0)
        speed_up = np.median(runs[:, 2] / runs[:, 0])
        print(
            f"{method:15} {ours * 1e3:9.2f} {theirs * 1e3:9.1f} {speed_up:9.1f} {reached:10.4g} {their_reached:10.4g}"
        )


if __name__ == "__main__":
    main()
