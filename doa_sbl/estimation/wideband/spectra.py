"""From samples to the covariance of each bin, with the channels at one level and the dead ones left out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from doa_sbl.estimation.wideband.band import Band
from doa_sbl.estimation.wideband.kernels.covariances import add_products, level, standardise, taper

_REACH = 1  # bins to each side whose loudness counts with a bin's own
_RELEASE = 0.9  # of the held loudness that is left a segment later
_DEPTH = 0.05  # of a bin's mean loudness; quieter stretches are not raised to the rest
_STEP, _STEADY = 2.0, 0.7  # a ratio of powers, and the part of the segments that count in the louder bin
_TONE = 5.0  # times the power of the bins two to each side
_DEAF = 0.1  # of the typical channel's coherence with the others


@dataclass(frozen=True)
class Spectra:
    """One frame over F bins and M working channels. Covariances are transposed, as the kernels take them."""

    live: NDArray[np.int64]  # (M,) the working channels
    cells: NDArray[np.complex128]  # (F, all channels, T) the short-time transform
    gains: NDArray[np.float64]  # (M,) bring the channels of `cells` to one level
    factors: NDArray[np.float64]  # (F, T) even out loudness over time
    plain: NDArray[np.complex128]  # (F, M, M) covariances that sum to the band's power
    levelled: NDArray[np.complex128]  # (F, M, M) covariances with `factors`, at any scale
    snapshots: NDArray[np.float64]  # (F,) segments that count in `levelled`
    frequencies: NDArray[np.float64]  # (F,) the mean frequency of what each bin holds, in Hz
    spread: NDArray[np.float64]  # (F,) the variance about that frequency
    edges: NDArray[np.int64]  # as `Band.edges`, with narrow signals in groups of their own
    tones: NDArray[np.intp]  # the steady bins that stand far above those around them
    unit: float  # the amplitude, in the samples' units, that is 1 in `plain`


def analyse(
    samples: NDArray[Any], band: Band, sensitivity: NDArray[np.float64], weights: NDArray[np.float64]
) -> Spectra | None:
    """The spectra of finite samples (M, T), or None if fewer than two channels carry anything.

    `sensitivity` (M,) is the rms of each channel's response over all directions, and 0 for one to leave out.
    It includes the array's channel `weights` (M,).
    """
    cells, energy, (offset, spread), scales = _transform(samples, band, sensitivity > 0)
    count, size, length = cells.shape
    factors = np.zeros((count, length))
    level(energy, _REACH, _RELEASE, _DEPTH, factors)
    plain, levelled = np.empty((2, count, size, size), complex)
    work = np.empty((size, length), complex)
    add_products(cells, factors, work, levelled)
    add_products(cells, np.ones_like(factors), work, plain)
    snapshots = _count_snapshots(energy * factors**2, size)

    live = np.flatnonzero(scales)
    if len(live) < 2:
        return None
    if len(live) > 2:
        live = live[_hears(levelled[:, live[:, None], live], snapshots)]
    plain, levelled = plain[:, live[:, None], live], levelled[:, live[:, None], live]
    # Far sources and diffuse sound reach all elements at one level, so any lasting difference is the channel's own.
    logs = np.log(_powers(levelled)) / 2
    gains = np.exp(-np.median(logs - logs.mean(axis=1, keepdims=True), axis=0)) * sensitivity[live]
    both = np.outer(gains, gains)
    # The even bins catch more of a tone that lies on one of them, and less of one between. Noise has a spread of 1/3.
    caught = 1 + np.maximum(1 / 3 - spread, 0) * np.cos(np.pi * offset)
    return Spectra(
        live=live,
        cells=cells,
        gains=gains,
        factors=factors,
        plain=plain * (both * band.amplitude**2 / length / caught[:, None, None]),
        levelled=levelled * both,
        snapshots=snapshots,
        frequencies=np.maximum(band.frequencies + band.step * offset, band.frequencies / 2),
        spread=band.step**2 * spread,
        edges=_split_groups(band.edges, _powers(levelled).sum(axis=1), snapshots / length),
        tones=_find_tones(_powers(plain).sum(axis=1), snapshots / length),
        unit=float(np.median((scales * weights)[live] / gains)),
    )


def cut_out(spectra: Spectra, is_cut: NDArray[np.bool_]) -> Spectra:
    """The spectra with some segments (T,) left out of `levelled`."""
    cells = spectra.cells[:, spectra.live][..., ~is_cut] * spectra.factors[:, None, ~is_cut] * spectra.gains[:, None]
    energy = np.sum(cells.real**2 + cells.imag**2, axis=1)
    return replace(
        spectra, levelled=cells.conj() @ cells.swapaxes(1, 2), snapshots=_count_snapshots(energy, len(spectra.live))
    )


def _count_snapshots(energy: NDArray[np.float64], size: int) -> NDArray[np.float64]:
    """(F,) from `energy` (F, T). Uneven cells count for fewer, beyond the 1 / M by which steady noise varies."""
    even = energy.sum(axis=1) ** 2 / ((energy**2).sum(axis=1) + 1e-300)
    return np.clip((1 + 1 / size) * even, 1, energy.shape[1])


def _find_tones(power: NDArray[np.float64], steadiness: NDArray[np.float64]) -> NDArray[np.intp]:
    around = np.concatenate([[np.inf, 0], power, [0, 0]])  # rumble peaks in the lowest bin
    return np.flatnonzero((power > _TONE * np.maximum(around[:-4], around[4:])) & (steadiness > _STEADY))


def _transform(samples: NDArray[Any], band: Band, is_used: NDArray[np.bool_]) -> tuple[Any, Any, Any, Any]:
    """What `taper` gives for channels at unit size, and the size (M,) of each; 0 for a constant or unused one."""
    singles, scales = np.zeros(samples.shape, np.complex64 if band.carrier else np.float32), np.zeros(len(samples))
    for m in np.flatnonzero(is_used):
        scales[m] = standardise(samples[m].astype(complex if band.carrier else float), singles[m])
    segments = sliding_window_view(singles, band.points, axis=1)[:, :: band.points // 2]
    # Without `norm`, NumPy goes through double precision.
    plain: NDArray[Any] = np.ascontiguousarray((np.fft.fft if band.carrier else np.fft.rfft)(segments, norm="forward"))
    size, length, _ = plain.shape
    cells = np.empty((len(band), size, length), complex)
    energy, moments = np.zeros((len(band), length)), np.empty((2, len(band)))
    taper(plain, band.bins, cells, energy, moments)
    return cells, energy, moments, scales


def _split_groups(
    edges: NDArray[np.int64], power: NDArray[np.float64], steadiness: NDArray[np.float64]
) -> NDArray[np.int64]:
    """Add an edge at each step in `power` (F,) up to a steady bin, since a tone's variance is not its neighbours'."""
    ratio, is_steady = power[1:] / power[:-1], steadiness > _STEADY
    is_edge = np.zeros(len(power) + 1, bool)
    is_edge[1:-1] = ((ratio > _STEP) & is_steady[1:]) | ((ratio < 1 / _STEP) & is_steady[:-1])
    is_edge[edges] = True
    return np.flatnonzero(is_edge)


def _powers(covariances: NDArray[np.complex128]) -> NDArray[np.float64]:
    """(F, M) diagonals, kept above 0."""
    return np.einsum("fmm->fm", covariances).real + 1e-100


def _hears(covariances: NDArray[np.complex128], snapshots: NDArray[np.float64]) -> NDArray[np.bool_]:
    """(M,) False for a channel that shares nothing with the others while they share much: it holds only its hiss."""
    count, size, _ = covariances.shape
    powers = _powers(covariances)
    coherence = (covariances.real**2 + covariances.imag**2) / (powers[:, :, None] * powers[:, None])
    chance = np.mean(1 / snapshots)
    shared = (coherence.sum(axis=(0, 2)) / count - 1) / (size - 1) - chance
    typical = np.sort(shared)[size // 2]
    if typical < 50 * chance / np.sqrt(count * (size - 1)):  # too little for a tenth of it to be told from none
        return np.ones(size, bool)
    return shared > _DEAF * typical
