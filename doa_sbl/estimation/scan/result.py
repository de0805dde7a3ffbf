"""The results of a scan. They are estimates, so all that draws or stores those takes them too."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.estimate import Estimate, JoinedEstimates
from doa_sbl.estimation.finder import Finder
from doa_sbl.model.errors import InputError


class Bands(NamedTuple):
    """One entry an emitter."""

    frequency: Reals
    bandwidth: Reals
    snr_db: Reals


class Emitters(Estimate):
    """The emitters of one frame, in rising frequency. Powers are means over the frame, and the noise is the band's.

    Attributes:
        frequency: in Hz; from the carrier, if that is unknown.
        bandwidth: in Hz, which holds 99% of the power.
    """

    def __init__(self, finder: Finder, frames: NDArray[Any], summary: Reals, rows: Reals, bands: Bands) -> None:
        super().__init__(finder, frames, frames.shape[2], 2, summary, rows)
        self.frequency, self.bandwidth, self._snr_db = bands

    def __repr__(self) -> str:
        lines = super().__repr__().splitlines()
        if len(self):
            bands = [f"{at:14.0f}   {width:14.0f}" for at, width in zip(self.frequency, self.bandwidth, strict=True)]
            for number, start in enumerate(["frequency (Hz)   bandwidth (Hz)", *bands]):
                lines[number] = f"{start}   {lines[number]}"
        return "\n".join(lines)

    @property
    def source_columns(self) -> dict[str, Reals]:
        return super().source_columns | {"frequency_hz": self.frequency, "bandwidth_hz": self.bandwidth}

    @property
    def snr_db(self) -> Reals:
        """Each emitter's power over the noise in its own bandwidth."""
        return self._snr_db

    @cached_property
    def amplitudes(self) -> NDArray[np.complex128]:
        """Not available, since each emitter has its own rate."""
        raise InputError("A scan's emitters differ in rate. Save them with estimate_capture(signals=FOLDER).")

    @cached_property
    def _frame(self) -> NDArray[np.complex128]:
        """M columns with the frame's covariance, which is all that the beam needs."""
        samples = self._finder.task.weigh(self._frames[0])
        values, vectors = np.linalg.eigh((samples @ samples.conj().T).astype(complex))
        return vectors * np.sqrt(np.maximum(values, 0))


class ManyEmitters(JoinedEstimates):
    """The emitters of many frames."""

    @property
    def source_columns(self) -> dict[str, Reals]:
        each = [one.source_columns for one in self._each]
        return {name: np.concatenate([columns[name] for columns in each]) for name in each[0]}

    @property
    def snr_db(self) -> Reals:
        return np.concatenate([one.snr_db for one in self._each])
