"""The gain sum_r |w_r^H a|^2 / |a|^2 of filters w_r: its values on a grid, and its peaks off the grid.

The peaks of the beamformer, of Capon's spectrum and of MUSIC's are each those of such a gain. Elements whose `mask` is
0 are left out of |a|^2, and the filters must be 0 there.
"""

import math

import numpy as np

from arrays.jit.compiled import allocating, inlined, kernel, routine
from arrays.jit.structs import Complex2, Real1, Real2
from arrays.response import respond
from doa_sbl.solvers.algebra import copy, dot, energy, power, subtract
from doa_sbl.solvers.engine.newton import advance
from doa_sbl.solvers.engine.problem import HIGH, LOW, Plan

_MAX_STEPS = 60
_LONGEST_STEP, _SHORTEST_STEP = 0.3, 1e-7  # rms radians of phase
_SAME, _TWIN = 1 - 1e-8, 0.998  # squared coherence of one peak found twice, and of a grating lobe with its source
_APART = math.cos(math.radians(3))  # a grating lobe is at least this far away


@kernel
def gains(atoms: Complex2, filters: Complex2, out: Real1) -> None:
    """sum_r |w_r^H a|^2 for atoms (N, M) and filters (R, M)."""
    for n in range(len(atoms)):
        total = 0.0
        for r in range(len(filters)):
            total += power(dot(filters[r], atoms[n]))
        out[n] = total


@kernel
def pick_peaks(plan: Plan, starts: Real2, filters: Complex2, mask: Real1, out: Real2) -> int:
    """Fill `out` (K, 2) with the first distinct peaks that `starts` (N, 2) climb to, in degrees. Returns how many.

    With no filters, or outside the plan's field of view, a start stays where it is.
    """
    return _pick(plan, starts, filters, mask, out)


@allocating
def _pick(plan: Plan, starts: Real2, filters: Complex2, mask: Real1, out: Real2) -> int:
    size = len(mask)
    response, atoms = np.empty((3, size), np.complex128), np.empty((len(out), size), np.complex128)
    count, spans = 0, plan.spans
    for n in range(len(starts)):
        if count == len(out):
            break
        out[count, 0], out[count, 1] = starts[n, 0], starts[n, 1]
        azimuth = spans[0, LOW] - 1e-9 + (math.radians(starts[n, 0]) - spans[0, LOW] + 1e-9) % (2 * math.pi)
        elevation = math.radians(starts[n, 1])
        is_inside = azimuth < spans[0, HIGH] + 1e-9 and spans[1, LOW] - 1e-9 < elevation < spans[1, HIGH] + 1e-9
        if len(filters) and is_inside:
            azimuth, elevation = _climb(plan, filters, mask, azimuth, elevation, response)
            out[count, 0], out[count, 1] = math.degrees(azimuth), math.degrees(elevation)
        respond(plan.manifold, azimuth, elevation, response)
        copy(response[0], atoms[count], 1 / math.sqrt(energy(response[0])))
        is_new = True
        for k in range(count):
            other = math.radians(out[k, 1])
            cosine = math.cos(elevation) * math.cos(other) * math.cos(azimuth - math.radians(out[k, 0]))
            is_apart = cosine + math.sin(elevation) * math.sin(other) < _APART
            is_new &= not power(dot(atoms[k], atoms[count])) > (_TWIN if is_apart else _SAME)
        count += is_new
    return count


@routine
def _climb(
    plan: Plan, filters: Complex2, mask: Real1, azimuth: float, elevation: float, response: Complex2
) -> tuple[float, float]:
    """Newton steps in radians, each shortened until it raises the gain."""
    here = _moved(plan.spans, (azimuth, elevation), (0.0, 0.0), 0.0)
    best, step, length, scale = -1.0, (0.0, 0.0), 0.0, 0.0
    for _ in range(_MAX_STEPS):
        trial = _moved(plan.spans, here, step, scale)
        respond(plan.manifold, trial[0], trial[1], response)
        gain, next_step, next_length = _newton_step(plan.spans, filters, mask, response)
        if gain > best:
            here, best, step, length = trial, gain, next_step, next_length
            scale = min(_LONGEST_STEP / length, 1.0)
        else:
            scale *= 0.4
        if not scale * length > _SHORTEST_STEP:
            break
    return here


@inlined
def _moved(spans: Real2, here: tuple[float, float], step: tuple[float, float], scale: float) -> tuple[float, float]:
    return (
        advance(spans, 0, here[0], scale * step[0]) if spans[0, LOW] < spans[0, HIGH] else here[0],
        advance(spans, 1, here[1], scale * step[1]) if spans[1, LOW] < spans[1, HIGH] else here[1],
    )


@routine
def _newton_step(
    spans: Real2, filters: Complex2, mask: Real1, response: Complex2
) -> tuple[float, tuple[float, float], float]:
    """The gain at a response (3, M), the step toward its peak, and that step's length in phase."""
    a, d, e = response[0], response[1], response[2]
    for m in range(len(mask)):
        if mask[m] == 0:
            a[m] = d[m] = e[m] = 0
    norm = energy(a)
    copy(a, a, 1 / math.sqrt(norm))
    for axis in range(2):  # only the part of a derivative that turns the atom changes the gain
        slope = response[1 + axis]
        copy(slope, slope, (spans[axis, LOW] < spans[axis, HIGH]) / math.sqrt(norm))
        subtract(slope, dot(a, slope), a)

    gain = rise_d = rise_e = seen_dd = seen_de = seen_ee = 0.0
    for r in range(len(filters)):
        w_a, w_d, w_e = dot(filters[r], a), dot(filters[r], d), dot(filters[r], e)
        gain += power(w_a)
        rise_d += (w_a.conjugate() * w_d).real
        rise_e += (w_a.conjugate() * w_e).real
        seen_dd += power(w_d)
        seen_de += (w_d.conjugate() * w_e).real
        seen_ee += power(w_e)

    # The curvature leaves out the atom's second derivative, whose term vanishes where the atom is an eigenvector.
    dd, de, ee = energy(d) + 1e-60, dot(d, e).real * (1 - 1e-9), energy(e) + 1e-60
    bend_dd, bend_de, bend_ee = gain * dd - seen_dd, gain * de - seen_de, gain * ee - seen_ee
    if not (bend_dd > 0 and bend_dd * bend_ee > bend_de**2):
        bend_dd, bend_de, bend_ee = 0.05 * gain * dd, 0.05 * gain * de, 0.05 * gain * ee
    determinant = bend_dd * bend_ee - bend_de**2
    x, y = (bend_ee * rise_d - bend_de * rise_e) / determinant, (bend_dd * rise_e - bend_de * rise_d) / determinant
    return gain, (x, y), math.sqrt(dd * x * x + 2 * de * x * y + ee * y * y)
