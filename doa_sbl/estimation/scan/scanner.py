"""Finds the occupied channels of a frame, and runs an `Estimator` on each."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrays.calibration import aligned
from arrays.sensor_array import SensorArray
from doa_sbl.estimation.beams import separating_beams
from doa_sbl.estimation.estimate import Estimate
from doa_sbl.estimation.estimator import Estimator, reuse
from doa_sbl.estimation.inputs import NOT_FINITE, as_numbers, shape_error
from doa_sbl.estimation.scan.cells import Cells, are_images, energy
from doa_sbl.estimation.scan.emitter import Emitter, join_parts
from doa_sbl.estimation.scan.occupancy import BRIDGED, Occupancy
from doa_sbl.estimation.scan.result import Bands, Emitters, ManyEmitters
from doa_sbl.estimation.threads import count_workers, share_out
from doa_sbl.model.errors import InputError
from doa_sbl.model.listed_channels import SHORTEST_SCAN, ListedChannel, as_offsets
from doa_sbl.model.results import decibels
from doa_sbl.solvers.engine import output

_PHASE_STEP = 6e-4  # radians at the array's rim, between the frequencies that have an estimator each
_ONE_WAVE = 0.9  # of the power at the carrier, which one direction explains if it is a signal
_ROUNDING = 1e-11  # of the peak power: above the errors of single precision, below those of any converter
_FEWEST_CELLS = 4


class Scanner:
    """Scans frames of one array at one sample rate. It takes the arguments of `scan`, and threads may share it."""

    def __init__(
        self,
        array: SensorArray,
        sample_rate: float | None,
        channels: Sequence[ListedChannel] = (),
        keep_dc: bool | None = None,
        **options: Any,
    ) -> None:
        if sample_rate is None or not 0 < sample_rate < math.inf:
            raise InputError(f"A scan needs the sample rate as a positive number in Hz, not {sample_rate!r}.")
        if options.get("noise_variance") is not None:
            raise InputError("A scan finds each channel's own noise. Leave the noise variance out.")
        self._central = Estimator(array, **options)
        self._array, self._rate, self._keeps_dc = array, float(sample_rate), keep_dc
        self._carrier = array.carrier or 0.0
        self._listed = as_offsets(channels, self._carrier, self._rate)
        self._estimator = functools.lru_cache(maxsize=256)(self._new_estimator)
        self._step = math.inf  # Hz; an array in wavelengths is the same at all frequencies
        if array.unit:
            reach = np.linalg.norm(array.positions - array.positions.mean(axis=0), axis=1).max()
            self._step = self._carrier * _PHASE_STEP / (2 * np.pi * reach)

    def scan_many(self, frames: NDArray[Any], workers: int | None = None) -> ManyEmitters:
        """The emitters in frames (F, M, T). A frame that is not finite is marked as failed."""
        if frames.ndim != 3 or frames.shape[1] != len(self._array):
            raise shape_error(frames.shape[1:], len(self._array), many=False)
        if frames.dtype.kind != "c":
            raise InputError("A scan needs I and Q samples, and these are real. Use wideband estimation for sound.")
        if frames.shape[2] < SHORTEST_SCAN:
            raise InputError(f"A scan needs frames of {SHORTEST_SCAN} samples or more, not {frames.shape[2]}.")
        _ = self._silence  # on this thread, where Ctrl-C can stop a first compile
        each: list[Estimate] = list(share_out(self._scan, list(frames), count_workers(workers)))
        return ManyEmitters(self._central._finder, frames, each)

    @functools.cached_property
    def _silence(self) -> Estimate:
        return self._central.estimate(np.zeros(len(self._array), complex))

    def _scan(self, frame: NDArray[Any]) -> Emitters:
        in_use = self._array.in_use
        samples = np.ascontiguousarray(frame if in_use.all() else np.where(in_use[:, None], frame, 0))
        parts = samples.view(samples.real.dtype)
        peak = float(max(parts.max(), -parts.min()))
        if not 1e-145 < peak < 1e150:
            return self._without_emitters(frame, is_failed=peak != 0)
        unit = 1.0 if 1e-4 < peak < 1e5 else peak  # squares must fit single precision
        cells = Cells((samples if unit == 1 else samples / unit).astype(np.complex64, copy=False))
        keeps_dc = self._is_wave(cells.spike) if self._keeps_dc is None else self._keeps_dc
        drift = 0.0 if keeps_dc else cells.remove_spike()
        cells.cancel_images()
        occupancy = Occupancy(cells, _ROUNDING * (peak / unit) ** 2)
        spans = self._spans(cells, occupancy)
        # The channels share the false-alarm rate. Powers of 4 keep the estimators few.
        share = 4 ** math.ceil(math.log(max(len(spans), 1), 4))
        channels = [self._examine(cells, occupancy, span, share) for span in spans]
        if self._listed:
            pairs = [(one, band) for band, channel in zip(self._listed, channels, strict=True) for one in channel]
        else:
            emitters = join_parts([one for channel in channels for one in channel], BRIDGED * cells.width)
            hertz = self._rate / cells.length
            pairs = [(one, ((one.band[0] - cells.zero) * hertz, one.band[1] * hertz)) for one in emitters]
        pairs = [pair for pair in pairs if not _is_skirt_of_spike(pair[0], cells, drift)]
        return self._report(frame, sorted(pairs, key=lambda pair: pair[1][0]), unit, occupancy.noise)

    def _is_wave(self, spike: NDArray[Any]) -> bool:
        """Whether the cells at the carrier hold a signal. DC offsets are unrelated between channels, or all alike."""
        task = self._central._finder.task
        if energy(spike.sum(axis=0)) >= _ONE_WAVE * self._array.in_use.sum() * energy(spike).sum():
            return False
        weighed = task.weigh(spike)
        explained = energy(task.covering_atoms.conj().T @ weighed) / energy(task.covering_atoms.T)
        return bool(explained.max() > _ONE_WAVE * energy(weighed).sum())

    def _spans(self, cells: Cells, occupancy: Occupancy) -> list[tuple[int, int]]:
        """Each channel's first cell, and the one after its last."""
        if not self._listed:
            runs = occupancy.channels(self._central.false_alarm)
            return [(cells.first + start * cells.width, cells.first + stop * cells.width) for start, stop in runs]
        spans = []
        for offset, width in self._listed:
            count = max(round(width / self._rate * cells.length), _FEWEST_CELLS)
            start = cells.zero + round(offset / self._rate * cells.length) - count // 2
            spans.append((max(start, 0), min(start + count, cells.length)))
        return spans

    def _examine(self, cells: Cells, occupancy: Occupancy, span: tuple[int, int], share: int) -> list[Emitter]:
        """The sources of one channel."""
        snapshots = cells.snapshots(*span)
        active = occupancy.active_time(snapshots, *span)
        power = (np.abs(cells.values[:, slice(*span)]) ** 2).sum(axis=0)
        offset = (span[0] - cells.zero + power @ np.arange(len(power)) / (power.sum() or 1)) * self._rate / cells.length
        estimator = self._estimator(round(offset / self._step), share)
        data = snapshots[:, active]
        # The DC spike's cells are empty. Few snapshots then depend on each other, and would pass for noiseless.
        is_short = 0 < np.count_nonzero(power) < min(data.shape)
        estimate = estimator.estimate(cells.values[:, slice(*span)][:, power > 0] if is_short else data)
        if not len(estimate):
            return []
        responses = estimator.array.steering(estimate.azimuth, estimate.elevation).T
        weights = separating_beams(estimate, responses.T, 10 ** (estimate.snr_db / 10))
        waveforms = np.zeros((len(estimate), snapshots.shape[1]), np.complex64)
        waveforms[:, active] = weights.astype(np.complex64) @ data
        duty = data.shape[1] / snapshots.shape[1]
        noise = estimate.noise_variance * energy(weights) * duty
        spectra = cells.spectrum_of(waveforms, span[0]) - noise[:, None]
        responses = responses / np.sqrt(energy(responses))[:, None]
        scatter = noise**2 * snapshots.shape[1] / duty
        is_image = are_images(waveforms) & (span[0] < cells.zero < span[1])
        return [
            Emitter(estimate, k, responses[k], span[0], spectra[k], scatter[k])
            for k in range(len(estimate))
            if spectra[k].sum() > 0 and not is_image[k]
        ]

    def _new_estimator(self, steps: int, share: int) -> Estimator:
        array = self._array.at(self._carrier + steps * self._step) if steps else self._array
        return replace(self._central, array=array, false_alarm=self._central.false_alarm / share)

    def _report(
        self, frame: NDArray[Any], pairs: list[tuple[Emitter, ListedChannel]], unit: float, noise: float
    ) -> Emitters:
        """Emitters, each with its offset and width in Hz, as one estimate. An amplitude of 1 in them is `unit`."""
        emitters, length = [emitter for emitter, _ in pairs], frame.shape[1]
        summary = (max(emitters, key=lambda one: one.energy).estimate if pairs else self._silence)._summary.copy()
        summary[0, [output.COUNT, output.NOISE]] = len(pairs), noise * unit**2
        rows = np.vstack([self._silence._rows[:0], *(one.estimate._rows[one.index] for one in emitters)])
        offset, width = np.reshape([band for _, band in pairs], (-1, 2)).T
        power = np.array([one.energy for one in emitters]) / length
        in_band = np.array([one.estimate.noise_variance for one in emitters]) * width / self._rate
        rows[:, output.POWER] = rows[:, output.VARIANCE] = power * unit**2
        bands = Bands(self._carrier + offset, width, decibels(power) - decibels(in_band))
        return Emitters(self._central._finder, frame[None], summary, rows, bands)

    def _without_emitters(self, frame: NDArray[Any], *, is_failed: bool) -> Emitters:
        found = self._report(np.zeros_like(frame), [], 1, 0)
        found._summary[0, output.CONVERGED] = output.FAILED if is_failed else 1
        return found


