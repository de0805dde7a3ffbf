"""Definitions in plain NumPy, which share no code with the product."""

import numpy as np


def steering(positions, azimuth, elevation=0):
    azimuth, elevation = np.radians(np.broadcast_arrays(np.atleast_1d(azimuth), elevation))
    toward = [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
    return np.exp(2j * np.pi * np.asarray(positions) @ toward)


def noise(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)


def frames(array, azimuth, elevation=0, *, snr_db=20, snapshots=1, count=1, seed=0):
    """(count, M, snapshots): sources of constant magnitude and random phase, in noise of variance 1."""
    rng = np.random.default_rng(seed)
    atoms = steering(array.positions, azimuth, elevation) * 10 ** (np.asarray(snr_db) / 20)
    phases = np.exp(2j * np.pi * rng.random((count, atoms.shape[1], snapshots)))
    return atoms @ phases + noise(rng, count, len(array), snapshots)


def risk(method, atoms, data, variances, noise_variance):
    """The objective of `sbl` or `sure-z`."""
    size, snapshots = data.shape
    model = noise_variance * np.eye(size) + (atoms * variances) @ atoms.conj().T
    inverse = np.linalg.inv(model)
    if method == "sbl":
        return snapshots * np.linalg.slogdet(model)[1] + np.vdot(data, inverse @ data).real
    return noise_variance**2 * (np.linalg.norm(inverse @ data) ** 2 - 2 * snapshots * inverse.trace().real)


def degenerate(rng, count, size, snapshots):
    """Frames with repeated rows and columns, zeros, small integers, and channels of wildly different level."""
    shapes = [(size, snapshots), (size, 1), (1, snapshots), (1, 1)]
    frames = np.empty((count, size, snapshots), complex)
    for frame in frames:
        frame[:] = noise(rng, *shapes[rng.integers(4)])
        if rng.random() < 0.3:
            frame[:] = frame.real.round()
        if rng.random() < 0.3:
            frame *= rng.random(shapes[rng.integers(3)]) < rng.random()
        if rng.random() < 0.3:
            frame *= 10 ** rng.uniform(-30, 30, shapes[rng.integers(4)])
        if rng.random() < 0.3:
            frame *= np.exp(1j * rng.uniform(-4, 4) * np.arange(size))[:, None]
    return frames
