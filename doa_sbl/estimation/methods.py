"""The table of methods, for Python, the command line and the window. It imports nothing heavy."""

from typing import NamedTuple

from doa_sbl.model.errors import InputError


class Method(NamedTuple):
    summary: str
    finder: str | None  # "module:Class" of its `Finder`; None if it cannot find directions
    rule: str | None = None  # "module:Class" of its `Rule`; None if `solve` does not have it


_ENGINE = "doa_sbl.estimation.engine:EngineFinder"
_ON_GRID = "doa_sbl.estimation.on_grid:GridFinder"
_POWER_FIT = "doa_sbl.estimation.on_grid:PowerFitFinder"
_RULES = "doa_sbl.solvers.dictionary."
_CLASSICAL = "doa_sbl.estimation.classical:"

METHODS = {
    "sbl": Method("Sparse Bayesian learning, by Tipping and Faul's rule", _ENGINE, _RULES + "main_rules:Sbl"),
    "sure-z": Method(
        "Variances that minimise Stein's estimate of the output error", _ENGINE, _RULES + "main_rules:SureZ"
    ),
    "sbl-l1": Method("SBL by reweighted group lasso", _ON_GRID, _RULES + "reweighted_l1:SblL1"),
    "sbl-l2": Method("SBL by reweighted least squares", _ON_GRID, _RULES + "reweighted_l2:SblL2"),
    "sbl-nonneg": Method("Non-negative powers fitted to the covariance", _POWER_FIT, _RULES + "nonnegative:SblNonneg"),
    "sure-x-coupled": Method(
        "Stein's estimate of the input error, over all atoms", _ON_GRID, _RULES + "coupled:SureXCoupled"
    ),
    "mse-x-mean": Method(
        "The input error, with the posterior mean as the truth", _ON_GRID, _RULES + "plug_in:MseXMean"
    ),
    "mse-x-moment": Method(
        "The input error, with the posterior's second moment as the truth", _ON_GRID, _RULES + "plug_in:MseXMoment"
    ),
    "oracle-x": Method("The true input error; needs the true signal", None, _RULES + "oracles:OracleX"),
    "oracle-z": Method("The true output error; needs the true signal", None, _RULES + "oracles:OracleZ"),
    "bartlett": Method("The plain beamformer", _CLASSICAL + "Bartlett"),
    "capon": Method("The minimum-variance beamformer", _CLASSICAL + "Capon"),
    "music": Method("Peaks against the noise subspace", _CLASSICAL + "Music"),
    "esprit": Method("Shift invariance of a uniform array", _CLASSICAL + "Esprit"),
    "iaa": Method("The iterative adaptive approach", _CLASSICAL + "Iaa"),
    "omp": Method("Orthogonal matching pursuit", _CLASSICAL + "Omp"),
}
FINDERS = [name for name, method in METHODS.items() if method.finder]
SOLVERS = [name for name, method in METHODS.items() if method.rule]


def look_up(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"Unknown method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]
