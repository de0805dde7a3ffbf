"""Wideband SBL against pyroomacoustics' NormMUSIC and SRP-PHAT, from samples to directions.

FOLDER holds sets of recordings as .npz files, each with `samples` (cases, M, T), `positions` (M, 3) in metres, `truth`
(cases, K) as azimuths padded with NaN, `rate`, `speed` and `band`. Or it holds one set as WAV files, with array.csv
(x, y, z in metres) and truth.csv (file, azimuth_deg). Without a folder, talkers in a diffuse field are simulated.

The peers are told the count, and SBL is not. All run on one thread, include their short-time transform, and are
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
    """Each gives azimuths, and their standard errors or NaN."""
    array, window = ds.SensorArray(of.positions, unit="m", speed=of.speed), pra.hann(POINTS)

    def theirs(kind):
        peer = kind(of.positions.T, of.rate, POINTS, c=of.speed, azimuth=np.radians(np.arange(360.0)))

        def locate(samples, count):
            cells = pra.transform.stft.analysis(samples.T, POINTS, POINTS // 2, win=window).transpose(2, 1, 0)
            peer.locate_sources(cells, num_src=count, freq_range=of.band)
            return np.degrees(peer.azimuth_recon), np.nan

        return locate

    def ours(**options):
        def locate(samples, _):
            result = ds.estimate_wideband(samples, array, sample_rate=of.rate, elevation=of.elevation, **options)
            has_bearing = result.elevation < OVERHEAD
            return result.azimuth[has_bearing], result.azimuth_std[has_bearing]

        return locate

    return {
        "NormMUSIC": theirs(pra.doa.NormMUSIC),
        "SRP-PHAT": theirs(pra.doa.SRP),
        "sbl": ours(band=of.band),
        "sure-z": ours(band=of.band, method="sure-z"),
        "sbl, no band": ours(),
    }


def measure(recordings, repeats):
    """By method, the CPU seconds of all cases and what each case gave. Each case's best time counts."""
    each, cases = methods(recordings), recordings.cases
    seconds, found = np.full((len(each), len(cases)), np.inf), [[None] * len(cases) for _ in each]
    for _ in range(repeats + 1):
        for row, method in enumerate(each.values()):
            for column, (samples, truth) in enumerate(cases):
                start = time.process_time()
                found[row][column] = method(samples, len(truth))
                seconds[row, column] = min(seconds[row, column], time.process_time() - start)
    return dict(zip(each, zip(seconds.sum(axis=1), found, strict=True), strict=True))


def score(found, cases):
    """How many cases are right, and where the count is, how many errors lie within 1.96 standard errors."""
    counted = [(*one, truth) for one, (_, truth) in zip(found, cases, strict=True) if len(one[0]) == len(truth)]
    right = sum(errors(azimuths, truth).max() <= WITHIN for azimuths, _, truth in counted)
    deviations = np.concatenate([[], *(errors(truth, azimuths) / stds for azimuths, stds, truth in counted)])
    held = f", {np.mean(deviations < 1.96):.0%} within 1.96 std" if np.isfinite(deviations).any() else ""
    return f"{right} of {len(cases)} right{held}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    totals = {}
    for name, recordings in (read_sets(args.folder) if args.folder else simulate()).items():
        results, count = measure(recordings, args.repeats), len(recordings.cases)
        for method, (seconds, found) in results.items():
            totals[method] = totals.get(method, 0) + seconds
            speed = f"{1e3 * seconds / count:6.2f} ms a case  {results['NormMUSIC'][0] / seconds:4.2f}x"
            print(f"{name:12}{method:14}{speed}  {score(found, recordings.cases)}")
    ratios = {method: totals["NormMUSIC"] / totals[method] for method in ("sbl", "sure-z", "sbl, no band")}
    print("In all:", "; ".join(f"{method} {ratio:.2f}x" for method, ratio in ratios.items()), f"(goal {GOAL:g}x)")
    return int(min(ratios.values()) < GOAL)


if __name__ == "__main__":
    sys.exit(main())
