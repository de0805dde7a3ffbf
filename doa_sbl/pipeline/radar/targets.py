"""Gives each target of a crowded cell its own place, from the cells around as its own beam shows them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.pipeline.radar.amplitudes import separate
from doa_sbl.pipeline.radar.cells import POWER, Cells
from doa_sbl.pipeline.radar.decoding import encode
from doa_sbl.pipeline.radar.detection import Detections
from doa_sbl.pipeline.radar.focus import Focus
from doa_sbl.pipeline.radar.leaks import Peaks, are_targets
from doa_sbl.pipeline.radar.range_doppler import Indices, RangeDoppler

_ACROSS, _ALONG = np.indices((3, 3)).reshape(2, 9) - 1
_NOISE_DEVIATIONS = 2.0  # that noise may add to a leak


class Targets(NamedTuple):
    """Each is (C, most targets)."""

    across: Reals  # from the cell, in Doppler bins
    along: Reals  # in range bins
    power: Reals  # in the target's own strongest cell
    is_own: NDArray[np.bool_]  # False for what a target that is listed elsewhere has left here


def as_fitted(cells: Cells, across: Reals) -> Targets:
    """Every target where its cell peaks."""
    ones = np.ones(cells.rows.shape[:2])
    return Targets(ones * across[:, None], ones * cells.offsets[:, None], cells.rows[..., POWER].copy(), ones > 0)


def place(
    targets: Targets,
    cells: Cells,
    found: Detections,
    spectrum: RangeDoppler,
    shifts: Reals,
    gains: NDArray[np.complex128],
    focus: Focus,
) -> None:
    """Move the targets of crowded cells to their own peaks, and mark leaks. `shifts` (C,) are in Doppler bins."""
    crowded, chirp = np.flatnonzero(cells.counts > 1), spectrum.chirp
    if not len(crowded):
        return
    atoms = focus.atoms(cells)
    rows = (found.doppler[crowded, None] + _ACROSS) % chirp.loops
    columns = (found.ranges[crowded, None] + _ALONG) % chirp.samples
    around = spectrum.snapshots(rows.ravel(), columns.ravel(), np.repeat(shifts[crowded], 9)) * gains
    beams = np.abs(separate(atoms[crowded], around.reshape(len(crowded), 9, -1).swapaxes(1, 2))) + 1e-300
    targets.power[crowded] *= (beams.max(axis=2) / beams[..., 4]) ** 2
    beams = beams.reshape(*beams.shape[:2], 3, 3)
    targets.along[crowded] = _hann_offset(beams[:, :, 1])
    targets.across[crowded] = _hann_offset(beams[..., 1]) * spectrum.shows_offset(found.doppler[crowded, None])

    cell, rank = np.nonzero(targets.power > 0)
    undone = np.divide(1, gains, out=np.zeros_like(gains), where=gains != 0)
    recorded = encode(atoms[cell, rank] * undone, shifts[cell], chirp)
    scale = np.sqrt(found.noise / cells.noise)[cell]  # back from corrected units
    listed = Peaks(
        _nearest(found.doppler[cell] + targets.across[cell, rank], chirp.loops),
        _nearest(found.ranges[cell] + targets.along[cell, rank], chirp.samples),
        np.sqrt(targets.power[cell, rank]) * scale,
        recorded * spectrum.weights,
        cell,
    )
    peaks = Peaks(*map(np.concatenate, zip(listed, found.unlisted, strict=True)))
    least = np.zeros(len(peaks.cell))
    least[: len(cell)] = _NOISE_DEVIATIONS * np.sqrt(found.noise[cell] / chirp.channels)
    targets.is_own[cell, rank] = are_targets(peaks, least, chirp, found.slack, are_tops=False)[: len(cell)]


def _hann_offset(amplitudes: Reals) -> Reals:
    """Where a tone lies from the middle of three bins (..., 3). It is exact up to one bin."""
    below, middle, above = np.moveaxis(amplitudes, -1, 0)
    return 2 * (above - below) / (below + 2 * middle + above)


def _nearest(bins: Reals, length: int) -> Indices:
    return np.rint(bins).astype(np.intp) % length
