"""`sbl-l2`: SBL as a series of weighted ridge regressions, which is expectation maximisation.

No variance ever reaches 0, so this rule works with the covariance C (M, M) and not with an active set.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arrays.jit.compiled import inlined, kernel, routine
from arrays.jit.lanes import DOUBLES, load, splat, store, total
from arrays.jit.structs import Complex1, Complex2, Real1, Real2, Struct, zeros
from doa_sbl.solvers.algebra import dot, energy
from doa_sbl.solvers.dictionary.interface import Regression, Rule

_LONGEST_LEAP = 1.0  # in log p; an atom that is thrown far down takes long to come back


class Dense(Struct):
    real: Real2  # (M, N) of the atoms, with N padded to whole vectors
    imag: Real2
    data: Complex2  # (R, M)
    snapshots: float
    p: Real1  # (N,)
    z: Real1  # a^H C^-1 a
    match: Real1  # |a^H C^-1 Y|^2
    factor: Complex2  # (M, M) F, lower triangular with F F^H = C; its diagonal is held inverted
    white: Complex2  # (R, M) F^-1 Y
    white_real: Real2  # (M, DOUBLES) F^-1 a for one vector of atoms
    white_imag: Real2


class SblL2(Rule):
    start = "flat"
    tolerance = 1e-4
    max_iter = 10_000
    takes_hyperprior = True

    def __init__(self, problem: Regression, variances: NDArray[np.float64]) -> None:
        super().__init__(problem, variances)
        (size, self._count), columns = problem.atoms.shape, problem.data.shape[1]
        padded = -(-self._count // DOUBLES) * DOUBLES
        real, imag, p = zeros(size, padded), zeros(size, padded), zeros(padded)
        real[:, : self._count], imag[:, : self._count] = problem.atoms.real, problem.atoms.imag
        p[: self._count] = variances
        self.dense = Dense(
            real=real,
            imag=imag,
            data=problem.data.T,
            snapshots=problem.snapshots,
            p=p,
            z=zeros(padded),
            match=zeros(padded),
            factor=zeros(size, size, dtype=complex),
            white=zeros(columns, size, dtype=complex),
            white_real=zeros(size, DOUBLES),
            white_imag=zeros(size, DOUBLES),
        )
        shape, self._scale = problem.hyperprior or (-1.0, 0.0)
        self._weight, self._iterations = shape + 1, 0
        self._trail: list[NDArray[np.float64]] = []
        self._reach = 2.0
        self._cost, self._offset = _survey(self.dense), problem.cost_in_units(0.0)

    def advance(self, tolerance: float) -> float:
        self._trail.append(self.variances().copy())
        if len(self._trail) == 3:
            self._leap()
        return self._step()

    def _leap(self) -> None:
        """The steps are short, so extrapolate the last two in log p (SQUAREM), and go back if the cost rises."""
        trail, self._trail = np.array(self._trail), []
        before, is_used = self.objective(), trail.all(axis=0)
        first, second, third = np.log(trail[:, is_used])
        slope, bend = second - first, third - 2 * second + first
        reach = min(max(math.sqrt(slope @ slope / (bend @ bend + 1e-300)), 1.0), self._reach)
        move = 2 * (reach - 1) * slope + (reach**2 - 1) * bend
        self.variances()[is_used] *= np.exp(np.clip(move, -_LONGEST_LEAP, _LONGEST_LEAP))
        _survey(self.dense)
        self._step()
        if self.objective() <= before:
            self._reach = max(self._reach, 2 * reach)
        else:
            self.variances()[:], self._reach = trail[2], max(reach / 4, 2.0)
            _survey(self.dense)

    def _step(self) -> float:
        change = _update(self.dense, self._count, self._weight, self._scale)
        self._cost = _survey(self.dense)
        self._iterations += 1
        return change

    def objective(self) -> float:
        if not self._scale:
            return self._cost + self._offset
        if not (p := self.variances()).all():
            return math.inf
        return self._cost + self._offset + float((self._weight * np.log(p * self.problem.unit) + self._scale / p).sum())

    def variances(self) -> NDArray[np.float64]:
        return self.dense.p[: self._count]

    def updates(self) -> int:
        return self._iterations * self._count


@kernel
def _update(dense: Dense, count: int, weight: float, scale: float) -> float:
    """Each variance becomes its atom's posterior mean square. Returns the largest relative change of 1 + p s."""
    p, z, snapshots, largest = dense.p, dense.z, dense.snapshots, 0.0
    for i in range(count):
        square = p[i] * (p[i] * dense.match[i] + snapshots * max(1 - p[i] * z[i], 0.0))
        new = (square + scale) / (snapshots + weight)
        largest = max(largest, abs(new - p[i]) * z[i])
        p[i] = new
    return largest


