"""What a real receiver does to an ideal response."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.errors import InputError

# A channel whose path is three wavelengths longer than another's turns by 11 degrees over this share of the carrier.
FREQUENCY_TOLERANCE = 0.01
MAX_LAG = 1 << 18  # samples


@dataclass(frozen=True, eq=False, init=False)
class Calibration:
    """The matrix C of the real response C a, and the channels' noise.

    Args:
        mixing: complex gains (M,), or with coupling the whole matrix (M, M).
        noise: (M,) each channel's noise power, on any scale; infinity for a dead channel. Equal by default.
        frequency: the carrier in Hz at which it was made, if known.
        lags: (M,) whole samples by which each channel is behind the earliest. None by default.
    """

    mixing: NDArray[np.complex128]
    noise: NDArray[np.float64]
    frequency: float | None
    lags: NDArray[np.intp]

    def __init__(
        self,
        mixing: ArrayLike,
        noise: ArrayLike | None = None,
        frequency: float | None = None,
        lags: ArrayLike | None = None,
    ) -> None:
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
        vars(self).update(mixing=mixing, noise=noise, frequency=frequency, lags=as_lags(lags, len(noise)))

    def changed(self, **fields: Any) -> "Calibration":
        """A copy with these arguments replaced."""
        kept = {name: getattr(self, name) for name in ("mixing", "noise", "frequency", "lags")}
        return Calibration(**kept | fields)

    def normalised(self) -> "Calibration":
        """The same with a mean power gain of 1, and a phase of 0 in the first live channel."""
        is_live = np.isfinite(self.noise)
        mixing = (self.mixing.T * is_live).T
        mixing *= np.exp(-1j * np.angle(self.gains[is_live][0])) * math.sqrt(is_live.sum()) / np.linalg.norm(mixing)
        mixing[(np.flatnonzero(~is_live),) * mixing.ndim] = 1  # so that a later calibration can revive the channel
        return self.changed(mixing=mixing)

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
        lags = self.lags.astype("<i8").tobytes() if self.lags.any() else b""
        return 100_000 + zlib.crc32((self.mixing + 0).tobytes() + self.noise.tobytes() + lags) % 900_000

    def select(self, index: NDArray[np.intp]) -> "Calibration":
        """The calibration of these channels alone."""
        if np.array_equal(index, np.arange(len(self.noise))):
            return self
        mixing = self.mixing[np.ix_(index, index)] if self.has_coupling else self.mixing[index]
        return Calibration(mixing, self.noise[index], self.frequency, self.lags[index])


def as_lags(lags: ArrayLike | None, size: int) -> NDArray[np.intp]:
    """(size,) lags in whole samples, counted from the earliest channel."""
    given = np.zeros(size, np.intp) if lags is None else np.asarray(lags)
    if given.shape != (size,) or given.dtype.kind not in "iu" or np.abs(given).max(initial=0) > MAX_LAG:
        raise InputError(f"The lags must be {size} whole numbers of samples, one a channel, of at most {MAX_LAG}.")
    counted = given.astype(np.intp) - given.min(initial=MAX_LAG)
    counted.flags.writeable = False
    return counted


def aligned(samples: NDArray[Any], lags: NDArray[np.intp]) -> NDArray[Any]:
    """Consecutive samples (..., M, L) with the channels' `lags` removed. They are shorter by the longest lag."""
    length = samples.shape[-1] - lags.max()
    if length < 1:
        raise InputError(
            f"The calibration's channels lag by up to {lags.max()} samples, so a frame must be longer than that, not "
            f"{samples.shape[-1]}. For samples that are aligned already, use array.after_alignment()."
        )
    return np.stack([samples[..., channel, lag : lag + length] for channel, lag in enumerate(lags)], axis=-2)


def check_frequency(what: str, measured: float | None, wanted: float, remedy: str) -> None:
    """Refuse to use at `wanted` what was measured at another frequency; both in Hz."""
    if measured is not None and abs(wanted / measured - 1) > FREQUENCY_TOLERANCE:
        raise InputError(
            f"{what} at {measured / 1e6:g} MHz, which is more than {FREQUENCY_TOLERANCE:.0%} from the carrier of "
            f"{wanted / 1e6:g} MHz. {remedy}"
        )
