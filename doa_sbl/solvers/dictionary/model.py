"""A dictionary with the posterior of its active atoms, in the symbols of `solvers/posterior.py`."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel, routine
from arrays.jit.structs import Complex1, Complex2, Indices, Real1, Struct, zeros
from doa_sbl.model.errors import InputError
from doa_sbl.solvers.algebra import copy, dot, energy, invert, power, subtract
from doa_sbl.solvers.posterior import Posterior, new_posterior, take_active

MAX_ACTIVE = 1024
SLIGHT = 1e-2  # a share t s below which 1 / t - ridge has lost too many digits to give s
_JITTER = 1e-14  # of an atom's energy, so that equal atoms which are not shrunk still have an inverse


class Model(Struct):
    atoms: Complex2  # (N, M)
    energies: Real1  # (N,)
    data: Complex2  # (R, M), in noise of variance 1
    posterior: Posterior
    members: Indices  # (K,) the atom in each of the posterior's places
    places: Indices  # (N,) the reverse; -1 for a pruned atom
    promise: Real1  # (N,) by how much each pruned atom would have lowered the objective, when last tried
    overlap: Complex1  # (K,) work space
    u: Complex1  # (M,) work space; after `project`, the u of the atom in hand
    log_determinant: float = 0.0  # of A^H A + diag(ridge), at the last rebuild
    updates: int = 0


def new_model(
    atoms: NDArray[Any], data: NDArray[Any], snapshots: int, variances: NDArray[np.float64], updates: int = 0
) -> Model:
    """The model of atoms (M, N) and data (M, R) at these variances (N,), with room for more atoms to enter."""
    active = np.flatnonzero(variances)
    if len(active) > MAX_ACTIVE:
        raise InputError(
            f"This method holds at most {MAX_ACTIVE} atoms with a variance above 0, not {len(active)}. "
            "Start from fewer, give a larger noise variance, or use sbl-l2."
        )
    capacity = min(max(2 * len(active), 32), MAX_ACTIVE + 2)
    posterior = new_posterior(capacity, data.shape[1])
    _occupy(posterior, len(active), float(snapshots))
    posterior.weight[:], posterior.ridge[: len(active)] = 1.0, 1 / variances[active]
    members, places = np.zeros(capacity, np.int64), np.full(len(variances), -1)
    members[: len(active)], places[active] = active, np.arange(len(active))
    model = Model(
        atoms=atoms.T,
        energies=np.linalg.norm(atoms, axis=0) ** 2,
        data=data.T,
        posterior=posterior,
        members=members,
        places=places,
        promise=np.zeros(len(variances)),
        overlap=zeros(capacity, dtype=complex),
        u=zeros(len(atoms), dtype=complex),
        updates=updates,
    )
    rebuild(model)
    return model


@kernel
def _occupy(posterior: Posterior, count: int, snapshots: float) -> None:
    """Only compiled code can assign to a record's numbers."""
    posterior.count, posterior.snapshots = count, snapshots


def variances_of(model: Model) -> NDArray[np.float64]:
    """(N,): 0 for a pruned atom, and infinite for one that is not shrunk."""
    count, variances = model.posterior.count, np.zeros(len(model.places))
    with np.errstate(divide="ignore"):
        variances[model.members[:count]] = 1 / model.posterior.ridge[:count]
    return variances


@kernel
def rebuild(model: Model) -> None:
    """Work the posterior out anew from the ridges, since changes of rank one gather rounding errors."""
    posterior, atoms, members, overlap = model.posterior, model.atoms, model.members, model.overlap
    count, inverse = posterior.count, posterior.inverse
    jitter = 0.0
    for _ in range(8):
        for k in range(count):
            for j in range(k):
                inverse[k, j] = dot(atoms[members[k]], atoms[members[j]])
                inverse[j, k] = inverse[k, j].conjugate()
            inverse[k, k] = model.energies[members[k]] * (1 + jitter) + posterior.ridge[k]
        model.log_determinant = invert(inverse, count)
        if not math.isnan(model.log_determinant):
            break
        jitter = max(100 * jitter, _JITTER)
    for r in range(posterior.columns):
        for k in range(count):
            overlap[k] = dot(model.data[r], atoms[members[k]])
        for k in range(count):
            posterior.mean[k, r] = dot(overlap[:count], inverse[k, :count])


