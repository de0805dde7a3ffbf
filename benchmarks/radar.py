"""One radar frame from file to points, against a plain NumPy chain with FFT angles. The goal is twice its speed.

The two also meet a street, where their points, ghosts and errors are compared. Last comes a cascade's frame.
"""

import argparse
import dataclasses
import statistics
import sys
import tempfile
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np

from doa_sbl.model.chirp import Chirp
from doa_sbl.model.settings import Settings
from doa_sbl.pipeline.process import process
from doa_sbl.pipeline.radar import estimate_radar
from doa_sbl.sources.opening import open_source
from doa_sbl.sources.radar import simulate_capture, simulate_radar
from doa_sbl.sources.radar.simulator import example_config

GOAL = 2.0
LOOPS, TX, RX, SAMPLES, ANGLE_BINS = 128, 3, 4, 256, 64


def ours(path, settings, workers):
    with open_source(path, settings) as source:
        columns = process(next(source.blocks()), settings, workers).columns
    return np.stack([columns["range_m"], columns["velocity_mps"], columns["azimuth_deg"]], axis=1)


def plain(path, chirp):
    """The usual script, vectorised throughout: FFTs, cell-averaging CFAR, peaks, and one FFT angle a cell."""
    words = np.fromfile(path, np.int16).reshape(-1, 2, 2)
    cube = (words[:, 1] + 1j * words[:, 0]).reshape(LOOPS, TX * RX, SAMPLES)
    cells = np.fft.fft2(cube * np.outer(np.hanning(LOOPS), np.hanning(SAMPLES))[:, None], axes=(0, 2))
    power = np.sum(np.abs(cells) ** 2, axis=1)
    noise = np.mean([np.roll(power, shift, axis=0) for shift in (-6, -5, -4, -3, 3, 4, 5, 6)], axis=0)
    neighbours = np.max([np.roll(power, (i, j), axis=(0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1)], axis=0)
    doppler, ranges = np.nonzero((power > 5 * noise) & (power == neighbours))
    bins = (doppler + LOOPS // 2) % LOOPS - LOOPS // 2
    motion = np.exp(-2j * np.pi * np.outer(bins, np.arange(TX * RX) // RX) / (LOOPS * TX))
    snapshots = (cells[doppler, :, ranges] * motion).conj()
    lower, upper = np.fft.fft(snapshots[:, :8], ANGLE_BINS), np.fft.fft(snapshots[:, 8:], ANGLE_BINS)
    rows, peak = np.arange(len(bins)), np.abs(lower).argmax(axis=1)
    along_y = 2 * np.fft.fftfreq(ANGLE_BINS)[peak]
    along_z = np.angle(upper[rows, peak] * lower[rows, peak].conj() * np.exp(-2j * np.pi * along_y)) / np.pi
    azimuth = np.degrees(np.arcsin(np.clip(along_y / np.sqrt(1 - along_z**2), -1, 1)))
    return np.stack([ranges * chirp.range_step, bins * chirp.velocity_step, azimuth], axis=1)


def count_right(points, truth):
    """Targets with a point within 0.1 m, 0.06 m/s and 2 degrees."""
    return int((np.abs(points[:, None] - truth) <= [0.1, 0.06, 2]).all(axis=2).any(axis=0).sum())


def make_capture(folder, count):
    """Targets at 20 to 40 dB, each in a cell of its own, within the Doppler limit."""
    config, path = folder / "frame.cfg", folder / "frame.bin"
    config.write_text(example_config().replace("frameCfg 0 2 64", f"frameCfg 0 2 {LOOPS}"))
    rng = np.random.default_rng(0)
    along, across = np.divmod(rng.choice(30 * 14, count, replace=False), 14)
    ranges = 1 + 0.75 * along + rng.uniform(0, 0.1, count)
    velocities = -2.8 + 0.42 * across + rng.uniform(0, 0.05, count)
    azimuth, elevation = rng.uniform(-50, 50, count), rng.uniform(-15, 15, count)
    settings = Settings(array="awr1843boost", radar_config=str(config))
    simulate_capture(path, settings, azimuth, elevation, ranges, velocities, rng.uniform(20, 40, count), seed=0)
    return path, settings, np.stack([ranges, velocities, azimuth], axis=1)


def make_street(folder, settings, seed):
    """A drive at 2.5 m/s, within the Doppler limit, past posts, parked cars and walkers; 5% gain errors."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(3, 22, 80), rng.choice([-4, 5], 80) + rng.normal(0, 0.7, 80)
    ranges = np.hypot(x, y)
    velocities = -2.5 * x / ranges + np.where(np.arange(80) < 8, rng.uniform(0.5, 1.5, 80), 0)
    azimuth, path = np.degrees(np.arctan2(y, x)), folder / f"street{seed}.bin"
    simulate_capture(path, settings, azimuth, 0, ranges, velocities, rng.uniform(8, 35, 80), seed=seed, gain_error=0.05)
    return path, np.stack([ranges, velocities, azimuth], axis=1)


def compare_on_streets(folder, settings, chirp, frames=10):
    """A point belongs to a target within 0.15 m, 0.1 m/s and 5 degrees. Any other is a ghost."""
    streets = [make_street(folder, settings, seed) for seed in range(frames)]
    print(f"On a street, as the mean of {frames} frames of 80 targets:")
    for name, chain in {
        "doa-sbl": lambda path: ours(path, settings, 1),
        "plain NumPy": lambda path: plain(path, chirp),
    }.items():
        found, ghosts, errors = 0, 0, []
        for path, truth in streets:
            apart = np.abs(chain(path)[:, None] - truth)
            distance = (apart / [0.15, 0.1, 5]).max(axis=2)
            is_true, nearest = distance.min(axis=1) <= 1, distance.argmin(axis=1)
            found, ghosts = found + len(set(nearest[is_true])), ghosts + np.count_nonzero(~is_true)
            errors.extend(apart[is_true, nearest[is_true]])
        rms = "{:.3f} m, {:.3f} m/s, {:.2f} degrees".format(*np.sqrt(np.mean(np.square(errors), axis=0)))
        print(f"{name:12} {found / frames:.1f} found, {ghosts / frames:.1f} ghosts, rms errors {rms}")


def time_cascade(count=100):
    """A drive at 5 m/s with 12 TX and 16 RX, in both angles, at 5 to 25 dB and with 15% gain errors."""
    sweep = {"start_frequency": 77e9, "slope": 79e12, "sample_rate": 8e6, "samples": 256, "chirp_seconds": 45e-6}
    chirp = Chirp(**sweep, loops=32, transmitters=tuple(range(12)), receivers=tuple(range(16)))
    rng = np.random.default_rng(0)
    ranges, azimuth, elevation, snr_db = rng.uniform([2, -50, -8, 5], [14, 50, 8, 25], (count, 4)).T
    velocities = -5 * np.cos(np.radians(azimuth)) * np.cos(np.radians(elevation))
    cube = simulate_radar(
        "mmwcas", chirp, ranges, velocities, azimuth, elevation, snr_db=snr_db, gain_error=0.15, seed=0
    )
    tracemalloc.start()
    points = estimate_radar(cube, "mmwcas", chirp, workers=1).points
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds = min(timeit.repeat(lambda: estimate_radar(cube, "mmwcas", chirp, workers=1), number=1, repeat=3))
    print(f"A cascade: {len(points['range_m'])} points of {count} targets in {seconds:.2f} s, with {peak >> 20} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--targets", type=int, default=200)
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, settings, truth = make_capture(Path(folder), args.targets)
        chirp = open_source(path, settings).chirp
        unchecked = dataclasses.replace(settings, check_layout=False)  # a file is checked once, however many its frames
        chains = {"doa-sbl": lambda: ours(path, unchecked, args.workers), "plain NumPy": lambda: plain(path, chirp)}
        points = {name: chain() for name, chain in chains.items()}
        seconds = {name: [] for name in chains}
        for _ in range(args.repeats):
            for name, chain in chains.items():
                start = time.perf_counter()
                chain()
                seconds[name].append(time.perf_counter() - start)
        compare_on_streets(Path(folder), settings, chirp)
        opening = min(timeit.repeat(lambda: open_source(path, settings), number=1, repeat=5))
    print(f"Opening a file and checking its layout takes {1e3 * opening:.0f} ms, once. Then each frame takes:")
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, found in points.items():
        right = f"{count_right(found, truth)} of {len(truth)} targets right"
        print(f"{name:12} {1e3 * medians[name]:7.2f} ms  {len(found)} points, {right}")
    ratio = medians["plain NumPy"] / medians["doa-sbl"]
    print(f"{ratio:.2f}x, goal {GOAL:g}x", "" if ratio >= GOAL else "SHORT")
    time_cascade()
    return int(ratio < GOAL)


if __name__ == "__main__":
    sys.exit(main())