def _is_skirt_of_spike(emitter: Emitter, cells: Cells, drift: float) -> bool:
    """A drifting DC offset reaches beyond the cells that were removed, with less than the `drift` that was in them."""
    if emitter.energy > drift:
        return False
    carrier, reach = cells.zero - emitter.start, 4 * cells.spike_reach
    near = emitter.spectrum[max(carrier - reach, 0) : max(carrier + reach, 0)]
    return bool(near.sum() > emitter.energy / 2)


def scan(
    samples: ArrayLike,
    array: SensorArray,
    *,
    sample_rate: float,
    channels: Sequence[ListedChannel] = (),
    keep_dc: bool | None = None,
    **options: Any,
) -> Emitters:
    """Every emitter in one frame of a receiver's band, with its frequency, bandwidth and direction.

    Args:
        samples: (M, T) complex, around the carrier `array.frequency`.
        array: the sensors. In a unit of length, each emitter is located at its own wavelength.
        sample_rate: in Hz.
        channels: (centre, width) in Hz of each channel to look in. By default the occupied ones are found.
        keep_dc: whether what lies at the carrier is a signal. By default it is if it comes from one direction.
        options: those of `Estimator` but `noise_variance`. `false_alarm` holds for the whole band, and `n_sources`
            for each channel.
    """
    frames = np.array(as_numbers(samples), order="C")[None]
    if isinstance(array, SensorArray) and array.lags is not None and frames.shape[1:-1] == (len(array),):
        frames, array = aligned(frames, array.lags), array.after_alignment()
    found = reuse(cached_scanner, array, sample_rate, channels, keep_dc, **options).scan_many(frames, 1)
    if found.failed[0]:
        raise InputError(NOT_FINITE)
    return cast(Emitters, found[0])


cached_scanner = functools.lru_cache(maxsize=8, typed=True)(Scanner)
