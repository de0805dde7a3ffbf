"""Wideband SBL against pyroomacoustics' NormMUSIC on a folder of recordings, from samples to directions.

The folder holds WAV files, array.csv (x, y, z in metres) and truth.csv (file, azimuth_deg). NormMUSIC is told the
count, and SBL is not. Both run on one thread, include their short-time transform, and are prepared beforehand.
"""

import argparse
import csv
import os
import sys
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
import pyroomacoustics as pra
import soundfile
from wideband_scenes import SOUND, errors

import doa_sbl as ds

BAND, POINTS, GOAL = (500, 7000), 256, 2.0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    positions = np.loadtxt(args.folder / "array.csv", delimiter=",", skiprows=1)
    truths = {}
    for row in csv.DictReader((args.folder / "truth.csv").read_text().splitlines()):
        truths.setdefault(row["file"], []).append(float(row["azimuth_deg"]))
    recordings = [(soundfile.read(args.folder / name)[0], truth) for name, truth in truths.items()]
    rate = soundfile.info(args.folder / next(iter(truths))).samplerate

    array, window = ds.SensorArray(positions, unit="m", speed=SOUND), pra.hann(POINTS)
    peer = pra.doa.NormMUSIC(positions.T, rate, POINTS, c=SOUND, azimuth=np.radians(np.arange(360.0)))

    def norm_music(samples, count):
        cells = pra.transform.stft.analysis(samples, POINTS, POINTS // 2, win=window).transpose(2, 1, 0)
        peer.locate_sources(cells, num_src=count, freq_range=BAND)
        return np.degrees(peer.azimuth_recon)

    def ours(method):
        options = {"sample_rate": rate, "band": BAND, "elevation": 0, "method": method}
        return lambda samples, _: ds.estimate_wideband(samples.T, array, **options).azimuth

    methods = {"NormMUSIC": norm_music, "sbl": ours("sbl"), "sure-z": ours("sure-z")}
    seconds, right = np.full((len(methods), len(recordings)), np.inf), np.zeros((len(methods), len(recordings)), bool)
    for _ in range(args.repeats + 1):  # the best time of each file counts, so the first round only warms up
        for row, method in enumerate(methods.values()):
            for column, (samples, truth) in enumerate(recordings):
                start = time.perf_counter()
                found = method(samples, len(truth))
                seconds[row, column] = min(seconds[row, column], time.perf_counter() - start)
                right[row, column] = len(found) == len(truth) and errors(found, truth).max() <= 7

    means = seconds.mean(axis=1)
    for name, mean, hits in zip(methods, means, right, strict=True):
        print(f"{name:10} {1e3 * mean:6.2f} ms a file  {means[0] / mean:4.2f}x  {hits.sum()} of {len(hits)} right")
    return int(means[0] < GOAL * means[1:].max())


if __name__ == "__main__":
    sys.exit(main())
