"""From samples to the covariance of each bin, with the channels at one level and the dead ones marked."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Complexes, Reals
from doa_sbl.estimation.wideband.band import Band
from doa_sbl.estimation.wideband.kernels.covariances import Cells, add_products, compress, standardise, taper

_STEP, _STEADY = 2.0, 0.7  # a ratio of powers, and the part of the segments that count in the louder bin
_TONE = 5.0  # times the power of the bins two to each side
_DEAF = 0.1  # of the typical channel's coherence with the others
_RUMBLE = 25.0  # the power of the segments' means over the lowest bin's, from which what they leak would show in it
_TRENDS = 4  # polynomials, up to a cubic
TINY = 1e-30  # a power that single precision still holds

Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Spectra:
    """One frame of M channels over F bins. Covariances are transposed, as the kernels take them."""

    cells: Cells  # (F, M, T) the short-time transform
    gains: Reals  # (M,) bring the channels of `cells` to one level; 0 for a dead one
    factors: Singles  # (F, T) even out loudness over time
    plain: Complexes  # (M, M, F) covariances that sum to the band's power
    levelled: Complexes  # (M, M, F) covariances with `factors`, at any scale
    snapshots: Reals  # (F,) segments that count in `levelled`
    frequencies: Reals  # (F,) the mean frequency of what each bin holds, in Hz
    spread: Reals  # (F,) the standard deviation about that frequency
    edges: NDArray[np.int64]  # as `Band.edges`, with narrow signals in groups of their own
    tones: NDArray[np.intp]  # the steady bins that stand far above those around them
    unit: float  # the amplitude, in the samples' units, that is 1 in `plain`


def standardised(samples: NDArray[Any], is_used: NDArray[np.bool_]) -> tuple[NDArray[Any], Reals]:
    """Samples (M, T) in single precision at unit size, and their sizes (M,); 0 for a constant or unused channel."""
    double, single = (complex, np.complex64) if samples.dtype.kind == "c" else (float, np.float32)
    singles, sizes = np.empty(samples.shape, single), is_used.astype(float)
    doubles = np.ascontiguousarray(samples, double).view()
    doubles.flags.writeable = False  # or the kernel would be compiled for both
    standardise(doubles, singles, sizes)
    singles[sizes == 0] = 0
    return singles, sizes


def analyse(singles: NDArray[Any], sizes: Reals, band: Band, levels: Reals | None) -> Spectra | None:
    """The spectra of `standardised` samples (M, T), or None if fewer than two channels carry anything.

    The channels are brought to these `levels` (M,), or for None keep their own. Like `sizes`, they include the array's
    channel weights.
    """
    if len(live := sizes.nonzero()[0]) < 2:
        return None
    cells, energy, (offset, spread) = transform(singles, band.points, band.bins, band.points // 2)
    factors, length = np.zeros(energy.shape, np.float32), energy.shape[1]
    compress(energy, factors)
    levelled, plain = sum_products(cells, factors), sum_products(cells, np.ones_like(factors))
    snapshots, is_steady = _count_snapshots(energy, factors, len(live))
    if len(live) > 2:
        live = live[_hears(levelled, live, snapshots)]

    gains = np.zeros(len(sizes))
    if levels is None:
        gains[live] = sizes[live] / median(sizes[live])
    else:  # far sources and diffuse sound reach all elements alike, so any lasting difference is the channel's own
        logs = np.log(powers_of(levelled)[:, live])
        gains[live] = np.exp(median(logs.sum(axis=1, keepdims=True) / len(live) - logs) / 2) * levels[live]
    both = (gains[:, None] * gains)[..., None]
    # The even bins catch more of a tone that lies on one of them, and less of one between. Noise has a spread of 1/3.
    caught = 1 + np.maximum(1 / 3 - spread, 0) * np.cos(np.pi * offset)
    return Spectra(
        cells=cells,
        gains=gains,
        factors=factors,
        plain=plain * (both * (band.amplitude**2 / length / caught)),
        levelled=levelled * both,
        snapshots=snapshots,
        frequencies=np.maximum(band.frequencies + band.step * offset, band.frequencies / 2),
        spread=band.step * np.sqrt(spread),
        edges=_split_groups(band.edges, powers_of(levelled)[:, live].sum(axis=1), is_steady),
        tones=_find_tones(powers_of(plain)[:, live].sum(axis=1), is_steady),
        unit=float(median(sizes[live] / gains[live])),
    )


def cut_out(spectra: Spectra, is_cut: NDArray[np.bool_]) -> Spectra:
    """The spectra with some segments (T,) left out of `levelled`."""
    factors, gains = spectra.factors * ~is_cut, spectra.gains
    energy = np.sign(gains).astype(np.float32) @ np.abs(spectra.cells) ** 2
    return replace(
        spectra,
        levelled=sum_products(spectra.cells, factors) * np.outer(gains, gains)[..., None],
        snapshots=_count_snapshots(energy, factors, int(np.count_nonzero(gains)))[0],
    )


def transform(singles: NDArray[Any], points: int, bins: NDArray[np.int64], hop: int) -> tuple[Cells, Any, Reals]:
    """What `taper` gives for the segments of contiguous samples (M, T) that start every `hop`.

    Loud rumble leaks through the window into the low bins, so then each segment's trend is taken out.
    """
    size, length, is_complex = len(singles), (singles.shape[1] - points) // hop + 1, singles.dtype.kind == "c"
    strides = singles.strides[0], hop * singles.itemsize, singles.itemsize
    segments: NDArray[Any] = np.ndarray((size, length, points), singles.dtype, singles, strides=strides)
    plain = np.empty((points if is_complex else points // 2 + 1, size, length), np.complex64)
    # Without `norm`, NumPy goes through double precision.
    (np.fft.fft if is_complex else np.fft.rfft)(segments, norm="forward", out=plain.transpose(1, 2, 0))
    tapered, lowest = _tapered(plain, bins), 0 if bins[0] else 2  # bins 0 and 1 hold the means themselves
    if is_complex or np.vdot(plain[0], plain[0]).real <= _RUMBLE * (before := tapered[1][lowest].sum()):
        return tapered
    fitting, transforms = _trends(points)
    plain -= (transforms @ (segments @ fitting).reshape(-1, _TRENDS).T).reshape(plain.shape)
    steadied = _tapered(plain, bins)
    return steadied if steadied[1][lowest].sum() < before else tapered  # a hum is too quick for a cubic


def _tapered(plain: Cells, bins: NDArray[np.int64]) -> tuple[Cells, Any, Reals]:
    _, size, length = plain.shape
    cells = np.empty((len(bins), size, length), np.complex64)
    energy, moments = np.empty((len(bins), length), np.float32), np.empty((2, len(bins)))
    taper(plain, bins, cells, energy, moments)
    return cells, energy, moments


@lru_cache(maxsize=8)
def _trends(points: int) -> tuple[Singles, Cells]:
    """The weights (points, K) that fit polynomials to a segment under Hann's window, and their transforms (N, K)."""
    time = np.arange(points) / points
    trends, window = np.vander(2 * time - 1, _TRENDS), np.sin(np.pi * time) ** 2
    fitting = np.linalg.pinv(trends * window[:, None]) * window
    return fitting.T.astype(np.float32), np.fft.rfft(trends, axis=0, norm="forward").astype(np.complex64)