@kernel
def _survey(dense: Dense) -> float:
    """Work out `z` and `match` at the present variances. Returns the SBL cost."""
    factor, white, real, imag = dense.factor, dense.white, dense.white_real, dense.white_imag
    size, cost = len(factor), dense.snapshots * _factorise(dense)
    for r in range(len(white)):
        for m in range(size):
            value = dense.data[r, m]
            for n in range(m):
                value -= factor[m, n] * white[r, n]
            white[r, m] = value * factor[m, m].real
        cost += energy(white[r])

    for i in range(0, len(dense.p), DOUBLES):
        z = match = splat(0.0)
        for m in range(size):
            known_real, known_imag = _combine(factor[m, :m], 1.0, real, imag)
            b_real = (load(dense.real[m], i) - known_real) * factor[m, m].real
            b_imag = (load(dense.imag[m], i) - known_imag) * factor[m, m].real
            store(real[m], 0, b_real)
            store(imag[m], 0, b_imag)
            z += b_real * b_real + b_imag * b_imag
        for r in range(len(white)):
            q_real, q_imag = _combine(white[r], -1.0, real, imag)
            match += q_real * q_real + q_imag * q_imag
        store(dense.z, i, z)
        store(dense.match, i, match)
    return cost


@routine
def _factorise(dense: Dense) -> float:
    """Cholesky's factor of C, since through C^-1 a strong atom's 1 - p z is lost in rounding. Returns log det C."""
    real, imag, factor, log_determinant = dense.real, dense.imag, dense.factor, 0.0
    for m in range(len(factor)):
        for n in range(m + 1):
            first = second = third = fourth = splat(0.0)  # four sums, so that none waits for another
            for i in range(0, len(dense.p), DOUBLES):
                p, n_real, n_imag = load(dense.p, i), load(real[n], i), load(imag[n], i)
                m_real, m_imag = p * load(real[m], i), p * load(imag[m], i)
                first, second = first + m_real * n_real, second + m_imag * n_imag
                third, fourth = third + m_imag * n_real, fourth + m_real * n_imag
            value = complex(total(first + second), total(third - fourth)) - dot(factor[n, :n], factor[m, :n])
            if n < m:
                factor[m, n] = value * factor[n, n].real
            else:
                pivot = 1 + max(value.real, 0.0)
                factor[m, m], log_determinant = 1 / math.sqrt(pivot), log_determinant + math.log(pivot)
    return log_determinant


@inlined
def _combine(factors: Complex1, sign: float, real: Real2, imag: Real2) -> tuple[Any, Any]:
    """The sum of the first rows times `factors`, which are conjugated if `sign` is -1."""
    first = second = third = fourth = splat(0.0)
    for m in range(len(factors)):
        factor, row_real, row_imag = factors[m], load(real[m], 0), load(imag[m], 0)
        first, second = first + factor.real * row_real, second + factor.imag * row_imag
        third, fourth = third + factor.real * row_imag, fourth + factor.imag * row_real
    return first - sign * second, third + sign * fourth
