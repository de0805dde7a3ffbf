"""Wideband results. Powers and the noise are per sample and channel, summed over the band."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation import remarks
from doa_sbl.estimation.estimate import Estimate, Estimates, _Sources
from doa_sbl.estimation.wideband.finder import WidebandFinder

_WIDE = 1.1  # highest frequency over lowest
_ALIKE = 0.98  # the mean coherence of twins over the band


class _WidebandSources(_Sources):
    _finder: WidebandFinder

    @property
    def _as_searched(self) -> Reals:
        """The directions within the task's own view, which for a level array is by default its horizon."""
        return self.directions * [1, not self._finder.adds_sky]

    @cached_property
    def notes(self) -> list[str]:
        """What the user should know. Grating lobes move with the frequency, so a wide band has no twins on them."""
        task, frequencies = self._finder.task, self._finder.band.frequencies
        if self._finder.adds_sky:  # the sky was searched, so the horizon is no assumption to warn of
            task = replace(task, elevation=(0.0, 0.0), grid_choice=None)
        is_wide = frequencies[-1] > _WIDE * frequencies[0]
        return remarks.notes(task, self._as_searched, self.dead_channels, self._is_unsettled, is_wide)


class WidebandEstimate(_WidebandSources, Estimate):
    """The sources of one wideband frame, strongest first."""

    @property
    def frequencies(self) -> Reals:
        """(F,) the centres of the bins of `amplitudes`, in Hz, carrier included."""
        return self._finder.band.frequencies

    @cached_property
    def amplitudes(self) -> NDArray[np.complex128]:
        """(K, F, T) each source's short-time spectrum at the array's centre. Their squares sum to about its power."""
        return self._finder.amplitudes(self._frames[0], self.directions)

    @cached_property
    def beam(self) -> Reals:
        """(N,) the plain beamformer's power over `grid`, summed over the band."""
        return self._finder.beam(self._frames[0])

    @cached_property
    def twins(self) -> list[Reals]:
        """For each source, the other directions (T, 2) in the field of view that look the same across the band."""
        task = self._finder.task
        arrays = [task.array.at(frequency) for frequency in self.frequencies[:: -(1 + len(self.frequencies) // 8)]]
        kept = []
        for direction, twins in zip(self._as_searched, remarks.twins(task, self._as_searched), strict=True):
            atoms = np.array([array.steering(*np.vstack([direction, twins]).T) for array in arrays])
            atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
            coherence = np.abs(np.einsum("fm,fmt->ft", atoms[..., 0].conj(), atoms[..., 1:]))
            kept.append(twins[coherence.mean(axis=0) > _ALIKE])
        return kept


class WidebandEstimates(_WidebandSources, Estimates):
    """The sources of many wideband frames."""

    _one = WidebandEstimate
