"""What a method implements in order to serve `solve`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Regression:
    """Y = A X + noise, scaled so that the noise has variance 1 and the atoms have a mean energy of 1."""

    atoms: NDArray[Any]  # (M, N)
    data: NDArray[Any]  # (M, R), whose Y Y^H is the sum over the snapshots
    snapshots: int
    noise: float  # the noise variance, and so the unit of errors in A X
    unit: float  # the unit of variances, and of errors in X
    truth: NDArray[Any] | None = None  # (N, L)
    hyperprior: tuple[float, float] | None = None  # shape and scale

    def cost_in_units(self, cost: float) -> float:
        """The SBL cost of the scaled problem, as that of the user's."""
        return cost + self.snapshots * len(self.atoms) * float(np.log(self.noise))


def compress(data: NDArray[Any]) -> NDArray[Any]:
    """At most M columns with the same Y Y^H as the data (M, L)."""
    return data if data.shape[1] <= len(data) else np.conj(np.linalg.qr(data.conj().T, mode="r")).T


class Rule(ABC):
    """One method at work on one problem, from variances (N,) that may be infinite if `allows_infinity`."""

    start = "zero"  # the default of `init`
    tolerance = 1e-6
    max_iter = 2000
    allows_infinity = False
    needs_truth = False
    needs_snapshots = False  # whether Y Y^H is not enough
    takes_hyperprior = False

    def __init__(self, problem: Regression, variances: NDArray[np.float64]) -> None:
        self.problem = problem

    @abstractmethod
    def advance(self, tolerance: float) -> float:
        """Do one iteration. Returns its largest relative change, which is below `tolerance` at a stationary point.

        NaN says that the rule can go no further.
        """

    @abstractmethod
    def objective(self) -> float:
        """What the rule lowers, in the user's units."""

    @abstractmethod
    def variances(self) -> NDArray[np.float64]:
        """(N,), scaled as the problem is."""

    @abstractmethod
    def updates(self) -> int:
        """How often the rule has been worked out for one atom."""

    def mean(self) -> NDArray[np.float64] | None:
        """The amplitudes (N, L), if they are not the posterior mean."""
        return None
