"""Wideband SBL against pyroomacoustics' NormMUSIC, from samples to directions.

FOLDER holds sets of recordings as .npz files, each with `samples` (cases, M, T), `positions` (M, 3) in metres, `truth`
(cases, K) as azimuths padded with NaN, `rate`, `speed` and `band`. Or it holds one set as WAV files, with array.csv
(x, y, z in metres) and truth.csv (file, azimuth_deg). Without a folder, talkers in a diffuse field are simulated.

NormMUSIC is told the count, and SBL is not. Both run on one thread, include their short-time transform, and are
prepared beforehand. A case is right if it has the right count, and every source within 10 degrees.
"""

import argparse
import csv
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
import pyroomacoustics as pra
import soundfile
from wideband_scenes import RATE, SOUND, diffuse, errors, plane_wave, ring, speech

import doa_sbl as ds

BAND, POINTS, GOAL = (500, 7000), 256, 2.0
WITHIN, OVERHEAD = 10, 80  # degrees


class Recordings(NamedTuple):
    cases: list  # of samples (M, T) and azimuths (K,)
    positions: np.ndarray
    rate: float
    speed: float = SOUND
    band: tuple = BAND
    elevation: float | None = None


def read_sets(folder):
    if (folder / "truth.csv").exists():
        return {folder.name: read_wavs(folder)}
    sets = {}
    for path in sorted(folder.glob("*.npz")):
        stored = np.load(path)
        if "samples" in stored:
            cases = [
                (x.astype(float), t[~np.isnan(t)]) for x, t in zip(stored["samples"], stored["truth"], strict=True)
            ]
            facts = float(stored["rate"]), float(stored["speed"]), tuple(stored["band"].tolist())
            sets[path.stem] = Recordings(cases, stored["positions"], *facts)
    return sets or sys.exit(f"{folder} holds neither truth.csv nor an .npz file with samples. See --help.")


def read_wavs(folder):
    truths = {}
    for row in csv.DictReader((folder / "truth.csv").read_text().splitlines()):
        truths.setdefault(row["file"], []).append(float(row["azimuth_deg"]))
    cases = [(soundfile.read(folder / name)[0].T, truth) for name, truth in truths.items()]
    positions = np.loadtxt(folder / "array.csv", delimiter=",", skiprows=1)
    return Recordings(cases, positions, soundfile.info(folder / next(iter(truths))).samplerate, elevation=0)


def simulate():
    rng, positions, cases = np.random.default_rng(0), ring(6, 0.046), []
    for index in range(12):
        truth = rng.uniform(-180, 180) + 70 * np.arange(1 + index % 2)
        talkers = sum(plane_wave(speech(rng, 2 * RATE), positions, azimuth) for azimuth in truth)
        cases.append((talkers + 0.3 * diffuse(rng, positions, 2 * RATE), truth))
    return {"simulated": Recordings(cases, positions, RATE)}


def methods(of):
    array, window = ds.SensorArray(of.positions, unit="m", speed=of.speed), pra.hann(POINTS)
    peer = pra.doa.NormMUSIC(of.positions.T, of.rate, POINTS, c=of.speed, azimuth=np.radians(np.arange(360.0)))

    def norm_music(samples, count):
        cells = pra.transform.stft.analysis(samples.T, POINTS, POINTS // 2, win=window).transpose(2, 1, 0)
        peer.locate_sources(cells, num_src=count, freq_range=of.band)
        return np.degrees(peer.azimuth_recon)

    def ours(**options):
        def locate(samples, _):
            result = ds.estimate_wideband(samples, array, sample_rate=of.rate, elevation=of.elevation, **options)
            return result.azimuth[result.elevation < OVERHEAD]

        return locate

    return {
        "NormMUSIC": norm_music,
        "sbl": ours(band=of.band),
        "sure-z": ours(band=of.band, method="sure-z"),
        "sbl, no band": ours(),
    }


def measure(recordings, repeats):
    """By method, the CPU seconds of all cases and how many were right. Each case's best time counts."""
    each, cases = methods(recordings), recordings.cases
    seconds, right = np.full((len(each), len(cases)), np.inf), np.zeros((len(each), len(cases)), bool)
    for _ in range(repeats + 1):
        for row, method in enumerate(each.values()):
            for column, (samples, truth) in enumerate(cases):
                start = time.process_time()
                found = method(samples, len(truth))
                seconds[row, column] = min(seconds[row, column], time.process_time() - start)
                right[row, column] = len(found) == len(truth) and errors(found, truth).max() <= WITHIN
    return dict(zip(each, zip(seconds.sum(axis=1), right.sum(axis=1), strict=True), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    totals = {}
    for name, recordings in (read_sets(args.folder) if args.folder else simulate()).items():
        results, count = measure(recordings, args.repeats), len(recordings.cases)
        for method, (seconds, right) in results.items():
            totals[method] = totals.get(method, 0) + seconds
            speed = f"{1e3 * seconds / count:6.2f} ms a case  {results['NormMUSIC'][0] / seconds:4.2f}x"
            print(f"{name:12}{method:14}{speed}  {right} of {count} right")
    ratios = {method: totals["NormMUSIC"] / seconds for method, seconds in totals.items() if method != "NormMUSIC"}
    print("In all:", "; ".join(f"{method} {ratio:.2f}x" for method, ratio in ratios.items()), f"(goal {GOAL:g}x)")
    return int(min(ratios["sbl"], ratios["sure-z"]) < GOAL)


if __name__ == "__main__":
    sys.exit(main())
