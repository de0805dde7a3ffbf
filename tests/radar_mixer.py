"""A radar's mixer, sample by sample from the geometry, which shares no code with the simulator."""

from dataclasses import replace

import numpy as np

from doa_sbl.model.chirp import Chirp

C = 299_792_458.0
HALF_WAVE_77 = C / 77e9 / 2

CONFIG = """\
% two transmitters
dfeDataOutputMode 1
channelCfg 15 3 0
adcCfg 2 1
adcbufCfg -1 0 0 1 1
profileCfg 0 77 40 0 60 0 0 30 1 64 1250 0 0 30
chirpCfg 0 0 0 0 0 0 0 1
chirpCfg 1 1 0 0 0 0 0 2
frameCfg 0 1 16 0 50 1 0
"""


def make_chirp(**changes):
    """77 GHz, 30 MHz/us, 5 MS/s, 256 samples, 64 loops of two chirps of 100 us."""
    values = {"start_frequency": 77e9, "slope": 30e12, "sample_rate": 5e6, "samples": 256, "loops": 64}
    return Chirp(**values | {"chirp_seconds": 100e-6, "transmitters": (0, 1)} | changes)


def small_chirp(**changes):
    """That of `CONFIG`: the same resolution in range, in a sixteenth of the samples."""
    return make_chirp(**{"samples": 64, "sample_rate": 1.25e6, "loops": 16} | changes)


def antennas(places, pitch):
    """(column, row) as TI draws them, to metres."""
    return np.array([(0, column * pitch, -row * pitch) for column, row in places], float)


def line_of_eight(chirp):
    pitch = chirp.wavelength / 2
    return antennas([(0, 0), (4, 0)], pitch), antennas([(0, 0), (1, 0), (2, 0), (3, 0)], pitch)


def mix(chirp, tx, rx, targets, noise=0.0, seed=0, centre=None):
    """(loops, channels, samples) for targets (range in mid-frame, velocity, azimuth, elevation, amplitude)."""
    count = len(chirp.transmitters)
    fast = chirp.adc_start + np.arange(chirp.samples) / chirp.sample_rate
    slow = (np.arange(chirp.loops * count) - chirp.loops * count / 2).reshape(-1, count, 1, 1) * chirp.chirp_seconds
    senders, receivers = tx[list(chirp.transmitters)], rx[list(chirp.receivers)]
    centre = (senders.mean(axis=0) + receivers.mean(axis=0)) / 2 if centre is None else centre
    cube = np.zeros((chirp.loops, count, len(receivers), chirp.samples), complex)
    for distance, velocity, azimuth, elevation, amplitude in targets:
        az, el = np.radians([azimuth, elevation])
        toward = np.array([np.cos(el) * np.cos(az), np.cos(el) * np.sin(az), np.sin(el)])
        place = centre + (distance + velocity * (slow + fast))[..., None] * toward
        path = np.linalg.norm(place - senders[:, None, None], axis=-1) + np.linalg.norm(
            place - receivers[:, None], axis=-1
        )
        delay = path / C

        def sent(time):
            return chirp.start_frequency * time + chirp.slope * time**2 / 2

        cube += amplitude * np.exp(2j * np.pi * (sent(fast) - sent(fast - delay)))
    rng = np.random.default_rng(seed)
    cube += noise * np.sqrt(0.5) * (rng.normal(size=cube.shape) + 1j * rng.normal(size=cube.shape))
    return cube.reshape(chirp.shape)


def mix_at_once(chirp, tx, rx, targets, degrees, noise=0.0, seed=0):
    """As `mix`, with every transmitter on in every chirp, at these phases (chirps of a loop, transmitters)."""
    centre, total = (tx[list(chirp.transmitters)].mean(axis=0) + rx.mean(axis=0)) / 2, 0
    for k, number in enumerate(chirp.transmitters):
        alone = replace(chirp, transmitters=(number,) * len(degrees), phase_steps=None, gains=None)
        phasors = np.repeat(np.exp(1j * np.radians(degrees))[:, k], len(chirp.receivers))[:, None]
        total = total + phasors * mix(alone, tx, rx, targets, noise * (k == 0), seed, centre)
    return total


def two_lane_words(cube):
    """I0 I1 Q0 Q1 I2 I3 Q2 Q3 and so on."""
    pairs = cube.reshape(-1, 2)
    return np.rint(np.concatenate([pairs.real, pairs.imag], axis=1)).astype("<i2").ravel()
