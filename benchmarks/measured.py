"""Time and accuracy of the engine on measured, calibrated and focused arrays, against the same ideal array."""

import argparse
import time

import numpy as np

import doa_sbl as ds
from arrays import Calibration

STEP = 3  # degrees between the table's rows


def normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)


def variants(ideal: ds.SensorArray, has_elevation: bool, rng: np.random.Generator) -> dict:
    """By name, an array and the true response of the antennas that it stands for."""
    size = len(ideal)
    ripple = 0.2 * normal(rng, size, 3)

    def uneven(azimuth: np.ndarray, elevation: np.ndarray) -> np.ndarray:
        across, up = np.radians([azimuth, elevation])
        shapes = np.array([np.sin(across), np.cos(3 * across), np.sin(2 * up)]) * np.cos(up)
        return (1 + ripple @ shapes) * ideal.steering(azimuth, elevation)

    angles = np.arange(-90, 91, STEP)
    azimuth, elevation = (mesh.ravel() for mesh in np.meshgrid(angles, angles if has_elevation else [0]))
    table = uneven(azimuth, elevation) * np.exp(2j * np.pi * rng.random(len(azimuth)))
    gains = np.exp(2j * np.pi * rng.random(size))
    coupling = gains[:, None] * (np.eye(size) + 0.18j * (np.eye(size, k=1) + np.eye(size, k=-1)))
    others = {
        "gains": ideal.calibrated(Calibration(gains)),
        "coupling": ideal.calibrated(Calibration(coupling)),
        "focused": ideal.focused(100),
    }
    found = {"ideal": (ideal, ideal.steering), "measured": (ds.MeasuredArray(azimuth, table, elevation), uneven)}
    return found | {name: (array, array.steering) for name, array in others.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=4000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    rng, frames = np.random.default_rng(0), options.frames
    print("Time: two sources at 20 dB, one snapshot, one core. Error: the worst for one source at 60 dB.")
    print(f"{'array':8} {'response':9} {'us a frame':>10} {'of ideal':>9} {'error (deg)':>12}")
    for name, ideal in {"ula:16": ds.ula(16), "ula:64": ds.ula(64), "ura:4x4": ds.ura(4, 4)}.items():
        has_elevation = name.startswith("ura")
        directions = rng.uniform(-50, 50, (2, 2, frames)) * np.array([1, has_elevation])[:, None]
        phases, noise = np.exp(2j * np.pi * rng.random((2, frames))), normal(rng, frames, len(ideal))
        usual = None
        for kind, (array, respond) in variants(ideal, has_elevation, rng).items():
            first, second = ((respond(*angles) * phase).T for angles, phase in zip(directions, phases, strict=True))
            estimator, pairs = ds.Estimator(array), 10 * (first + second) + noise
            times = []
            for _ in range(options.repeats + 1):
                start = time.perf_counter()
                estimator.estimate_many(pairs, workers=1)
                times.append((time.perf_counter() - start) / frames * 1e6)
            usual = usual or min(times)
            found = ds.Estimator(array, n_sources=1).estimate_many(1000 * first + noise, workers=1)
            error = np.abs(found.directions - directions[0].T).max()
            print(f"{name:8} {kind:9} {min(times):10.1f} {min(times) / usual:9.2f} {error:12.4f}")


if __name__ == "__main__":
    main()
