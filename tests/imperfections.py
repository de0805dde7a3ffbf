"""What real arrays, sources and noise do to a scene, in plain NumPy.

What an array hears is a function of (rng, positions, directions, signals).
"""

import numpy as np
import plain

import doa_sbl as ds


def gaps(positions):
    return np.linalg.norm(positions[:, None] - positions, axis=2)


def ideal(rng, positions, directions, signals):
    return plain.steering(positions, *directions.T) @ signals


def gains(decibels, degrees):
    def hear(rng, positions, *scene):
        size = (len(positions), 1)
        errors = 10 ** (rng.normal(0, decibels, size) / 20) * np.exp(1j * np.radians(rng.normal(0, degrees, size)))
        return errors * ideal(rng, positions, *scene)

    return hear


def coupling(level, power=1):
    """Scattered waves that fall with this power of the distance."""

    def hear(rng, positions, *scene):
        apart = gaps(positions)
        nearness = np.divide(apart[apart > 0].min(), apart, out=np.zeros_like(apart), where=apart > 0)
        scattered = level * np.exp(2j * np.pi * (rng.random() - apart)) * nearness**power
        clean = ideal(rng, positions, *scene)
        return clean + scattered @ clean

    return hear


def drift(radians):
    """The phase takes a random step of this size from each element to the next."""
    return lambda rng, p, *scene: (
        np.exp(1j * np.cumsum(rng.normal(0, radians, len(p))))[:, None] * ideal(rng, p, *scene)
    )


def warped(wavelengths):
    """A line's board is bent out of true, by about this much."""

    def hear(rng, positions, *scene):
        along = (positions[:, 1] - positions[:, 1].min()) / np.ptp(positions[:, 1])
        bend = sum(rng.normal(0, wavelengths / n) * np.cos(np.pi * (n + 1) * along) for n in range(1, 6))
        return ideal(rng, positions + np.outer(bend, [1, 0, 0]), *scene)

    return hear


def misplaced(wavelengths):
    return lambda rng, p, *scene: ideal(rng, p + rng.normal(0, wavelengths, p.shape), *scene)


def chains(receivers, transmit_error, receive_error):
    def hear(rng, positions, *scene):
        tx = 1 + transmit_error * plain.noise(rng, len(positions) // receivers)
        rx = 1 + receive_error * plain.noise(rng, receivers)
        return np.outer(tx, rx).reshape(-1, 1) * ideal(rng, positions, *scene)

    return hear


def image(level):
    return lambda rng, *scene: (clean := ideal(rng, *scene)) + level * np.exp(2j * np.pi * rng.random()) * clean.conj()


def clipping(limit):
    """I and Q are each cut at this many times their rms."""

    def hear(rng, *scene):
        parts = np.ascontiguousarray(ideal(rng, *scene)).view(float)
        return np.clip(parts, -limit * parts.std(), limit * parts.std()).view(complex)

    return hear


def compression(loss):
    """The amplifiers lose this share of their gain at the signal's mean power."""

    def hear(rng, *scene):
        clean = ideal(rng, *scene)
        return clean * (1 - loss * np.abs(clean) ** 2 / np.mean(np.abs(clean) ** 2))

    return hear


def near(distance):
    def hear(rng, positions, directions, signals):
        places = distance * toward(directions)
        paths = np.linalg.norm((positions - positions.mean(axis=0))[:, None] - places, axis=2)
        return distance / paths * np.exp(2j * np.pi * (distance - paths)) @ signals

    return hear


def spread(degrees):
    """Each source is 60 scatterers, evenly spaced, with this rms angle."""

    def hear(rng, positions, directions, signals):
        offsets = np.linspace(-1, 1, 60)
        azimuths = (directions[:, :1] + degrees * offsets / offsets.std()).ravel()
        levels = np.repeat(np.sqrt(np.mean(np.abs(signals) ** 2, axis=1) / 60), 60)
        return plain.steering(positions, azimuths) * levels @ plain.noise(rng, len(azimuths), signals.shape[1])

    return hear


def coherent(rng, positions, directions, signals):
    levels = np.linalg.norm(signals, axis=1) / np.linalg.norm(signals[0])
    return ideal(
        rng, positions, directions, np.outer(levels * np.exp(2j * np.pi * rng.random(len(levels))), signals[0])
    )


def flicker(level, patterns=4):
    """A few patterns of gain error, whose sizes change with each snapshot."""

    def hear(rng, positions, directions, signals):
        shapes = plain.noise(rng, len(positions), patterns) * 0.6 ** np.arange(patterns)
        errors = level * shapes @ plain.noise(rng, patterns, signals.shape[1])
        return (1 + errors) * ideal(rng, positions, directions, signals)

    return hear


def together(first, second):
    """The departures of both, added."""
    return lambda rng, *scene: first(rng, *scene) + second(rng, *scene) - ideal(rng, *scene)


def toward(directions):
    azimuth, elevation = np.radians(directions.T)
    return np.stack([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)], 1)


