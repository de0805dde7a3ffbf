"""Snapshots, covariances and wideband samples to rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.estimation.estimate import Estimates
from doa_sbl.estimation.estimator import cached_estimator
from doa_sbl.estimation.inputs import NOT_FINITE
from doa_sbl.model.errors import InputError
from doa_sbl.model.frames import Block
from doa_sbl.model.listed_channels import read_channels
from doa_sbl.model.results import Results
from doa_sbl.model.settings import Settings, estimator_options
from doa_sbl.sources.dc import TONE_NOTE


def process_narrowband(block: Block, settings: Settings, workers: int | None) -> Results:
    estimator = cached_estimator(block.array, **estimator_options(settings))
    frames = block.data.view()
    if frames.shape[2] == 2 and block.kind == "snapshots":  # two real snapshots would pass for I and Q
        frames = frames.astype(np.result_type(frames, np.complex64), copy=False)
    frames.flags.writeable = False  # spares the estimator a copy
    return results_of(block, estimator.estimate_many(frames, workers, n_snapshots=block.n_snapshots))


def process_wideband(block: Block, settings: Settings, workers: int | None) -> Results:
    from doa_sbl.estimation.wideband import estimate_wideband_many

    options = {"sample_rate": block.sample_rate, "band": settings.band, **estimator_options(settings)}
    return results_of(block, estimate_wideband_many(block.data, block.array, workers=workers, **options))


def process_scan(block: Block, settings: Settings, workers: int | None) -> Results:
    from doa_sbl.estimation.scan.scanner import cached_scanner

    if block.kind in ("radar", "covariance"):
        raise InputError(f"A scan needs a receiver's samples, and these are {block.kind} frames. Leave --scan out.")
    channels = read_channels(settings.scan_channels)
    keeps_dc = {"keep": True, "remove": False}.get(settings.dc, TONE_NOTE in block.notes or None)
    scanner = cached_scanner(block.array, block.sample_rate, channels, keeps_dc, **estimator_options(settings))
    return results_of(block, scanner.scan_many(block.data, workers))


def results_of(block: Block, estimates: Estimates) -> Results:
    """The rows of a block with one estimate to a frame."""
    failed = estimates.failed
    return Results(
        frame_columns(block, estimates.frame) | estimates.source_columns,
        frames=len(block),
        empty=int(np.sum((estimates.counts == 0) & ~failed)),
        failed={block.first + int(index): NOT_FINITE for index in np.flatnonzero(failed)},
        notes=tuple(estimates.notes),
        estimates=estimates,
    )


def frame_columns(block: Block, frame: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
    """The columns that describe a frame, for sources that lie in these frames of `block`, counted from 0."""
    time_s = np.full(len(frame), np.nan) if block.time_s is None else block.time_s[frame]
    epoch_s = np.nan if block.epoch_s is None else block.epoch_s
    return {"frame": block.first + frame, "time_s": time_s, "utc_s": epoch_s + time_s}
