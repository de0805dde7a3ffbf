"""All rules from equal starts, beside the oracles."""

import numpy as np
from study_parts.problems import KINDS, over_trials
from study_parts.report import band, cell, excess_db, interval, mean

SNRS, COUNTS = [0, 10, 20, 30], [2, 4]
DRIFTING = ["sure-x-coupled", "mse-x-mean", "mse-x-moment"]
RULES = ["sbl", "sure-z", "sbl-l1", "sbl-l2", *DRIFTING, "oracle-x", "oracle-z"]
STARTS = ["zero", "flat", "sbl"]
STEPS = [0, 1, 2, 5, 10, 20, 50]
X, Z, MISSED, FALSE, ANGLE, UPDATES, CONVERGED, RISK = range(8)


def against_oracles(report):
    def measure(problem):
        starts = ["zero", "flat", problem.solve("sbl").variances]
        return [[_score(problem, rule, start) for start in starts] for rule in RULES]

    scores = over_trials(measure, report.trials(30), 1, SNRS, COUNTS)  # (rule, start, score, kind, SNR, count, trial)
    oracle = [_best_start(scores[RULES.index(name)])[space] for space, name in enumerate(RULES[-2:])]
    for k, kind in enumerate(KINDS):
        shown = [MISSED, FALSE, ANGLE] if kind == "steering" else [MISSED, FALSE]
        rows = [
            [f"`{rule}`", start]
            + [cell(interval(_typical_db, score[X, k].ravel(), oracle[X][k].ravel()))]
            + [cell(interval(_pooled_db, score[space, k], oracle[space][k])) for space in (X, Z)]
            + [cell(interval(np.mean, score[column, k]), 2 if column == MISSED else 1) for column in shown]
            + [f"{score[UPDATES, k].mean():,.0f}", f"{score[CONVERGED, k].mean():.0%}"]
            for rule, by_start in zip(RULES, scores, strict=True)
            for start, score in zip(STARTS, by_start, strict=True)
        ]
        titles = ["Missed", "False", "Angle error (deg)"][: len(shown)]
        header = ["Rule", "Start", "x, median (dB)", "x (dB)", "z (dB)", *titles, "Updates", "Converged"]
        report.table(f"Errors over the oracles', {kind} dictionary", header, rows)

    figure, panels = report.figure(2, 4, 5.6, sharex=True, sharey="row")
    for space, k, c in np.ndindex(2, len(KINDS), len(COUNTS)):
        axes = panels[space, 2 * k + c]
        for rule, score in zip(RULES[:-2], scores[:-2, STARTS.index("flat")], strict=True):
            band(axes, SNRS, interval(_typical_db, score[space, k, :, c], oracle[space][k, :, c]), rule)
        axes.set(title=f"{KINDS[k]}, {COUNTS[c]} sources") if space == X else axes.set(xlabel="SNR (dB)")
        panels[space, 0].set(ylabel=f"median {'xz'[space]} error over oracle (dB)")
    report.save(figure, "oracles")


def along_iterations(report):
    """The input-space rules from SBL's solution, which is their step 0."""

    def measure(problem):
        start = problem.solve("sbl").variances
        return [[problem.errors(problem.solve(rule, init=start, max_iter=n)) for n in STEPS] for rule in DRIFTING]

    errors = over_trials(measure, report.trials(40), 2, SNRS, COUNTS)  # (rule, step, space, kind, SNR, count, trial)
    coupled, by_mean, by_moment = errors
    pairs = {"`sure-x-coupled` over `sbl`": (coupled, coupled[:1]), "`mse-x-mean` over `sbl`": (by_mean, by_mean[:1])}
    pairs |= {"`mse-x-moment` over `sbl`": (by_moment, by_mean[:1]), "moment over mean": (by_moment, by_mean)}
    changes = {name: interval(_pooled_db, *pair) for name, pair in pairs.items()}  # each (3, step, space, kind)
    rows = [
        [name, STEPS[n], *(cell(change[:, n, space, k]) for k in range(len(KINDS)) for space in (X, Z))]
        for name, change in changes.items()
        for n in (1, 4, 6)
    ]
    header = ["Error (dB)", "Iterations", *(f"{kind}, {space}" for kind in KINDS for space in "xz")]
    report.table("The input-space rules from SBL's solution", header, rows)

    figure, panels = report.figure(1, 4, 3.2, sharex=True)
    for k, space in np.ndindex(len(KINDS), 2):
        axes = panels[0, 2 * k + space]
        for rule, change in zip(DRIFTING, changes.values(), strict=False):
            band(axes, STEPS, change[:, :, space, k], rule, color=f"C{RULES.index(rule)}")
        axes.set(title=f"{KINDS[k]}, error in {'xz'[space]}", xlabel="iterations", xscale="symlog", xlim=(0, STEPS[-1]))
    panels[0, 0].set(ylabel="over sbl's error (dB)")
    report.save(figure, "iterations")


def with_known_sign(report):
    def measure(problem):
        return [problem.errors(problem.solve(rule, tol=1e-3)) for rule in ("sbl-nonneg", "sbl-l1")]

    change = interval(_pooled_db, *over_trials(measure, report.trials(50), 3, SNRS, COUNTS, positive=True))
    rows = [[kind, cell(change[:, X, k]), cell(change[:, Z, k])] for k, kind in enumerate(KINDS)]
    report.table("sbl-nonneg over sbl-l1, on positive amplitudes", ["Dictionary", "x (dB)", "z (dB)"], rows)


def _score(problem, rule, start):
    limit = {"sbl-l2": 2000, "oracle-x": 50}.get(rule, 50 if rule in DRIFTING else 200)
    found = problem.solve(rule, init=start, max_iter=limit, tol=1e-3)
    errors = *problem.errors(found), *problem.support_errors(found), problem.angle_error(found)
    return *errors, found.updates, found.converged, found.history[-1]


def _best_start(scores):
    """An oracle's risk has local minima too, so the reference is its start with the least risk."""
    return np.take_along_axis(scores, scores[:, RISK].argmin(axis=0)[None, None], axis=0)[0]


def _typical_db(errors, reference):
    """The median ratio, since a few trials with a wrong atom set the mean error in x."""
    return 10 * np.log10(np.median(errors / reference, axis=-1))


def _pooled_db(errors, reference):
    """The mean over SNRs and source counts of the ratio in dB."""
    return mean(mean(excess_db(errors, reference)))
