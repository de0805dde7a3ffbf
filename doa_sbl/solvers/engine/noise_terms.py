"""The terms of the noise model: all that reaches the channels and is neither a source nor white noise.

A term has the covariance `level * sum of (s s^H) o K`, where `o` multiplies entry by entry. Its shapes s follow from
the fitted signal z by one of a few forms, and its kernel K says which channels err together; without one, all do.
`noise.py` learns the levels. To add a term, add it to `list_terms`, and if no form fits, add one to `shape_term`.
"""

import math
from typing import NamedTuple

import numpy as np

from arrays.jit.compiled import inlined, routine
from arrays.jit.lanes import DOUBLES, load, splat, store, total
from arrays.jit.structs import Complex1, Complex2, Complex3, Indices, Real1, Real3, Struct
from arrays.kinds import Complexes, Reals
from arrays.sensor_array import SensorArray
from doa_sbl.solvers.algebra import dot, power, subtract

MAX_CHANNELS = 512  # the model's matrices are dense, and its cost grows with the cube of this
MAX_PARENTS = 8  # columns of the fitted signal
_HARMONICS = 6  # of a clipped signal; the next is 45 dB below the first
MAX_SHAPES = MAX_PARENTS * _HARMONICS

# The forms: s is the channels' gains, z, each source's part of z, a matrix times z, conj(z), z |z|^2, or the
# harmonics of z in a square limiter. From MIRRORED on they are distortions, which can look like one plane wave.
AMBIENT, SCALED, SEPARATE, MIXED, MIRRORED, COMPRESSED, CLIPPED = range(7)

_CHAIN_LENGTHS = (4, 8, 16)  # receivers that a MIMO radar usually has
_BENDS = 5.0  # about the most that a board has along its length
_TILT = 0.8  # of a bend's power is a mere offset and tilt, in the proportion that a random walk has
_ALIKE = 0.02  # of a kernel's entries or a position in wavelengths: differences that no frame could show


class Term(NamedTuple):
    form: int
    ceiling: float  # the most power that it can have on an ordinary array, over the signal's
    kernel: Reals | None = None  # (M, M), with a diagonal of 1
    matrix: Complexes | None = None  # (M, M)


def list_terms(array: SensorArray) -> list[Term]:
    """The terms for a centred array."""
    gaps = np.linalg.norm(array.positions[:, None] - array.positions, axis=2)
    apart = gaps / max(gaps.max(), _ALIKE)
    smooth = 1 - apart  # a random walk
    return [
        *_diffuse_field(array, gaps),
        Term(SCALED, 0.5, smooth),  # gains that drift along the array
        Term(SEPARATE, 0.5, smooth),  # a radome or a scatterer nearby, which distorts each wave in its own way
        Term(SEPARATE, 0.5, _TILT * np.exp(-(apart**2)) + (1 - _TILT) * np.exp(-((_BENDS * apart) ** 2))),  # a bend
        *(Term(SCALED, 0.25, kernel) for kernel in _shared_chains(array)),
        *(Term(MIXED, 0.5, matrix=matrix) for matrix in _couplings(array, gaps)),
        Term(MIRRORED, 0.03),  # I and Q out of balance
        Term(COMPRESSED, 0.25),
        Term(CLIPPED, 0.12),  # a hard limiter's first harmonic holds a ninth
    ]


def diffuse_coherence(gaps: Reals) -> Reals:
    """Of noise from all around, between elements that are `gaps` wavelengths apart."""
    return np.sinc(2 * gaps)


def _diffuse_field(array: SensorArray, gaps: Reals) -> list[Term]:
    """Noise from all around. On a half-wavelength line it is white."""
    coherence = diffuse_coherence(gaps)
    is_white = np.abs(coherence - np.eye(len(gaps))).max() < _ALIKE
    # Whitening such a field magnifies the gains' errors, which otherwise pass for white noise.
    return [] if is_white else [Term(AMBIENT, math.inf, coherence), Term(SCALED, 0.25, np.eye(len(gaps)))]


def _shared_chains(array: SensorArray) -> list[Reals]:
    """Kernels of elements that share a transmitter or a receiver. Plain positions may be a MIMO array's too."""
    if array.legs is not None:
        return [np.mean([(leg[:, None] == leg).all(axis=2) for leg in array.legs], axis=0)]
    size, kernels = len(array), []
    for length in (n for n in _CHAIN_LENGTHS if size % n == 0 and n < size):
        blocks = array.positions.reshape(-1, length, 3)
        if np.ptp(blocks - blocks[:, :1], axis=0).max() < _ALIKE:
            kernels.append(np.mean([chain[:, None] == chain for chain in np.divmod(np.arange(size), length)], axis=0))
    return kernels


def _couplings(array: SensorArray, gaps: Reals) -> list[Complexes]:
    """A wave that an element scatters to the others: one that falls with the distance, and one to neighbours only."""
    gaps = np.where(gaps > _ALIKE, gaps, np.inf)
    if not np.isfinite(gaps).any():
        return []
    nearness, gains = gaps.min() / gaps, _gains(array)
    wave = nearness * np.exp(-2j * np.pi * np.nan_to_num(gaps, posinf=0))
    through = np.outer(gains, np.divide(1, gains, out=np.zeros_like(gains), where=gains != 0))
    return [wave * through, wave * (nearness > 0.8) * through]


def _gains(array: SensorArray) -> Complexes:
    return np.ones(len(array), complex) if array.calibration is None else array.calibration.gains


