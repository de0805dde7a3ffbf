"""Each channel's level and state."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doa_sbl.estimation.clipping import clipped_channels
from doa_sbl.gui.running.spectrum import Ceiling
from doa_sbl.model.frames import Block
from doa_sbl.model.results import decibels

_MOST_VALUES = 1 << 16  # that the levels are read from, unless one block has more
_SILENT_DB = 60.0  # below the median channel


@dataclass(frozen=True)
class Channels:
    level_db: NDArray[np.float64]  # (M,) mean power
    states: NDArray[np.str_]  # (M,) "", "clipping", "dead" or "left out"
    top_db: float

    @classmethod
    def of(cls, blocks: list[Block], dead: Any, ceiling: Ceiling) -> "Channels":
        """From the last of consecutive blocks. `dead` are the channels that the estimator found silent."""
        last = blocks[-1]
        alike = [block for block in blocks if block.data.shape[1:] == last.data.shape[1:]]
        frames = np.concatenate([_by_element(block) for block in alike[-max(_MOST_VALUES // last.data.size, 1) :]])
        frames = np.nan_to_num(frames[-max(_MOST_VALUES // frames[0].size, 1) :], nan=0, posinf=0, neginf=0)
        is_covariance = last.kind == "covariance"
        power = np.abs(frames.diagonal(0, 1, 2)[..., None]) if is_covariance else np.abs(frames, dtype=float) ** 2
        level_db = decibels(power.mean(axis=(0, 2)))
        states = np.full(len(level_db), "", "U8")
        states[[] if is_covariance else clipped_channels(frames)] = "clipping"
        states[dead] = states[level_db < np.median(level_db) - _SILENT_DB] = "dead"
        states[~last.array.in_use] = "left out"
        return cls(level_db, states, ceiling.follow(level_db.max()))

    def is_like(self, other: "Channels") -> bool:
        return np.array_equal(self.states, other.states)


def _by_element(block: Block) -> NDArray[Any]:
    """(F, M, L). Of radar frames, the first loop."""
    return block.data[:, 0, block.chirp.channel_order] if block.chirp else block.data
