"""Follows how well the array fits a running source, and keeps frames from which to calibrate it blind."""

import math
from collections import deque

import numpy as np

from doa_sbl.estimation.calibration.drift import DriftMeter
from doa_sbl.gui.running.feed import Delivery
from doa_sbl.model.frames import Block
from doa_sbl.model.results import Results
from doa_sbl.pipeline.frame_spread import LISTEN_SECONDS, frames_worth_holding, one_frame

_READING_SECONDS = 0.02  # at least, between looks
_DRIFTED = 0.12  # rms error of the gains: 7 degrees, or 1 dB


class Watch:
    """The solver's thread adds to it, and any thread may read `frames`."""

    def __init__(self) -> None:
        self._frames: deque[tuple[float, Block]] = deque()
        self._meter: DriftMeter | None = None
        self._due, self._has_drifted = -math.inf, False

    @property
    def frames(self) -> list[Block]:
        """Frames from all over the last half minute, and none from before a drift that was found."""
        return [frame for _, frame in self._frames.copy()]

    def add(self, delivery: Delivery, results: Results) -> str | None:
        """Returns a warning, once, when a calibration stops fitting."""
        if delivery.arrived < self._due:
            return None
        block, kept = delivery.block, self._frames
        frame = one_frame(block, len(block) - 1)
        if kept and (kept[-1][1].array is not frame.array or kept[-1][1].data.shape != frame.data.shape):
            kept.clear()
        kept.append((delivery.arrived, frame))
        while delivery.arrived - kept[0][0] > LISTEN_SECONDS:
            kept.popleft()
        self._due = delivery.arrived + _READING_SECONDS
        if len(kept) > frames_worth_holding(frame):  # thin the older ones
            self._frames = deque(list(kept)[::-2][::-1])
        if frame.array.calibration is None or frame.kind not in ("snapshots", "covariance"):
            return None
        return self._check_drift(frame, results)

    def _check_drift(self, frame: Block, results: Results) -> str | None:
        if self._meter is None or self._meter.array is not frame.array:
            self._meter = DriftMeter(frame.array)
        rows = np.stack([results.columns[name] for name in ("azimuth_deg", "elevation_deg", "power_db")], axis=1)
        rows = rows[results.columns["frame"] == frame.first]
        self._meter.add(frame.data[0], rows[:, :2], rows[:, 2])
        error, had_drifted = self._meter.error or 0, self._has_drifted
        self._has_drifted = error > (_DRIFTED / 2 if had_drifted else _DRIFTED)
        if had_drifted or not self._has_drifted:
            return None
        self._frames.clear()
        return (
            f"The calibration has drifted: the channels are off by over {math.degrees(_DRIFTED):.0f} degrees or 1 dB. "
            "Unless a lasting echo is the cause, choose Calibrate blind or Calibrate again in the Run menu."
        )
