"""The statistical orthogonality condition, as a line's grid grows finer than its beams."""

import numpy as np
from study_parts.problems import SIZE, draw
from study_parts.report import band, cell, interval

import doa_sbl as ds
from doa_sbl.estimation.risks import orthogonality

ATOMS = [16, 17, 18, 20, 24, 32, 64]
SNR_DB, SOURCES = 10, 3
EXACT, NEAR = 1e-9, 0.01  # in standard deviations of the noise


def orthogonality_and_pruning(report):
    rng, coherences, shares = np.random.default_rng(7), [], []
    for count in ATOMS:
        A = ds.ula(SIZE).steering(np.degrees(np.arcsin(np.arange(count) * 2 / count - 1)))
        coherences.append(abs(np.vdot(A[:, 0], A[:, 1])) / SIZE)
        trials = [_flags(draw(rng, A, SNR_DB, SOURCES)) for _ in range(report.trials(300))]
        exact, near, by_oracle, by_sure = np.moveaxis(trials, 0, -1)
        every = np.ones_like(near)
        pairs = [
            (exact, every),
            (near, every),
            (by_oracle, near),
            (by_oracle, ~near),
            (by_sure, near),
            (by_sure, ~near),
        ]
        shares.append([interval(_percent, *pair) for pair in pairs])

    header = ["Holds exactly", "Holds", "oracle-z prunes if it holds", "oracle-z prunes if not"]
    header += ["sure-z prunes if it holds", "sure-z prunes if not"]
    rows = [
        [count, f"{coherence:.2f}", *("-" if np.isnan(share).any() else cell(share) for share in row)]
        for count, coherence, row in zip(ATOMS, coherences, shares, strict=True)
    ]
    report.table("Atoms outside the support (%)", ["Atoms", "Coherence", *header], rows)

    figure, ((axes,),) = report.figure(1, 1, 3.6)
    styles = [{"color": "black"}] + [{"color": color, "linestyle": line} for color in ("C0", "C1") for line in "-:"]
    labels = ["the condition holds", *header[2:]]
    for label, share, style in zip(labels, np.moveaxis(shares, 0, -1)[1:], styles, strict=True):
        band(axes, coherences, share, label, **style)
    axes.set(xlabel="coherence of neighbouring atoms", ylabel="atoms outside the support (%)")
    report.save(figure, "orthogonality")


def _flags(problem):
    """For each atom outside the support: does the condition hold, exactly or nearly, and does each rule prune?"""
    oracle = problem.solve("oracle-z", init=np.abs(problem.X[:, 0]) ** 2, tol=1e-4).variances
    distance = orthogonality(problem.A, problem.X, oracle, 1.0)
    flags = distance < EXACT, distance < NEAR, oracle == 0, problem.solve("sure-z", tol=1e-4).variances == 0
    return np.delete(flags, problem.support, axis=1)


def _percent(flags, among):
    return 100 * (flags & among).sum() / among.sum() if among.any() else np.nan
