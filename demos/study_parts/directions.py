"""SBL and SURE_z as direction finders, on the same frames."""

import numpy as np
from study_parts.report import cell, excess_db, interval

import doa_sbl as ds

LINE = ds.ula(16)
SCENES = {
    "Two beams apart, 5 dB": ([0, 14.5], {"snr_db": 5}),
    "Half a beam apart, 20 dB": ([0, 3.6], {"snr_db": 20}),
    "A quarter of a beam apart, 32 dB": ([0, 1.8], {"snr_db": 32}),
    "Half a beam apart, 0 dB, 50 snapshots": ([0, 3.6], {"snr_db": 0, "snapshots": 50}),
    "Coupling of 0.15, 30 dB": ([-20, 15], {"snr_db": 30, "coupling": 0.15}),
    "Gain errors of 10%, 30 dB, 50 snapshots": ([-20, 15], {"snr_db": 30, "snapshots": 50, "gain_error": 0.1}),
}


def squared_errors(frames, truth, method):
    """(trials,) summed over the sources."""
    found = ds.Estimator(LINE, method=method, n_sources=len(truth)).estimate_many(frames)
    return np.sum((np.sort(found.azimuth.reshape(len(frames), -1)) - truth) ** 2, axis=1)


def as_direction_finders(report):
    rows = []
    for name, (truth, scene) in SCENES.items():
        frames = np.array([ds.simulate(LINE, truth, seed=seed, **scene) for seed in range(report.trials(2000))])
        sbl, sure = (squared_errors(frames, truth, method) for method in ("sbl", "sure-z"))
        rmse = [f"{np.sqrt(errors.mean() / len(truth)):.3f}" for errors in (sbl, sure)]
        rows.append([name, *rmse, cell(interval(excess_db, sure, sbl), 2)])
    header = ["Two sources on 16 elements", "sbl", "sure-z", "sure-z over sbl, dB"]
    report.table("RMSE of the azimuth in degrees, told the count", header, rows)
