"""Imperfect antennas and receivers, written out in NumPy with nothing from the package."""

import numpy as np


def normal(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)


def toward(azimuth, elevation=0.0):
    azimuth, elevation = np.radians(np.broadcast_arrays(azimuth, elevation))
    return np.array([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])


def plane_wave(positions, azimuth, elevation=0.0):
    return np.exp(2j * np.pi * np.tensordot(positions, toward(azimuth, elevation), 1))


def line(count, spacing=0.5):
    return np.outer(spacing * np.arange(count), [0, 1, 0])


def faults(rng, count, coupling_db=None):
    """Gains of 1 dB rms at any phase, after coupling between neighbours."""
    gains = 10 ** (rng.normal(size=count) / 20) * np.exp(2j * np.pi * rng.random(count))
    leak = 0 if coupling_db is None else 10 ** (coupling_db / 20) * np.exp(2j * np.pi * rng.random((count, count)))
    return gains[:, None] * (np.eye(count) + leak * (np.eye(count, k=1) + np.eye(count, k=-1)))


def capture(rng, response, snapshots=200, snr_db=25):
    """One source in noise of variance 1."""
    return np.outer(response, normal(rng, snapshots)) * 10 ** (snr_db / 20) + normal(rng, len(response), snapshots)


def uneven_antennas(rng, positions):
    """The response function of coupled elements, each with its own ripple in gain and phase."""
    ripple, mixing = 0.2 * normal(rng, len(positions), 4), faults(rng, len(positions), -17)

    def respond(azimuth, elevation=0.0):
        x, y, z = toward(np.atleast_1d(azimuth), elevation)
        patterns = 1 + ripple @ np.array([y, np.cos(3 * x), z, np.sin(4 * y + z)])
        return mixing @ (patterns * plane_wave(positions, np.atleast_1d(azimuth), elevation))

    return respond
