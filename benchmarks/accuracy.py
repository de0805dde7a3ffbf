"""False alarms, error-bar coverage and the error against the bound, blind, on random scenes."""

import argparse
import os
from collections import Counter

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from random_scenes import HEADING, nearest, random_scenes

import doa_sbl as ds

RATES = (0.1, 0.01, 0.001)
_THRESHOLD_DB = 20  # of a source's SNR summed over elements and the square root of the snapshots


def score(scene, rng, method, values):
    """Totals over one scene's frames."""
    frames, truths = scene.draw(rng, int(np.clip(values // (len(scene.array) * max(scene.snapshots, 16)), 2, 1000)))
    results = {rate: ds.Estimator(scene.array, method=method, false_alarm=rate).estimate_many(frames) for rate in RATES}
    totals = {rate: np.sum(results[rate].counts > scene.count) for rate in RATES}
    totals |= {"frames": len(frames), "missed": np.sum(results[0.01].counts < scene.count)}
    errors, stds, bounds = [np.empty(0)], [np.empty(0)], [np.empty(0)]
    for result, truth, frame in zip(results[0.01], truths[:200], frames, strict=False):
        if scene.count and len(result) == scene.count:
            match = nearest(result.directions, truth)
            errors.append((result.azimuth[match] - truth[:, 0] + 180) % 360 - 180)
            stds.append(result.azimuth_std[match])
            bounds.append(bound(scene, truth, frame))
    return totals, *map(np.concatenate, (errors, stds, bounds))


def bound(scene, truth, frame):
    """The stochastic bound for many snapshots; for a few, that of the waveforms which this frame holds."""
    if scene.snapshots >= 100:
        options = {"snr_db": scene.snr_db, "model": "stochastic"}
    else:
        signals = np.linalg.lstsq(scene.array.steering(*truth.T), frame)[0]
        norms = np.linalg.norm(signals, axis=1, keepdims=True)
        correlation = (signals / norms) @ (signals / norms).conj().T
        options = {"snr_db": 10 * np.log10(norms[:, 0] ** 2 / scene.snapshots), "correlation": correlation}
    return ds.cramer_rao(scene.array, *truth.T, snapshots=scene.snapshots, **options).azimuth


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="sbl")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scenes", type=int, default=60)
    parser.add_argument("--values", type=int, default=400_000, help="about how many samples to a scene")
    options = parser.parse_args()
    rng, counted, covered, ratios = np.random.default_rng(options.seed), Counter(), [], []
    print(f"{HEADING}{'frames':>7}{'extra':>7}{'missed':>7}{'cover':>7}{'RMSE/bound':>11}")
    for scene in random_scenes(rng, options.scenes):
        totals, errors, stds, bounds = score(scene, rng, options.method, options.values)
        counted.update({name: totals[name] for name in ("frames", *RATES)})
        line = f"{scene}{totals['frames']:7}{totals[0.01]:7}{totals['missed']:7}"
        is_above = scene.snr_db + 10 * np.log10(len(scene.array) * np.sqrt(scene.snapshots)) > _THRESHOLD_DB
        if is_above and scene.count:
            counted.update({"above": totals["frames"], "missed": totals["missed"]})
        if is_above and len(errors) >= 100:
            covered.append(np.mean(np.abs(errors) < 1.96 * stds))
            ratios.append(np.sqrt(np.mean((errors / bounds) ** 2)))
            line += f"{covered[-1]:7.3f}{ratios[-1]:11.2f}"
        print(line, flush=True)
    for rate in RATES:
        print(f"false_alarm={rate}: {counted[rate] / counted['frames']:.4f} of {counted['frames']} frames had extras")
    print(f"Above the threshold, {counted['missed'] / counted['above']:.4f} of {counted['above']} frames missed one.")
    for name, values in (("Coverage of the 95% bars", covered), ("RMSE over the bound", ratios)):
        print(
            f"{name}: median {np.median(values):.3f}, from {min(values):.3f} to {max(values):.3f}, {len(values)} scenes"
        )


if __name__ == "__main__":
    main()