@routine
def border(model: Model, atom: int) -> None:
    """Take a pruned atom in hand, in a new last place with t = 0."""
    posterior, atoms, members, overlap = model.posterior, model.atoms, model.members, model.overlap
    last, inverse, coupling = posterior.count, posterior.inverse, posterior.coupling
    for k in range(last):
        overlap[k] = dot(atoms[atom], atoms[members[k]])
    for k in range(last):
        coupling[k], inverse[k, last], inverse[last, k] = -dot(overlap[:last], inverse[k, :last]), 0.0, 0.0
    coupling[last], inverse[last, last], members[last], model.places[atom] = 1.0, 0.0, atom, last
    posterior.count, posterior.atom, posterior.t = last + 1, last, 0.0
    project(model)
    for r in range(posterior.columns):
        posterior.q[r], posterior.mean[last, r] = dot(model.u, model.data[r]), 0.0


@routine
def project(model: Model) -> None:
    """Work out u for the atom in hand, and s as a sum of squares, which keeps more digits than a difference."""
    posterior, atoms, members, u = model.posterior, model.atoms, model.members, model.u
    copy(atoms[members[posterior.atom]], u)
    s = 0.0
    for k in range(posterior.count):
        if k != posterior.atom:
            subtract(u, -posterior.coupling[k], atoms[members[k]])
            s += posterior.ridge[k] * power(posterior.coupling[k])
    posterior.s = s + energy(u)


@inlined
def take(model: Model, atom: int) -> None:
    """Take any atom in hand. A pruned one must then be released or given a t."""
    posterior = model.posterior
    if model.places[atom] < 0:
        border(model, atom)
    else:
        take_active(posterior, model.places[atom])
        if posterior.t * posterior.s < SLIGHT:
            project(model)


@inlined
def kept_share(posterior: Posterior) -> float:
    """1 - t s of the atom in hand, so that a^H C^-1 a is this times s."""
    return posterior.t * posterior.ridge[posterior.atom] if posterior.t > 0 else 1.0


@routine
def release(model: Model, place: int) -> None:
    """Free the place of an atom whose t is 0. The last atom moves into it."""
    posterior, members = model.posterior, model.members
    last, inverse = posterior.count - 1, posterior.inverse
    model.places[members[place]], posterior.count = -1, last
    if place < last:
        for k in range(last):
            inverse[place, k], inverse[k, place] = inverse[last, k], inverse[k, last]
        for r in range(posterior.columns):
            posterior.mean[place, r] = posterior.mean[last, r]
        inverse[place, place], posterior.ridge[place] = inverse[last, last], posterior.ridge[last]
        members[place], model.places[members[last]] = members[last], place


@inlined
def misfit(model: Model) -> float:
    """|Y - A mean|^2."""
    posterior, total = model.posterior, 0.0
    for r in range(posterior.columns):
        copy(model.data[r], model.u)
        for k in range(posterior.count):
            subtract(model.u, posterior.mean[k, r], model.atoms[model.members[k]])
        total += energy(model.u)
    return total


@inlined
def log_volume(model: Model) -> float:
    """L log det C, after a rebuild."""
    posterior, total = model.posterior, model.log_determinant
    for k in range(posterior.count):
        total -= math.log(posterior.ridge[k])
    return posterior.snapshots * total


@kernel
def sbl_cost(model: Model) -> float:
    """L log det C + tr(Y^H C^-1 Y), after a rebuild."""
    posterior, total = model.posterior, log_volume(model) + misfit(model)
    for k in range(posterior.count):
        total += posterior.ridge[k] * energy(posterior.mean[k])
    return total
