"""One source of one channel, with the frequencies that are its own."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.estimate import Estimate

_OUTSIDE = 0.005  # of the power lies beyond each end of the occupied bandwidth
_MOST_OUTSIDE = 0.2
_SAME_RESPONSE = 0.98  # the squared coherence of one emitter's responses in neighbouring channels
_CHANCE = 2.0  # noise lowers that coherence by up to this many times the relative variance of the energy
_FAINT = 2.0  # times the noise in its channel
_SIDELOBE = 0.1  # of an emitter's energy, which a sidelobe has at most; and of its channel, which a null takes


@dataclass(frozen=True, eq=False)
class Emitter:
    """Frequencies are in cells."""

    estimate: Estimate  # of its channel
    index: int  # among that channel's sources
    response: NDArray[np.complex128]  # (M,) of unit length
    start: int  # the cell at which `spectrum` begins
    spectrum: Reals  # its energy in each cell, less that of the noise
    scatter: float  # the variance that the noise gives to the sum of `spectrum`

    @cached_property
    def energy(self) -> float:
        return float(self.spectrum.sum())

    @cached_property
    def band(self) -> tuple[float, float]:
        """Its centre of power, and the width that holds 99% of it.

        Where noise would decide the last half percent, more is cut off, and the width is scaled up as for a flat top.
        """
        total = np.cumsum(self.spectrum)
        outside = float(np.clip(3 * np.sqrt(self.scatter) / total[-1], _OUTSIDE, _MOST_OUTSIDE))
        low, high = (int(np.argmax(total >= share * total[-1])) for share in (outside, 1 - outside))
        inside = np.maximum(self.spectrum[low : high + 1], 0)
        centre = self.start + low + inside @ np.arange(len(inside)) / inside.sum()
        return float(centre), min(len(inside) * (1 - 2 * _OUTSIDE) / (1 - 2 * outside), len(total))

    @property
    def stop(self) -> int:
        return self.start + len(self.spectrum)

    def continues(self, other: "Emitter", reach: int) -> bool:
        """Whether it is a part of a stronger emitter of another channel, from the same direction.

        So it is if both touch the border between them, if it is faint and within a channel's width, as a patch
        or splatter is, or if it is much weaker and just beyond a null.
        """
        lower, upper = (self, other) if self.start < other.start else (other, self)
        gap = upper.start - lower.stop
        if self.estimate is other.estimate or gap > max(len(self.spectrum), len(other.spectrum)):
            return False
        if abs(np.vdot(other.response, self.response)) ** 2 < _SAME_RESPONSE - _CHANCE * self.scatter / self.energy**2:
            return False
        if self.energy < _FAINT * self.estimate.noise_variance * len(self.spectrum):
            return True
        if self.energy < _SIDELOBE * other.energy and gap < _SIDELOBE * len(other.spectrum):
            return True
        return gap == 0 and upper._fills(upper.spectrum[:reach]) and lower._fills(lower.spectrum[-reach:])

    def joined(self, weaker: "Emitter") -> "Emitter":
        """Both as one, with this one's direction."""
        start = min(self.start, weaker.start)
        spectrum = np.zeros(max(self.stop, weaker.stop) - start)
        for part in (self, weaker):
            spectrum[part.start - start : part.stop - start] += part.spectrum
        return replace(self, start=start, spectrum=spectrum, scatter=self.scatter + weaker.scatter)

    def _fills(self, cells: Reals) -> bool:
        return bool(cells.sum() > 2 * np.sqrt(self.scatter * len(cells) / len(self.spectrum)))


def join_parts(parts: list[Emitter], reach: int) -> list[Emitter]:
    """An emitter that spans several channels, if only with its skirt, counts once. `reach` cells make a border."""
    left, emitters = sorted(parts, key=lambda part: -part.energy), []
    while left:
        emitter = left.pop(0)
        while (part := next((one for one in left if one.continues(emitter, reach)), None)) is not None:
            left.remove(part)
            emitter = emitter.joined(part)
        emitters.append(emitter)
    return emitters
