"""Wideband signals and sound fields, made without the product's own steering vectors."""

import numpy as np
from scipy import signal

RATE, SOUND = 16_000, 343.0


def ring(count, radius):
    turn = 2 * np.pi * np.arange(count) / count
    return radius * np.stack([np.cos(turn), np.sin(turn), 0 * turn], axis=1)


def line(count, spacing):
    return np.outer(np.arange(count) - (count - 1) / 2, [0, spacing, 0])


def toward(azimuth, elevation=0.0):
    azimuth, elevation = np.radians(azimuth), np.radians(elevation)
    return np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])


def plane_wave(waveform, positions, azimuth, elevation=0.0, *, rate=RATE, speed=SOUND, carrier=0.0):
    """(M, T): the waveform, earlier at the elements that are nearer to the source. It wraps around."""
    lead = positions @ toward(azimuth, elevation) / speed
    frequency = carrier + np.fft.fftfreq(len(waveform), 1 / rate)
    wave = np.fft.ifft(np.fft.fft(waveform) * np.exp(2j * np.pi * np.outer(lead, frequency)))
    return wave if carrier else wave.real


def diffuse(rng, positions, length):
    """(M, T) of unit power: white noise from all directions alike."""
    frequency = np.fft.rfftfreq(length, 1 / RATE)
    distance = np.linalg.norm(positions[:, None] - positions, axis=2)
    values, vectors = np.linalg.eigh(np.sinc(2 * frequency[::16, None, None] * distance / SOUND))
    mixing = np.repeat((vectors * np.sqrt(np.maximum(values, 0))[:, None]) @ vectors.swapaxes(1, 2), 16, axis=0)
    white = np.fft.rfft(rng.standard_normal((len(positions), length)))
    return np.fft.irfft(np.einsum("fij,jf->if", mixing[: len(frequency)], white), length)


def speech(rng, length):
    """Syllables of unit power overall: voiced ones with a gliding pitch and three formants, hisses, and pauses."""
    out, start, pitch = np.zeros(length + RATE), int(rng.uniform(0, 0.2) * RATE), rng.uniform(90, 240)
    while start < length:
        count = int(rng.uniform(0.08, 0.25) * RATE)
        if rng.random() < 0.75:
            cycles = np.cumsum(pitch * np.linspace(*rng.uniform(0.85, 1.15, 2), count)) / RATE
            sound = np.diff(np.floor(cycles), prepend=0) + 0.02 * rng.standard_normal(count)
            formants = rng.uniform([300, 900, 2400], [800, 2200, 3400])
            sound = 0.02 * sound + sum(
                signal.lfilter(*signal.iirpeak(f, 6, RATE), sound) * gain
                for f, gain in zip(formants, (1, 0.4, 0.15), strict=True)
            )
            loudness = 1.0
        else:
            sound = signal.lfilter(*signal.butter(2, 3000, "high", fs=RATE), rng.standard_normal(count))
            loudness = 0.25
        loudness *= 10 ** rng.uniform(-0.3, 0.3) / sound.std()
        out[start : start + count] = loudness * sound * signal.windows.tukey(count, 0.4)
        start += count + int(RATE * (rng.uniform(0.15, 0.5) if rng.random() < 0.3 else rng.uniform(0, 0.04)))
    return out[:length] / out[:length].std()


def errors(found, truth):
    """For each true azimuth, the distance in degrees to the nearest one found."""
    return np.abs((np.subtract.outer(truth, found) + 180) % 360 - 180).min(axis=1, initial=180)


def spherical_wave(waveform, positions, place):
    """(M, T): the waveform from a point `place` (3,) in metres, at unit gain at the origin. It wraps around."""
    paths, centre = np.linalg.norm(positions - place, axis=1)[:, None], np.linalg.norm(place)
    delay = np.exp(-2j * np.pi * (paths - centre) / SOUND * np.fft.rfftfreq(len(waveform), 1 / RATE))
    return np.fft.irfft(np.fft.rfft(waveform) * delay, len(waveform)) * centre / paths


def moving(waveform, positions, start, end, elevation=0.0):
    """(M, T): a source whose azimuth goes steadily from `start` to `end`, as 24 stills that fade into each other."""
    stills, time = np.linspace(start, end, 24), np.linspace(0, 23, len(waveform))
    fades = np.maximum(1 - np.abs(time - np.arange(24)[:, None]), 0)
    return sum(fade * plane_wave(waveform, positions, at, elevation) for fade, at in zip(fades, stills, strict=True))


def tone(rng, positions, frequency, azimuth, phase_error=0.0):
    """(M, 1 s): a plane wave, through channels whose phases have errors of this rms, in degrees."""
    time = np.arange(RATE) / RATE + (positions @ toward(azimuth) / SOUND)[:, None]
    return np.cos(2 * np.pi * frequency * time + np.radians(rng.normal(0, phase_error, (len(positions), 1))))


def clap(rng, milliseconds):
    """(1 s,): a burst of noise with a peak near 1, which decays with this time constant."""
    time = np.arange(RATE) - rng.integers(1000, RATE - 2000)
    return rng.standard_normal(RATE) / 2 * (time >= 0) * np.exp(-np.abs(time) / (milliseconds * RATE / 1000))
