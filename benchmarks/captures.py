"""Reading captures into frames, with no estimation: rate and peak memory by format, and the channel filter's speed."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from scipy.io import savemat

from arrays.layouts import uca
from doa_sbl.files.captures import save_capture
from doa_sbl.model.settings import Settings
from doa_sbl.sources.capture import open_capture
from doa_sbl.sources.framing import Framer

CHANNELS, RATE, KRAKEN_FRAME = 5, 2.4e6, 1 << 20
ARRAY = f"uca:{CHANNELS}:0.4"
ENDINGS = (".npy", ".npz", ".mat", ".h5", ".cf32", ".cs16", ".sigmf", ".iqf")


def noise(count):
    return np.random.default_rng(0).standard_normal((CHANNELS, 2 * count), np.float32).view(np.complex64)


def write(path, count):
    """A time series (M, T) where the format holds one, since that is the dearer layout to read in pieces."""
    data = np.tile(noise(4096), max(count // 4096, 1))
    if path.suffix in (".npy", ".npz"):
        (np.save if path.suffix == ".npy" else np.savez)(path, data)
    elif path.suffix == ".mat":
        savemat(path, {"x": data})
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file["x"] = data
    else:
        save_capture(path, data.reshape(CHANNELS, -1, 4096).swapaxes(0, 1), uca(CHANNELS, 0.4), RATE)


def read(path, repeats):
    """Seconds to read the file once, and this process's peak resident MB."""
    start = time.perf_counter()
    for _ in range(repeats):
        with open_capture(path, Settings(array=ARRAY)) as source:
            for _ in source.blocks():
                pass
    return (time.perf_counter() - start) / repeats, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def real_time_factor(bandwidth, count):
    samples = noise(min(count, KRAKEN_FRAME))
    settings = Settings(channel_offset=bandwidth and 3e5, channel_bandwidth=bandwidth)
    framer, pushes = Framer(settings, uca(CHANNELS, 0.4), RATE), max(count // KRAKEN_FRAME, 1)
    framer.push(samples)
    start = time.perf_counter()
    for _ in range(pushes):
        framer.push(samples)
    return pushes * samples.shape[1] / RATE / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=400, help="size of the large captures as complex64")
    parser.add_argument("--repeats", type=int, default=500, help="openings of the small captures")
    arguments = parser.parse_args()
    count = int(arguments.megabytes * 1e6 / (8 * CHANNELS))
    print("format   million samples/s  peak MB  small file: ms  peak MB")
    # Each job has a process of its own, so that its peak memory is its own.
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool,
    ):
        for ending in ENDINGS:
            path = Path(folder, "capture" + ending)
            pool.apply(write, (path, 1))
            small_s, small_peak = pool.apply(read, (path, arguments.repeats))
            pool.apply(write, (path, count))
            large_s, peak = pool.apply(read, (path, 1))
            path.unlink()
            rate = count * CHANNELS / large_s / 1e6
            print(f"{ending:8} {rate:17.0f} {peak:8.0f} {small_s * 1e3:15.2f} {small_peak:8.0f}")
    for bandwidth in (None, 1e3, 12.5e3, 200e3, 1.5e6):
        label = f"channel of {bandwidth:g} Hz" if bandwidth else "DC removal alone"
        print(f"{CHANNELS} x {RATE / 1e6} MS/s, {label}: {real_time_factor(bandwidth, count):.1f} times real time")


if __name__ == "__main__":
    main()
