"""How often wideband SBL is right, with no count given, in rooms that pyroomacoustics simulates.

A scene is right if it has the right count and every source within 7 degrees. Rooms have a reverberation time of 0.25
to 0.65 s. One to three sources stand 1 to 1.8 m away, at least 30 degrees apart, and up to 25 degrees above a ring.
The channels' gains differ by up to 12 dB.
"""

import argparse
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
import pyroomacoustics as pra
from scipy.signal import fftconvolve
from wideband_scenes import RATE, SOUND, errors, line, ring, speech, toward

import doa_sbl as ds

ARRAYS = {"ring 4": ring(4, 0.04), "ring 6": ring(6, 0.046), "ring 8": ring(8, 0.1), "line 6": line(6, 0.04)}
# The waveform, the frame's length in seconds, and the second source's amplitude.
SIGNALS = {
    "noise, 1 s": (lambda rng, length: rng.standard_normal(length), 1, 1),
    "speech, 2 s": (speech, 2, 1),
    "speech, 1 s": (speech, 1, 1),
    "speech, 2 s, second 6 dB down": (speech, 2, 0.5),
}


def draw_room(rng, positions, count):
    """Azimuths (K,), and for each source its responses (M, T)."""
    is_line = not positions[:, 0].any()
    while True:
        azimuths = np.sort(rng.uniform(-1, 1, count)) * (60 if is_line else 180)
        if np.diff(azimuths, append=azimuths[0] + 360).min() >= 30:
            break
    rng.shuffle(azimuths)
    size = rng.uniform([5.5, 5, 2.6], [9, 7, 3.4])
    absorption, order = pra.inverse_sabine(rng.uniform(0.25, 0.65), size)
    room = pra.ShoeBox(size, fs=RATE, materials=pra.Material(absorption), max_order=min(order, 30))
    centre = np.r_[size[:2] / 2 + rng.uniform(-0.5, 0.5, 2), 1.3]
    room.add_microphone_array((positions + centre).T)
    for azimuth in azimuths:
        room.add_source(centre + rng.uniform(1, 1.8) * toward(azimuth, 0 if is_line else rng.uniform(0, 25)))
    room.compute_rir()
    length = min(len(response) for responses in room.rir for response in responses)
    return azimuths, np.array([[response[:length] for response in responses] for responses in room.rir]).swapaxes(0, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=30, help="for each array")
    parser.add_argument("--seed", type=int, default=300)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    print(f"{'array':8}{'signal':32}right  too many  too few  rms error  within 1.96 std")
    for name, positions in ARRAYS.items():
        array = ds.SensorArray(positions, unit="m", speed=SOUND)
        rooms = [draw_room(rng, positions, 1 + index % 3) for index in range(args.rooms)]
        for signal, (waveform, seconds, second) in SIGNALS.items():
            surplus, misses, stds, length = [], [], [], seconds * RATE
            for truth, responses in rooms:
                sources = np.array([gain * waveform(rng, length) for gain in (1, second, 1)[: len(truth)]])
                samples = fftconvolve(responses, sources[:, None], axes=2)[..., :length].sum(axis=0)
                samples += 0.03 * samples.std() * rng.standard_normal(samples.shape)
                samples *= 10 ** rng.uniform(-0.3, 0.3, (len(positions), 1))
                result = ds.estimate_wideband(samples, array, sample_rate=RATE, band=(500, 7000))
                surplus.append(len(result) - len(truth))
                if len(result) == len(truth) and errors(result.azimuth, truth).max() <= 7:
                    misses.append(errors(truth, result.azimuth))
                    stds.append(result.azimuth_std)
            miss, std, surplus = np.concatenate(misses), np.concatenate(stds), np.array(surplus)
            counts = f"{len(misses):2}/{len(rooms)}{np.sum(surplus > 0):10}{np.sum(surplus < 0):9}"
            print(f"{name:8}{signal:32}{counts}{np.sqrt(np.mean(miss**2)):11.1f}{np.mean(miss < 1.96 * std):17.0%}")


if __name__ == "__main__":
    main()
