"""One point of a sweep: what is simulated there, and how a method's answers are scored."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from arrays.kinds import Reals

Scores = dict[str, Reals]  # by the name of a column, one value a trial; for the error, its square


@dataclass(frozen=True)
class Point:
    """The values that can be swept."""

    snr_db: float
    separation: float | None
    snapshots: int
    elements: int | None


class Experiment(ABC):
    """A set-up that cannot be simulated raises `InputError` when it is built."""

    unit: ClassVar[str]  # the ending of the columns of errors and of the separation
    scores: ClassVar[tuple[str, ...]]  # the names that `score` may give
    size: int  # elements

    def __init__(self, point: Point) -> None:
        self.point = point

    @abstractmethod
    def draw(self, trials: int, rng: np.random.Generator) -> Any:
        """The data and the truth of that many trials."""

    @abstractmethod
    def score(self, method: str, drawn: Any, notes: list[str]) -> Scores:
        """Raises `InputError` if the method cannot serve, and adds to `notes` if it can only in part."""

    @abstractmethod
    def bound(self, rng: np.random.Generator) -> float:
        """The least RMSE of an unbiased method, over the scenes that `draw` gives."""


def timed(call: Callable[[Any], Any], inputs: Iterable[Any]) -> tuple[list[Any], Reals]:
    """The result of each call, and its milliseconds."""
    results, times = [], []
    for value in inputs:
        start = time.perf_counter()
        results.append(call(value))
        times.append(time.perf_counter() - start)
    return results, 1e3 * np.array(times)
