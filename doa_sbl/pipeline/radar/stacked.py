"""Parts two targets that lie one above the other, which a long line hears as one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from arrays.kinds import Complexes, Reals
from doa_sbl.pipeline.radar.amplitudes import separate

_AS_WELL = 1.25  # the misfit that a true pair leaves, over the line's; errors of the other rows would leave more
_INEXACT = 1e-4  # share of the power that steering at a band's range may leave too
_STEPS = 6
_ALIKE = 0.98  # squared coherence, from which two elevations are no pair to start from


class Placed(NamedTuple):
    """The K targets of one snapshot."""

    places: Reals  # (2, K) sines along the line and of elevation
    variances: Reals  # (2, K) of those, in noise of power 1
    power: Reals
    left: float  # energy


class Stacks:
    def __init__(self, atoms: Callable[[Reals, Reals], Complexes], turns: Reals, grid: Reals) -> None:
        """`atoms` gives (K, M) for both sines, `turns` (2, M) their phases' slopes, and `grid` sines of elevation."""
        self._atoms, self._turns, self._grid = atoms, turns, grid

    def part(self, snapshot: Complexes, places: Reals, noise: float, may_add: bool) -> Placed | None:
        """A fit near `places` (2, K) with one pair parted, if that leaves no more than the energy of the `noise`."""
        waves = self._waves(snapshot, places)
        starts = [places] if may_add else []
        if len(waves) > 1:  # told of one more than it hears, the line spends it on noise, or on a target's double
            starts[:0] = [np.delete(places, np.linalg.norm(waves, axis=1).argmin(), axis=1)]
        for start in starts:
            placed = self._refine(snapshot, self._split(snapshot, start))
            if placed.left < _AS_WELL * noise + _INEXACT * np.vdot(snapshot, snapshot).real:
                return placed
        return None

    def _waves(self, snapshot: Complexes, places: Reals) -> Complexes:
        atoms = self._atoms(*places)
        return atoms * separate(atoms[None], snapshot[None, :, None])[0]

    def _split(self, snapshot: Complexes, places: Reals) -> Reals:
        """(2, K + 1), with the target that gains most by it at its best pair of elevations."""
        waves, choices = self._waves(snapshot, places), []
        rest = snapshot - waves.sum(axis=0)
        for k, (sine, wave) in enumerate(zip(places[0], waves, strict=True)):
            atoms = self._atoms(np.full(len(self._grid), sine), self._possible(sine, self._grid))
            atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
            beams, gram = atoms.conj() @ (rest + wave), atoms.conj() @ atoms.T
            alike, heard = np.abs(gram) ** 2, np.abs(beams) ** 2
            both = heard[:, None] + heard - 2 * (beams.conj()[:, None] * gram * beams).real
            both *= (alike < _ALIKE) / np.maximum(1 - alike, 1 - _ALIKE)
            choices.append((both.max() - np.vdot(wave, wave).real, k, divmod(int(both.argmax()), len(both))))
        _, k, pair = max(choices)
        return np.hstack([np.delete(places, k, axis=1), [[places[0, k]] * 2, self._grid[list(pair)]]])

    def _refine(self, snapshot: Complexes, places: Reals) -> Placed:
        """Gauss-Newton steps in both sines of all targets, with the amplitudes projected out."""
        step = np.zeros_like(places)
        for _ in range(_STEPS):
            sines, rises = places + step
            places = np.array([sines := sines.clip(-1, 1), self._possible(sines, rises)])
            atoms = self._atoms(*places)
            amplitudes = separate(atoms[None], snapshot[None, :, None])[0]
            waves = atoms * amplitudes
            slopes = (1j * self._turns[:, None] * waves).reshape(places.size, -1)
            slopes -= separate(atoms[None], slopes.T[None])[0].T @ atoms
            rest, inverse = snapshot - waves.sum(axis=0), np.linalg.pinv((slopes.conj() @ slopes.T).real)
            step = (inverse @ (slopes.conj() @ rest).real).reshape(places.shape)
        variances = np.abs(inverse.diagonal()).reshape(places.shape) / 2
        return Placed(places, variances, np.abs(amplitudes[:, 0]) ** 2, float(np.vdot(rest, rest).real))

    def _possible(self, sines: Reals, rises: Reals) -> Reals:
        highest = np.sqrt(1 - sines**2)
        return rises.clip(self._grid.min(), self._grid.max()).clip(-highest, highest)
