"""The paper's equation 41, for how atom j's SURE depends on p_i, beside the definition that it should follow from."""

import numpy as np
from study_parts.report import cell, interval

SIZE, ATOMS, OWN, OTHER = 8, 12, 0, 1  # the paper's M, N, i and j; it is real, with one snapshot


def printed_and_defined(report):
    rng = np.random.default_rng(8)
    problems = [_draw(rng) for _ in range(report.trials(2000))]
    gaps = np.array([abs(printed(*problem) / defined(*problem) - 1) for problem in problems])
    row = [len(gaps), cell(100 * interval(np.median, gaps), 0), f"{(gaps < 0.01).mean():.1%}"]
    report.table("Equation 41 against its definition", ["Problems", "Median gap (%)", "Within 1%"], [row])

    figure, (panels,) = report.figure(1, 3, 3.0)
    values = np.logspace(-2, 2, 40)
    for axes, (A, y, p) in zip(panels, problems, strict=False):
        for label, formula in (("definition, equations 34 to 37", defined), ("printed equation 41", printed)):
            axes.semilogx(values, [formula(A, y, np.r_[value, p[1:]]) for value in values], label=label)
        axes.set(xlabel="$p_i$")
    panels[0].set(ylabel="SURE of atom $j$")
    report.save(figure, "equation41")


def defined(A, y, p):
    inverse = _inverse_without(A, p, OTHER)
    noise = 1 / (A[:, OTHER] @ inverse @ A[:, OTHER])
    r = noise * (A[:, OTHER] @ inverse @ y)
    return (noise * r / (noise + p[OTHER])) ** 2 + 2 * noise * p[OTHER] / (noise + p[OTHER])


def printed(A, y, p):
    inverse = _inverse_without(A, p, OWN)
    noise = 1 / (A[:, OWN] @ inverse @ A[:, OWN])
    gamma, z = A[:, OTHER] @ inverse @ A[:, OTHER], A[:, OTHER] @ inverse @ y
    share = (p[OWN] + noise * (1 - p[OTHER] * gamma)) / (p[OWN] + noise)
    return (share * z / gamma) ** 2 + 2 * p[OTHER] * share


def _inverse_without(A, p, atom):
    others = np.delete(A * np.sqrt(p), atom, axis=1)
    return np.linalg.inv(np.eye(SIZE) + others @ others.T)


def _draw(rng):
    A, p = rng.normal(size=(SIZE, ATOMS)), rng.exponential(size=ATOMS)
    return A, A @ rng.normal(scale=np.sqrt(p)) + rng.normal(size=SIZE), p
