"""The rules of `solve` in plain NumPy, with the covariance C (M, M). They share no code with the product.

Objectives are written from their definitions. The solvers are the textbook forms that benchmarks/rules.py times.
"""

import numpy as np
from plain import risk

ONE_ITERATION = ("sure-x-coupled", "mse-x-mean", "mse-x-moment")
LARGEST = 1e6  # stands for an infinite variance


def inverse_covariance(A, p, v):
    return np.linalg.inv(v * np.eye(len(A)) + (A * p) @ A.conj().T)


def gain(A, p, v):
    return p[:, None] * A.conj().T @ inverse_covariance(A, p, v)


def moments(method, A, Y, p, v, truth):
    """What a rule for the mean squared error takes for X X^H and Y Y^H."""
    if method.startswith("oracle"):
        Rx = truth @ truth.conj().T
        return Rx, A @ Rx @ A.conj().T + Y.shape[1] * v * np.eye(len(A))
    W = gain(A, p, v)
    Rx = (W @ Y) @ (W @ Y).conj().T
    if method == "mse-x-moment":
        Rx = Rx + Y.shape[1] * (np.diag(p) - W @ A * p)
    return Rx, Y @ Y.conj().T


def coupled_sum(S, match, p, snapshots):
    w = 1 - p * S
    return (match * (w / S) ** 2 + 2 * snapshots * p * w - snapshots * w / S).sum(axis=-1)


def objective(method, A, Y, p, v, truth=None, plugged=None):
    """A rule's objective at variances p. The plug-in rules take their posterior from the variances `plugged`."""
    if method.startswith("sbl"):
        return risk("sbl", A, Y, p, v)
    if method == "sure-z":
        return risk(method, A, Y, p, v) + Y.size * v
    if method == "sure-x-coupled":
        filtered = A.conj().T @ inverse_covariance(A, p, v)
        match = np.linalg.norm(filtered @ Y, axis=1) ** 2
        return coupled_sum((filtered * A.T).sum(axis=1).real, match, p, Y.shape[1])
    Rx, R = moments(method, A, Y, p if plugged is None else plugged, v, truth)
    W, B = gain(A, p, v), A if method == "oracle-z" else np.eye(len(p))
    return np.trace(B @ (W @ R @ W.conj().T - 2 * W @ A @ Rx + Rx) @ B.conj().T).real


def solve(method, A, Y, v, start, max_iter, tol, truth=None):
    """The variances, from the variances `start`."""
    p = np.array(start, float)
    iterate = {"sbl-l2": _ridge_step, "sbl-l1": _lasso_step, "sbl-nonneg": _lasso_step}.get(method, _sweep)
    if method == "sbl-nonneg":
        A, Y, v = np.vstack([A.real, A.imag]), np.vstack([Y.real, Y.imag]), v / 2
    for _ in range(max_iter):
        if iterate(method, A, Y, p, v, truth, tol) < tol:
            break
    return p


def _sweep(method, A, Y, p, v, truth, tol):
    """Update each atom in turn, with changes of rank one to C^-1.

    The result of a single iteration depends on the order, so the rules that stop after one keep the product's: the
    best pruned atom enters, and then the active ones are swept, last first.
    """

    def moments_now():
        Rx, R = moments(method, A, Y, p, v, truth)
        return Rx @ A.conj().T, R

    inverse, largest, atoms = inverse_covariance(A, p, v), 0.0, range(len(p))
    known = moments_now() if "oracle" in method or "mse" in method else None
    if method in ONE_ITERATION:
        gains = [0 if p[i] else _step(method, A, Y, p, inverse, i, inverse @ A[:, i], known)[2] for i in atoms]
        atoms = [np.argmax(gains)] * (2 if max(gains) > 0 else 0) + [*np.flatnonzero(p)[::-1]]
    for i in atoms:
        known = moments_now() if "mse" in method else known  # the stand-in for the truth moves with each update
        u, old, p[i] = inverse @ A[:, i], p[i], 0.0
        if old:
            kept = max(1 - old * np.vdot(A[:, i], u).real, 1e-14)
            inverse += old / kept * np.outer(u, u.conj())
            u = u / kept
        t, s, _ = _step(method, A, Y, p, inverse, i, u, known)
        if t:
            p[i] = t / max(1 - t * s, 1e-14)
            inverse -= t * np.outer(u, u.conj())
        largest = max(largest, abs(t - old / (1 + old * s)) * s)
    return largest


