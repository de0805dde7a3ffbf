"""One blind `Estimator.estimate` call on random scenes, beside yardsticks that are told the count. One thread."""

import argparse
import functools
import os
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import yardsticks
from random_scenes import HEADING, RandomScene, random_scenes

import doa_sbl as ds


def times(call, frames, budget):
    """Seconds for each frame that fits the budget: the least of up to three passes."""
    passes, end = [], time.perf_counter() + budget
    while len(passes) < 3 and (not passes or time.perf_counter() < end):
        passes.append([])
        for frame in frames[: len(passes[0]) or None]:
            start = time.perf_counter()
            call(frame)
            passes[-1].append(time.perf_counter() - start)
            if len(passes) == 1 and time.perf_counter() > end:
                break
    return np.min(passes, axis=0)


def compare(scene, rng, method, budget):
    """Our times, and how many times slower each yardstick is."""
    frames = scene.draw(rng, int(np.clip(300_000 // (len(scene.array) * scene.snapshots), 2, 300)))[0]
    estimator = ds.Estimator(scene.array, method=method)
    grid = estimator.estimate(frames[0]).grid
    ours, ratios = times(estimator.estimate, frames, 2 * budget), {}
    peers = {}
    if scene.count and len(grid) * len(scene.array) < 500_000:
        peers["SBL"] = functools.partial(yardsticks.textbook_sbl, atoms=scene.array.steering(*grid.T))
    if scene.count and scene.kind == "line":
        peers["ESPRIT"] = yardsticks.esprit
    for name, peer in peers.items():
        ratios[name] = times(functools.partial(peer, count=scene.count), frames, budget).mean() / ours.mean()
    return ours, ratios


def panel_against_omp(rng, method, budget):
    scene = RandomScene("panel", ds.ura(8, 8), 3, 1, 15)
    frames = scene.draw(rng, 200)[0]
    atoms_h = np.ascontiguousarray(scene.array.steering(*np.mgrid[-90:91:2, -90:91:2].reshape(2, -1)).conj().T)
    estimator = ds.Estimator(scene.array, method=method)
    ours = times(estimator.estimate, frames, budget).mean()
    return times(lambda frame: yardsticks.omp(frame, atoms_h, 3), frames, budget).mean() / ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="sbl")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scenes", type=int, default=60)
    parser.add_argument("--budget", type=float, default=0.2, help="seconds for each yardstick on each scene")
    options = parser.parse_args()
    rng, collected = np.random.default_rng(options.seed), {}
    print(f"{HEADING}{'ours us':>10}{'p99/p50':>9}{'x SBL':>8}{'x ESPRIT':>9}")
    for scene in random_scenes(rng, options.scenes):
        ours, ratios = compare(scene, rng, options.method, options.budget)
        if len(ours) >= 100:
            ratios["tail"] = np.quantile(ours, 0.99) / np.median(ours)
        tail, sbl, esprit = (f"{ratios[name]:.1f}" if name in ratios else "-" for name in ("tail", "SBL", "ESPRIT"))
        print(f"{scene}{ours.mean() * 1e6:10.1f}{tail:>9}{sbl:>8}{esprit:>9}", flush=True)
        for name, ratio in ratios.items():
            collected.setdefault((name, "one snapshot" if scene.snapshots == 1 else "many"), []).append(ratio)
    for (name, group), ratios in sorted(collected.items()):
        mean = np.exp(np.mean(np.log(ratios)))
        print(f"{name}, {group}: mean {mean:.1f}, from {min(ratios):.1f} to {max(ratios):.1f}, {len(ratios)} scenes")
    print(f"8 x 8 panel, three sources: {panel_against_omp(rng, options.method, options.budget):.1f}x OMP")


if __name__ == "__main__":
    main()