def sum_products(cells: Cells, factors: Singles) -> Complexes:
    """(M, M, F), as `add_products` gives them."""
    count, size, length = cells.shape
    add_products(cells, factors, np.empty((size, length), np.complex64), out := np.empty((size, size, count), complex))
    return out


def powers_of(covariances: Complexes) -> Reals:
    """(F, M) diagonals, kept above 0."""
    return covariances.real.diagonal() + TINY


def coherences(covariances: Complexes) -> Reals:
    """(M, F) each channel's squared coherences, summed over all channels and so from 1."""
    inverse = 1 / powers_of(covariances).T
    return ((covariances * covariances.conj()).real * inverse).sum(axis=1) * inverse


def median(values: Reals) -> Reals:
    """Along the first axis. NumPy's own takes ten times as long on so few values."""
    ordered = np.sort(values, axis=0)
    return (ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def _count_snapshots(energy: Singles, factors: Singles, size: int) -> tuple[Reals, NDArray[np.bool_]]:
    """For each bin (F,), the segments that count, and whether it is steady. From `energy` (F, T) before the `factors`.

    Uneven cells count for fewer, beyond the 1 / M by which steady noise varies. So do uneven factors, since of a steady
    noise they leave only the pauses.
    """
    weights = np.empty((2, *energy.shape))
    np.multiply(energy, np.square(factors, out=weights[1]), out=weights[0])
    cells, noise = weights.sum(axis=2) ** 2 / (np.vecdot(weights, weights) + 1e-300)
    cells *= 1 + 1 / size
    return np.maximum(np.minimum(cells, noise), 1), cells > _STEADY * energy.shape[1]


def _find_tones(power: Reals, is_steady: NDArray[np.bool_]) -> NDArray[np.intp]:
    around = np.zeros(len(power) + 4)
    around[0], around[2:-2] = np.inf, power  # rumble peaks in the lowest bin
    return ((power > _TONE * np.maximum(around[:-4], around[4:])) & is_steady).nonzero()[0]


def _split_groups(edges: NDArray[np.int64], power: Reals, is_steady: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Add an edge at each step in `power` (F,) up to a steady bin, since a tone's variance is not its neighbours'."""
    ratio, is_edge = power[1:] / power[:-1], np.zeros(len(power) + 1, bool)
    is_edge[1:-1] = ((ratio > _STEP) & is_steady[1:]) | ((ratio < 1 / _STEP) & is_steady[:-1])
    is_edge[edges] = True
    return is_edge.nonzero()[0]


def _hears(covariances: Complexes, live: NDArray[np.intp], snapshots: Reals) -> NDArray[np.bool_]:
    """False for each `live` channel that shares nothing with the others while they share much: it holds only hiss."""
    count, size = len(snapshots), len(live)
    chance = (1 / snapshots).sum() / count
    shared = (coherences(covariances).sum(axis=1)[live] / count - 1) / (size - 1) - chance
    typical = sorted(shared.tolist())[size // 2]
    is_clear = typical > 50 * chance / (count * (size - 1)) ** 0.5  # or a tenth of it could not be told from none
    return shared > (_DEAF * typical if is_clear else -np.inf)
