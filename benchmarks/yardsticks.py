"""What users run today, in plain NumPy. Each takes a frame (M, L) and must be told the count."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def esprit(frame, count):
    """Azimuths on a half-wavelength line, with forward-backward smoothing."""
    size, snapshots = frame.shape
    length = size - 1 if snapshots > size else max(2 * size // 3, count + 1)
    pieces = sliding_window_view(frame, length, axis=0).reshape(-1, length)
    forward = pieces.T @ pieces.conj()
    basis = np.linalg.eigh(forward + np.flip(forward).conj()).eigenvectors[:, length - count :]
    shifts = np.linalg.eigvals(np.linalg.lstsq(basis[:-1], basis[1:])[0])
    return np.degrees(np.arcsin(np.angle(shifts) / np.pi))


def textbook_sbl(frame, atoms, count):
    """Variances on a grid, by the fixed-point iteration with pruning. The noise is what the largest peaks leave."""
    size, snapshots = frame.shape
    sample = frame @ frame.conj().T / snapshots
    total = sample.trace().real
    variances, noise = np.sum(atoms.conj() * (sample @ atoms), axis=0).real / size**2, total / size
    for _ in range(1000):
        kept = np.flatnonzero(variances > 1e-4 * variances.max())
        active, old = atoms[:, kept], variances[kept]
        filters = np.linalg.solve(noise * np.eye(size) + (active * old) @ active.conj().T, active)
        seen, expected = (np.sum(filters.conj() * other, axis=0).real for other in (sample @ filters, active))
        variances[kept] = old * seen / expected
        if np.abs(variances[kept] - old).sum() < 1e-4 * old.sum():
            break
        is_peak = (variances > np.roll(variances, 1)) & (variances > np.roll(variances, -1))
        basis = np.linalg.qr(atoms[:, np.argsort(variances * is_peak)[-count:]]).Q
        noise = max(total - np.vdot(basis, sample @ basis).real, 1e-10 * total) / (size - count)
    return variances


def omp(frame, atoms_h, count):
    """Grid indices by orthogonal matching pursuit. `atoms_h` (N, M) is the dictionary's conjugate transpose."""
    chosen, residual = [], frame
    for _ in range(count):
        chosen.append(np.linalg.norm(atoms_h @ residual, axis=1).argmax())
        active = atoms_h[chosen].conj().T
        residual = frame - active @ np.linalg.lstsq(active, frame)[0]
    return chosen
