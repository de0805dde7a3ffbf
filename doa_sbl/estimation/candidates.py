"""The finder for every method that needs to be told how many directions to propose.

Without a count from the user, the engine's significance tests detect the sources. The method proposes that many
directions, and those that lie in the beam of a detected source are reported, unmoved. Testing the proposals alone
would not hold the false-alarm rate: what a biased or merged peak leaves of its source makes any sidelobe significant.
"""

import dataclasses
import threading
from abc import abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrays.kinds import Reals
from doa_sbl.estimation.engine import EngineFinder
from doa_sbl.estimation.finder import Finder, Found
from doa_sbl.estimation.peaks import Peaks
from doa_sbl.estimation.planning import MAX_SOURCES, make_plan
from doa_sbl.estimation.task import Task
from doa_sbl.solvers.engine.output import COUNT, DIRECTION, LIVE, NOISE, ROW
from doa_sbl.solvers.engine.placed import Placed, describe, load_frame, new_placed

SAME_BEAM = 0.5  # squared coherence: the half-power beam
_RIM = 1e-3  # degrees


class Reduced(NamedTuple):
    """A frame at unit power, as orthogonal columns with the same Y Y^H. It is valid until the thread's next frame."""

    columns: NDArray[np.complex128]  # (R, M), strongest first; 0 in dead channels
    values: Reals  # (R,) their energies
    rank: int  # columns that stand above the noise
    live: Reals  # (M,) 0 for a dead channel, else 1
    snapshots: int
    unit: float  # the amplitude, in the data's units, that became 1
    noise: float  # the variance at unit power, if the user or the counting gave it; else 0


class CandidateFinder(Finder):
    """A method gives `propose`. Counting, powers, noise, standard errors and empty or broken frames are done here."""

    chunk_frames = 4

    def __init__(self, task: Task, capacity: int | None = None) -> None:
        """`capacity` is the most sources that the method can place; one less than the elements by default."""
        super().__init__(task)
        self.capacity = min(len(task.array) - 1 if capacity is None else capacity, MAX_SOURCES, len(task.grid))
        self.check_count(self.capacity)
        self._plan = make_plan(task, task.window, self.capacity, is_engine=False)
        self.peaks = Peaks(task, self._plan)
        self._local = threading.local()

    @abstractmethod
    def propose(self, frame: Reduced, count: int) -> Reals:
        """The method's best `count` directions (count, 2) in degrees; `count` is at least 1."""

    def check_frames(self, columns: int, snapshots: int) -> None:
        """Refuse frames of this length if the method cannot serve them."""

    def powers(self, frame: Reduced, count: int) -> Reals | None:
        """The method's spectrum (N,) at unit power, for `count` sources; None if the sources are the spectrum."""
        return None

    def locate(self, frames: NDArray[np.complex128], snapshots: int) -> Found:
        placed, told, window = self._placed(frames.shape[2], snapshots), self.task.n_sources, self.task.window
        summary, rows = np.empty((len(frames), LIVE + frames.shape[1])), np.empty((len(frames) * self.capacity, ROW))
        written = 0
        for f in range(len(frames)):
            frame, detected, count = self._load(placed, frames[f], snapshots, summary[f])
            if frame is None:
                continue
            directions = window.in_front(self.propose(frame, count)) if count else np.empty((0, 2))
            if told is None and count:
                directions = directions[self._confirmed(directions, detected)]
            describe(placed, directions, summary[f], rows[written:])
            written += len(directions)
        return summary, rows[:written]

    def spectrum(self, frame: NDArray[np.complex128], snapshots: int, noise: float) -> Reals | None:
        placed = self._placed(frame.shape[1], snapshots)
        reduced, _, count = self._load(placed, frame, snapshots, np.empty(LIVE + len(frame)))
        powers = None if reduced is None else self.powers(reduced, count)
        return None if reduced is None or powers is None else powers * reduced.unit**2

    @cached_property
    def _counter(self) -> EngineFinder:
        """It searches all that the array sees, since a source outside the window takes up a dimension too."""
        whole = self.task.whole
        view = {"azimuth": whole.azimuth[:2], "elevation": whole.elevation[:2], "grid_choice": None}
        return EngineFinder(dataclasses.replace(self.task, method="sbl", n_sources=None, refine=True, **view))  # type: ignore[arg-type]

    def _load(
        self, placed: Placed, frame: NDArray[np.complex128], snapshots: int, summary: Reals
    ) -> tuple[Reduced | None, Reals, int]:
        """The frame on the channels that the engine kept, the directions that it detected, and how many to propose."""
        (found,), rows = self._counter.locate(frame[None], snapshots)
        count, noise = self.task.n_sources, float(self.task.noise_variance or 0)
        if count is None:
            count, noise = min(int(found[COUNT]), self.capacity), found[NOISE]
        kept, subspace = load_frame(placed, frame, snapshots, found[LIVE:], noise, summary), placed.subspace
        if not kept:
            return None, rows[:, DIRECTION], 0
        spectral = subspace.columns[:kept], subspace.values[:kept], subspace.rank
        reduced = Reduced(
            *spectral, placed.problem.live, int(subspace.snapshots), subspace.unit, noise / subspace.unit**2
        )
        return reduced, rows[:, DIRECTION], int(count)

    def _confirmed(self, proposed: Reals, detected: Reals) -> list[int]:
        """The proposals that pair off, closest first, with a detected source in their own beam."""
        window = self.task.window
        atoms = self.task.seen.steering(*np.concatenate([proposed, detected]).T)
        atoms /= np.linalg.norm(atoms, axis=0)
        likeness = np.abs(atoms[:, : len(proposed)].conj().T @ atoms[:, len(proposed) :]) ** 2
        is_outside = ~window.contains(detected)
        if is_outside.any():  # the flank of such a source peaks on the window's rim, but its twin may lie well inside
            margin = _RIM * np.array([window.azimuth.is_free, window.elevation.is_free])
            on_rim = ~(window.contains(proposed - margin) & window.contains(proposed + margin))
            likeness[np.ix_(on_rim, is_outside)] = 0
        kept = []
        while likeness.max(initial=0) > SAME_BEAM:
            proposal, source = divmod(int(likeness.argmax()), len(detected))
            likeness[proposal] = likeness[:, source] = 0
            kept.append(proposal)
        return kept

    def _placed(self, columns: int, snapshots: int) -> Placed:
        if getattr(self._local, "shape", None) != (columns, snapshots):
            self.check_frames(columns, snapshots)
            size = len(self.task.array)
            self._local.placed, self._local.shape = (
                new_placed(self._plan, size, min(size, columns)),
                (columns, snapshots),
            )
        return self._local.placed
