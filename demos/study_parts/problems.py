"""Random sparse problems in noise of variance 1, and the errors of a solution."""

from typing import NamedTuple

import numpy as np

import doa_sbl as ds
from doa_sbl.sources.propagation import complex_normal

SIZE = 16
GRID = np.arange(-60, 61, 2.0)
KINDS = ["Gaussian", "steering"]
_STEERING = ds.ula(SIZE).steering(GRID)


class Problem(NamedTuple):
    A: np.ndarray
    X: np.ndarray
    Y: np.ndarray
    support: np.ndarray

    def solve(self, method, **options):
        return ds.solve(self.A, self.Y, method=method, noise_variance=1.0, truth=self.X, **options)

    def errors(self, solution):
        """The squared errors in X and in A X."""
        error = solution.mean - self.X
        return np.linalg.norm(error) ** 2, np.linalg.norm(self.A @ error) ** 2

    def support_errors(self, solution):
        """Missed and false atoms. One counts as found if it explains more energy than a noise sample holds."""
        is_found = SIZE * (np.abs(solution.mean) ** 2).mean(axis=1) > 1
        hits = is_found[self.support].sum()
        return len(self.support) - hits, is_found.sum() - hits

    def angle_error(self, solution):
        """The mean distance in degrees from a source to the nearest of as many highest peaks."""
        height = np.pad(np.linalg.norm(solution.mean, axis=1), 1)
        peaks = np.where(height[1:-1] >= np.maximum(height[:-2], height[2:]), height[1:-1], 0)
        highest = np.argsort(-peaks, kind="stable")[: len(self.support)]
        return np.abs(GRID[highest] - GRID[self.support, None]).min(axis=1).mean()


def dictionary(rng, kind):
    """(16, 61), each atom with energy 16."""
    if kind == "steering":
        return _STEERING
    atoms = complex_normal(rng, *_STEERING.shape)
    return atoms * np.sqrt(SIZE) / np.linalg.norm(atoms, axis=0)


def draw(rng, A, snr_db, sources, snapshots=1, positive=False):
    """Equal sources with random phases, on atoms that are not neighbours."""
    support = np.sort(rng.choice(A.shape[1] - sources + 1, sources, replace=False)) + np.arange(sources)
    X = np.zeros((A.shape[1], snapshots), complex)
    X[support] = 10 ** (snr_db / 20) * (1 if positive else np.exp(2j * np.pi * rng.random((sources, snapshots))))
    return Problem(A, X, A @ X + complex_normal(rng, SIZE, snapshots), support)


def over_trials(measure, trials, seed, *axes, **options):
    """`measure(problem)` for each kind, SNR, source count and trial, as (..., kind, SNR, sources, trial)."""
    rng, (snrs, counts) = np.random.default_rng(seed), axes
    values = [
        measure(draw(rng, dictionary(rng, kind), snr, count, **options))
        for kind in KINDS
        for snr in snrs
        for count in counts
        for _ in range(trials)
    ]
    values = np.moveaxis(np.array(values, float), 0, -1)
    return values.reshape(*values.shape[:-1], len(KINDS), len(snrs), len(counts), trials)
