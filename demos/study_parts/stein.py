"""SURE_z: where it beats SBL, and how far it flatters the variances that it chose."""

import numpy as np
from study_parts.problems import KINDS, over_trials
from study_parts.report import band, cell, excess_db, interval, mean

from doa_sbl.estimation.risks import sure_z
from doa_sbl.sources.propagation import complex_normal

SNRS, COUNTS, SNAPSHOTS = [-10, 0, 10, 20, 30], [1, 3, 6], [1, 10]


def against_sbl(report):
    def measure(problem):
        sbl = problem.solve("sbl", tol=1e-4)
        return [problem.errors(found) for found in (problem.solve("sure-z", init=sbl.variances, tol=1e-4), sbl)]

    figure, panels = report.figure(2, 4, 5.2, sharex=True, sharey="row")
    rows = []
    for n, snapshots in enumerate(SNAPSHOTS):
        errors = over_trials(measure, report.trials(200), 4, SNRS, COUNTS, snapshots=snapshots)
        change = interval(excess_db, *errors)  # (3, space, kind, SNR, count)
        pooled = interval(lambda *pair: excess_db(*pair).mean(axis=(-2, -1)), *errors)
        for k, kind in enumerate(KINDS):
            rows.append([kind, snapshots])
            for space in range(2):
                _, low, high = change[:, space, k]
                rows[-1] += [cell(pooled[:, space, k], 2), f"{(high < 0).sum()} / {(low > 0).sum()}"]
                axes = panels[space, 2 * k + n]
                for c, count in enumerate(COUNTS):
                    band(axes, SNRS, change[:, space, k, :, c], f"{count} source{'s' * (count > 1)}")
                axes.axhline(0, color="black", linewidth=0.8)
                axes.set(title=f"{kind}, L = {snapshots}") if space == 0 else axes.set(xlabel="SNR (dB)")
                panels[space, 0].set(ylabel=f"sure-z over sbl, in {'xz'[space]} (dB)")
    header = ["Dictionary", "Snapshots", "x (dB)", "Wins / losses", "z (dB)", "Wins / losses"]
    report.table(f"sure-z over sbl; wins and losses among {len(SNRS) * len(COUNTS)} settings", header, rows)
    report.save(figure, "sure-z")


def optimism(report):
    rng, snrs = np.random.default_rng(5), SNRS[1:]
    cases = ["fixed (fitted to other noise)", "fitted by `sbl`", "fitted by `sure-z`"]

    def measure(problem):
        sbl = problem.solve("sbl", tol=1e-4).variances
        chosen = problem.solve("sure-z", init=sbl, tol=1e-4).variances
        fresh = problem._replace(Y=problem.A @ problem.X + complex_normal(rng, *problem.Y.shape))
        return [
            (sure_z(each.A, each.Y, p, 1.0), each.errors(each.solve("sure-z", init=p, max_iter=0))[1])
            for each, p in ((fresh, chosen), (problem, sbl), (problem, chosen))
        ]

    values = over_trials(measure, report.trials(300), 6, snrs, [3])  # (case, claimed or true, kind, SNR, 1, trial)
    values = values.reshape(*values.shape[:3], -1)
    rows = [
        [kind, case, *(cell(interval(mean, sample)) for sample in (claimed[k], true[k], true[k] - claimed[k]))]
        for k, kind in enumerate(KINDS)
        for case, (claimed, true) in zip(cases, values, strict=True)
    ]
    header = ["Dictionary", "Variances", "SURE_z", "True error", "Optimism"]
    report.table("SURE_z beside the true error in z, in noise variances", header, rows)