# Noise of about unit variance, from (rng, positions, snapshots).


def white(rng, positions, snapshots):
    return plain.noise(rng, len(positions), snapshots)


def diffuse(rng, positions, snapshots):
    covariance = 0.8 * np.sinc(2 * gaps(positions)) + 0.2 * np.eye(len(positions))
    return np.linalg.cholesky(covariance) @ white(rng, positions, snapshots)


def unequal(rng, positions, snapshots):
    return 10 ** (rng.uniform(-8, 8, (len(positions), 1)) / 20) * white(rng, positions, snapshots)


def filtered(rng, positions, snapshots):
    """A moving mean over six samples."""
    wide = white(rng, positions, snapshots + 5)
    return np.lib.stride_tricks.sliding_window_view(wide, 6, axis=1).sum(axis=2) / np.sqrt(6)


def bursts(rng, positions, snapshots):
    """One snapshot in thirty is ten times as loud, on all channels."""
    return white(rng, positions, snapshots) * np.where(rng.random(snapshots) < 1 / 30, 10, 1)


def sky(rng, positions, snapshots):
    """Unequal receivers under 200 faint sources."""
    faint = plain.steering(positions, rng.uniform(-180, 180, 200), np.degrees(np.arcsin(rng.random(200))))
    own = rng.uniform(0.7, 1, (len(positions), 1)) * white(rng, positions, snapshots)
    return own + faint * 0.04 @ plain.noise(rng, 200, snapshots)


def run(array, directions, snr_db, snapshots=1, hear=ideal, noise=white, frames=40, jitter=5, **options):
    """Estimates and truths (K, 2) of frames whose azimuths all turn by up to `jitter` degrees."""
    rng, estimator = np.random.default_rng(0), ds.Estimator(array, **options)
    directions = np.array([np.r_[direction, 0][:2] for direction in directions], float).reshape(-1, 2)
    levels = 10 ** (np.broadcast_to(snr_db, len(directions))[:, None] / 20)
    outcomes = []
    for _ in range(frames):
        truth = directions + np.array([rng.uniform(-jitter, jitter), 0])
        signals = plain.noise(rng, len(truth), snapshots)
        signals = levels * (signals if snapshots > 1 else signals / np.abs(signals))
        data = hear(rng, array.positions, truth, signals) + noise(rng, array.positions, snapshots)
        outcomes.append((estimator.estimate(data), truth))
    return outcomes


def misses(found, truth):
    """Each true azimuth less the nearest one found, and that one's index."""
    errors = (truth[:, :1] - found.azimuth + 180) % 360 - 180
    nearest = np.abs(errors).argmin(axis=1)
    return errors[np.arange(len(truth)), nearest], nearest


def share_right(outcomes, tolerance):
    """Of frames with the right count and every azimuth within the tolerance."""
    return np.mean(
        [
            len(found) == len(truth) and (not len(truth) or np.abs(misses(found, truth)[0]).max() < tolerance)
            for found, truth in outcomes
        ]
    )


def coverage(outcomes):
    """Of true azimuths, the share within 1.96 standard errors."""
    pairs = [(*misses(found, truth), found) for found, truth in outcomes if len(found)]
    return np.mean([np.abs(errors) < 1.96 * found.azimuth_std[nearest] for errors, nearest, found in pairs])