class NoiseTerms(Struct):
    """`list_terms` for compiled code."""

    size: int = 0  # M, or 0 if there are no terms
    forms: Indices  # (J,)
    ceilings: Real1  # (J,)
    kernel_of: Indices  # (J,) an index into `kernels`, or -1
    matrix_of: Indices  # (J,) an index into `matrices`
    kernels: Real3
    matrices: Complex3  # conjugated, so that `dot` applies a row
    gains: Complex2  # (1, M)
    neighbours: Indices  # (M - 1,) the nearest of the elements after each one


def new_terms(array: SensorArray | None) -> NoiseTerms:
    """The terms for a centred array; none for None, or past `MAX_CHANNELS`."""
    terms = list_terms(array) if array is not None and len(array) <= MAX_CHANNELS else []
    gains = _gains(array) if array is not None and terms else np.empty(0, complex)
    square = (len(gains), len(gains))
    kernels = [term.kernel for term in terms if term.kernel is not None]
    matrices = [term.matrix.conj() for term in terms if term.matrix is not None]
    has_kernel = np.array([term.kernel is not None for term in terms])
    return NoiseTerms(
        size=len(gains),
        forms=np.array([term.form for term in terms]),
        ceilings=np.array([term.ceiling for term in terms]),
        kernel_of=np.cumsum(has_kernel) * has_kernel - 1,
        matrix_of=np.cumsum([term.matrix is not None for term in terms]) - 1,
        kernels=np.reshape(kernels, (len(kernels), *square)),
        matrices=np.reshape(matrices, (len(matrices), *square)),
        gains=gains[None],
        neighbours=_next_neighbours(array.positions) if array is not None and terms else np.empty(0, np.int64),
    )


def _next_neighbours(positions: Reals) -> Indices:
    gaps = np.linalg.norm(positions[:, None] - positions, axis=2)
    return np.where(np.tri(len(gaps), dtype=bool), np.inf, gaps)[:-1].argmin(axis=1)


@inlined
def has_ambient(terms: NoiseTerms) -> bool:
    """Whether the array can tell a diffuse field from white noise. That term is then the first."""
    return len(terms.forms) > 0 and terms.forms[0] == AMBIENT


@routine
def shape_term(terms: NoiseTerms, j: int, parents: Complex2, waves: Complex2, live: Real1, shapes: Complex2) -> int:
    """Fill `shapes` for term j with the channels' weights, and return how many.

    The fitted signal is given as snapshots in `parents` (P, M), and source by source in `waves` (K, M).
    """
    form = terms.forms[j]
    signals = terms.gains if form == AMBIENT else waves if form == SEPARATE else parents
    count = len(signals)
    for p in range(count):
        z, s = signals[p], shapes[p]
        if form in (AMBIENT, SCALED, SEPARATE):
            for m in range(len(s)):
                s[m] = z[m] * live[m]
        elif form == MIXED:
            for m in range(len(s)):
                s[m] = dot(terms.matrices[terms.matrix_of[j], m], z) * live[m]
        elif form == MIRRORED:
            for m in range(len(s)):
                s[m] = z[m].conjugate() * live[m]
        elif form == COMPRESSED:
            for m in range(len(s)):
                s[m] = z[m] * (power(z[m]) * live[m])
        elif form == CLIPPED:  # the orders -3, 5, -7 and so on, whose amplitudes fall with their squares
            for m in range(len(s)):
                turn = z[m] * z[m] * (1 / (power(z[m]) + 1e-300))
                harmonic = z[m] * (power(z[m]) * live[m])
                for n in range(_HARMONICS):
                    harmonic *= turn
                    shapes[n * count + p, m] = (harmonic if n % 2 else harmonic.conjugate()) * (1 / (2 * n + 3) ** 2)
    return count * _HARMONICS if form == CLIPPED else count


@routine
def fill_term(terms: NoiseTerms, j: int, shapes: Complex2, out: Complex2) -> None:
    """Term j's covariance at a level of 1. As everywhere in the noise model, row m of `out` holds column m."""
    for m in range(len(out)):
        row = out[m]
        for n in range(len(row)):
            row[n] = 0
        for s in shapes:
            subtract(row, -s[m].conjugate(), s)
        if terms.kernel_of[j] >= 0:
            for n in range(0, len(row), DOUBLES):
                (real, imag), weight = load(row, n), load(terms.kernels[terms.kernel_of[j], m], n)
                store(row, n, (real * weight, imag * weight))


@routine
def apply_term(terms: NoiseTerms, j: int, shapes: Complex2, vector: Complex1, spare: Complex1, out: Complex1) -> None:
    """`out` is term j's covariance times `vector`, without the matrix itself."""
    for m in range(len(out)):
        out[m] = 0
    for s in shapes:
        if terms.kernel_of[j] < 0:
            subtract(out, -dot(s, vector), s)
        else:
            for m in range(len(out)):
                spare[m] = s[m].conjugate() * vector[m]
            for m in range(len(out)):
                out[m] += s[m] * _weighted_sum(terms.kernels[terms.kernel_of[j], m], spare)


@inlined
def _weighted_sum(weights: Real1, values: Complex1) -> complex:
    real = imag = splat(0.0)
    for m in range(0, len(values), DOUBLES):
        value, weight = load(values, m), load(weights, m)
        real, imag = real + value[0] * weight, imag + value[1] * weight
    return complex(total(real), total(imag))
