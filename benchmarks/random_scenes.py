"""Random arrays and scenes, so that no figure comes from an input that the engine was tuned on."""

from dataclasses import dataclass

import numpy as np

import doa_sbl as ds
from arrays.angles import unit_vectors
from doa_sbl.sources.scene import Scene

KINDS = ("line", "thinned", "ring", "panel", "cloud")
_LIMITS = {"line": (60, 0), "thinned": (60, 0), "ring": (180, 0), "panel": (50, 40), "cloud": (180, 60)}


def random_array(rng, kind, size):
    if kind == "line":
        return ds.ula(size)
    if kind == "thinned":
        return ds.SensorArray(np.r_[0, 1, 2 + rng.choice(2 * size, size - 2, replace=False)] / 2)
    if kind == "ring":
        return ds.uca(size, size * rng.uniform(0.06, 0.075))
    if kind == "panel":
        rows = round(np.sqrt(size))
        return ds.ura(size // rows, rows)
    return ds.SensorArray(rng.uniform(0, 0.6 * size ** (1 / 3), (size, 3)))


@dataclass
class RandomScene:
    kind: str
    array: ds.SensorArray
    count: int
    snapshots: int
    snr_db: float

    def __str__(self):
        return f"{self.kind:8}{len(self.array):4}{self.count:3}{self.snapshots:7}{self.snr_db:5.0f}"

    def draw(self, rng, frames):
        """Data (F, M, L) and their directions (F, K, 2), no two of them inside one half-power beam."""
        truth = np.array([self._directions(rng) for _ in range(frames)]).reshape(frames, self.count, 2)
        return Scene(self.snr_db, self.snapshots).draw(self.array, truth, rng), truth

    def _directions(self, rng):
        candidates = rng.uniform(-1, 1, (40 * self.count, 2)) * _LIMITS[self.kind]
        atoms, kept = self.array.steering(*candidates.T), []
        for index in range(len(candidates)):
            if len(kept) < self.count and (abs(atoms[:, index].conj() @ atoms[:, kept]) < 0.7 * len(atoms)).all():
                kept.append(index)
        return candidates[kept] if len(kept) == self.count else self._directions(rng)


HEADING = f"{'array':8}{'M':>4}{'K':>3}{'L':>7}{'dB':>5}"


def random_scenes(rng, number):
    """4 to 256 elements, 0 to 16 sources (at most a quarter of the elements), 1 to 100,000 snapshots, -10 to 80 dB."""
    for index in range(number):
        kind = KINDS[index % len(KINDS)]
        array = random_array(rng, kind, round(2 ** rng.uniform(2, 8)))
        snapshots = 1 if index % 2 else min(round(10 ** rng.uniform(0.3, 5)), 2_000_000 // len(array))
        count = int(rng.integers(min(len(array) // 4, 16) + 1))
        yield RandomScene(kind, array, count, snapshots, rng.uniform(-10, 80))


def nearest(found, truth):
    """For each true direction (K, 2), the index of the nearest found one."""
    return (unit_vectors(truth) @ unit_vectors(found).T).argmax(axis=1)
