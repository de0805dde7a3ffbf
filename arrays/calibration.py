"""What a real receiver does to an ideal response."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.errors import InputError

# A channel whose path is three wavelengths longer than another's turns by 11 degrees over this share of the carrier.
FREQUENCY_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False, init=False)
class Calibration:
    """The matrix C of the real response C a, and the channels' noise.

    Args:
        mixing: complex gains (M,), or with coupling the whole matrix (M, M).
        noise: (M,) each channel's noise power, on any scale; infinity for a dead channel. Equal by default.
        frequency: the carrier in Hz at which it was made, if known.
    """

    mixing: NDArray[np.complex128]
    noise: NDArray[np.float64]
    frequency: float | None

    def __init__(self, mixing: ArrayLike, noise: ArrayLike | None = None, frequency: float | None = None) -> None:
        mixing = np.array(mixing, complex)
        if mixing.ndim not in (1, 2) or len(set(mixing.shape)) > 1 or not np.isfinite(mixing).all():
            raise InputError(f"A calibration needs finite gains (M,) or a matrix (M, M); this one is {mixing.shape}.")
        noise = np.ones(len(mixing)) if noise is None else np.array(noise, float)
        if noise.shape != mixing.shape[:1] or not (noise > 0).all():
            raise InputError(f"A calibration needs a positive noise level for each of its {len(mixing)} channels.")
        if not mixing[np.isfinite(noise)].any():
            raise InputError("The calibration leaves no channel with any gain. Calibrate again.")
        if frequency is not None and not 0 < frequency < math.inf:
            raise InputError(f"A calibration's frequency must be a positive number, not {frequency}.")
        mixing.flags.writeable = noise.flags.writeable = False
        vars(self).update(mixing=mixing, noise=noise, frequency=frequency)

    @property
    def has_coupling(self) -> bool:
        return self.mixing.ndim == 2

    @property
    def matrix(self) -> NDArray[np.complex128]:
        """C, (M, M)."""
        return self.mixing if self.has_coupling else np.diag(self.mixing)

    @property
    def gains(self) -> NDArray[np.complex128]:
        """(M,) the diagonal of C."""
        return self.mixing.diagonal() if self.has_coupling else self.mixing

    def weights(self, left_out: tuple[int, ...] = ()) -> NDArray[np.float64]:
        """(M,) factors that whiten the noise and bring the live channels' mean response to 1; 0 for the others."""
        power = np.sum(np.abs(self.mixing.reshape(len(self.noise), -1)) ** 2, axis=1) / self.noise
        power[list(left_out)] = 0
        is_live = power > 0
        weights = is_live / np.sqrt(self.noise * (power[is_live].mean() if is_live.any() else 1))
        return is_live * 1.0 if np.allclose(weights, is_live, rtol=1e-9, atol=0) else weights

    @cached_property
    def id(self) -> int:
        """Six digits that tell this calibration from others, in its file and in every result that it gave."""
        return 100_000 + zlib.crc32((self.mixing + 0).tobytes() + self.noise.tobytes()) % 900_000

    def select(self, index: NDArray[np.intp]) -> "Calibration":
        """The calibration of these channels alone."""
        if np.array_equal(index, np.arange(len(self.noise))):
            return self
        mixing = self.mixing[np.ix_(index, index)] if self.has_coupling else self.mixing[index]
        return Calibration(mixing, self.noise[index], self.frequency)


def check_frequency(what: str, measured: float | None, wanted: float, remedy: str) -> None:
    """Refuse to use at `wanted` what was measured at another frequency; both in Hz."""
    if measured is not None and abs(wanted / measured - 1) > FREQUENCY_TOLERANCE:
        raise InputError(
            f"{what} at {measured / 1e6:g} MHz, which is more than {FREQUENCY_TOLERANCE:.0%} from the carrier of "
            f"{wanted / 1e6:g} MHz. {remedy}"
        )
