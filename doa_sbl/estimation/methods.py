"""The table of methods, for Python, the command line and the window. It imports nothing heavy."""

from typing import NamedTuple

from doa_sbl.model.errors import InputError


class Method(NamedTuple):
    summary: str
    finder: str | None  # "module:Class" of its `Finder`; None if it cannot find directions
    solves: bool = True  # whether `solve` has it


_ENGINE = "doa_sbl.estimation.engine:EngineFinder"
_ON_GRID = "doa_sbl.estimation.on_grid:GridFinder"
_CLASSICAL = "doa_sbl.estimation.classical:"

METHODS = {
    "sbl": Method("Sparse Bayesian learning, by Tipping and Faul's rule", _ENGINE),
    "sure-z": Method("Variances that minimise Stein's estimate of the output error", _ENGINE),
    "sbl-l1": Method("SBL by reweighted group lasso", _ON_GRID),
    "sbl-l2": Method("SBL by reweighted least squares", _ON_GRID),
    "sbl-nonneg": Method("Non-negative powers fitted to the covariance", _ON_GRID),
    "sure-x-coupled": Method("Stein's estimate of the input error, over all atoms", _ON_GRID),
    "mse-x-mean": Method("The input error, with the posterior mean as the truth", _ON_GRID),
    "mse-x-moment": Method("The input error, with the posterior's second moment as the truth", _ON_GRID),
    "oracle-x": Method("The true input error; needs the true signal", None),
    "oracle-z": Method("The true output error; needs the true signal", None),
    "bartlett": Method("The plain beamformer", _CLASSICAL + "Bartlett", solves=False),
    "capon": Method("The minimum-variance beamformer", _CLASSICAL + "Capon", solves=False),
    "music": Method("Peaks against the noise subspace", _CLASSICAL + "Music", solves=False),
    "esprit": Method("Shift invariance of a uniform array", _CLASSICAL + "Esprit", solves=False),
    "iaa": Method("The iterative adaptive approach", _CLASSICAL + "Iaa", solves=False),
    "omp": Method("Orthogonal matching pursuit", _CLASSICAL + "Omp", solves=False),
}
FINDERS = [name for name, method in METHODS.items() if method.finder]


def look_up(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"Unknown method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]