def _step(method, A, Y, p, inverse, i, u, known):
    """The best t of an atom that `p` and `inverse` leave out, its s, and what it gains."""
    s, q, snapshots = np.vdot(A[:, i], u).real, u.conj() @ Y, Y.shape[1]
    if method == "sure-x-coupled":
        return _search(A, Y, p, inverse, i, u, s, q)
    if method == "sbl":
        match = np.vdot(q, q).real
        b1, b2 = match - snapshots * s, s * match
    elif method == "sure-z":
        h = np.vdot(u, u).real
        b1, b2 = np.vdot(q, u.conj() @ inverse @ Y).real - snapshots * h, h * np.vdot(q, q).real
    else:
        (cross, R), d = known, -p * (A.conj().T @ u)
        d[i] = 1
        error = cross @ u - p * (A.conj().T @ (inverse @ (R @ u)))
        if method == "oracle-z":
            d, error = A @ d, A @ error
        b1, b2 = np.vdot(d, error).real, np.vdot(d, d).real * np.vdot(u, R @ u).real
    t = min(max(b1 / b2, 0), 1 / (s + 1 / LARGEST))
    return t, s, t * (2 * b1 - t * b2)


def _search(A, Y, p, inverse, i, u, s, q):
    """As `_step`, for the coupled sum, on ever finer grids of log(1 + p s)."""
    filtered, kappa = A.conj().T @ inverse, A.conj().T @ u
    S, Q = (filtered * A.T).sum(axis=1).real, filtered @ Y
    low, high = 0.0, np.log1p(s * np.linalg.norm(Y) ** 2 / (Y.shape[1] * np.linalg.norm(A[:, i]) ** 2))
    for _ in range(4):
        x = np.linspace(low, high, 17)
        t, trial = -np.expm1(-x) / s, np.tile(p, (len(x), 1))
        trial[:, i] = np.expm1(x) / s
        match = np.linalg.norm(Q - t[:, None, None] * np.outer(kappa, q), axis=2) ** 2
        sums = coupled_sum(S - np.outer(t, np.abs(kappa) ** 2), match, trial, Y.shape[1])
        best = sums.argmin()
        if best == 0 and low == 0:
            break
        low, high = x[max(best - 1, 0)], x[min(best + 1, len(x) - 1)]
    return t[best], s, coupled_sum(S, np.linalg.norm(Q, axis=1) ** 2, p, Y.shape[1]) - sums[best]


def _ridge_step(method, A, Y, p, v, truth, tol):
    filtered = A.conj().T @ inverse_covariance(A, p, v)
    z = (filtered * A.T).sum(axis=1).real
    change = p**2 * (np.linalg.norm(filtered @ Y, axis=1) ** 2 / Y.shape[1] - z)
    p += change
    return np.abs(change * z).max()


def _lasso_step(method, A, Y, p, v, truth, tol):
    filtered = A.conj().T @ inverse_covariance(A, p, v)
    z = (filtered * A.T).sum(axis=1).real
    weights = np.sqrt(Y.shape[1] * z)
    X = group_lasso(A, Y, v * weights, p[:, None] * filtered @ Y, method == "sbl-nonneg", tol)
    change = np.linalg.norm(X, axis=1) / weights - p
    p += change
    return np.abs(change * z).max()


def group_lasso(A, Y, weights, start, nonnegative, tol, max_iter=2000):
    """argmin |Y - A X|^2 + 2 sum weights |x|, by accelerated proximal gradients."""
    rate, X, ahead = 1 / np.linalg.norm(A, 2) ** 2, start, start
    for n in range(max_iter):
        moved = ahead + rate * (A.conj().T @ (Y - A @ ahead))
        moved = np.maximum(moved, 0) if nonnegative else moved
        moved *= np.maximum(1 - rate * weights / (np.linalg.norm(moved, axis=1) + 1e-300), 0)[:, None]
        violation = (np.linalg.norm(moved - ahead, axis=1) / (rate * weights)).max()
        X, ahead = moved, moved + n / (n + 3) * (moved - X)
        if violation < tol:
            break
    return X
