"""What a ring of five hears of a radio band, made without the project's own simulator."""

import numpy as np

import doa_sbl as ds

CARRIER, RATE, LENGTH, RADIUS = 433e6, 2.4e6, 60_000, 0.25
RING = ds.uca(5, RADIUS, unit="m", frequency=CARRIER)
RING_OPTIONS = ["--array", f"uca:5:{RADIUS}", "--unit", "m", "--frequency", "433M", "--sample-rate", "2.4M"]


def normal(rng, *shape):
    return rng.standard_normal((*shape, 2)) @ [1, 1j] / np.sqrt(2)


def offsets(length=LENGTH):
    return np.fft.fftfreq(length, 1 / RATE)


def band_noise(rng, offset, width, snr_db, length=LENGTH):
    """A waveform with this SNR in its own band, over noise of variance 1."""
    is_inside = np.abs(offsets(length) - offset) <= width / 2
    return np.fft.ifft(normal(rng, length) * is_inside, norm="ortho") * 10 ** (snr_db / 20)


def tone(offset, snr_db, length=LENGTH):
    return np.exp(2j * np.pi * offset / RATE * np.arange(length)) * 10 ** (snr_db / 20)


def arriving(waveform, azimuth):
    """(5, T), with each frequency delayed as a plane wave is."""
    lead = RADIUS * np.cos(np.radians(azimuth - 72 * np.arange(5))) / 299_792_458
    turns = np.outer(lead, CARRIER + offsets(len(waveform)))
    return np.fft.ifft(np.fft.fft(waveform) * np.exp(2j * np.pi * turns))


def heard(rng, *emitters, length=LENGTH):
    """Noise, and emitters given as (offset, width, SNR in dB, azimuth). A width of 0 is a tone."""
    samples = normal(rng, 5, length)
    for offset, width, snr_db, azimuth in emitters:
        waveform = band_noise(rng, offset, width, snr_db, length) if width else tone(offset, snr_db, length)
        samples += arriving(waveform, azimuth)
    return samples


def with_images(rng, samples, rejection_db=25):
    """As if each channel's I and Q paths differed."""
    return samples + 10 ** (-rejection_db / 20) * normal(rng, 5, 1) * samples.conj()


def with_roll_off(samples):
    """As after a receiver's filter, which loses 30 dB over the outer tenth of the band at each end."""
    outside = np.maximum(np.abs(offsets(samples.shape[1])) / RATE - 0.4, 0) / 0.1
    return np.fft.ifft(np.fft.fft(samples) * 10 ** (-1.5 * outside**2))


def dc_spike(rng, length=LENGTH):
    """Offsets that wander."""
    return 3 * normal(rng, 5, 1) + np.cumsum(normal(rng, 5, length), axis=1) / np.sqrt(length)
