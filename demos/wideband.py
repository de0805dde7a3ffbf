"""Four sources that take turns, an echo, and three microphones: only the sources are reported."""

import numpy as np

import doa_sbl as ds

RATE, SOUND, SECONDS = 16_000, 343.0, 2
AZIMUTHS = [-120.0, -35.0, 40.0, 135.0]

rng = np.random.default_rng(1)
array = ds.uca(3, 0.05, unit="m", speed=SOUND)
length = RATE * SECONDS


def arriving(waveform, azimuth):
    """(M, T): the waveform, earlier at the microphones that are nearer to it."""
    lead = array.coordinates[:, :2] @ [np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))] / SOUND
    return np.fft.irfft(np.fft.rfft(waveform) * np.exp(2j * np.pi * np.outer(lead, np.fft.rfftfreq(length, 1 / RATE))))


bursts = rng.standard_normal((4, length)) * np.repeat(rng.random((4, 20)) < 0.5, length // 20, axis=1)
samples = sum(map(arriving, bursts, AZIMUTHS)) + 0.05 * rng.standard_normal((3, length))
samples += arriving(0.5 * np.roll(bursts[0], 180), 85.0)  # the first source again, off a wall
samples *= [[1.0], [2.5], [0.6]]  # the channels' gains differ

print("True azimuths:", AZIMUTHS)
print(ds.estimate_wideband(samples, array, sample_rate=RATE, band=(500, 7000)))
